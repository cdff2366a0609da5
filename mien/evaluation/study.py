"""One model on one data set: its predictions, and the way back from a row to the face."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from mien.datasets import Dataset, load_dataset
from mien.errors import DatasetError, MienError
from mien.evaluation.averages import Average, average
from mien.evaluation.embeddings import embedding_map, nearest, vectors_of
from mien.evaluation.metrics import Metrics
from mien.evaluation.predict import Progress, predict_dataset
from mien.evaluation.predictions import Predictions, Rows
from mien.evaluation.review import Review, with_corrections
from mien.evaluation.slices import Slice, slices
from mien.evaluation.survey import Leaks, Survey, find_leaks, survey
from mien.images import Floats, Pixels
from mien.labels import class_mask
from mien.recognizer import Recognizer
from mien.storage import digest

_MOST_AVERAGED = 50  # an average hardly changes beyond this


@dataclass
class Study:
    """A table of predictions has no `recognizer`, and may have no `pictures`.

    Slow results are worked out when first asked for, once, and kept.
    """

    model_name: str
    data_name: str
    predictions: Predictions
    pictures: Dataset | None = None
    recognizer: Recognizer | None = None
    train: Dataset | None = None
    cache: bool = True  # whether predictions on `train` may be kept on disk
    data_key: str = ""  # names the faces and labels, whatever the model or the machine

    leaks: Leaks | None = field(default=None, init=False)
    _survey: Survey | None = field(default=None, init=False)
    _train: tuple[Predictions, Floats] | None = field(default=None, init=False)
    _averages: dict[tuple[int, int], Average | None] = field(default_factory=dict, init=False)
    _lock: threading.RLock = field(default_factory=threading.RLock, init=False)

    def __post_init__(self) -> None:
        if not self.data_key:
            ids, labels = self.predictions.ids, self.predictions.labels
            order = np.argsort(ids)
            self.data_key = digest("\n".join(ids[order]), labels[order].astype("<i4").tobytes())

    @classmethod
    def run(
        cls,
        recognizer: Recognizer,
        which: str | Path,
        split: str = "test",
        data: str | Path | None = None,
        progress: Progress | None = None,
        cache: bool = True,
    ) -> "Study":
        """`which`, `split` and `data` are as for `load_dataset`."""
        dataset = load_dataset(which, split, data)
        try:
            train = (
                None if dataset.split in ("train", "all") else load_dataset(which, "train", data)
            )
        except DatasetError:
            train = None
        predictions = predict_dataset(recognizer, dataset, progress, cache)
        name = dataset.name if dataset.split == "all" else f"{dataset.name} {dataset.split}"
        return cls(recognizer.checkpoint.name, name, predictions, dataset, recognizer, train, cache)

    @cached_property
    def metrics(self) -> Metrics:
        return Metrics.of(self.predictions)

    @cached_property
    def map(self) -> tuple[Rows, Floats]:
        return embedding_map(self.predictions)

    def restricted(self, only: Sequence[str] | str | None) -> "Study":
        """The faces of some classes, with the answer restricted to those."""
        if not only:
            return self
        kept = self.predictions.restricted(class_mask(only, self.predictions.classes))
        if len(kept) == 0:
            raise DatasetError(f"{self.data_name} has no faces of the chosen classes.")
        return replace(self, predictions=kept)

    def corrected(self, reviews: Mapping[str, Review]) -> "Study":
        return replace(self, predictions=with_corrections(self.predictions, reviews))

    def picture(self, row: int) -> Pixels | None:
        face_id = self.predictions.ids[row]
        try:
            return self.pictures.read(face_id) if self.pictures and face_id in self._ids else None
        except MienError:
            return None

    def average(self, label: int, predicted: int) -> Average | None:
        if (label, predicted) not in self._averages:
            self._averages[label, predicted] = self._average(label, predicted)
        return self._averages[label, predicted]

    def _average(self, label: int, predicted: int) -> Average | None:
        if self.recognizer is None:
            return None
        rows = np.random.default_rng(0).permutation(self.predictions.cell(label, predicted))
        pictures = (self.picture(row) for row in rows[:_MOST_AVERAGED])
        return average(self.recognizer, (p for p in pictures if p is not None), label, predicted)

    def slices(self, progress: Progress | None = None) -> list[Slice]:
        if self.pictures is None:
            return slices(self.predictions)
        facts = self._surveyed(self.pictures, progress)
        return slices(
            self.predictions,
            {k: self._spread(facts, v, np.nan) for k, v in facts.columns().items()},
        )

    def find_leaks(self, progress: Progress | None = None) -> Leaks:
        if self.pictures is None or self.train is None:
            raise DatasetError(f"{self.data_name} comes without a training split to search.")
        with self._lock:
            if self.leaks is None:
                facts = self._surveyed(self.pictures, progress)
                found = find_leaks(facts, survey(self.train, progress))
                exact, near = (
                    self._spread(facts, mask, False) for mask in (found.exact, found.near)
                )
                self.leaks = Leaks(exact, near, self._spread(facts, found.twins, ""))
            return self.leaks

    def read_training_split(self, progress: Progress | None = None) -> None:
        """From now on, take `neighbours` from the training split."""
        with self._lock:
            if self._train is None and self.train and self.recognizer:
                predictions = predict_dataset(self.recognizer, self.train, progress, self.cache)
                self._train = predictions, vectors_of(predictions)

    @property
    def knows_training_split(self) -> bool:
        return self._train is not None

    def neighbours(self, row: int, count: int = 6) -> list[tuple[Pixels, str]]:
        """The faces that the model finds most like this one, with their labels."""
        source = self.train if self._train else self.pictures
        if source is None or self.predictions.embeddings is None:
            return []
        among, vectors = self._train or (self.predictions, self._vectors)
        rows = nearest(self._vectors[row], vectors, count + 1)
        rows = rows[:count] if self._train else rows[rows != row][:count]
        return [(source.read(among.ids[i]), among.classes[among.labels[i]]) for i in rows]

    @cached_property
    def _vectors(self) -> Floats:
        return vectors_of(self.predictions)

    @cached_property
    def _ids(self) -> set[str]:
        return set(self.pictures.ids if self.pictures else ())

    def _surveyed(self, pictures: Dataset, progress: Progress | None) -> Survey:
        with self._lock:
            self._survey = self._survey or survey(pictures, progress)
            return self._survey

    def _spread(self, facts: Survey, values: np.ndarray, missing: object) -> np.ndarray:
        """Values by surveyed picture -> values by prediction."""
        by_id = dict(zip(facts.ids, values, strict=True))
        return np.array([by_id.get(face_id, missing) for face_id in self.predictions.ids])
