"""Where a tab's photo comes from: an upload, or an example."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import gradio as gr

from mien import MienError
from mien.evaluation.markup import picture_url
from mien.images import Pixels, load_image

from .service import Service, Shot
from .widgets import Choices, on, photo_input, photo_state, picked, render, view

# From the photo, or from the sentence that says why there is none, to the tab's outputs.
Show = Callable[[Shot | None, Pixels | None, str], tuple[Any, ...]]


class PhotoSource:
    def __init__(self, service: Service, name: str) -> None:
        self._service = service
        self.shot = photo_state()
        self._upload = None if service.samples_only else photo_input(f"{name}-upload")
        examples = [(path.stem.replace("-", " "), _thumbnail(path)) for path in service.examples]
        self._examples = view(render("examples", examples=examples), f"{name}-examples")

    def connect(self, choices: Choices, show: Show, outputs: list[Any]) -> None:
        def read(source: Path | bytes, name: str, *chosen: Any) -> tuple[Any, ...]:
            try:
                shot, image = self._service.read(source, name, *chosen)
            except MienError as error:
                return None, *show(None, None, str(error))
            return shot, *show(shot, image, "")

        def uploaded(path: str | None, *chosen: Any) -> tuple[Any, ...]:
            if path is None:
                return None, *show(None, None, "")
            return read(Path(path), Path(path).name, *chosen)

        def example(event: gr.EventData, *chosen: Any) -> tuple[Any, ...]:
            path = self._service.examples[picked(event)["example"]]
            return *read(path, path.name, *chosen), *[None] * len(self.uploads)

        def again(shot: Shot | None, *chosen: Any) -> Any:
            return read(shot.source, shot.name, *chosen) if shot else gr.skip()

        outputs = [self.shot, *outputs]
        waiting = {"show_progress": "minimal", "show_progress_on": outputs[1]}
        for upload in self.uploads:
            on(upload.input, uploaded, [upload, *choices.for_photos], outputs, **waiting)
        on(self._examples.click, example, choices.for_photos, [*outputs, *self.uploads], **waiting)
        changes = [*choices.changes, choices.detector.input]
        on(changes, again, [self.shot, *choices.for_photos], outputs)

    @property
    def uploads(self) -> list[Any]:
        """The upload box, if there is one. It is emptied when the photo comes from elsewhere."""
        return [self._upload] if self._upload else []


@cache
def _thumbnail(path: Path) -> str:
    return picture_url(load_image(path), 200)
