"""The recipe's data sets as arrays in memory: aligned, split, and free of leaks."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from rich.progress import track

from mien.alignment import align_crops
from mien.datasets import Dataset, load_dataset
from mien.datasets.duplicates import has_copy_in
from mien.datasets.locate import load_subjects
from mien.errors import DatasetError
from mien.images import Floats, Pixels
from mien.storage import digest
from mien.training.recipe import Recipe
from mien.training.splits import held_out_rows, validation_rows, window_rows

# By data set and size. Folds and a study's arms read the same faces, and aligning is slow.
_aligned: dict[tuple[str, int], Pixels] = {}
_MOST_ALIGNED_SETS = 6


@dataclass(frozen=True)
class Examples:
    pictures: Pixels  # (faces, size, size, 3)
    targets: Floats  # (faces, classes): shares of the votes, or one-hot
    ids: np.ndarray

    def __len__(self) -> int:
        return len(self.targets)

    def __getitem__(self, rows: NDArray[np.intp] | NDArray[np.bool_]) -> "Examples":
        return Examples(self.pictures[rows], self.targets[rows], self.ids[rows])

    @property
    def labels(self) -> NDArray[np.intp]:
        return self.targets.argmax(axis=1)


@dataclass(frozen=True)
class TrainingData:
    classes: tuple[str, ...]
    train: Examples
    sources: NDArray[np.intp]  # which data set each training face is from
    repeats: Floats  # how often an epoch shows each training face, on average
    validation: dict[str, Examples]  # by data set, like the next two
    held_out: dict[str, Examples]
    test: dict[str, Examples]
    duplicates_removed: int
    fingerprint: str

    def shuffled_epoch(self, random: np.random.Generator) -> NDArray[np.intp]:
        """Row numbers for one epoch. A face to repeat 1.3 times comes once, and maybe twice."""
        ends = np.floor(np.cumsum(self.repeats) + random.random()).astype(int)
        rows = np.repeat(np.arange(len(self.train)), np.diff(ends, prepend=0))
        return random.permutation(rows)

    def class_shares(self, source: int | None = None) -> Floats:
        """The class prior as the network meets it, in one data set or in all."""
        weights = self.repeats if source is None else self.repeats * (self.sources == source)
        return np.average(self.train.targets, axis=0, weights=weights)


def prepare(recipe: Recipe, data: Path | None) -> TrainingData:
    datasets = {name: load_split(name, "train", recipe, data) for name in recipe.data}
    splits = {name: _split(name, dataset, recipe, data) for name, dataset in datasets.items()}
    training, validation, held_out, test = (
        {name: parts[role] for name, parts in splits.items() if len(parts.get(role, ()))}
        for role in ("train", "validation", "held out", "test")
    )
    sources = np.repeat(range(len(splits)), [len(parts["train"]) for parts in splits.values()])
    unseen = [part.pictures for role in (validation, held_out, test) for part in role.values()]
    leaks = np.zeros(len(sources), bool)
    if training and unseen and recipe.remove_duplicates:
        unseen_faces = np.concatenate(unseen)
        leaks = np.concatenate([has_copy_in(p.pictures, unseen_faces) for p in training.values()])
    if (~leaks).sum() < 2:
        raise DatasetError("Fewer than two training faces are not copies of held-out ones.")
    columns = zip(*(vars(part).values() for part in training.values()), strict=True)
    train, sources = Examples(*map(np.concatenate, columns))[~leaks], sources[~leaks]
    passes = np.array(list(recipe.data.values()))[sources]
    return TrainingData(
        next(iter(datasets.values())).classes,
        train,
        sources,
        _balanced(passes, train.labels, recipe.balance),
        validation,
        held_out,
        test,
        int(leaks.sum()),
        digest(*(dataset.fingerprint for dataset in datasets.values())),
    )


def load_split(name: str, split: str, recipe: Recipe, data: Path | None) -> Dataset:
    if recipe.predict == "subject":
        return load_subjects(name, data)
    dataset = load_dataset(name, split, data)
    dataset = dataset.with_classes(recipe.classes or dataset.classes)
    return replace(dataset, subjects=None) if recipe.split_by == "face" else dataset


def _split(name: str, dataset: Dataset, recipe: Recipe, data: Path | None) -> dict[str, Examples]:
    examples, held_out = _examples(dataset, recipe), held_out_rows(dataset, recipe)
    parts, rows = {"held out": examples[held_out]}, np.flatnonzero(~held_out)
    for role, split in [("validation", "valid"), ("test", "test")]:
        with suppress(DatasetError):  # many sets have no such split
            if (other := load_split(name, split, recipe, data)).split == split:
                parts[role] = _examples(other, recipe)
    if "validation" not in parts and recipe.validation_share:
        chosen = validation_rows(dataset[rows], recipe.validation_share, recipe.seed)
        parts["validation"], rows = examples[rows[chosen]], rows[~chosen]
    if recipe.folds and recipe.fold_scheme == "windowed":
        rows = rows[window_rows(dataset.labels[rows], recipe.fold or 1, recipe.folds, recipe.seed)]
    return parts | {"train": examples[rows]}


def _balanced(repeats: Floats, labels: NDArray[np.intp], strength: float) -> Floats:
    boosted = repeats / np.bincount(labels, weights=repeats)[labels] ** strength
    return boosted * repeats.sum() / boosted.sum()


def _examples(dataset: Dataset, recipe: Recipe) -> Examples:
    votes: np.ndarray = np.eye(len(dataset.classes))[dataset.labels]
    if dataset.labelled_by_votes and dataset.votes is not None:
        votes = dataset.votes.astype(float) ** recipe.vote_power
    targets = (votes / votes.sum(axis=1, keepdims=True)).astype(np.float32)
    key = (dataset.fingerprint, recipe.size)
    if key not in _aligned:
        if len(_aligned) >= _MOST_ALIGNED_SETS:
            del _aligned[next(iter(_aligned))]
        _aligned[key] = _align(dataset, recipe.size)
    return Examples(_aligned[key], targets, np.array(dataset.ids, str))


def _align(dataset: Dataset, size: int) -> Pixels:
    pictures = np.empty((len(dataset), size, size, 3), np.uint8)
    title = f"Aligning {dataset.name} {dataset.split}"
    for start in track(range(0, len(dataset), 64), title, transient=True):
        crops = map(dataset.read, dataset.ids[start : start + 64])
        pictures[start : start + 64] = align_crops(crops, size)
    return pictures
