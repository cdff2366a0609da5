"""Serve the page and the API, with private defaults."""

import threading

import gradio as gr
from starlette.middleware import Middleware

from mien.evaluation.markup import TEMPLATES

from .api import routes
from .guard import Guard
from .page import build_page
from .service import MAX_UPLOAD_MEGABYTES, Service
from .widgets import HERE

_THEME = gr.themes.Default(
    primary_hue="sky",
    font=["system-ui", "sans-serif"],  # named fonts would be fetched from another host
    font_mono=["ui-monospace", "monospace"],
).set(
    color_accent="#0072b2",
    color_accent_soft="#0072b222",
    checkbox_border_color="*neutral_500",  # the theme's own are lost on a projector
    checkbox_border_color_dark="*neutral_400",
)


def serve(service: Service, password: str | None) -> None:
    page = build_page(service)
    threading.Thread(target=service.warm_up, daemon=True).start()
    page.launch(
        share=False,
        theme=_THEME,
        css_paths=[TEMPLATES / "parts.css", HERE / "static" / "app.css"],
        max_file_size=MAX_UPLOAD_MEGABYTES * 1_000_000,
        run_history=False,
        enable_monitoring=False,
        ssr_mode=False,
        footer_links=[],
        state_session_capacity=500,
        app_kwargs={
            "routes": routes(service),
            "middleware": [Middleware(Guard, password, service.samples_only)],
        },
    )
