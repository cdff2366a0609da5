"""Tests of a heat map: hide what it points at, and see whether the model cares."""

import copy
from collections.abc import Callable, Sequence

import cv2
import numpy as np
import torch

from mien.explain import scaled_to_peak
from mien.images import Floats, Pixels
from mien.models.network import Classifier

Chance = Callable[[Pixels], Floats]  # aligned faces -> one class's probability for each

_CELLS = 7


def occlusion(chance: Chance, face: Pixels) -> Floats:
    """A map that needs no gradients: how far the class falls when a patch hides each cell."""
    side = len(face)
    middles = (np.arange(_CELLS) + 0.5) * side / _CELLS
    # A patch is two cells wide, since half a mouth still shows a smile.
    strips = np.abs(np.arange(side) + 0.5 - middles[:, None]) < side / _CELLS
    hidden = [_hidden(face, np.outer(rows, columns)) for rows in strips for columns in strips]
    chances = chance(np.stack([face, *hidden])).astype(float).clip(1e-9, 1 - 1e-9)
    log_odds = np.log(chances / (1 - chances))  # unlike a probability, these move near 100%
    return scaled_to_peak((log_odds[0] - log_odds[1:]).clip(0).reshape(_CELLS, _CELLS))


def without_brightest(face: Pixels, heatmap: Floats, share: float) -> Pixels:
    """The face, less the `share` of its pixels that the map rates highest."""
    heat = cv2.resize(heatmap.astype(np.float32), face.shape[1::-1])
    ranks = np.argsort(-heat, axis=None, kind="stable").argsort().reshape(heat.shape)
    return _hidden(face, ranks < share * heat.size)


def deletion_curve(
    chance: Chance, face: Pixels, heatmap: Floats, shares: Sequence[float]
) -> Floats:
    """The class's probability as more and more is hidden. A faithful map makes it fall early."""
    return chance(np.stack([without_brightest(face, heatmap, share) for share in shares]))


def random_maps(count: int) -> Floats:
    """As coarse as real maps: hiding single pixels would add noise, which harms by itself."""
    return np.random.default_rng(0).random((count, _CELLS, _CELLS))


def with_shuffled_weights(network: Classifier) -> Classifier:
    """A copy that knows nothing. Shuffling keeps each layer's scale, so signals still arrive."""
    shuffled, random = copy.deepcopy(network), torch.Generator().manual_seed(0)
    for weights in shuffled.parameters():
        if weights.dim() > 1:
            order = torch.randperm(weights.numel(), generator=random)
            weights.data = weights.data.flatten()[order].view(weights.shape)
    return shuffled


def correlation(first: Floats, second: Floats) -> float:
    """Of two maps of one size: 1 if they agree, and about 0 if unrelated or if one is blank."""
    if min(first.std(), second.std()) < 1e-9:
        return 0.0
    return float(np.corrcoef(first.ravel(), second.ravel())[0, 1])


def _hidden(face: Pixels, mask: np.ndarray) -> Pixels:
    """In the face's mean colour, since black would look like an open mouth."""
    return np.where(mask[..., None], face.mean(axis=(0, 1)).astype(np.uint8), face)
