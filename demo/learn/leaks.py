"""One person on both sides of a split makes a model look better than it is."""

from typing import Any

import gradio as gr

from .. import charts
from ..explorer.library import Library
from .lesson import Answer, Desk, Lesson, from_template, study_results

_SPLITS = {"Split the pictures at random": "random", "Keep each person on one side": "subjects"}


def controls(_: Library) -> list[Any]:
    return [gr.Radio(list(_SPLITS), value=next(iter(_SPLITS)), label="Split", container=False)]


def answer(_: Desk, split_title: str) -> Answer:
    study, split = study_results("ckplus"), _SPLITS[split_title]
    runs = {
        model["title"]: model[split]["accuracy"]["values"] for model in study["models"].values()
    }
    # The axis stays put, so that the dots are seen to move when the split changes.
    lowest = min(
        min(model[either]["accuracy"]["values"])
        for model in study["models"].values()
        for either in _SPLITS.values()
    )
    x_axis = charts.percent_axis("Accuracy by run", range=[lowest - 0.03, 1.01])
    return from_template(
        "leaks",
        charts.dots(runs, x_axis),
        study=study,
        split=split,
        identity=study_results("identity"),
    )


LESSON = Lesson("Leaks", "How does a split leak?", answer, controls)
