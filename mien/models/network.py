"""The classifier: a backbone that makes feature maps, and a head that makes logits."""

from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from timm.models import ResNet, VisionTransformer
from torch import Tensor, nn
from torch.nn.functional import interpolate

from mien.errors import ModelError
from mien.models.backbones import SMALL_NETWORKS, as_maps, create_backbone
from mien.models.checkpoint import WEIGHTS, Checkpoint, ModelConfig
from mien.storage import replacing

_BLOCKS_AFTER_MAPS = 2  # a transformer's last blocks spread every finding over all patches


class Network(nn.Module):
    """Normalisation happens in here, so that training and inference cannot disagree about it."""

    mean: Tensor
    std: Tensor

    def __init__(
        self,
        config: ModelConfig,
        pretrained: bool = False,
        dropout: float = 0.0,
        drop_path: float = 0.0,
    ) -> None:
        super().__init__()
        self.inner_size = config.inner_size
        side = config.inner_size or config.size
        self.backbone = create_backbone(config.backbone, side, pretrained, drop_path)
        self.register_buffer("mean", 255 * torch.tensor(config.mean).view(3, 1, 1), False)
        self.register_buffer("std", 255 * torch.tensor(config.std).view(3, 1, 1), False)
        self.head = _head(config, self._feature_shape(config), dropout)

    def normalised(self, pictures: Tensor) -> Tensor:  # (batch, side, side, 3), from 0 to 255
        scaled = (pictures.permute(0, 3, 1, 2).float() - self.mean) / self.std
        return interpolate(scaled, self.inner_size, mode="bilinear") if self.inner_size else scaled

    def features(self, pictures: Tensor) -> Tensor:  # (batch, channels, rows, columns)
        return as_maps(self.backbone, self.backbone(self.normalised(pictures)))

    def forward(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        features = self.features(pictures)
        return self.head(features), features.mean(dim=(2, 3))  # logits and embeddings

    def halfway(self, pictures: Tensor) -> tuple[Tensor, nn.Module]:
        """The feature maps that Grad-CAM explains, and the way from them to the logits."""
        backbone = self.backbone
        if isinstance(backbone, ResNet):
            # A cell of the last stage sees the whole face, so it cannot tell eyes from mouth.
            stages, last = list(backbone.children()), backbone.get_submodule("layer4")
            early = nn.Sequential(*stages[: stages.index(last)])
            return early(self.normalised(pictures)), nn.Sequential(last, self.head)
        if not isinstance(backbone, VisionTransformer):
            return self.features(pictures), self.head
        found: Any = backbone.forward_intermediates(
            self.normalised(pictures),
            [len(backbone.blocks) - _BLOCKS_AFTER_MAPS - 1],
            return_prefix_tokens=True,
            stop_early=True,
            intermediates_only=True,
        )
        maps, class_token = found[0]
        return maps, _LastBlocks(backbone, class_token, self.head)

    @property
    def voters(self) -> list[tuple[float, "Network"]]:
        """The networks whose logits are added up, each with its weight."""
        return [(1.0, self)]

    @torch.no_grad()
    def _feature_shape(self, config: ModelConfig) -> torch.Size:
        self.backbone.eval()
        try:
            shape = self.features(torch.zeros(1, config.size, config.size, 3)).shape
        except (AssertionError, RuntimeError):  # some backbones insist on their own input size
            shape = torch.Size()
        if len(shape) != 4:
            raise ModelError(f"'{config.backbone}' makes no feature maps at {config.size} px.")
        return torch.Size(shape[1:])


class _LastBlocks(nn.Module):
    """The end of a transformer, which takes up the class token again."""

    def __init__(self, backbone: VisionTransformer, class_token: Tensor, head: nn.Module) -> None:
        super().__init__()
        self.backbone, self.class_token, self.head = backbone, class_token, head

    def forward(self, maps: Tensor) -> Tensor:  # each face's maps may come several times in a row
        first = self.class_token.repeat_interleave(len(maps) // len(self.class_token), dim=0)
        tokens = torch.cat([first, maps.flatten(2).transpose(1, 2)], dim=1)
        tokens = self.backbone.norm(self.backbone.blocks[-_BLOCKS_AFTER_MAPS:](tokens))
        return self.head(as_maps(self.backbone, tokens))


class Ensemble(nn.Module):
    """Several networks that read the same faces."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.voters = [(member.weight, Network(member)) for member in config.members]
        self.members = nn.ModuleList(network for _, network in self.voters)

    def forward(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        votes, embeddings = [], []
        for weight, network in self.voters:
            logits, embedding = network(pictures)
            votes.append(weight * logits)
            embeddings.append(weight * nn.functional.normalize(embedding))
        return torch.stack(votes).sum(dim=0), torch.cat(embeddings, dim=1)


Classifier = Network | Ensemble


def _head(config: ModelConfig, features: torch.Size, dropout: float) -> nn.Sequential:
    if config.backbone in SMALL_NETWORKS:  # they are too shallow to forget where things are
        head, width = nn.Sequential(nn.Flatten()), features.numel()
    else:
        head, width = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten()), features[0]
    for hidden in config.head:
        head.append(nn.Linear(width, hidden))
        head.extend([nn.BatchNorm1d(hidden)] if config.head_batch_norm else [])
        head.extend([nn.ReLU(), nn.Dropout(dropout)])
        width = hidden
    if not config.head:
        head.append(nn.Dropout(dropout))
    return head.append(nn.Linear(width, len(config.labels)))


def build_network(config: ModelConfig) -> Classifier:
    return Ensemble(config) if config.members else Network(config)


def load_network(checkpoint: Checkpoint) -> Classifier:
    try:
        weights = load_file(checkpoint.folder / WEIGHTS)
        # A dry run first: a config could name a backbone far larger than its weights.
        with torch.device("meta"):
            shapes = {k: v.shape for k, v in build_network(checkpoint.config).state_dict().items()}
        if shapes != {name: tensor.shape for name, tensor in weights.items()}:
            raise RuntimeError("the shapes differ")
        network = build_network(checkpoint.config)
        network.load_state_dict(weights)
    except (SafetensorError, RuntimeError):
        raise ModelError(
            f"{checkpoint.name} is damaged: {WEIGHTS} does not hold the network that it should."
        ) from None
    return network.eval()


def save_checkpoint(checkpoint: Checkpoint, weights: dict[str, Tensor]) -> None:
    halved = {
        name: (tensor.half() if tensor.is_floating_point() else tensor).cpu().contiguous()
        for name, tensor in weights.items()
    }
    with replacing(checkpoint.folder / WEIGHTS) as scratch:
        scratch.write_bytes(save(halved))
    checkpoint.save_config()
