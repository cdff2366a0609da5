"""What the studies share: a run's answers as figures, with their spread over seeds or folds."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal

import numpy as np
from sklearn.metrics import precision_recall_fscore_support, roc_auc_score

from mien.evaluation import Metrics, Predictions
from mien.models.backbones import SMALL_NETWORKS
from mien.models.checkpoint import Checkpoint, ModelConfig
from mien.models.network import build_network
from mien.training.answers import Answers, Logits, read_answers
from mien.training.optimizer import epochs_since_best
from mien.training.run import Run

Figures = dict[str, Any]
Part = Literal["validation", "held_out", "test"]


def spread(values: Iterable[float]) -> Figures:
    """One run has no spread, which is not the same as a spread of zero."""
    each = [float(value) for value in values]
    std = float(np.std(each, ddof=1)) if len(each) > 1 else None
    return {"mean": float(np.mean(each)), "std": std, "values": each}


def config_of(run: Run) -> ModelConfig:
    return Checkpoint.open(run.folder).config


def parameters(run: Run) -> int:
    return sum(weights.numel() for weights in build_network(config_of(run)).parameters())


def logits_in(answers: Answers, part: Part) -> Logits:
    (logits,) = getattr(answers, part).values()  # a study's arm has one data set
    return logits


def predictions_of(run: Run, part: Part) -> Predictions:
    """Small networks read each face once: most arms never show them a mirror image."""
    flip = run.recipe.backbone not in SMALL_NETWORKS
    return logits_in(read_answers(run.folder), part).predictions(config_of(run), flip)


def averages(found: Predictions) -> dict[str, float]:
    """Over the classes that have faces: each the same (macro), or by its size (weighted)."""
    figures = {"accuracy": float(found.correct.mean())}
    for average in ("macro", "weighted"):
        precision, recall, f1, _ = precision_recall_fscore_support(
            found.labels,
            found.predicted,
            labels=np.unique(found.labels),
            average=average,
            zero_division=0,
        )
        if average == "macro":  # weighted recall is accuracy
            figures["mean_recall"] = recall
        figures |= {f"{average}_precision": precision, f"{average}_f1": f1}
    return figures


def auc(found: Predictions) -> float:
    """Each class against the rest, averaged over the classes that have faces."""
    areas = [
        roc_auc_score(found.labels == label, found.probabilities[:, label])
        for label in np.unique(found.labels)
    ]
    return float(np.mean(areas))


def scores(repeats: Sequence[Predictions]) -> Figures:
    rows = [averages(found) for found in repeats]
    recalls = {
        name: [one.correct[one.labels == label].mean() for one in repeats if label in one.labels]
        for label, name in enumerate(repeats[0].classes)
    }
    return {
        "runs": len(repeats),
        "faces": [len(found) for found in repeats],
        **{name: spread(row[name] for row in rows) for name in rows[0]},
        "recall": {name: spread(values) for name, values in recalls.items() if values},
        "confusion_matrix": np.sum([Metrics.of(one).matrix for one in repeats], axis=0).tolist(),
    }


def curves(runs: Sequence[Run]) -> Figures:
    """The mean of the runs, as far as the shortest goes."""
    (data,) = runs[0].recipe.data
    columns = {
        "training_loss": "loss",
        "training_accuracy": "training accuracy",
        "validation_loss": "validation loss",
        "validation_accuracy": f"{data} accuracy",
        "validation_mean_recall": f"{data} mean recall",
    }
    epochs = list(zip(*(run.history for run in runs), strict=False))
    return {"epoch": list(range(1, len(epochs) + 1))} | {
        name: [float(np.mean([row[column] for row in rows])) for rows in epochs]
        for name, column in columns.items()
        if column in epochs[0][0]
    }


def kept_epoch(run: Run) -> int:
    return len(run.history) - (epochs_since_best(run.history) if run.recipe.keep == "best" else 0)


def arm_figures(title: str, runs: Sequence[Run], part: Part = "test") -> Figures:
    seconds = [row["seconds"] for run in runs for row in run.history]
    return {
        "title": title,
        **scores([predictions_of(run, part) for run in runs]),
        "epochs": [len(run.history) for run in runs],
        "kept_epoch": [kept_epoch(run) for run in runs],
        "seconds_per_epoch": float(np.median(seconds)),
        "curves": curves(runs),
    }


def seeds(runs: Sequence[Run]) -> str:
    return "one seed" if len(runs) == 1 else f"{len(runs)} seeds"


def budget(run: Run, repeats: str) -> str:
    recipe = run.recipe
    kept = "the last epoch" if recipe.keep == "last" else "the epoch that validates best"
    return f"{recipe.epochs} epochs at {recipe.size} px, keeping {kept}; {repeats}."
