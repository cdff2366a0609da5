"""Join finished runs into one checkpoint, with weights fitted on their validation faces."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from safetensors.torch import load_file
from scipy.optimize import minimize

from mien.errors import ModelError
from mien.images import Floats
from mien.models.checkpoint import MOST_MEMBERS, WEIGHTS, Calibration, Checkpoint, ModelConfig
from mien.models.network import save_checkpoint
from mien.training.answers import Answers, Logits, read_answers
from mien.training.calibrate import calibrate, centred_log_prior, log_loss


def save_ensemble(runs: Sequence[Path], folder: Path) -> Checkpoint:
    members = [Checkpoint.open(run) for run in runs]
    answers = [read_answers(member.folder) for member in members]
    _check_alike(members, answers)
    weights = fit_weights(answers)
    together = combined(answers, weights)
    scored = [(logits.mean, logits.labels) for logits in together.validation.values()]
    config = ModelConfig(
        backbone="ensemble",
        labels=members[0].config.labels,
        size=members[0].config.size,
        flip=all(member.config.flip for member in members),
        calibration=calibrate(scored, together.class_shares),
        licence=" ".join(dict.fromkeys(member.config.licence for member in members)),
        members=[
            member.config.model_copy(update={"weight": weight, "activation_peaks": {}})
            for member, weight in zip(members, weights.round(4).tolist(), strict=True)
        ],
    )
    tensors = {
        f"members.{number}.{name}": tensor
        for number, member in enumerate(members)
        for name, tensor in load_file(member.folder / WEIGHTS).items()
    }
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise ModelError(f"{folder} exists already; choose another name for the ensemble.")
    folder.mkdir(parents=True, exist_ok=True)
    checkpoint = Checkpoint(folder, config)
    save_checkpoint(checkpoint, tensors)
    together.save(folder)
    return checkpoint


def fit_weights(answers: Sequence[Answers]) -> Floats:
    """The shares of each run's logits that make the validation labels likeliest."""
    log_prior = centred_log_prior(answers[0].class_shares)

    def loss(values: Floats) -> float:
        # The last value leans on the class prior, which some losses leave out of the logits.
        sets = _added([found.validation for found in answers], values[:-1]).values()
        leaning = Calibration(bias=(values[-1] * log_prior).tolist())
        return log_loss([(logits.mean, logits.labels) for logits in sets], leaning)

    start = np.array([*[1 / len(answers)] * len(answers), 0])
    weights = minimize(loss, start, bounds=[*[(1e-3, 10)] * len(answers), (-2, 2)]).x[:-1]
    return weights / weights.sum()


def combined(answers: Sequence[Answers], weights: Floats) -> Answers:
    return Answers(
        _added([found.validation for found in answers], weights),
        _added([found.held_out for found in answers], weights),
        _added([found.test for found in answers], weights),
        np.average([found.class_shares for found in answers], axis=0, weights=weights),
    )


def _added(parts: Sequence[dict[str, Logits]], weights: Floats) -> dict[str, Logits]:
    return {
        name: Logits(
            first.ids, first.labels, np.tensordot(weights, [part[name].views for part in parts], 1)
        )
        for name, first in parts[0].items()
    }


def _check_alike(members: Sequence[Checkpoint], answers: Sequence[Answers]) -> None:
    if not 2 <= len(members) <= MOST_MEMBERS or any(member.config.members for member in members):
        raise ModelError(f"An ensemble joins 2 to {MOST_MEMBERS} runs, none of them an ensemble.")

    def unseen(found: Answers) -> list[dict[str, list[str]]]:
        parts = (found.validation, found.held_out, found.test)
        return [{name: logits.ids.tolist() for name, logits in part.items()} for part in parts]

    first = members[0]
    for member, found in zip(members, answers, strict=True):
        if (member.config.labels, member.config.size) != (first.config.labels, first.config.size):
            raise ModelError(f"{member.name} and {first.name} differ in their classes or 'size'.")
        if not found.validation or unseen(found) != unseen(answers[0]):
            raise ModelError(
                f"{member.name} and {first.name} were not validated on the same faces; "
                "train them with the same 'data', 'validation_share' and 'seed'."
            )
