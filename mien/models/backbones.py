"""What turns a picture into feature maps: a network from timm, or a small textbook one."""

from typing import Any, NamedTuple

import timm
from timm.models import VisionTransformer
from torch import Tensor, nn

from mien.errors import ModelError


class Block(NamedTuple):
    """Convolutions with ReLU, then pooling that halves the side, then dropout."""

    filters: tuple[int, ...]
    kernel: int = 3
    dropout: float = 0.0


_LENET = (Block((20,), 5, 0.25), Block((50,), 5, 0.25))
SMALL_NETWORKS = {
    "lenet": _LENET,
    "lenet-3": (*_LENET, Block((100,), 3, 0.3)),
    "cnn-3": (Block((32,)), Block((64,)), Block((128,))),
    "cnn-7": (Block((32, 32)), Block((64, 64)), Block((128, 128)), Block((256,))),
}


class Grey(nn.Module):
    def forward(self, pictures: Tensor) -> Tensor:
        return pictures.mean(dim=1, keepdim=True)


def create_backbone(name: str, side: int, pretrained: bool, drop_path: float) -> nn.Module:
    if name in SMALL_NETWORKS:
        return _small_network(SMALL_NETWORKS[name])
    # timm would fetch a name such as "hf-hub:..."; a checkpoint must not cause downloads.
    if not timm.is_model(name):
        small = ", ".join(SMALL_NETWORKS)
        raise ModelError(f"'{name}' is not a backbone that timm knows, nor one of {small}.")
    options: dict[str, Any] = {"drop_path_rate": drop_path} if drop_path else {}
    if name.startswith("vit_"):  # a transformer learns a position for each patch
        options["img_size"] = side
    return timm.create_model(name, pretrained=pretrained, num_classes=0, global_pool="", **options)


def as_maps(backbone: nn.Module, output: Tensor) -> Tensor:
    """(batch, channels, rows, columns), also from a transformer's (batch, tokens, channels)."""
    if not isinstance(backbone, VisionTransformer):
        return output
    patches = output[:, backbone.num_prefix_tokens :]
    return patches.transpose(1, 2).reshape(-1, backbone.embed_dim, *backbone.patch_embed.grid_size)


def _small_network(blocks: tuple[Block, ...]) -> nn.Sequential:
    layers, channels = nn.Sequential(Grey()), 1
    for block in blocks:
        for filters in block.filters:
            layers.append(nn.Conv2d(channels, filters, block.kernel, padding=block.kernel // 2))
            layers.append(nn.ReLU())
            channels = filters
        layers.extend([nn.MaxPool2d(2), nn.Dropout(block.dropout)])
    return layers
