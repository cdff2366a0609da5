"""Make a finished run a shipped model: python -m analysis.ship runs/NAME [MODEL_NAME]"""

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
from mien.training.answers import read_answers

from .results_file import save_results

_SIZES = (100, 48, 40, 32, 28, 24, 20)
_TOLERABLE_LOSS = 0.03


def accuracy_by_size(run: Path) -> tuple[int, dict[int, float]]:
    """On the run's own RAF-DB validation faces; also how many those are."""
    recognizer, validation = Recognizer(run), read_answers(run).validation["rafdb"]
    faces = list(map(load_dataset("rafdb", "train").read, validation.ids))
    accuracies = {}
    for size in _SIZES:
        chances = recognizer.classify(resize(face, size, size) for face in faces)
        accuracies[size] = float(np.mean(chances.argmax(axis=1) == validation.labels))
    return len(faces), accuracies


def smallest_trusted_size(accuracies: dict[int, float]) -> int:
    failing = [size for size in _SIZES if accuracies[size] < accuracies[100] - _TOLERABLE_LOSS]
    return min(size for size in _SIZES if size > max(failing, default=0))


def ship(run: Path, name: str = DEFAULT_MODEL) -> None:
    faces, accuracies = accuracy_by_size(run)
    results = "face_size" if name == DEFAULT_MODEL else f"face_size_{name}"
    save_results(results, {"validation faces": faces, "accuracy by size": accuracies})

    folder, config = bundled("checkpoints") / name, Checkpoint.open(run).config
    folder.mkdir(exist_ok=True)
    small_below = smallest_trusted_size(accuracies)
    Checkpoint(folder, config.model_copy(update={"small_below": small_below})).save_config()
    for file in [run / WEIGHTS, *run.glob("history.json")]:
        shutil.copyfile(file, folder / file.name)
    shipped = Recognizer(name)
    write_summaries([Study.run(shipped, data) for data in ("rafdb", "ferplus")], folder)


if __name__ == "__main__":
    ship(Path(sys.argv[1]), *sys.argv[2:])
