"""CK+ with LeNet, a deeper CNN and an appearance model: split at random, then by subject."""

from collections.abc import Sequence

import numpy as np

from mien.datasets import Dataset, load_dataset
from mien.evaluation import Predictions
from mien.images import Pixels
from mien.training.run import Run

from . import appearance
from .arms import trained
from .results_file import save_results
from .scoring import Figures, arm_figures, auc, budget, parameters, predictions_of, scores, spread

SEEDS = (0, 1, 2)
NETWORKS = {"lenet": "LeNet", "deep": "Deeper CNN"}
SPLITS = {"random": "Split at random", "subjects": "Split by subject"}
REFERENCE = {
    "lenet": {"accuracy": 0.930},
    "appearance": {"accuracy": 0.938, "f1": 0.934, "auc": 0.990},
}


def runs_of(network: str, split: str) -> list[Run]:
    arm = f"ckplus/{network}-{split}"
    return trained(arm).folds or [trained(arm, seed) for seed in SEEDS]


def network_figures(title: str, runs: Sequence[Run]) -> Figures:
    return arm_figures(title, runs, "held_out") | {
        "auc": spread(auc(predictions_of(run, "held_out")) for run in runs),
        "training_accuracy": spread(run.history[-1]["training accuracy"] for run in runs),
        "parameters": parameters(runs[0]),
    }


def appearance_figures(
    faces: Dataset, greys: Sequence[Pixels], shapes: appearance.Shapes, runs: Sequence[Run]
) -> Figures:
    """On the very faces that these runs held out."""
    repeats, ids, labels = [], np.array(faces.ids), faces.labels
    for run in runs:
        is_test = np.isin(ids, predictions_of(run, "held_out").ids)
        features = appearance.features(greys, shapes, ~is_test)
        chances = appearance.classify(features[~is_test], labels[~is_test], features[is_test])
        repeats.append(Predictions(faces.classes, ids[is_test], labels[is_test], chances))
    return scores(repeats) | {"auc": spread(map(auc, repeats))}


def study() -> Figures:
    faces = load_dataset("ckplus")
    greys = [faces.read(face).mean(axis=2).astype(np.uint8) for face in faces.ids]
    shapes = appearance.find_landmarks(greys)  # first, so that a missing package shows at once
    runs = {name: {split: runs_of(name, split) for split in SPLITS} for name in NETWORKS}
    models = {
        name: {"title": title}
        | {split: network_figures(SPLITS[split], runs[name][split]) for split in SPLITS}
        for name, title in NETWORKS.items()
    }
    models["appearance"] = {"title": "Appearance model"} | {
        split: appearance_figures(faces, greys, shapes, runs["lenet"][split]) for split in SPLITS
    }
    at_random, folds = runs["lenet"].values()
    repeats = f"{len(at_random)} random 70/30 splits, and {len(folds)} folds by subject"
    return {
        "data": f"CK+ without contempt, {len(faces)} faces",
        "budget": budget(at_random[0], repeats),
        "classes": faces.classes,
        "majority_share": float(np.bincount(faces.labels).max() / len(faces)),
        "models": models,
        "reference": REFERENCE,
    }


if __name__ == "__main__":
    save_results("ckplus", study())
