"""Which rows of a training split are set aside. Everything is by index; no file is copied."""

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import (
    GroupShuffleSplit,
    ShuffleSplit,
    StratifiedGroupKFold,
    StratifiedKFold,
    StratifiedShuffleSplit,
)

from mien.datasets import Dataset
from mien.errors import DatasetError
from mien.training.recipe import Recipe

Mask = NDArray[np.bool_]


def validation_rows(dataset: Dataset, share: float, seed: int) -> Mask:
    """Whole subjects where they are known, as one person on both sides leaks; else by class."""
    random = np.random.default_rng(seed)
    if dataset.subjects is not None:
        subjects = random.permutation(np.unique(dataset.subjects))
        return np.isin(dataset.subjects, subjects[: max(1, round(share * len(subjects)))])
    chosen = np.zeros(len(dataset), bool)
    for label in np.unique(dataset.labels):
        rows = random.permutation(np.flatnonzero(dataset.labels == label))
        chosen[rows[: min(max(1, round(share * len(rows))), len(rows) - 1)]] = True
    if not chosen.any():
        raise DatasetError(f"{dataset.name} has too few faces to set some aside for validation.")
    return chosen


def held_out_rows(dataset: Dataset, recipe: Recipe) -> Mask:
    """The recipe's fold or `test_share`, which neither trains nor validates."""
    by_subject, seed = dataset.subjects is not None, recipe.seed
    if recipe.folds and recipe.fold_scheme == "stratified":
        folding = StratifiedGroupKFold if by_subject else StratifiedKFold
        splitter = folding(recipe.folds, shuffle=True, random_state=seed)
    elif recipe.test_share:
        has_loners = (np.bincount(dataset.labels) == 1).any()
        by_face = ShuffleSplit if has_loners else StratifiedShuffleSplit
        shuffling = GroupShuffleSplit if by_subject else by_face
        splitter = shuffling(1, test_size=recipe.test_share, random_state=seed)
    else:
        return np.zeros(len(dataset), bool)
    try:
        splits = list(splitter.split(dataset.labels, dataset.labels, dataset.subjects))
    except ValueError:
        raise DatasetError(f"{dataset.name} has too few faces to split in this way.") from None
    return np.isin(np.arange(len(dataset)), splits[(recipe.fold or 1) - 1][1])


def window_rows(labels: NDArray[np.intp], fold: int, folds: int, seed: int) -> Mask:
    """Window number `fold` of each class, as wide as a fold of the largest class.

    A class that ends before the window does is topped up at random from outside the window.
    """
    random, width = np.random.default_rng([seed, fold]), np.bincount(labels).max() // folds
    chosen = np.zeros(len(labels), bool)
    for label in np.unique(labels):
        rows = np.flatnonzero(labels == label)
        window = rows[(fold - 1) * width : fold * width]
        chosen[window] = True
        chosen[random.permutation(np.setdiff1d(rows, window))[: width - len(window)]] = True
    return chosen
