"""What an epoch shows: which faces, blended with which, and how warped.

It is drawn as a table before any picture is touched, so a teacher can mark the same views.
"""

from dataclasses import astuple, dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import affine_grid, grid_sample

from mien.images import Floats
from mien.training.data import TrainingData
from mien.training.recipe import Recipe

_WARPED = 0.8  # the share of faces that are warped at all


@dataclass(frozen=True)
class Views:
    rows: Tensor  # (views,)
    partners: Tensor  # (views,): the rows blended in
    partner_shares: Tensor  # (views,): 0 for a face on its own
    warps: Tensor  # (views, 2, 3)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, chosen: Tensor | slice) -> "Views":
        return Views(*(column[chosen] for column in vars(self).values()))

    def to(self, device: str) -> "Views":
        return Views(*(column.to(device) for column in astuple(self)))

    def blended(self, values: Tensor) -> Tensor:
        """Pictures or targets, by training face -> by view."""
        shares = self.partner_shares.view(-1, *[1] * (values.ndim - 1))
        return values[self.rows].float().lerp(values[self.partners].float(), shares)

    def render(self, pictures: Tensor) -> Tensor:
        """(faces, side, side, 3) uint8 -> (views, 3, side, side), from 0 to 255."""
        faces = self.blended(pictures).permute(0, 3, 1, 2)
        grid = affine_grid(self.warps, list(faces.shape), align_corners=False)
        return grid_sample(faces, grid, padding_mode="reflection", align_corners=False)


def draw_views(data: TrainingData, recipe: Recipe, random: np.random.Generator) -> Views:
    rows = data.shuffled_epoch(random)
    partners = rows.copy()
    for source in np.unique(data.sources):  # each set labels in its own way, so they stay apart
        own = data.sources[rows] == source
        partners[own] = random.permutation(rows[own])
    shares = random.uniform(0, 0.5, len(rows)) * (random.random(len(rows)) < recipe.blend)
    warps = _warps(len(rows), recipe.augment, random)
    return Views(
        *map(torch.from_numpy, (rows, partners, shares.astype("float32"), warps.astype("float32")))
    )


def _warps(count: int, strength: str, random: np.random.Generator) -> Floats:
    """Landmarks are never exact, heads turn, and data sets frame their faces differently."""
    is_warped = random.random(count) < (0 if strength in ("none", "mirror") else _WARPED)
    turn, zoom, stretch, shear, right, down = random.uniform(-1, 1, (6, count)) * is_warped
    angle = np.radians(15 if strength == "geometric" else 10) * turn
    width, height = 1 + 0.12 * zoom + 0.06 * stretch, 1 + 0.12 * zoom
    # From a place in the view to its place in the face; both run from -1 to 1.
    matrices = [
        [width * np.cos(angle), 0.09 * shear - np.sin(angle), 0.1 * right],
        [np.sin(angle), height * np.cos(angle), 0.1 * down],
    ]
    return np.array(matrices).transpose(2, 0, 1)
