"""Photos, crops, Grad-CAM and start-up, through Python and the CLI."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import torch
from pytorch_grad_cam import GradCAM

from mien import Recognizer
from mien.datasets import load_dataset
from mien.images import resize
from mien.models.network import load_network
from mien.runtime import eager
from mien.storage import data_folder

from ..wider import corners, detection_scores, wider_photos
from .fer_peer import Pipelines, fer_pipeline
from .lean import Lean
from .textbook import Textbook
from .timing import milliseconds


def _boxes(recognizer: Recognizer, content: bytes) -> np.ndarray:
    return corners([face.box for face in recognizer.analyze(content)])


def _race(
    pipelines: Pipelines,
    contents: list[bytes],
    rounds: int,
    score: Callable[[list[np.ndarray]], dict[str, float]] | None = None,
) -> dict[str, dict[str, Any]]:
    """The pipelines take turns, so that a change in the machine's pace hits all alike."""
    found = {name: list(map(analyze, contents)) for name, analyze in pipelines.items()}
    times: dict[str, list[float]] = {name: [] for name in pipelines}
    for content, (name, analyze) in product(contents * rounds, pipelines.items()):
        times[name].append(milliseconds(partial(analyze, content), 1, warm_up=False))
    return {
        name: {"mean ms": np.mean(taken), "median ms": np.median(taken)}
        | {"faces": sum(map(len, found[name]))}
        | (score(found[name]) if score else {})
        for name, taken in times.items()
    }


def photos() -> dict[str, Any]:
    pipelines: Pipelines = {
        "mien": partial(_boxes, Recognizer()),
        "textbook": Textbook().analyze,
        "mien with yunet": partial(_boxes, Recognizer(detector="yunet")),
        "lean": Lean().analyze,
    }
    wider = wider_photos()
    contents = [photo.content for photo in wider]
    results = {"wider": _race(pipelines, contents, 1, partial(detection_scores, wider))}
    with fer_pipeline() as fer:
        for file in ("council-10mp.jpg", "solvay-1927.jpg", "portrait-7mp.jpg"):
            content = (data_folder() / "photos" / file).read_bytes()
            results[file] = _race(pipelines | fer, [content], rounds=7)
    return results


def crops() -> dict[str, Any]:
    dataset, recognizer = load_dataset("rafdb"), Recognizer()
    faces = [dataset.image(row) for row in range(len(dataset))]
    network = load_network(recognizer.checkpoint)
    run = eager(network, "cpu")

    def in_pytorch(flip: bool) -> np.ndarray:
        batches = np.array_split(np.stack([resize(face, 112, 112) for face in faces]), 48)
        views = [batches, [batch[:, :, ::-1].copy() for batch in batches]][: 1 + flip]
        logits = np.mean([np.concatenate([run(batch)[0] for batch in view]) for view in views], 0)
        return recognizer.config.calibration.probabilities(logits)

    ways: dict[str, Callable[[], np.ndarray]] = {
        "mien": partial(recognizer.classify, faces),
        "eager batched PyTorch": partial(in_pytorch, flip=True),
        "mien without flip": partial(Recognizer(flip=False).classify, faces),
        "eager batched PyTorch without flip": partial(in_pytorch, flip=False),
    }
    results: dict[str, Any] = {}
    for name, classify in ways.items():
        started = time.perf_counter()
        accuracy = np.mean(classify().argmax(axis=1) == dataset.labels)
        results[name] = {"seconds": time.perf_counter() - started, "accuracy": accuracy}

    return results


def grad_cam() -> dict[str, Any]:
    """To make the same map as Mien's default, the package must read the mirror image too."""
    default = Recognizer()
    face = default.analyze(data_folder() / "photos/family.jpg")[0]
    network = load_network(default.checkpoint)
    backbone, head, layer = map(network.get_submodule, ("backbone", "head", "backbone.layer3"))
    package = GradCAM(torch.nn.Sequential(backbone, head), [layer])

    def race(flip: bool) -> dict[str, float]:
        recognizer, views = Recognizer(flip=flip), torch.rand(1 + flip, 3, 112, 112)
        return {
            "grad-cam package, one class, ms": milliseconds(lambda: package(views, None), 25),
            "mien, seven classes, ms": milliseconds(
                lambda: recognizer.explain(face).heatmaps(), 25
            ),
        }

    return {"with the mirror image": race(True), "without": race(False)}


def start() -> dict[str, Any]:
    photo = str(data_folder() / "photos" / "family.jpg")
    commands = {
        "mien --help": ["mien", "--help"],
        "mien predict": ["mien", "predict", photo],
        "textbook script": ["analysis.benchmark.textbook", photo],
    }
    results = {}
    for name, words in commands.items():
        run = partial(subprocess.check_output, [sys.executable, "-m", *words])
        results[f"{name}, ms"] = milliseconds(run)
    with tempfile.TemporaryDirectory() as empty:
        first = [sys.executable, "-m", *commands["mien predict"]]
        run = partial(subprocess.check_output, first, env=os.environ | {"MIEN_CACHE": empty})
        results["mien predict, empty cache, ms"] = milliseconds(run, 1, warm_up=False)
    return results


def memory() -> dict[str, float]:
    """The peak of a process that reads the 10 MP photo once, in MB."""
    photo = data_folder() / "photos" / "council-10mp.jpg"
    pipelines = {
        "mien": "from mien import Recognizer as Pipeline",
        "textbook": "from analysis.benchmark.textbook import Textbook as Pipeline",
        "lean": "from analysis.benchmark.lean import Lean as Pipeline",
    }
    work = (
        f"Pipeline().analyze(open({str(photo)!r}, 'rb').read());"
        "import os, analysis.benchmark.timing as timing; print(timing.megabytes(os.getpid()))"
    )
    return {
        name: float(subprocess.check_output([sys.executable, "-c", f"{start}; {work}"]))
        for name, start in pipelines.items()
    }
