"""The panels below the first view. Each is worked out only when it is opened."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import gradio as gr
import numpy as np

from mien import MienError
from mien.evaluation import Study
from mien.evaluation.predict import Progress
from mien.evaluation.summary import Summary
from mien.labels import EMOTIONS

from ..widgets import counting, notice, on, picked, render, view
from . import panels, takeaway
from .selection import Group, Selection, most_confused, real_study
from .uploads import LIMITS, study_of_uploads

if TYPE_CHECKING:
    from .tab import ExplorerTab

_SCROLL_UP = "() => document.querySelector('#explorer-main').scrollIntoView({block: 'start'})"
_BRING = (
    "Add a zip with a folder of faces or photos per class; a checkpoint trained with Mien (a zip, "
    "or its config.json and weights.safetensors); or any model's predictions as CSV or Parquet, "
    "with the columns id, label, and predicted or one per class, and if you like a zip of its "
    f"pictures. {LIMITS}"
)


class Deeper:
    def __init__(self, explorer: ExplorerTab) -> None:
        self._explorer = explorer
        self._own_files: Any = None
        with gr.Tabs(elem_id="deeper") as tabs:
            with gr.Tab("Per class", id="classes"):
                per_class = view(name="panel-classes")
            with gr.Tab("Confidence") as tab:
                self._panel(tab, panels.confidence, figures=2)
            with gr.Tab("Boundary") as tab:
                boundary = _boundary_controls()
                self._panel(tab, panels.boundary, boundary, figures=1)
            with gr.Tab("People") as tab:
                self._panel(tab, panels.people)
            with gr.Tab("Suspect labels") as tab:
                self._panel(tab, panels.suspects)
            with gr.Tab("Leaks") as tab:
                self._panel(tab, panels.leaks)
            with gr.Tab("Map") as tab:
                colour = gr.Radio(["label", "error"], value="label", label="Colour by")
                self._panel(tab, panels.face_map, [colour])
            with gr.Tab("Slices") as tab:
                self._panel(tab, panels.slices)
            with gr.Tab("Compare") as tab:
                self._compare_panel(tab)
            with gr.Tab("Reviews and report") as tab:
                takeaway.build(explorer, tab)
            if not explorer.service.samples_only:
                with gr.Tab("Your data"):
                    view(notice(_BRING))
                    self._own_files = gr.Files(show_label=False, elem_id="own-files", height=160)
                    self._open_own = gr.Button("Open these files", variant="primary")
        self.resets = [tabs, per_class, *boundary[:2]]

    def reset(self, study: Study | Summary) -> tuple[Any, ...]:
        classes, pair = study.metrics.classes, ["Fear", "Surprise"]
        if not set(pair) <= set(classes):
            pair = [classes[index] for index in most_confused(study)]
        return (
            gr.Tabs(selected="classes"),
            render("panel_classes", study=study),
            *(gr.Dropdown(classes, value=name) for name in pair),
        )

    def connect(self) -> None:
        explorer = self._explorer

        def open_own(
            files: list[str] | None,
            selection: Selection,
            model: str,
            only: list[str],
            bar: gr.Progress = gr.Progress(),  # noqa: B008
        ) -> tuple[Any, ...]:
            if not files:
                raise MienError("Add some files first.")
            current = selection.study if isinstance(selection.study, Study) else None
            recognizer = explorer.service.recognizer(model)
            study = study_of_uploads(files, recognizer, current, counting(bar))
            return explorer.opening(study.restricted(only), model, "Your files")

        if self._own_files:
            inputs = [self._own_files, explorer.selection, *explorer.choices.for_crops]
            waiting = {"show_progress": "full", "show_progress_on": self._own_files}
            opened = on(
                self._open_own.click,
                open_own,
                inputs,
                explorer.opened,
                concurrency_limit=2,
                **waiting,
            )
            opened.success(None, js=_SCROLL_UP)

    def _panel(
        self,
        tab: gr.Tab,
        make: Callable[..., panels.Content],
        controls: list[Any] | None = None,
        figures: int = 0,
        context: list[Any] | None = None,
    ) -> None:
        """`make` gets the study, a progress callback, and the values of controls and context."""
        explorer, offers = self._explorer, gr.State(())
        with gr.Row():
            plots = [
                gr.Plot(show_label=False, container=False, min_width=300) for _ in range(figures)
            ]
        body = view(name=f"panel-{make.__name__}")

        def fill(selection: Selection, bar: gr.Progress = gr.Progress(), *values: Any) -> Any:  # noqa: B008
            try:
                content = make(real_study(selection), counting(bar), *values)
            except MienError as error:
                return notice(str(error)), (), *[gr.Plot(visible=False)] * figures
            return (
                content.html,
                content.offers,
                *(gr.Plot(f, visible=True) for f in content.figures),
            )

        def show(selection: Selection, groups: list[Group], event: gr.EventData) -> tuple[Any, ...]:
            pick = picked(event)
            group = (
                groups[pick["offer"]]
                if "offer" in pick
                else Group("One face", np.array([pick["row"]]))
            )
            selection = replace(selection, groups=[group], cells=(), page=0, row=None)
            return selection, *selection.views()

        changes = [control.change for control in controls or []]
        inputs = [explorer.selection, *(controls or []), *(context or [])]
        waiting = {"show_progress": "minimal", "show_progress_on": body}
        on([tab.select, *changes], fill, inputs, [body, offers, *plots], **waiting)
        on(body.click, show, [explorer.selection, offers], explorer.views).success(
            None, js=_SCROLL_UP
        )

    def _compare_panel(self, tab: gr.Tab) -> None:
        explorer, service = self._explorer, self._explorer.service
        models = list(service.checkpoints)
        with gr.Row():
            rival = gr.Dropdown(models, value=None, label="Another model", visible=len(models) > 1)
            label = "Another model's checkpoint, or its table of predictions"
            files = (
                []
                if service.samples_only
                else [gr.Files(label=label, elem_id="rival-files", height=130)]
            )

        def compare(
            study: Study, progress: Progress, model: str | None, *values: Any
        ) -> panels.Content:
            *uploads, data, only = values
            if any(uploads):
                other = study_of_uploads(uploads[0], service.recognizer(), study, progress)
            elif model and data in explorer.library.datasets:
                other = explorer.library.study(data, model, progress)
            elif model:
                other = study_of_uploads([], service.recognizer(model), study, progress)
            else:
                raise MienError("Choose or add a second model, to see what it fixes and breaks.")
            return panels.comparison(study, other.restricted(only))

        self._panel(tab, compare, [rival, *files], context=[explorer.data, explorer.choices.only])


def _boundary_controls() -> list[Any]:
    reach = panels.MARGIN_REACH
    with gr.Row():
        return [
            gr.Dropdown(EMOTIONS, value="Fear", label="Class"),
            gr.Dropdown(EMOTIONS, value="Surprise", label="Against"),
            gr.Slider(-reach, reach, 0, step=0.25, label="Threshold, in log odds", scale=2),
        ]
