"""Make a finished run the shipped model: python -m analysis.ship runs/NAME"""

import shutil
import sys
from pathlib import Path

import numpy as np

from mien import Recognizer
from mien.datasets import load_dataset
from mien.evaluation import Study
from mien.evaluation.summary import write_summaries
from mien.images import resize
from mien.models.checkpoint import DEFAULT_MODEL, WEIGHTS, Checkpoint
from mien.storage import bundled
from mien.training.splits import validation_rows

from .results_file import save_results

_SIZES = (100, 48, 40, 32, 28, 24, 20)
_TOLERABLE_LOSS = 0.03


def smallest_trusted_size(recognizer: Recognizer) -> int:
    """The size down to which the run's own RAF-DB validation faces lose at most three points."""
    recipe, dataset = recognizer.config.recipe, load_dataset("rafdb", "train")
    rows = np.flatnonzero(validation_rows(dataset, recipe["validation_share"], recipe["seed"]))
    faces, accuracies = [dataset.image(row) for row in rows.tolist()], {}
    for size in _SIZES:
        chances = recognizer.classify(resize(face, size, size) for face in faces)
        accuracies[size] = float(np.mean(chances.argmax(axis=1) == dataset.labels[rows]))
    save_results("face_size", {"validation faces": len(rows), "accuracy by size": accuracies})
    failing = [size for size in _SIZES if accuracies[size] < accuracies[100] - _TOLERABLE_LOSS]
    return min(size for size in _SIZES if size > max(failing, default=0))


def main(run: Path) -> None:
    folder, trained = bundled("checkpoints") / DEFAULT_MODEL, Recognizer(run)
    config = trained.config.model_copy(update={"small_below": smallest_trusted_size(trained)})
    Checkpoint(folder, config).save_config()
    for name in (WEIGHTS, "history.json"):
        shutil.copyfile(run / name, folder / name)
    shipped = Recognizer()
    write_summaries([Study.run(shipped, name) for name in ("rafdb", "ferplus")], folder)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
