"""Spoil a face, and watch the probabilities and the map."""

from dataclasses import replace
from typing import Any

import gradio as gr
import numpy as np

from mien.alterations import PARTS, Alteration

from .. import charts
from ..explorer.library import Library
from .lesson import Answer, Desk, Lesson, from_template, slider, study_results

_FULL_WIDTH = 112  # here the slider leaves a face as it is, whatever the model's input size


def controls(_: Library) -> list[Any]:
    return [
        slider("Width, px", 8, _FULL_WIDTH, _FULL_WIDTH),
        slider("Blur, %", 0, 10, 0, step=0.5),
        slider("Light, %", 0, 100, 100),
        slider("Turn", -180, 180, 0, step=5),
        gr.Dropdown(["nothing", *PARTS], label="Cover", min_width=120),
    ]


def answer(
    desk: Desk, width: float, blur: float, light: float, degrees: float, cover: str
) -> Answer:
    from mien.explain import grad_cam  # PyTorch is too slow to import at the start

    recognizer = desk.recognizer
    alter = Alteration(
        round(width) if width < _FULL_WIDTH else None,
        blur / 100,
        light / 100,
        degrees,
        cover if cover in PARTS else None,
    )
    crops = np.stack([desk.face.crop, alter(desk.face.crop)])
    before, after = (
        replace(desk.face, crop=crop, probabilities=dict(zip(recognizer.labels, row, strict=True)))
        for crop, row in zip(crops, desk.read(crops).tolist(), strict=True)
    )
    target = np.eye(len(recognizer.labels))[[recognizer.labels.index(before.emotion)]]
    study = study_results("face_size")
    by_size = dict(sorted((int(size), found) for size, found in study["accuracy by size"].items()))
    chart = charts.lines(
        {"accuracy": (list(by_size), list(by_size.values()))},
        charts.axis("Face width, px", range=[0, _FULL_WIDTH + 4]),
        charts.percent_axis("Accuracy, default model"),
    )
    return from_template(
        "what_if",
        charts.marked_at(chart, width),
        before=before,
        after=after,
        maps=grad_cam(recognizer.network, crops, target, recognizer.flip)[:, 0],
        is_altered=alter != Alteration(),
        is_turned=bool(degrees),
        by_size=by_size,
        faces=study["validation faces"],
    )


LESSON = Lesson(
    "What if",
    "What if the face is small, blurred, dark, turned or covered?",
    answer,
    controls,
    needs_photo=True,
)
