"""Label some faces yourself, then compare your confusion matrix with the model's."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import gradio as gr
import numpy as np

from mien import MienError
from mien.datasets import Dataset, load_dataset
from mien.evaluation import Metrics, Predictions
from mien.evaluation.compare import compare

from ..explorer.library import Library
from .lesson import Answer, Desk, Lesson, from_template

ROUND = 14
_HOW_TO_GET_FACES = (
    "This game needs a data set. While online, open the Confusion explorer, which fetches "
    "FER2013's test faces. Or start Mien with --data and a folder that holds a data set."
)


def controls(library: Library) -> list[Any]:
    names = list(library.datasets)
    if len(names) < 2:
        return []
    return [gr.Radio(names, value=names[0], label="Faces from", container=False)]


def answer(desk: Desk, data_name: str | None = None) -> Answer:
    datasets = desk.library.datasets
    if not datasets:
        raise MienError(_HOW_TO_GET_FACES)
    which = datasets.get(data_name or "") or next(iter(datasets.values()))
    dataset = _test_faces(which, desk.library.folder).with_classes(desk.classes)
    # A guess is filed under its place in the deck: a file's name would give the label away.
    deck = dataset.fingerprint
    rounds = desk.picks.get(deck, 1)
    rows = dealt(dataset.labels)[: rounds * ROUND]
    keys = [f"{deck} {place}" for place in range(len(rows))]
    guesses = [desk.picks[key] for key in keys if key in desk.picks]
    if len(guesses) == len(rows):
        more = {deck: rounds + 1} if len(rows) < len(dataset) else None
        return _scores(desk, dataset[rows], guesses, more)
    place = next(place for place, key in enumerate(keys) if key not in desk.picks)
    return from_template(
        "beat_guess",
        picture=_picture(dataset, rows[place]),
        key=keys[place],
        number=place + 1,
        total=len(rows),
        dataset=dataset,
    )


def dealt(labels: np.ndarray) -> np.ndarray:
    """All rows, in an order that gives each round its classes equally often while they last.

    The order is fixed, so that a whole class of students plays the same faces.
    """
    random = np.random.default_rng(0)
    rows = random.permutation(len(labels))
    turns = np.empty(len(rows), int)
    for label in np.unique(labels):
        is_own = labels[rows] == label
        turns[is_own] = np.arange(is_own.sum())
    rows = rows[np.argsort(turns, kind="stable")]
    rounds = np.split(rows, range(ROUND, len(rows), ROUND))
    return np.concatenate([random.permutation(own) for own in rounds])


def _scores(
    desk: Desk, faces: Dataset, guesses: Sequence[int], more: dict[str, int] | None
) -> Answer:
    def predictions(chances: np.ndarray) -> Predictions:
        return Predictions(faces.classes, np.array(faces.ids), faces.labels, chances)

    pictures = [_picture(faces, row) for row in range(len(faces))]
    columns = [desk.recognizer.labels.index(name) for name in faces.classes]
    model = predictions(desk.recognizer.classify(pictures, faces.classes)[:, columns])
    you = predictions(np.eye(len(faces.classes))[list(guesses)])
    return from_template(
        "beat_scores",
        pictures=pictures,
        you=you,
        model=model,
        scores={"You": Metrics.of(you), f"The model, {desk.model}": Metrics.of(model)},
        difference=compare(model, you),
        last=ROUND,
        more=more,
    )


def _picture(dataset: Dataset, row: int) -> np.ndarray:
    try:
        return dataset.image(row)
    except MienError:  # one damaged file must not end the game; it is as hard for both players
        return np.full((48, 48, 3), 128, np.uint8)


@lru_cache(maxsize=4)
def _test_faces(which: str | Path, folder: Path | None) -> Dataset:
    return load_dataset(which, "test", folder)


LESSON = Lesson("Beat the model", "Can you beat the model?", answer, controls)
