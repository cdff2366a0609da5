"""Distillation: a strong model marks the views that a smaller one then learns from."""

from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from mien.errors import RecipeError
from mien.models.checkpoint import Checkpoint
from mien.models.network import Classifier, load_network
from mien.storage import cache_folder, digest, replacing
from mien.training.answers import read_answers
from mien.training.data import TrainingData
from mien.training.hardware import Hardware
from mien.training.views import Views


class Teacher:
    def __init__(self, folder: str, data: TrainingData, hardware: Hardware) -> None:
        self._checkpoint, self._data, self._hardware = Checkpoint.open(folder), data, hardware
        config = self._checkpoint.config
        if (config.labels, config.size) != (data.classes, data.train.pictures.shape[1]):
            raise RecipeError(f"The teacher {folder} has other classes, or another 'size'.")
        # A teacher that had trained on the student's validation faces would pass their labels on.
        known = read_answers(self._checkpoint.folder).validation
        for name, examples in data.validation.items():
            if name not in known or not np.array_equal(known[name].ids, examples.ids):
                raise RecipeError(
                    f"The teacher {folder} was validated on other faces of {name}; "
                    "give both the same 'data', 'validation_share' and 'seed'."
                )

    def marks(self, views: Views, pictures: Tensor) -> Tensor:
        """Calibrated logits (views, classes). They are cached, so students can share them."""
        chosen = (views.rows, views.partners, views.partner_shares)
        contents = [column.cpu().numpy().tobytes() for column in chosen]
        key = digest(self._checkpoint.fingerprint, self._data.fingerprint, *contents)
        path = cache_folder("marks") / f"{key}-{views.warps.double().abs().sum():.0f}.npy"
        if not path.exists():
            step = self._hardware.reading_batch
            batches = (
                views[start : start + step].render(pictures).permute(0, 2, 3, 1)
                for start in range(0, len(views), step)
            )
            logits = self._hardware.logits(self._network, batches)
            with replacing(path) as scratch:
                np.save(scratch, self._checkpoint.config.calibration.scaled(logits).astype("f2"))
        return torch.from_numpy(np.load(path)).float().to(self._hardware.device)

    @cached_property
    def _network(self) -> Classifier:
        return self._hardware.place(load_network(self._checkpoint))
