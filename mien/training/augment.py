"""Random changes that leave the expression as it is, made to a whole batch on its own device.

Pictures are floats from 0 to 255: (batch, 3, side, side). Warps are in `views.py`.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
import torch
from scipy.fft import dct
from torch import Tensor
from torch.nn.functional import interpolate, pad
from torchvision.transforms.v2.functional import gaussian_blur, rgb_to_grayscale

_JPEG_BLOCK = 8


def augment(faces: Tensor, strength: str, random: np.random.Generator) -> Tensor:
    if strength == "none":
        return faces
    faces = torch.where(_chance(faces, 0.5), faces.flip(3), faces)
    if strength in ("mirror", "geometric"):
        return faces
    faces = _recolour(faces, grey_share=0.15 if strength == "rough" else 0.0)
    if strength == "rough":
        _change_some(faces, 0.15, _light_from_one_side)
        _change_some(faces, 0.1, _darken)
        _change_some(
            faces, 0.05, lambda some: gaussian_blur(some, [7, 7], [random.uniform(0.5, 2)])
        )
        for _ in range(4):  # four sizes in every batch
            _change_some(faces, 0.07, lambda some: _from_far_away(some, random))
    return _erase(faces.clamp(0, 255))


def resized(faces: Tensor, side: int, mode: str = "bilinear") -> Tensor:
    if side == faces.shape[3]:
        return faces
    return interpolate(faces, side, mode=mode, antialias=side < faces.shape[3])


def _between(faces: Tensor, low: float, high: float, channels: int = 1) -> Tensor:
    return torch.empty(len(faces), channels, 1, 1, device=faces.device).uniform_(low, high)


def _chance(faces: Tensor, share: float) -> Tensor:
    return _between(faces, 0, 1) < share


def _change_some(faces: Tensor, share: float, change: Callable[[Tensor], Tensor]) -> None:
    # Counting on the CPU spares a GPU from reporting back in the middle of a step.
    if count := int((torch.rand(len(faces)) < share).sum()):
        chosen = torch.rand(len(faces), device=faces.device).argsort()[:count]
        faces[chosen] = change(faces[chosen])


def _recolour(faces: Tensor, grey_share: float) -> Tensor:
    is_changed = _chance(faces, 0.7)
    saturation = (1 + is_changed * _between(faces, -0.4, 0.4)) * ~_chance(faces, grey_share)
    contrast, brightness = (1 + is_changed * _between(faces, -0.3, 0.3) for _ in range(2))
    grey = rgb_to_grayscale(faces)
    mean = grey.mean(dim=(2, 3), keepdim=True)
    return (mean.lerp(grey.lerp(faces, saturation), contrast) * brightness).clamp(0, 255)


def _light_from_one_side(faces: Tensor) -> Tensor:
    ramp = torch.linspace(-1, 1, faces.shape[3], device=faces.device)
    slope = _between(faces, -0.7, 0.7) * ramp + _between(faces, -0.3, 0.3) * ramp[:, None]
    return (faces * (1 + slope) * _between(faces, 0.85, 1.15, channels=3)).clamp(0, 255)


def _darken(faces: Tensor) -> Tensor:
    """A film frame at night: dim, tinted and grainy."""
    gain = _between(faces, 0.2, 0.65) * _between(faces, 0.8, 1.2, channels=3)
    dim = 255 * gain * (faces / 255) ** _between(faces, 1, 1.6)
    return (dim + torch.randn_like(dim) * _between(faces, 0, 3)).round()


def _from_far_away(faces: Tensor, random: np.random.Generator) -> Tensor:
    small = resized(faces, round(np.exp(random.uniform(np.log(18), np.log(56)))))
    if random.random() < 0.5:
        small = _compressed(small)
    return resized(small, faces.shape[3], random.choice(["bilinear", "bicubic"]))


def _compressed(faces: Tensor) -> Tensor:
    """What JPEG loses: in each block of 8×8, fine detail is rounded more than coarse."""
    side, basis = faces.shape[3], _cosine_basis(faces.device)
    padded = pad(faces, (0, -side % _JPEG_BLOCK) * 2, mode="replicate")
    blocks = padded.unfold(2, _JPEG_BLOCK, _JPEG_BLOCK).unfold(3, _JPEG_BLOCK, _JPEG_BLOCK)
    fineness = torch.arange(_JPEG_BLOCK, device=faces.device)
    steps = _between(faces, 1, 7)[..., None, None] * (2 + fineness + fineness[:, None])
    rounded = (basis @ blocks @ basis.T / steps).round() * steps
    return (basis.T @ rounded @ basis).transpose(3, 4).reshape(padded.shape)[..., :side, :side]


@cache
def _cosine_basis(device: torch.device) -> Tensor:
    return torch.tensor(dct(np.eye(_JPEG_BLOCK, dtype="float32"), axis=0, norm="ortho")).to(device)


def _erase(faces: Tensor) -> Tensor:
    """A hand or a microphone in the way."""
    places = torch.linspace(0, 1, faces.shape[3], device=faces.device)
    columns, rows = (
        (places - _between(faces, 0.1, 0.9)).abs() < _between(faces, 0.06, 0.24) for _ in range(2)
    )
    covered = columns & rows.transpose(2, 3) & _chance(faces, 0.35)
    return torch.where(covered, _between(faces, 30, 200) + _between(faces, -25, 25, 3), faces)
