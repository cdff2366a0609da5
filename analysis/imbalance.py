"""Remedies for class imbalance on RAF-DB, and what the class prior alone can do."""

from collections.abc import Sequence

import numpy as np

from mien.evaluation import Predictions
from mien.models.checkpoint import Calibration
from mien.training.answers import Answers, read_answers
from mien.training.calibrate import centred_log_prior
from mien.training.ensemble import combined
from mien.training.run import Run

from .arms import command, repeated
from .scoring import Figures, arm_figures, budget, config_of, logits_in, scores, seeds

ARMS = {
    "plain": "Plain cross-entropy",
    "class-weights": "Class weights",
    "sampler": "Balanced sampler",
    "focal": "Focal loss",
    "logit-adjusted": "Logit adjustment",
    "stacked": "All stacked",
}
PRIOR_WEIGHTS = [step / 10 for step in range(-10, 21)]
REFERENCE = {
    "plain": {"accuracy": 0.821, "recall": {"Fear": 0.51, "Disgust": 0.50}},
    "stacked_ensemble": {"accuracy": 0.80, "recall": {"Fear": 0.58, "Disgust": 0.68}},
}


def with_prior(answers: Answers, classes: tuple[str, ...], weight: float) -> Predictions:
    """Plain training leaves the prior in the logits once: weight 0 removes it, 2 doubles it."""
    test = logits_in(answers, "test")
    leaning = Calibration(bias=((weight - 1) * centred_log_prior(answers.class_shares)).tolist())
    return Predictions(classes, test.ids, test.labels, leaning.probabilities(test.mean))


def prior_sweep(answers: Sequence[Answers], classes: tuple[str, ...]) -> list[Figures]:
    sweep = []
    for weight in PRIOR_WEIGHTS:
        found = scores([with_prior(one, classes, weight) for one in answers])
        means = {name: found[name]["mean"] for name in ("accuracy", "mean_recall")}
        recall = {name: figure["mean"] for name, figure in found["recall"].items()}
        sweep.append({"weight": weight, **means, "recall": recall})
    return sweep


def averaged(runs: Sequence[Run]) -> Predictions:
    """Seeds validate on different faces, so no weights can be fitted: each counts the same."""
    answers = [read_answers(run.folder) for run in runs]
    tested = [Answers({}, {}, one.test, one.class_shares) for one in answers]
    together = combined(tested, np.full(len(runs), 1 / len(runs)))
    return logits_in(together, "test").predictions(config_of(runs[0]))


def study(full: bool = False) -> Figures:
    runs = {arm: repeated(f"imbalance/{arm}", full) for arm in ARMS}
    first, plain = runs["plain"][0], [read_answers(run.folder) for run in runs["plain"]]
    classes, test_counts = config_of(first).labels, np.bincount(logits_in(plain[0], "test").labels)
    return {
        "data": "RAF-DB, test split",
        "budget": budget(first, seeds(runs["plain"])),
        "classes": classes,
        "class_shares": dict(zip(classes, plain[0].class_shares.tolist(), strict=True)),
        "test_faces": dict(zip(classes, test_counts.tolist(), strict=True)),
        "arms": {arm: arm_figures(title, runs[arm]) for arm, title in ARMS.items()},
        "stacked_ensemble": scores([averaged(runs["stacked"])]) if full else None,
        "prior_sweep": prior_sweep(plain, classes),
        "reference": REFERENCE,
    }


if __name__ == "__main__":
    command("imbalance", study)
