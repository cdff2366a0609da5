"""Building blocks that the tabs share."""

import functools
import html
import inspect
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gradio as gr
import jinja2
from gradio.utils import get_upload_folder

from mien import MienError
from mien.evaluation.markup import data_url, environment
from mien.evaluation.predict import Progress

from .service import KEEP_MINUTES

HERE = Path(__file__).parent
_TEMPLATES = environment(HERE / "templates")
_MEDIA_TYPES = {".jpg": "image/jpeg", ".csv": "text/csv", ".json": "application/json"}


@dataclass(frozen=True)
class Choices:
    """The controls above the tabs, which apply to all of them."""

    model: gr.Dropdown
    only: gr.Dropdown
    detector: gr.Dropdown
    switched_to: gr.State  # takes the model's name only once the class limit fits that model

    @property
    def changes(self) -> list[Any]:
        """The events after which `for_crops` has other values."""
        return [self.switched_to.change, self.only.input]

    @property
    def for_crops(self) -> list[Any]:
        return [self.model, self.only]

    @property
    def for_photos(self) -> list[Any]:
        return [self.model, self.only, self.detector]


def template(name: str) -> jinja2.Template:
    return _TEMPLATES.get_template(f"{name}.html")


def render(name: str, /, **values: object) -> str:
    return template(name).render(**values)


def notice(text: str, is_error: bool = False) -> str:
    return render("notice", text=text, is_error=is_error)


def script(name: str) -> str:
    return (HERE / "static" / f"{name}.js").read_text(encoding="utf-8")


def view(value: str = "", name: str | None = None, scripts: Sequence[str] = ()) -> Any:
    """HTML in which a click on anything with `data-pick` reaches Python as its `click` event."""
    code = "\n".join(map(script, ["pick", *scripts]))
    return gr.HTML(
        value, js_on_load=code, elem_id=name, elem_classes="mien", apply_default_css=False
    )


def picked(event: gr.EventData) -> dict[str, Any]:
    return event._data or {}


def photo_state() -> gr.State:
    return gr.State(None, time_to_live=KEEP_MINUTES * 60)


def photo_input(name: str | None = None) -> gr.Image:
    """Upload, paste or camera, as a path: Mien decodes the file itself, as it does everywhere."""
    photo = gr.Image(
        type="filepath",
        sources=["upload", "clipboard", "webcam"],
        label="Photo",
        height=230,
        buttons=[],
        elem_id=name,
        webcam_options=gr.WebcamOptions(mirror=True),
    )
    photo.preprocess = _uploaded_path  # type: ignore[method-assign]
    return photo


def _uploaded_path(payload: Any) -> str | None:
    """Gradio checks a path only if the request marks it as a file, so check every one."""
    if payload is None:
        return None
    path = Path(payload.path or "").resolve()
    if not path.is_relative_to(Path(get_upload_folder()).resolve()):
        raise gr.Error(
            "Upload the photo; a path on the server is not accepted.", print_exception=False
        )
    return str(path)


def on(
    triggers: Any, handler: Callable[..., Any], inputs: Any, outputs: Any, **options: Any
) -> Any:
    """Wire an event of the page: hidden from the API, and with bad input shown as its sentence."""
    defaults = {
        "api_visibility": "private",
        "show_progress": "hidden",
        "trigger_mode": "always_last",
    }
    return gr.on(triggers, explaining_errors(handler), inputs, outputs, **(defaults | options))


def download(trigger: Any, make: Callable[..., tuple[str, bytes]], inputs: Any) -> None:
    """Make a file only when it is asked for, and hand it over without a copy on the server."""
    carrier = gr.JSON(visible=False)

    @functools.wraps(make)
    def packed(*values: Any) -> dict[str, str]:
        name, content = make(*values)
        kind = _MEDIA_TYPES.get(Path(name).suffix, "application/octet-stream")
        return {"name": name, "url": data_url(content, kind)}

    on(trigger, packed, inputs, carrier).success(None, carrier, None, js=script("download"))


def explaining_errors(handler: Callable[..., Any]) -> Callable[..., Any]:
    @contextmanager
    def shown() -> Iterator[None]:
        try:
            yield
        except MienError as error:
            raise gr.Error(html.escape(str(error)), print_exception=False) from None

    @functools.wraps(handler)
    def streaming(*values: Any) -> Iterator[Any]:
        with shown():
            yield from handler(*values)

    return streaming if inspect.isgeneratorfunction(handler) else shown()(handler)


def counting(bar: gr.Progress) -> Progress:
    return lambda done, total: bar((done, total), unit="faces")


def in_background(job: Callable[[Progress], object]) -> Iterator[float]:
    """Run `job`, and yield how far it is twice a second, so that the page can show that."""
    shares = [0.0]
    pool = ThreadPoolExecutor(1)
    running = pool.submit(job, lambda done, total: shares.append(done / total))
    pool.shutdown(wait=False)
    while wait([running], timeout=0.5).not_done:
        yield shares[-1]
    running.result()
