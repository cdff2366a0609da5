"""The app for programs: plain HTTP routes, and named endpoints for gradio_client."""

from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

import anyio
import gradio as gr
from PIL import Image
from starlette.datastructures import UploadFile
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from mien import Face, MienError, __version__
from mien.draw import annotate, overlay
from mien.face import results_json
from mien.images import MAX_MEGABYTES, load_image

from .live import LiveStreams
from .service import MOST_WAITING, BusyError, Service
from .widgets import explaining_errors, photo_input
from .zero_gpu import read_batch

_CHOICES = ("model", "only", "detector")
_MOST_CROPS = 256
_MOST_BYTES = MAX_MEGABYTES * 1_000_000 + 10_000  # the form around the photo takes a little


def routes(service: Service) -> list[Route]:
    streams = LiveStreams(service)
    # Requests that wait for their turn must not use up the threads that serve the page.
    threads = anyio.CapacityLimiter(3 * MOST_WAITING)

    async def predict(request: Request) -> dict[str, Any]:
        model, only, detector = map(request.query_params.get, _CHOICES)
        async with request.form(max_files=1) as form:
            upload = form.get("image")
            if not isinstance(upload, UploadFile):
                raise MienError("Send the photo as a file in the multipart field 'image'.")
            name = upload.filename or "The image"

            def analyze() -> list[Face]:
                image = load_image(upload.file.read(), name)  # until now, it waited on disk
                return service.recognizer(model, detector).analyze(image, only)

            faces = await anyio.to_thread.run_sync(service.in_turn, analyze, limiter=threads)
            return results_json(faces)

    async def live(request: Request) -> dict[str, Any]:
        stream, model, only, detector = map(request.query_params.get, ("stream", *_CHOICES))
        frame = await request.body()
        return await anyio.to_thread.run_sync(
            streams.label, stream or "", frame, model, only, detector, limiter=threads
        )

    async def health(_: Request) -> Response:
        return JSONResponse({"status": "ok", "version": __version__})

    return [
        Route("/health", health),
        Route("/predict", _answering(predict), methods=["POST"]),
        Route("/live/frame", _answering(live), methods=["POST"]),
    ]


def _answering(
    handler: Callable[[Request], Awaitable[dict[str, Any]]],
) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        if "content-length" not in request.headers:
            return JSONResponse({"error": "The request needs a Content-Length header."}, 411)
        if int(request.headers["content-length"]) > _MOST_BYTES:
            return JSONResponse({"error": f"The image is larger than {MAX_MEGABYTES} MB."}, 413)
        try:
            return JSONResponse(await handler(request))
        except BusyError as error:
            return JSONResponse({"error": str(error)}, 503, {"Retry-After": "2"})
        except MienError as error:
            return JSONResponse({"error": str(error)}, 400)

    return endpoint


def add_endpoints(service: Service) -> None:
    def annotate_photo(image: str) -> tuple[Image.Image, dict[str, Any]]:
        """The photo with every face boxed and labelled, and the results."""
        shot, pixels = service.read(*_named(image))
        return Image.fromarray(annotate(pixels, shot.faces)), results_json(shot.faces)

    def explain_face(image: str, face: int = 1, label: str = "") -> tuple[Image.Image, Any]:
        """Grad-CAM of one face, counted from the left, for a class or else for the top one."""
        faces = service.read(*_named(image))[0].faces
        if not 1 <= (face or 0) <= len(faces):
            raise MienError(f"There is no face {face}: the photo has {len(faces)}.")
        chosen = faces[face - 1]
        heatmap = service.recognizer().explain(chosen).heatmap(label or None)
        return Image.fromarray(overlay(chosen.crop, heatmap)), chosen.to_json()

    def classify_crops(crops: list[str]) -> list[dict[str, float]]:
        """The probabilities of each of up to 256 ready-cropped faces."""
        if not 0 < len(crops or []) <= _MOST_CROPS:
            raise MienError(f"Send 1 to {_MOST_CROPS} crops.")
        recognizer = service.recognizer()
        with service.turn():
            aligned = recognizer.align(crops)
        chances = read_batch(recognizer, aligned).tolist()
        return [dict(zip(recognizer.labels, row, strict=True)) for row in chances]

    with gr.Column(visible=False):
        gr.Button().click(
            explaining_errors(classify_crops), gr.Files(), gr.JSON(), api_name="classify"
        )
        photo, face, label = photo_input(), gr.Number(1, precision=0), gr.Textbox("")
        outputs = [gr.Image(format="jpeg"), gr.JSON()]
        gr.Button().click(explaining_errors(annotate_photo), photo, outputs, api_name="annotate")
        inputs = [photo, face, label]
        gr.Button().click(explaining_errors(explain_face), inputs, outputs, api_name="explain")


def _named(upload: str | None) -> tuple[Path, str]:
    if not upload:
        raise MienError("Send a photo with gradio_client.handle_file().")
    return Path(upload), Path(upload).name
