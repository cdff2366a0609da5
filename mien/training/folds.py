"""What the folds of a cross-validation say together."""

from pathlib import Path

from mien.models.checkpoint import Checkpoint
from mien.storage import write_text
from mien.tables import csv_text
from mien.training.answers import read_answers
from mien.training.run import Run

OUT_OF_FOLD = "out-of-fold.csv"


def write_out_of_fold(run: Run) -> Path:
    """Each training face as read by the fold that never saw it: a table for the explorer."""
    rows, classes = [], Checkpoint.open(run.folds[0].folder).config.labels
    for fold in run.folds:
        config = Checkpoint.open(fold.folder).config
        for logits in read_answers(fold.folder).held_out.values():
            chances = logits.predictions(config).probabilities.round(6).tolist()
            for face_id, label, row in zip(logits.ids, logits.labels, chances, strict=True):
                rows.append([face_id, classes[label], f"fold {fold.recipe.fold}", *row])
    write_text(run.folder / OUT_OF_FOLD, csv_text(["id", "label", "fold", *classes], rows))
    return run.folder / OUT_OF_FOLD
