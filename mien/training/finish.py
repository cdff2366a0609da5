"""Bring a run to its end, from wherever it stands, and each of its folds."""

from collections.abc import Callable
from pathlib import Path

from mien.training.folds import write_out_of_fold
from mien.training.run import Run
from mien.training.trainer import Trainer


def finish(run: Run, data: Path | None = None, say: Callable[[str], object] = print) -> Run:
    for part in run.folds or [run]:
        if part.is_finished:
            continue
        trainer = Trainer(part.recipe, data, resume=part)
        say(
            f"Training {part.folder} on {len(trainer.data.train):,} faces on "
            f"{trainer.hardware.device}, without {trainer.data.duplicates_removed:,} copies of "
            f"validation or test faces.\nIf it stops, resume with: mien train {run.folder}"
        )
        for row in trainer.epochs(part):
            say("  ".join(f"{name} {value:.4g}" for name, value in row.items()))
    if run.folds and run.recipe.fold_scheme == "stratified":
        say(f"The out-of-fold predictions are in {write_out_of_fold(run)}")
    return run
