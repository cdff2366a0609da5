"""A lesson is a question, some controls, and a function that draws the figure and concludes."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import gradio as gr
import plotly.graph_objects as go

from mien import Face, MienError, Recognizer
from mien.images import Floats, Pixels
from mien.labels import class_mask, restricted
from mien.storage import bundled

from ..explorer.library import Library
from ..service import PORTRAIT, Shot
from ..widgets import template


@dataclass(frozen=True)
class Desk:
    """What one visitor has in front of them."""

    library: Library
    model: str
    recognizer: Recognizer
    only: list[str]
    picks: Mapping[str, Any]  # the `data-pick` values that they clicked in this lesson, merged
    photo: Shot | None = None  # the visitor's own
    face_index: int = 0

    @property
    def shot(self) -> Shot:
        return self.photo or _portrait(self.model, self.recognizer, tuple(self.only))

    @property
    def face(self) -> Face:
        if not self.shot.faces:
            raise MienError(f"No face was found in {self.shot.name}.")
        return self.shot.faces[min(self.face_index, len(self.shot.faces) - 1)]

    @property
    def classes(self) -> list[str]:
        return [name for name in self.recognizer.labels if not self.only or name in self.only]

    def read(self, aligned: Pixels, flip: bool | None = None) -> Floats:
        """Probabilities, within the visitor's limit on the classes."""
        allowed = class_mask(self.classes, self.recognizer.labels)
        return restricted(self.recognizer.read(aligned, flip).probabilities, allowed)


@lru_cache(maxsize=16)
def _portrait(model: str, recognizer: Recognizer, only: tuple[str, ...]) -> Shot:
    """An example stands in until there is a photo, so that no lesson opens empty."""
    return Shot(PORTRAIT, PORTRAIT.name, model, recognizer.analyze(PORTRAIT, only))


@dataclass(frozen=True)
class Answer:
    figure: str
    conclusion: str = ""  # both are HTML
    chart: go.Figure | None = None


@dataclass(frozen=True)
class Lesson:
    title: str
    question: str
    answer: Callable[..., Answer]  # gets the desk, then the value of each control
    controls: Callable[[Library], list[Any]] = lambda _: []
    needs_photo: bool = False


def from_template(lesson: str, chart: go.Figure | None = None, **values: object) -> Answer:
    """A lesson's template writes the figure, and sets `conclusion`."""
    written = template(f"learn_{lesson}").make_module(values)
    return Answer(str(written), getattr(written, "conclusion", ""), chart)


def study_results(name: str) -> dict[str, Any]:
    path = bundled("analysis/results") / f"{name}.json"
    if not path.is_file():
        raise MienError(f"This lesson needs analysis/results/{name}.json, which is missing.")
    return json.loads(path.read_bytes())


def slider(label: str, low: float, high: float, value: float, step: float = 1) -> gr.Slider:
    """Typing 48 passes through 4, so a value out of range is clipped rather than refused."""

    def clipped(payload: float | None) -> float:
        return value if payload is None else min(max(payload, low), high)

    control = gr.Slider(low, high, value, step=step, label=label, min_width=190)
    control.preprocess = clipped  # type: ignore[method-assign]
    return control
