"""How wrong a batch of logits is. Targets are shares of votes, so one-hot is a special case."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import kl_div

from mien.images import Floats
from mien.training.data import TrainingData
from mien.training.recipe import Recipe

_SOFTENING = 2.0  # brings out what a teacher thinks of the classes that it did not choose


class Loss:
    def __init__(self, recipe: Recipe, data: TrainingData, device: str) -> None:
        self.recipe = recipe
        self.given = torch.tensor(_given_log_priors(recipe, data)).float().to(device)
        counts = torch.tensor(data.train.targets.sum(axis=0), device=device)
        # N / (C · n): every class adds as much to the loss as any other.
        self.weights = counts.sum() / ((counts > 0).sum() * counts.clamp(1)) * (counts > 0)

    def __call__(
        self, logits: Tensor, targets: Tensor, rows: Tensor, teacher_logits: Tensor | None
    ) -> Tensor:
        from_labels = self._from_labels(logits + self.given[rows], targets)
        if teacher_logits is None:
            return from_labels
        own, taught = ((side / _SOFTENING).log_softmax(dim=1) for side in (logits, teacher_logits))
        from_teacher = _SOFTENING**2 * kl_div(own, taught, reduction="batchmean", log_target=True)
        return from_labels.lerp(from_teacher, self.recipe.teacher_share)

    def _from_labels(self, logits: Tensor, targets: Tensor) -> Tensor:  # both (batch, classes)
        recipe = self.recipe
        surprise = -logits.log_softmax(dim=1)
        if recipe.loss == "focal":  # faces that are nearly right already count for less
            surprise = surprise * (1 - logits.softmax(dim=1)).clamp(1e-6) ** recipe.focal_gamma
        smoothed = (1 - recipe.label_smoothing) * targets + recipe.label_smoothing / len(targets.T)
        by_face = (smoothed * surprise).sum(dim=1)
        return (by_face * (targets @ self.weights) if recipe.class_weights else by_face).mean()


def _given_log_priors(recipe: Recipe, data: TrainingData) -> Floats:
    """Added to each training face's logits. Given a prior, the network need not learn it."""
    given = np.zeros(data.train.targets.shape)
    if recipe.loss == "logit-adjusted":
        given += np.log(data.class_shares().clip(1e-4))
    for source, name in enumerate(recipe.data):
        if name in recipe.given_priors and (own := data.sources == source).any():
            given[own] += recipe.given_priors[name] * np.log(data.class_shares(source).clip(1e-4))
    return given
