"""Why a random split leaks: a small network can tell CK+'s subjects from a few pictures of each.

A study only. The app identifies nobody.
"""

import numpy as np
from numpy.typing import NDArray
from sklearn.neighbors import KNeighborsClassifier

from mien.datasets.locate import load_subjects
from mien.images import Floats, resize
from mien.training.splits import Mask

from .arms import trained
from .results_file import save_results
from .scoring import Figures, budget, curves, predictions_of, scores, spread

SEEDS = (0, 1, 2)
REFERENCE = {"accuracy": 0.95, "macro_precision": 0.92, "macro_recall": 0.93}


def nearest_pixels_accuracy(pixels: Floats, labels: NDArray[np.intp], is_test: Mask) -> float:
    """No learning at all: answer with the label of the most alike training picture."""
    nearest = KNeighborsClassifier(1).fit(pixels[~is_test], labels[~is_test])
    return float(nearest.score(pixels[is_test], labels[is_test]))


def study() -> Figures:
    runs, faces = [trained("identity/lenet", seed) for seed in SEEDS], load_subjects("ckplus")
    repeats = [predictions_of(run, "held_out") for run in runs]
    splits = [np.isin(faces.ids, found.ids) for found in repeats]
    found, side, labels = scores(repeats), runs[0].recipe.size, faces.labels
    pixels = np.array([resize(faces.read(i), side, side).mean(axis=2).ravel() for i in faces.ids])
    return {
        "data": "CK+ labelled by subject, split at random",
        "budget": budget(runs[0], f"{len(SEEDS)} seeds, each with its own split"),
        "subjects": len(faces.classes),
        "training_faces": len(faces) - len(repeats[0]),
        "test_faces": len(repeats[0]),
        "accuracy": found["accuracy"],
        "macro_precision": found["macro_precision"],
        "macro_recall": found["mean_recall"],
        "chance": 1 / len(faces.classes),
        "nearest_pixels_accuracy": spread(
            nearest_pixels_accuracy(pixels, labels, is_test) for is_test in splits
        ),
        "subject_seen_in_training": spread(
            np.isin(labels[is_test], labels[~is_test]).mean() for is_test in splits
        ),
        "curves": curves(runs),
        "reference": REFERENCE,
    }


if __name__ == "__main__":
    save_results("identity", study())
