"""Where training runs, and in what precision."""

from collections.abc import Iterable
from typing import TypeVar

import torch
from timm.models.vision_transformer import Attention
from torch import Tensor, nn

from mien.images import Floats

Module = TypeVar("Module", bound=nn.Module)


class Hardware:
    def __init__(self) -> None:
        if torch.cuda.is_available():
            self.device = "cuda"
            self._has_bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False)
        else:
            self.device = "mps" if torch.backends.mps.is_available() else "cpu"
            self._has_bfloat16 = self.device == "cpu" and torch.cpu._is_avx512_bf16_supported()
        self.picture_device = "cuda" if self.device == "cuda" else "cpu"  # MPS lacks some warps
        self.reading_batch = 256 if self.device == "cuda" else 64

    def place(self, network: Module) -> Module:
        for layer in network.modules():
            if isinstance(layer, Attention) and self.device == "cpu":
                layer.fused_attn = False  # type: ignore[misc]  # its gradients are slow there
        return network.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def run(self, network: nn.Module, pictures: Tensor) -> Tensor:
        """Logits. bfloat16 halves the time where the hardware has it, and is slow where not."""
        with torch.autocast(self.device, torch.bfloat16, enabled=self._has_bfloat16):
            return network(pictures.to(self.device).contiguous())[0].float()

    @torch.no_grad()
    def logits(self, network: nn.Module, batches: Iterable[Tensor]) -> Floats:
        network.eval()
        return torch.cat([self.run(network, batch) for batch in batches]).cpu().numpy()
