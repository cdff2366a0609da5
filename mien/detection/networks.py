"""MTCNN's three networks, from facenet-pytorch, ready to run on uint8 pictures."""

from __future__ import annotations

import functools
from importlib.metadata import version
from typing import TYPE_CHECKING

from mien.images import Floats
from mien.runtime import Engine, from_pytorch, has_fast_int8, inference_device

if TYPE_CHECKING:
    from torch import nn

SHAPES = {"PNet": (266, 74), "RNet": (24, 24), "ONet": (48, 48)}  # the first could be any
_BATCH_SIZES = {"PNet": 8, "RNet": 128, "ONet": 32}
# For running in integers. On WIDER photos, all but one in 1,000 of a layer's inputs lie in these.
_INPUT_RANGES: dict[str, dict[str, tuple[float, float]]] = {
    "PNet": {"conv1": (-1, 1), "conv2": (-3, 8), "conv3": (-5, 9)},
    "RNet": {"conv1": (-1, 1), "conv2": (-2.5, 4), "conv3": (-2, 4)},
    "ONet": {"conv1": (-1, 1), "conv2": (-1.5, 6), "conv3": (-2.5, 6), "conv4": (-1.2, 4)},
}


def build(name: str, int8: bool = False) -> nn.Module:
    import facenet_pytorch
    import torch

    from mien.models.quantize import quantize_convolution

    class OnPixels(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.network = getattr(facenet_pytorch, name)()

        def forward(self, pictures: torch.Tensor) -> tuple[torch.Tensor, ...]:
            return self.network((pictures.permute(0, 3, 1, 2).float() - 127.5) / 128)

    built = OnPixels()
    for layer, (low, high) in _INPUT_RANGES[name].items() if int8 else ():
        quantize_convolution(getattr(built.network, layer), low, high)
    return built


@functools.cache
def engine(name: str) -> Engine:
    int8 = has_fast_int8(inference_device())
    key = f"{name}-{version('facenet-pytorch')}-{'int8' if int8 else 'float'}"
    run = from_pytorch(key, lambda: build(name, int8), SHAPES[name], inference_device(), int8)
    return Engine(run, _BATCH_SIZES[name])


def landmark_shares(points: Floats) -> Floats:
    """The last network's five x and five y as (faces, 5, 2) shares of its input's side."""
    return points.reshape(-1, 2, 5).transpose(0, 2, 1)
