"""Grad-CAM: which parts of a face raised a class's score."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from pytorch_grad_cam import GradCAM
from pytorch_grad_cam.base_cam import BaseCAM
from torch import Tensor, nn
from torch.nn.functional import interpolate

from mien.images import Floats, Pixels
from mien.labels import class_index
from mien.models.network import Classifier, Network


def grad_cam(
    network: Classifier,
    faces: Pixels,
    targets: Floats,
    flip: bool,
    method: Callable[..., BaseCAM] = GradCAM,
) -> Floats:
    """Maps from 0 to 1, (faces, targets, rows, columns), at the features' own resolution.

    A row of `targets` weighs the logits: one-hot for a class, +1 and -1 for a contrast.
    An ensemble's map is the weighted mean of its members' maps.
    """
    views = torch.tensor(np.concatenate([faces, faces[:, :, ::-1]]) if flip else faces)
    # What raises all logits alike changes no probability, so it is no evidence.
    centred = torch.tensor(targets - targets.mean(axis=1, keepdims=True), dtype=torch.float32)
    parts = [weight * _maps(voter, views, centred, method) for weight, voter in network.voters]
    finest = max(part.shape[2:] for part in parts)
    maps = np.sum([interpolate(part, finest, mode="bilinear").numpy() for part in parts], axis=0)
    if flip:
        maps = maps[: len(faces)] + maps[len(faces) :, :, :, ::-1]
    return scaled_to_peak(maps)


def _maps(
    network: Network, views: Tensor, targets: Tensor, method: Callable[..., BaseCAM]
) -> Tensor:
    with torch.no_grad():  # the early layers run once, however many targets there are
        features, late_layers = network.halfway(views)
    inputs = features.repeat_interleave(len(targets), dim=0).requires_grad_()
    # The package hooks a layer, so each call has its own: threads share only the weights.
    model = nn.Sequential(nn.Identity(), late_layers)
    with torch.enable_grad():
        maps = method(model, [model[0]])(inputs, [row.dot for row in targets] * len(views))
    return torch.from_numpy(maps).unflatten(0, (len(views), len(targets)))


def scaled_to_peak(maps: Floats) -> Floats:
    return maps / np.maximum(maps.max(axis=(-2, -1), keepdims=True), 1e-9)


@dataclass(frozen=True)
class Explanation:
    """Heat maps for one face. `mien.draw.overlay` lays one over the crop."""

    crop: Pixels
    labels: Sequence[str]
    probabilities: Floats
    network: Classifier
    flip: bool

    def heatmaps(self, *labels: str) -> dict[str, Floats]:
        """A map for each of `labels`, or for every class: quicker than one by one."""
        wanted = list(dict.fromkeys(labels or self.labels))
        targets = np.concatenate([self._one_hot(label) for label in wanted])
        return dict(zip(wanted, self._maps(targets), strict=True))

    def heatmap(self, label: str | None = None) -> Floats:
        """The evidence for `label`, or for the top class."""
        top = self.labels[int(self.probabilities.argmax())]
        return self._maps(self._one_hot(label or top))[0]

    def contrast(self, label: str, rather_than: str) -> Floats:
        """What speaks for `label` more than for `rather_than`."""
        return self._maps(self._one_hot(label) - self._one_hot(rather_than))[0]

    def _one_hot(self, label: str) -> Floats:
        return np.eye(len(self.labels))[[class_index(label, self.labels)]]

    def _maps(self, targets: Floats) -> Floats:
        return grad_cam(self.network, self.crop[None], targets, self.flip)[0]
