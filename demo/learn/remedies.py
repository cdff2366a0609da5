"""Ways to train on imbalanced classes, side by side."""

from typing import Any

import gradio as gr
import numpy as np

from mien.evaluation import Metrics

from .. import charts
from ..explorer.library import Library
from .lesson import Answer, Desk, Lesson, from_template, study_results

_CURVES = {
    "Validation mean recall": "validation_mean_recall",
    "Validation accuracy": "validation_accuracy",
    "Training accuracy": "training_accuracy",
}


def controls(_: Library) -> list[Any]:
    return [gr.Radio(list(_CURVES), value=next(iter(_CURVES)), label="Curve", container=False)]


def answer(desk: Desk, curve: str) -> Answer:
    study = study_results("imbalance")
    arms = study["arms"]
    chosen = desk.picks.get("arm")
    if chosen not in arms:
        remedies = (name for name in arms if name != "plain")
        chosen = max(remedies, key=lambda name: arms[name]["mean_recall"]["mean"])
    lines = {
        arm["title"]: (arm["curves"]["epoch"], arm["curves"][_CURVES[curve]])
        for arm in (arms["plain"], arms[chosen])
    }
    longest = max(len(epochs) for epochs, _ in lines.values())
    x_axis = charts.axis("Epoch", dtick=1 + longest // 8)  # there are no half epochs
    chart = charts.lines(lines, x_axis, charts.percent_axis(curve))
    recalls = arms["plain"]["recall"]
    weakest = sorted(recalls, key=lambda name: recalls[name]["mean"])[:2]
    margin = _margin(arms["plain"]) + _margin(arms[chosen])
    return from_template(
        "remedies", chart, study=study, chosen=chosen, weakest=weakest, margin=margin
    )


def _margin(arm: dict[str, Any]) -> float:
    """Half the width of the mean recall's 95% interval."""
    found = Metrics(tuple(arm["recall"]), np.array(arm["confusion_matrix"])).mean_recall
    return (found.high - found.low) / 2


LESSON = Lesson(
    "Imbalance", "What helps the rare classes, and what does it cost?", answer, controls
)
