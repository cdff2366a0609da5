"""The optimizer, and how its learning rate and the picture size change over a run."""

from typing import Any

import torch
from timm.optim import param_groups_layer_decay

from mien.models.network import Network
from mien.training.recipe import Recipe
from mien.training.run import History

_WARM_UP = 0.1  # share of a one-cycle run in which the learning rate rises
_PLATEAU = 3  # epochs without a better score, after which the learning rate is halved
_FULL_SIZE_FROM = 0.6  # share of the run after which `start_size` has grown to `size`


def create_optimizer(network: Network, recipe: Recipe) -> torch.optim.Optimizer:
    decay, by_layer = recipe.weight_decay, recipe.layer_decay < 1
    trained = [w for w in (network.head if by_layer else network).parameters() if w.requires_grad]
    groups: list[dict[str, Any]] = [
        {"params": [weight for weight in trained if weight.ndim > 1], "weight_decay": decay},
        {"params": [weight for weight in trained if weight.ndim <= 1], "weight_decay": 0.0},
    ]
    if by_layer:  # early layers know what suits any picture, so they should change least
        groups += param_groups_layer_decay(network.backbone, decay, layer_decay=recipe.layer_decay)
    if recipe.optimizer == "sgd":
        return torch.optim.SGD(groups, momentum=0.9)
    return torch.optim.AdamW(groups, fused=True)


def learning_rate(recipe: Recipe, progress: float, history: History) -> float:
    if recipe.schedule == "one-cycle":  # up, then down to zero
        return recipe.learning_rate * min(progress / _WARM_UP, (1 - progress) / (1 - _WARM_UP))
    if recipe.schedule == "constant":
        return recipe.learning_rate
    waits = (epochs_since_best(history[: epoch + 1]) for epoch in range(len(history)))
    return recipe.learning_rate / 2 ** sum(wait > 0 and wait % _PLATEAU == 0 for wait in waits)


def epochs_since_best(history: History) -> int:
    scores = [row["score"] for row in history if "score" in row]
    return len(scores) - 1 - scores.index(max(scores)) if scores else 0


def picture_size(recipe: Recipe, progress: float) -> int:
    if recipe.start_size is None or progress >= _FULL_SIZE_FROM:
        return recipe.size
    grown = (recipe.size - recipe.start_size) * progress / _FULL_SIZE_FROM
    return recipe.start_size + int(grown) // 16 * 16
