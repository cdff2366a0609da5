"""The Group photo tab."""

from collections import Counter
from functools import partial
from pathlib import Path

import gradio as gr

from mien.draw import annotate
from mien.export import export
from mien.images import Pixels

from .photos import PhotoSource
from .service import Service, Shot, load_photo, still_there
from .widgets import Choices, download, notice, render, view

_PREVIEW_SIDE = 1600
_INVITATION = "Add a photo or click an example, and every face gets a box and a label."
_DOWNLOADS = {"jpg": "photo", "csv": "CSV", "json": "JSON"}


class GroupTab:
    def __init__(self, service: Service, choices: Choices) -> None:
        self._service = service
        with gr.Row():
            with gr.Column(scale=1, min_width=200):
                self.source = PhotoSource(service, "group")
            with gr.Column(scale=8, min_width=320):
                self.photo = view(notice(_INVITATION), "group-photo")
                with gr.Row(visible=False) as downloads:
                    for kind, title in _DOWNLOADS.items():
                        button = gr.Button(f"Download {title}", size="md", min_width=100)
                        download(button.click, partial(self._file, kind), self.source.shot)
            with gr.Column(scale=2, min_width=290):
                self.faces = view(name="group-faces")
        self.source.connect(choices, self._show, [self.photo, self.faces, downloads])

    def _show(self, shot: Shot | None, image: Pixels | None, problem: str) -> tuple[object, ...]:
        if shot is None or image is None:
            return notice(problem or _INVITATION, bool(problem)), "", gr.Row(visible=False)
        preview = annotate(image, shot.faces, _PREVIEW_SIDE)
        mix = Counter(face.emotion for face in shot.faces).most_common()
        return (
            render("group_photo", shot=shot, preview=preview, size=image.shape[1::-1]),
            render("group_faces", faces=shot.faces, mix=mix),
            gr.Row(visible=bool(shot.faces)),
        )

    def _file(self, kind: str, shot: Shot | None) -> tuple[str, bytes]:
        kept = still_there(shot)
        labels = self._service.recognizer(kept.model).labels
        photo = partial(load_photo, kept.source, kept.name)
        content = self._service.in_turn(lambda: export(kind, photo, kept.faces, labels))
        return f"{Path(kept.name).stem}-faces.{kind}", content
