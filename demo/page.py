"""The page: its tabs, and the ways from one to another."""

from typing import Any

import gradio as gr

from .api import add_endpoints
from .clips import VideoTab
from .explorer import ExplorerTab
from .group import GroupTab
from .learn import LearnTab
from .live import LiveTab
from .service import KEEP_MINUTES, MOST_WAITING, Service, Shot
from .single import SingleTab
from .widgets import Choices, on, picked, render, view

_SHARE_CHOICES = "(model, only, detector) => { window.mienChoices = { model, only, detector }; }"


def build_page(service: Service) -> gr.Blocks:
    with gr.Blocks(
        title="Mien", analytics_enabled=False, fill_width=True, delete_cache=(60, KEEP_MINUTES * 60)
    ) as page:
        choices = _header(service)
        with gr.Tabs(elem_id="tabs") as tabs:
            with gr.Tab("Group photo", id="group"):
                group = GroupTab(service, choices)
            with gr.Tab("Single face", id="single"):
                single = SingleTab(service, choices)
            with gr.Tab("Confusion explorer", id="explorer") as explorer_tab:
                explorer = ExplorerTab(service, choices)
            if not service.samples_only:
                with gr.Tab("Live", id="live"):
                    live = LiveTab(service)
            with gr.Tab("Video", id="video"):
                VideoTab(service, choices)
            with gr.Tab("Learn", id="learn") as learn_tab:
                LearnTab(service, choices, explorer.library, learn_tab)
        footer = view(_footer(service))

        def switch_model(model: str, only: list[str]) -> tuple[Any, ...]:
            labels = service.checkpoint(model).config.labels
            kept = [name for name in only if name in labels]
            return gr.Dropdown(labels, value=kept), model, _footer(service, model)

        def open_face(shot: Shot | None, event: gr.EventData) -> tuple[Any, ...]:
            return gr.Tabs(selected="single"), *single.opening(shot, picked(event)["face"])

        def freeze(event: gr.EventData, *chosen: Any) -> tuple[Any, ...]:
            return gr.Tabs(selected="single"), *single.opening(*live.frozen(event, *chosen))

        on(
            choices.model.input,
            switch_model,
            choices.for_crops,
            [choices.only, choices.switched_to, footer],
            preprocess=False,  # the menu fires twice, and Gradio would refuse the old limit then
        )
        opened = [tabs, *single.outputs]
        on([group.photo.click, group.faces.click], open_face, group.source.shot, opened)
        explorer.connect(page, tabs, explorer_tab)
        if not service.samples_only:
            on(live.camera.click, freeze, choices.for_photos, opened)
            changes = [control.change for control in choices.for_photos]
            gr.on(changes, None, choices.for_photos, js=_SHARE_CHOICES)
            add_endpoints(service)
    # The service hands out turns at the processor, so the queue only has to bound the wait.
    return page.queue(max_size=4 * MOST_WAITING, default_concurrency_limit=8)


def _header(service: Service) -> Choices:
    with gr.Row(elem_id="header"):
        with gr.Column(scale=3, min_width=260):
            view(render("header"))
        model = gr.Dropdown(
            list(service.checkpoints), label="Model", visible=len(service.checkpoints) > 1
        )
        only = gr.Dropdown(
            service.recognizer().labels,
            value=[],
            multiselect=True,
            label="Limit the classes",
            elem_id="only",
        )
        names = [("MTCNN", "mtcnn"), ("YuNet (faster)", "yunet")]
        detector = gr.Dropdown(names, label="Face detector", elem_id="detector", min_width=150)
    return Choices(model, only, detector, gr.State(None))


def _footer(service: Service, model: str | None = None) -> str:
    return render("footer", minutes=KEEP_MINUTES, licence=service.checkpoint(model).config.licence)
