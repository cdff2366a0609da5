"""Three ways to join the backbone study's models, with and without test-time augmentation.

As in `mien ensemble`, logits are added up, and the augmentation is the mirror image.
"""

from collections.abc import Callable, Sequence

import numpy as np

from mien.evaluation import Predictions
from mien.images import Floats
from mien.models.checkpoint import ModelConfig
from mien.training.answers import Answers, read_answers
from mien.training.ensemble import combined, fit_weights

from .arms import command
from .backbones import ARMS, runs_of
from .scoring import Figures, budget, config_of, logits_in, scores, seeds, spread

MEMBERS = ("resnet", "efficientnet", "efficientnet-focal")
REFERENCE = {"accuracy": [0.723, 0.789]}

Team = Sequence[Answers]  # the members of one seed, which validate on the same faces


def accuracy_in_validation(answers: Answers) -> float:
    logits = logits_in(answers, "validation")
    return float(np.mean(logits.mean.argmax(axis=1) == logits.labels))


def equal_weights(team: Team) -> Floats:
    return np.full(len(team), 1 / len(team))


def accuracy_weights(team: Team) -> Floats:
    accuracies = np.array([accuracy_in_validation(member) for member in team])
    return accuracies / accuracies.sum()


METHODS: dict[str, tuple[str, Callable[[Team], Floats]]] = {
    "average": ("Plain average", equal_weights),
    "by-accuracy": ("Weighted by validation accuracy", accuracy_weights),
    "fitted": ("Fitted weights", fit_weights),
}


def on_test(answers: Answers, config: ModelConfig, flip: bool = True) -> Predictions:
    return logits_in(answers, "test").predictions(config, flip)


def both_ways(repeats: Sequence[Answers], config: ModelConfig) -> Figures:
    return {
        name: scores([on_test(answers, config, flip) for answers in repeats])
        for name, flip in [("without_tta", False), ("with_tta", True)]
    }


def ensemble_figures(method: str, teams: Sequence[Team], config: ModelConfig) -> Figures:
    title, weigh = METHODS[method]
    weights = [weigh(team) for team in teams]
    joined = [combined(team, shares) for team, shares in zip(teams, weights, strict=True)]
    # The rival is chosen on validation faces, as someone who had to ship one model would.
    rivals = [max(team, key=accuracy_in_validation) for team in teams]
    gains = [
        on_test(ensemble, config).correct.mean() - on_test(rival, config).correct.mean()
        for ensemble, rival in zip(joined, rivals, strict=True)
    ]
    return {
        "title": title,
        "weights": dict(zip(MEMBERS, map(spread, np.transpose(weights)), strict=True)),
        **both_ways(joined, config),
        "gain": spread(gains),
    }


def agreement(teams: Sequence[Team], config: ModelConfig) -> Figures:
    """An ensemble gains on the faces that only some of its members get right."""
    right = np.array([[on_test(member, config).correct for member in team] for team in teams])
    everyone, anyone = right.all(axis=1), right.any(axis=1)  # (seeds, faces)
    kinds = {"all_right": everyone, "some_right": anyone & ~everyone, "none_right": ~anyone}
    return {name: spread(faces.mean(axis=1)) for name, faces in kinds.items()}


def study(full: bool = False) -> Figures:
    runs = {arm: runs_of(arm, full) for arm in MEMBERS}
    answers = {arm: [read_answers(run.folder) for run in runs[arm]] for arm in MEMBERS}
    teams = list(zip(*answers.values(), strict=True))
    # These recipes fit no prior, so any member's config leaves every answer as it is.
    config = config_of(runs["resnet"][0])
    return {
        "data": "RAF-DB, test split",
        "budget": budget(runs["resnet"][0], seeds(runs["resnet"])),
        "classes": config.labels,
        "members": {
            arm: {
                "title": ARMS[arm][0],
                "validation_accuracy": spread(map(accuracy_in_validation, answers[arm])),
                **both_ways(answers[arm], config),
            }
            for arm in MEMBERS
        },
        "ensembles": {method: ensemble_figures(method, teams, config) for method in METHODS},
        "agreement": agreement(teams, config),
        "reference": REFERENCE,
    }


if __name__ == "__main__":
    command("ensembles", study)
