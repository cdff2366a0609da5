"""Convolutions in 8-bit integers, which a CPU runs two to four times as fast.

The weights on disk stay as they are. A checkpoint only notes how large each activation gets,
and the rounding is written into the exported graph, where the runtime picks it up.
"""

import copy
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn.utils.parametrize import register_parametrization

from mien.models.network import Classifier, Network

_LARGEST_WEIGHT = 63  # 7 bits: without VNNI, a CPU's sums of two 8-bit products overflow
_TOLERABLE_SHIFT = 0.02  # the share of probability that may move to other classes, on average


@torch.no_grad()
def safe_peaks(network: Classifier, pictures: Tensor) -> dict[str, float]:
    """Each ReLU's largest output on these faces; none if rounding would change the answers."""
    if not any(isinstance(layer, nn.ReLU) for layer in network.modules()):
        return {}
    observed, rounded = (copy.deepcopy(network).cpu().eval() for _ in range(2))
    peaks: dict[str, float] = {}

    def note(name: str, _layer: nn.Module, _inputs: object, output: Tensor) -> None:
        peaks[name] = max(peaks.get(name, 1e-6), output.max().item())

    def chances(model: Classifier) -> Tensor:
        return torch.cat([model(batch)[0] for batch in pictures.split(32)]).softmax(dim=1)

    for name, layer in observed.named_modules():
        if isinstance(layer, nn.ReLU):
            layer.register_forward_hook(partial(note, name))
    exact = chances(observed)
    shift = (chances(quantized(rounded, peaks)) - exact).abs().sum(dim=1).mean() / 2
    return peaks if shift <= _TOLERABLE_SHIFT else {}


def quantized(network: Classifier, peaks: dict[str, float]) -> Classifier:
    """Make `network` round as integer arithmetic does. Without peaks it stays as it is."""
    if not peaks or not isinstance(network, Network):
        return network
    low = (-network.mean / network.std).min().item()
    high = ((255 - network.mean) / network.std).max().item()
    _round_inputs(network.backbone, low, high)
    for name, layer in list(network.named_modules()):
        if name in peaks:
            layer.register_forward_hook(lambda _, __, out, top=peaks[name]: _rounded(out, 0, top))
        if isinstance(layer, nn.Conv2d):
            _round_weights(layer)
    return network


def quantize_convolution(layer: nn.Conv2d, low: float, high: float) -> None:
    """For a network without ReLUs: round one layer, whose inputs lie between `low` and `high`."""
    _round_inputs(layer, low, high)
    _round_weights(layer)


def _round_inputs(layer: nn.Module, low: float, high: float) -> None:
    layer.register_forward_pre_hook(lambda _, inputs: _rounded(inputs[0], low, high))


def _round_weights(layer: nn.Conv2d) -> None:
    rounding = _RoundedWeights(layer.weight)
    layer.weight.data = _balanced_rounding(layer.weight.data / rounding.steps) * rounding.steps
    register_parametrization(layer, "weight", rounding)


def _rounded(values: Tensor, low: float, high: float) -> Tensor:
    step = (high - low) / 255
    return torch.fake_quantize_per_tensor_affine(values, step, round(-low / step), 0, 255)


def _balanced_rounding(weights: Tensor) -> Tensor:
    """Keeps each kernel's sum: neighbouring pixels are alike, so the errors cancel."""
    exact = weights.flatten(2)  # (outputs, inputs, kernel)
    nearest = exact.round()
    excess = (nearest - exact).sum(dim=2, keepdim=True).round()
    # Those that were rounded furthest in the direction of the excess go the other way instead.
    rank = ((exact - nearest) * excess).argsort(dim=2).argsort(dim=2)
    return (nearest - excess.sign() * (rank < excess.abs())).view_as(weights)


class _RoundedWeights(nn.Module):
    def __init__(self, weight: Tensor) -> None:
        super().__init__()
        self.steps = weight.detach().abs().amax((1, 2, 3), True).clamp(1e-8) / _LARGEST_WEIGHT
        self.zeros = torch.zeros(len(weight), dtype=torch.int32)

    def forward(self, weight: Tensor) -> Tensor:
        steps = self.steps.flatten()
        return torch.fake_quantize_per_channel_affine(weight, steps, self.zeros, 0, -128, 127)
