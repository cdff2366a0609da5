"""Three models and their vote, weighted in three ways."""

from typing import Any

import gradio as gr

from .. import charts
from ..explorer.library import Library
from .lesson import Answer, Desk, Lesson, from_template, study_results

_WEIGHTS = {"Equal weights": "average", "By accuracy": "by-accuracy", "Fitted weights": "fitted"}


def controls(_: Library) -> list[Any]:
    return [
        gr.Radio(list(_WEIGHTS), value=next(iter(_WEIGHTS)), label="Weights", container=False),
        gr.Checkbox(label="Test-time augmentation", container=False),
    ]


def answer(_: Desk, weights: str, augmented: bool) -> Answer:
    study = study_results("ensembles")
    members, ensemble = study["members"], study["ensembles"][_WEIGHTS[weights]]
    view = "with_tta" if augmented else "without_tta"
    # Choosing the rival by its test score would give it an advantage that nobody has in practice.
    rival = max(members.values(), key=lambda member: member["validation_accuracy"]["mean"])
    runs = {member["title"]: member[view]["accuracy"]["values"] for member in members.values()}
    runs["Ensemble"] = ensemble[view]["accuracy"]["values"]
    chart = charts.dots(runs, charts.percent_axis("Accuracy by run"))
    return from_template("ensembles", chart, study=study, ensemble=ensemble, rival=rival, view=view)


LESSON = Lesson("Ensembles", "When does an ensemble help?", answer, controls)
