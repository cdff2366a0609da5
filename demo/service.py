"""What all visitors share: the models, the example photos, and the turn at the processor."""

import copy
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import TypeVar

import numpy as np

from mien import Face, MienError, Recognizer
from mien.detection import DETECTORS, open_detector
from mien.files import Files
from mien.images import Pixels, load_image
from mien.models.checkpoint import Checkpoint, shipped_models
from mien.storage import data_folder

KEEP_MINUTES = 30  # uploads, and results made from them, are deleted after this
MAX_UPLOAD_MEGABYTES = 200
MAX_CLIP_SECONDS = 120
MOST_WAITING = 60
WORKERS = max(2, min(4, os.cpu_count() or 1))  # each may hold a decoded photo of 360 MB

EXAMPLES = Path(__file__).parent / "examples"
PORTRAIT = EXAMPLES / "Eileen-Collins.jpg"
BUSY = "Mien is busy; try again in a few seconds."

Kept = TypeVar("Kept")


class BusyError(MienError):
    pass


@dataclass(frozen=True)
class Shot:
    """A visitor's photo, once read. The pixels are too large to keep, so this keeps the source."""

    source: Path | bytes
    name: str
    model: str
    faces: list[Face]

    @property
    def largest(self) -> int:
        """The index of the widest face."""
        return int(np.argmax([face.box[2] for face in self.faces] or [0]))


class Service:
    def __init__(
        self,
        models: Sequence[str] = (),
        data: Path | None = None,
        examples: Path | None = None,
        samples_only: bool = False,
    ) -> None:
        data_folder(data)  # a wrong folder should stop the start, not a visitor
        self.data = data
        self.samples_only = samples_only
        self.examples = [*_photos_in(examples), *_photos_in(EXAMPLES)]
        self.checkpoints: dict[str, Checkpoint] = {}
        for model in dict.fromkeys([*models, *shipped_models()]):
            checkpoint = Checkpoint.open(model)
            name = checkpoint.name
            if name in self.checkpoints:
                name = f"{name} ({len(self.checkpoints) + 1})"
            self.checkpoints[name] = checkpoint
        self.first_model = next(iter(self.checkpoints))
        self._recognizers: dict[str, Recognizer] = {}
        self._loading = {name: threading.Lock() for name in self.checkpoints}
        # A bad run should stop the start. Other shipped models wait until someone chooses them.
        for name in list(self.checkpoints)[: max(len(set(models)), 1)]:
            self._loaded(name)
        self._detector = cache(partial(open_detector, data=data))
        self._places = threading.Semaphore(WORKERS + MOST_WAITING)
        self._workers = threading.Semaphore(WORKERS)
        self._threads = ThreadPoolExecutor(WORKERS)

    def checkpoint(self, model: str | None = None) -> Checkpoint:
        """By name only: a visitor can never name a path on the server."""
        if (model or self.first_model) not in self.checkpoints:
            raise MienError(f"'{model}' is not one of the models: {', '.join(self.checkpoints)}.")
        return self.checkpoints[model or self.first_model]

    def recognizer(self, model: str | None = None, detector: str | None = None) -> Recognizer:
        if detector and detector not in DETECTORS:
            raise MienError(f"'{detector}' is not one of the detectors: {', '.join(DETECTORS)}.")
        recognizer = self._loaded(model or self.first_model)
        if detector:
            recognizer = copy.copy(recognizer)  # it shares the compiled network
            recognizer.detector = self._detector(detector)
        return recognizer

    def _loaded(self, name: str) -> Recognizer:
        folder = self.checkpoint(name).folder
        with self._loading[name]:
            if name not in self._recognizers:
                self._recognizers[name] = Recognizer(folder)
            return self._recognizers[name]

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Wait for a free worker, unless too many are waiting already."""
        if not self._places.acquire(blocking=False):
            raise BusyError(BUSY)
        try:
            with self._workers:
                yield
        finally:
            self._places.release()

    def in_turn(self, job: Callable[[], Kept]) -> Kept:
        """For jobs on whole photos. A thread keeps the memory that it once used, so few do them."""
        with self.turn():
            return self._threads.submit(job).result()

    def read(
        self,
        source: Path | bytes,
        name: str,
        model: str | None = None,
        only: Sequence[str] | str | None = None,
        detector: str | None = None,
    ) -> tuple[Shot, Pixels]:
        def analyze() -> tuple[Shot, Pixels]:
            image = load_photo(source, name)
            faces = self.recognizer(model, detector).analyze(image, only)
            return Shot(source, name, model or self.first_model, faces), image

        return self.in_turn(analyze)

    def warm_up(self) -> None:
        """Load the detector and Grad-CAM before the first visitor has to wait for them."""
        self.recognizer().analyze(PORTRAIT)
        self.recognizer().explain(np.zeros((8, 8, 3), np.uint8)).heatmap()


def still_there(result: Kept | None) -> Kept:
    if result is None:
        raise MienError(f"Results are deleted after {KEEP_MINUTES} minutes; add the photo again.")
    return result


def load_photo(source: Path | bytes, name: str) -> Pixels:
    if isinstance(source, Path) and not source.exists():
        raise MienError(f"Photos are deleted after {KEEP_MINUTES} minutes; add {name} again.")
    return load_image(source, name)


def _photos_in(folder: Path | None) -> list[Path]:
    if folder is None:
        return []
    photos = [folder / name for name in Files(folder).pictures()] if folder.is_dir() else []
    if not photos:
        raise MienError(f"{folder} is not a folder with photos.")
    return photos
