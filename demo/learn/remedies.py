"""Ways to train on imbalanced classes, side by side."""

from typing import Any

import gradio as gr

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
    return from_template("remedies", chart, study=study, chosen=chosen, weakest=weakest)


LESSON = Lesson(
    "Imbalance", "What helps the rare classes, and what does it cost?", answer, controls
)
