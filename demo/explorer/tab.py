"""The explorer's first view, and how a study gets opened in it."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import gradio as gr

from mien import MienError
from mien.datasets.download import NOTICE, is_offline
from mien.evaluation import Study
from mien.evaluation.summary import Summary

from ..service import Service
from ..widgets import Choices, counting, in_background, on, picked, render, view
from .deeper import Deeper
from .library import Library
from .selection import Selection

_HOW_TO_GET_FACES = (
    "This report holds averages only. For single faces, run “mien data” while online, "
    "or start Mien with --data and a folder that holds a data set."
)


class ExplorerTab:
    def __init__(self, service: Service, choices: Choices) -> None:
        self.service, self.choices, self.library = service, choices, Library(service)
        self.selection = gr.State(None)
        with gr.Row(elem_id="explorer-top"):
            self.data = gr.Dropdown(
                self.library.names(service.first_model),
                value=None,
                label="Data set",
                container=False,
                scale=1,
                min_width=240,
                elem_id="explorer-data",
                allow_custom_value=True,  # the library checks it; its names grow with a download
            )
            with gr.Column(scale=4, min_width=300):
                self.status = view(name="explorer-status")
        with gr.Row(elem_id="explorer-main"):
            with gr.Column(scale=10, min_width=340):
                self._matrix = view(name="explorer-matrix")
            with gr.Column(scale=9, min_width=300):
                self._faces = view(name="explorer-faces", scripts=["review_store", "reviews"])
            with gr.Column(scale=8, min_width=300, elem_id="explorer-side"):
                self._detail = view(name="explorer-detail", scripts=["review_store", "reviews"])
        self.views = [self.selection, self._matrix, self._faces, self._detail]
        self._deeper = Deeper(self)

    def connect(self, page: gr.Blocks, tabs: gr.Tabs, tab: gr.Tab) -> None:
        def follow_link(request: gr.Request) -> Any:
            asked = request.query_params
            if asked.get("view") != "explorer":
                return gr.skip()
            model = asked.get("model")
            model = model if model in self.service.checkpoints else self.service.first_model
            labels = self.service.checkpoint(model).config.labels
            only = [name for name in asked.get("only", "").split(",") if name in labels]
            return gr.Tabs(selected="explorer"), model, gr.Dropdown(labels, value=only)

        def visit(
            selection: Selection | None, model: str, only: list[str], request: gr.Request
        ) -> Iterator[Any]:
            if selection is None:
                asked = request.query_params
                yield from self._open(asked.get("data"), model, only, asked.get("cell", ""))
            else:
                yield gr.skip()

        def choose(name: str, model: str, only: list[str]) -> Iterator[Any]:
            # A report of the model before counts too: the new one's first study takes its place.
            known = (name in self.library.names(other) for other in self.service.checkpoints)
            yield from self._open(name, model, only) if any(known) else [gr.skip()]

        def pick(selection: Selection, event: gr.EventData) -> tuple[Any, ...]:
            selection = selection.after(picked(event))
            return selection, *selection.views()

        def search_training_split(selection: Selection, bar: gr.Progress = gr.Progress()) -> Any:  # noqa: B008
            if isinstance(selection.study, Study):
                selection.study.read_training_split(counting(bar))
            return selection.views()[2]

        self._deeper.connect()
        chosen = self.choices.for_crops
        on(page.load, follow_link, None, [tabs, *chosen])
        on(tab.select, visit, [self.selection, *chosen], self.opened, concurrency_limit=16)
        on([self.data.input, *self.choices.changes], choose, [self.data, *chosen], self.opened)
        on([self._matrix.click, self._faces.click], pick, self.selection, self.views, queue=False)
        on(
            self._detail.click,
            search_training_split,
            self.selection,
            self._detail,
            show_progress="full",
        )

    @property
    def opened(self) -> list[Any]:
        """What changes when another study is opened."""
        return [self.status, self.data, *self.views, *self._deeper.resets]

    def opening(
        self,
        study: Study | Summary,
        model: str,
        name: str | None,
        note: str = "",
        cells: str = "",
        place: dict[str, str] | None = None,
    ) -> tuple[Any, ...]:
        selection = Selection(study, place).of_named_cells(cells)
        if isinstance(study, Summary):
            note = note or _HOW_TO_GET_FACES
            if study.model_name != self.service.checkpoint(model).name:
                note += f" {model} has no report, so this is that of {study.model_name}."
        elif skipped := study.predictions.skipped:
            note = f"{len(skipped)} unreadable files were left out. {skipped[0]}"
        return (
            render("explorer_status", study=study, note=note, share=None),
            gr.Dropdown(self.library.names(model), value=name),
            selection,
            *selection.views(),
            *self._deeper.reset(study),
        )

    def _open(
        self, name: str | None, model: str, only: list[str], cells: str = ""
    ) -> Iterator[Any]:
        """The shipped report stands in while faces are fetched or read: the tab is never empty."""
        library = self.library
        report_name, report = next(iter(library.reports(model).items()))
        try:
            if not library.datasets and name not in library.reports(model) and not is_offline():
                fetching = f"Fetching {NOTICE} (7 MB). Meanwhile, this is the shipped report."
                yield self.opening(report, model, report_name, fetching, cells)
                library.download()
            name = name if name in library.names(model) else library.names(model)[0]
            if not library.is_ready(name, model):
                reading = f"Reading {name}, once. Meanwhile, this is the shipped report."
                for step, share in enumerate(in_background(partial(library.study, name, model))):
                    if step == 0:
                        yield self.opening(report, model, name, reading, cells)
                    yield {
                        self.status: render(
                            "explorer_status", study=report, note=reading, share=share
                        )
                    }
            study = library.open(name, model)
            study = study.restricted(only) if isinstance(study, Study) else study
            place = {"model": model, "data": name} | ({"only": ",".join(only)} if only else {})
            yield self.opening(study, model, name, cells=cells, place=place)
        except MienError as error:
            yield self.opening(report, model, report_name, f"{error} {_HOW_TO_GET_FACES}", cells)
