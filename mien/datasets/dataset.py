"""The one type that every data set is read into."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from mien.errors import DatasetError
from mien.images import Pixels
from mien.labels import class_index
from mien.storage import digest


@dataclass(frozen=True)
class Dataset:
    name: str
    split: str  # train, valid or test; or "all" for a set that has none
    classes: tuple[str, ...]
    ids: Sequence[str]
    labels: NDArray[np.intp]  # indices into `classes`
    read: Callable[[str], Pixels]  # id -> picture; pictures are decoded only when asked for
    fingerprint: str  # changes whenever a picture or a label does
    votes: NDArray[np.intp] | None = None  # (faces, classes): how many people chose each class
    labelled_by_votes: bool = False  # if so, training aims at the shares of the votes
    subjects: Sequence[str] | None = None

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, rows: NDArray[np.intp]) -> "Dataset":
        return replace(
            self,
            ids=[self.ids[row] for row in rows.tolist()],
            labels=self.labels[rows],
            votes=None if self.votes is None else self.votes[rows],
            subjects=self.subjects and [self.subjects[row] for row in rows.tolist()],
            fingerprint=digest(self.fingerprint, rows.tobytes()),
        )

    def with_classes(self, classes: Sequence[str]) -> "Dataset":
        """Only the faces of these classes, numbered in this order."""
        columns = [class_index(name, self.classes) for name in classes]
        if columns == list(range(len(self.classes))):
            return self
        kept = self[np.flatnonzero(np.isin(self.labels, columns))]
        if len(kept) == 0:
            raise DatasetError(f"{self.name} has no faces of {', '.join(classes)}.")
        return replace(
            kept,
            classes=tuple(self.classes[column] for column in columns),
            labels=(kept.labels[:, None] == columns).argmax(axis=1),
            votes=None if kept.votes is None else kept.votes[:, columns],
            fingerprint=digest(kept.fingerprint, *classes),
        )

    def image(self, index: int) -> Pixels:
        return self.read(self.ids[index])
