"""The Single face tab: all probabilities, and why."""

from typing import TYPE_CHECKING, Any, NamedTuple

import gradio as gr

from mien.images import Floats, Pixels

from . import charts
from .photos import PhotoSource
from .service import Service, Shot, still_there
from .widgets import Choices, notice, on, photo_state, picked, render, view

if TYPE_CHECKING:
    from mien.explain import Explanation

_INVITATION = "Add a photo or click an example to see why a face gets its label."
_SET_OPACITY = "(value) => document.documentElement.style.setProperty('--map-opacity', value)"


class Opened(NamedTuple):
    """The face on show. Its maps are kept, since choosing another class does not change them."""

    number: int
    explanation: "Explanation"
    heatmaps: dict[str, Floats]


class SingleTab:
    def __init__(self, service: Service, choices: Choices) -> None:
        self._service = service
        self._opened = photo_state()
        labels = service.recognizer().labels
        with gr.Row():
            with gr.Column(scale=1, min_width=200):
                self.source = PhotoSource(service, "single")
            with gr.Column(scale=10, min_width=320):
                picker = view(notice(_INVITATION), "single-picker")
                with gr.Column(visible=False) as result:
                    with gr.Row():
                        with gr.Column(scale=3, min_width=300):
                            why = view(name="single-why")
                            with gr.Row():
                                label = gr.Dropdown(labels, label="Explain", min_width=130)
                                rival = gr.Dropdown(labels, label="Rather than", min_width=130)
                                opacity = gr.Slider(0, 1, 0.5, step=0.05, label="Map opacity")
                        with gr.Column(scale=2, min_width=280):
                            bars = gr.Plot(show_label=False, container=False, elem_id="single-bars")
                    maps = view(name="single-maps")
        self._shown = [picker, self._opened, result, why, maps, label, rival, bars]
        self.outputs = [self.source.shot, *self._shown, *self.source.uploads]

        def pick_face(shot: Shot | None, event: gr.EventData) -> tuple[Any, ...]:
            return self._face(still_there(shot), picked(event)["face"])

        def pick_class(shot: Shot, opened: Opened, other: str, event: gr.EventData) -> Any:
            return self._explained(shot, opened, picked(event)["label"], other)

        explained = [why, maps, label, rival]
        face = [self.source.shot, self._opened]
        self.source.connect(choices, self._show, self._shown)
        on(picker.click, pick_face, self.source.shot, self._shown)
        on(maps.click, pick_class, [*face, rival], explained)
        on([label.input, rival.input], self._explained, [*face, label, rival], explained)
        opacity.change(None, opacity, None, js=_SET_OPACITY)

    def opening(self, shot: Shot | None, index: int) -> tuple[Any, ...]:
        """Values for `outputs` that open a face from another tab."""
        shot = still_there(shot)
        return shot, *self._face(shot, index), *[None] * len(self.source.uploads)

    def _show(self, shot: Shot | None, _: Pixels | None, problem: str) -> tuple[Any, ...]:
        if shot is None:
            return self._nothing(notice(problem or _INVITATION, bool(problem)))
        return self._face(shot, shot.largest)

    def _nothing(self, message: str) -> tuple[Any, ...]:
        return message, None, gr.Column(visible=False), "", "", gr.skip(), gr.skip(), None

    def _face(self, shot: Shot, index: int) -> tuple[Any, ...]:
        if not shot.faces:
            return self._nothing(notice(f"No face was found in {shot.name}."))
        face = shot.faces[index]
        explanation = self._service.recognizer(shot.model).explain(face)
        opened = Opened(index, explanation, explanation.heatmaps())
        return (
            render("single_picker", faces=shot.faces, chosen=index),
            opened,
            gr.Column(visible=True),
            *self._explained(shot, opened, face.emotion, face.emotion),
            charts.probability_bars(face.probabilities),
        )

    def _explained(self, shot: Shot | None, opened: Opened | None, label: str, rival: str) -> Any:
        shot, opened = still_there(shot), still_there(opened)
        face, labels = shot.faces[opened.number], opened.explanation.labels
        if rival == label:  # then contrast it with the likeliest other class
            others = (name for name in labels if name != label)
            rival = max(others, key=face.probabilities.__getitem__)
        contrast = opened.explanation.contrast(label, rival)
        shown = {"face": face, "label": label, "heatmaps": opened.heatmaps}
        return (
            render("single_why", rival=rival, contrast=contrast, **shown),
            render("single_maps", **shown),
            gr.Dropdown(labels, value=label),
            gr.Dropdown(labels, value=rival),
        )
