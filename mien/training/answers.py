"""A finished run's logits on the faces that it did not train on: what ensembles are fitted to."""

import json
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mien.errors import ModelError
from mien.evaluation.predictions import Predictions
from mien.images import Floats
from mien.models.checkpoint import ModelConfig
from mien.storage import replacing

FORMAT_VERSION = 1
ANSWERS = "answers.npz"
_PARTS = ("validation", "held_out", "test")


@dataclass(frozen=True)
class Logits:
    ids: np.ndarray
    labels: NDArray[np.intp]
    views: Floats  # (2, faces, classes): each face as it is, and mirrored if the model flips

    @property
    def mean(self) -> Floats:
        return self.views.mean(axis=0)

    def predictions(self, config: ModelConfig, flip: bool = True) -> Predictions:
        chances = config.calibration.probabilities(self.mean if flip else self.views[0])
        return Predictions(config.labels, self.ids, self.labels, chances)


@dataclass(frozen=True)
class Answers:
    """Each part is keyed by data set."""

    validation: dict[str, Logits]
    held_out: dict[str, Logits]  # a fold, or the recipe's `test_share`
    test: dict[str, Logits]  # the set's own test split
    class_shares: Floats  # as training met them

    def save(self, folder: Path) -> None:
        names = {part: list(getattr(self, part)) for part in _PARTS}
        arrays = {
            f"{part}-{number}-{column}": values
            for part in _PARTS
            for number, logits in enumerate(getattr(self, part).values())
            for column, values in vars(logits).items()
        }
        arrays["class_shares"] = self.class_shares
        notes = json.dumps({"format_version": FORMAT_VERSION, **names})
        with replacing(folder / ANSWERS) as scratch:
            np.savez_compressed(scratch, allow_pickle=False, notes=notes, **arrays)


def read_answers(folder: Path) -> Answers:
    if not (folder / ANSWERS).is_file():
        raise ModelError(f"{folder} is not a finished run; finish it with: mien train {folder}")
    try:
        with np.load(folder / ANSWERS, allow_pickle=False) as file:
            arrays = dict(file)
        notes = json.loads(str(arrays["notes"]))
    except Exception as error:  # NumPy and zipfile raise many kinds for a damaged file
        raise ModelError(f"{folder / ANSWERS} is damaged.") from error
    if notes["format_version"] > FORMAT_VERSION:
        raise ModelError(f"{folder} was saved by a newer Mien; upgrade to open it.")
    parts = {
        part: {
            name: Logits(*(arrays[f"{part}-{number}-{column.name}"] for column in fields(Logits)))
            for number, name in enumerate(notes[part])
        }
        for part in _PARTS
    }
    return Answers(**parts, class_shares=arrays["class_shares"])
