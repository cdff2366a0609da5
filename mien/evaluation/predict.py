"""Run a model over a data set, once: the result is cached by what both contain."""

from collections.abc import Callable, Iterator
from contextlib import suppress

import numpy as np

from mien import __version__
from mien.alignment import align_crops
from mien.datasets import Dataset
from mien.errors import DatasetError, MienError, ModelError
from mien.evaluation.predictions import Predictions, Rows
from mien.images import Pixels
from mien.recognizer import Recognizer
from mien.storage import cache_folder, digest

Progress = Callable[[int, int], object]  # called with the faces done and the total

_BATCH = 64


def predict_dataset(
    recognizer: Recognizer, dataset: Dataset, progress: Progress | None = None, cache: bool = True
) -> Predictions:
    if not cache:
        return _predict(recognizer, dataset, progress)
    key = digest(__version__, recognizer.fingerprint, dataset.fingerprint)
    path = cache_folder("predictions") / f"{key}.npz"
    with suppress(DatasetError):  # not cached yet, or damaged
        return Predictions.load(path)
    predictions = _predict(recognizer, dataset, progress)
    predictions.save(path)
    return predictions


def aligned_batches(
    dataset: Dataset,
    side: int,
    progress: Progress | None = None,
    skipped: list[str] | None = None,
) -> Iterator[tuple[Rows, Pixels]]:
    """Row numbers and aligned faces. A bad file is left out, and noted in `skipped`."""

    def readable(start: int, rows: list[int]) -> Iterator[Pixels]:
        for row in range(start, min(start + _BATCH, len(dataset))):
            try:
                yield dataset.image(row)
                rows.append(row)
            except MienError as error:
                if skipped is not None:
                    skipped.append(str(error))

    for start in range(0, len(dataset), _BATCH):
        rows: list[int] = []
        faces = align_crops(readable(start, rows), side)
        if rows:
            yield np.array(rows), faces
        if progress:
            progress(min(start + _BATCH, len(dataset)), len(dataset))


def _predict(recognizer: Recognizer, dataset: Dataset, progress: Progress | None) -> Predictions:
    if not set(recognizer.labels) <= set(dataset.classes):
        raise ModelError(
            f"{recognizer.checkpoint.name} knows {', '.join(recognizer.labels)}, "
            f"but {dataset.name} has {', '.join(dataset.classes)}."
        )
    dataset = dataset.with_classes(recognizer.labels)  # a model answers for its own classes
    skipped: list[str] = []
    parts = []
    for rows, faces in aligned_batches(dataset, recognizer.config.size, progress, skipped):
        reading = recognizer.read(faces)
        parts.append((rows, reading.probabilities, reading.embeddings.astype(np.float16)))
    if not parts:
        raise DatasetError(f"No picture in {dataset.name} can be read: {skipped[0]}")
    rows, probabilities, embeddings = map(np.concatenate, zip(*parts, strict=True))
    return Predictions(
        dataset.classes,
        np.array(dataset.ids)[rows],
        dataset.labels[rows],
        probabilities,
        embeddings,
        votes=None if dataset.votes is None else dataset.votes[rows],
        skipped=tuple(skipped),
    )
