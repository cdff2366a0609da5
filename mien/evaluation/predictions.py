"""A model's answers on a labelled set: all that error analysis needs."""

import json
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mien.errors import DatasetError
from mien.images import Floats
from mien.labels import restricted
from mien.storage import replacing

FORMAT_VERSION = 1
Rows = NDArray[np.intp]


@dataclass(frozen=True)
class Predictions:
    classes: tuple[str, ...]
    ids: np.ndarray  # of str
    labels: NDArray[np.intp]  # indices into `classes`
    probabilities: Floats  # (faces, classes)
    embeddings: Floats | None = None  # (faces, channels)
    votes: NDArray[np.intp] | None = None  # (faces, classes)
    columns: dict[str, np.ndarray] = field(default_factory=dict)  # further facts to slice by
    skipped: tuple[str, ...] = ()  # a sentence for each file that could not be read

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: np.ndarray) -> "Predictions":
        return replace(
            self,
            columns={name: values[rows] for name, values in self.columns.items()},
            **{name: array[rows] for name, array in self._arrays().items()},  # type: ignore[arg-type]
        )

    @cached_property
    def predicted(self) -> NDArray[np.intp]:
        return self.probabilities.argmax(axis=1)

    @cached_property
    def confidence(self) -> Floats:
        return self.probabilities.max(axis=1)

    @cached_property
    def correct(self) -> NDArray[np.bool_]:
        return self.predicted == self.labels

    @cached_property
    def has_probabilities(self) -> bool:
        """False for a table that gives only the predicted label."""
        return bool((self.confidence < 1).any())

    def cell(self, label: int, predicted: int) -> Rows:
        """The rows in one cell of the confusion matrix, the most confident first."""
        return self.by_confidence((self.labels == label) & (self.predicted == predicted))

    def by_confidence(self, chosen: NDArray[np.bool_]) -> Rows:
        rows = np.flatnonzero(chosen)
        return rows[np.argsort(-self.confidence[rows], kind="stable")]

    def restricted(self, allowed: NDArray[np.bool_]) -> "Predictions":
        """The faces of the allowed classes, with the answer restricted to those.

        A table may give none of them any probability. Its answer then stands, as an error.
        """
        kept = self[allowed[self.labels]]
        chances = kept.probabilities
        is_known = chances[:, allowed].any(axis=1, keepdims=True)
        limited = np.where(is_known, restricted(chances, allowed), chances)
        return replace(kept, probabilities=limited)

    def save(self, path: str | Path) -> None:
        notes = {"format_version": FORMAT_VERSION, "classes": self.classes, "skipped": self.skipped}
        arrays = self._arrays() | {f"column:{k}": v for k, v in self.columns.items()}
        arrays |= {name: v.astype(str) for name, v in arrays.items() if v.dtype == object}
        with replacing(Path(path)) as scratch, scratch.open("wb") as file:
            np.savez(file, allow_pickle=False, notes=json.dumps(notes), **arrays)

    @classmethod
    def load(cls, path: str | Path) -> "Predictions":
        try:
            with np.load(path, allow_pickle=False) as file:
                arrays = dict(file)
            notes = json.loads(str(arrays.pop("notes")))
        except Exception as error:  # NumPy and zipfile raise many kinds for a damaged file
            raise DatasetError(f"{Path(path).name} does not hold Mien's predictions.") from error
        if notes["format_version"] > FORMAT_VERSION:
            raise DatasetError(f"{Path(path).name} was saved by a newer Mien; upgrade to open it.")
        names = [name for name in arrays if name.startswith("column:")]
        columns = {name.removeprefix("column:"): arrays.pop(name) for name in names}
        return cls(
            tuple(notes["classes"]), columns=columns, skipped=tuple(notes["skipped"]), **arrays
        )

    def _arrays(self) -> dict[str, np.ndarray]:
        names = ("ids", "labels", "probabilities", "embeddings", "votes")
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}
