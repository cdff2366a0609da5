"""FER2013 in five folds: stratified cross-validation, the windowed scheme, and a single pass."""

from zipfile import ZipFile

import numpy as np
from PIL import Image

from mien.datasets import Dataset, load_dataset
from mien.storage import replacing
from mien.training.run import Run
from mien.training.splits import window_rows

from .arms import command, trained
from .scoring import Figures, arm_figures, budget, config_of, predictions_of, scores, spread

SCHEMES = {
    "single": "A single pass",
    "stratified": "Stratified folds",
    "windowed": "Windowed folds",
}
PICTURES = "pictures.zip"
REFERENCE = {"single": {"accuracy": 0.647}, "windowed": {"accuracy": 0.587}}


def scheme_figures(title: str, run: Run) -> Figures:
    """Every scheme is scored on the set's own test split, so that the three compare."""
    folds = run.folds or [run]
    validated = [predictions_of(fold, "validation").correct.mean() for fold in folds]
    return arm_figures(title, folds) | {"validation_accuracy": spread(validated)}


def write_pictures(faces: Dataset, run: Run) -> None:
    """FER2013 comes as a table of pixels, but out-of-fold.csv finds its pictures by file name."""
    with replacing(run.folder / PICTURES) as scratch, ZipFile(scratch, "w") as archive:
        for face in faces.ids:
            with archive.open(f"{face}.png", "w") as file:
                Image.fromarray(faces.read(face)).convert("L").save(file, "PNG")


def window(train: Dataset, run: Run) -> Figures:
    """What a windowed fold trains on, before copies of validation and test faces are removed."""
    chosen = window_rows(train.labels, 1, len(run.folds), run.recipe.seed)
    counts = np.bincount(train.labels[chosen], minlength=len(train.classes))
    by_class = dict(zip(train.classes, counts.tolist(), strict=True))
    return {"faces_per_class": by_class, "faces": int(counts.sum())}


def study(full: bool = False) -> Figures:
    runs = {scheme: trained(f"kfold/{scheme}", full=full) for scheme in SCHEMES}
    folds, train = runs["stratified"].folds, load_dataset("fer2013", "train")
    write_pictures(train, runs["stratified"])
    return {
        "data": "FER2013, test split",
        "budget": budget(runs["single"], f"{len(folds)} folds of one seed"),
        "classes": config_of(runs["single"]).labels,
        "schemes": {name: scheme_figures(title, runs[name]) for name, title in SCHEMES.items()},
        "out_of_fold": scores([predictions_of(fold, "held_out") for fold in folds]),
        "window": window(train, runs["windowed"]),
        "reference": REFERENCE,
    }


if __name__ == "__main__":
    command("kfold", study)
