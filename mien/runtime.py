"""Run a PyTorch network fast: as it is on a GPU, compiled by OpenVINO on a CPU.

The compiled form is derived once and cached, so later starts need not import PyTorch at all.
"""

from __future__ import annotations

import functools
import os
import platform
import shutil
import sys
import tempfile
import threading
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mien import __version__
from mien.storage import cache_folder, replacing

if TYPE_CHECKING:
    from torch import nn

Run = Callable[[np.ndarray], list[np.ndarray]]
Shape = tuple[int, int]  # a picture's height and width

_EXPORT_LOCK = threading.Lock()  # PyTorch's exporter keeps global state


@functools.cache
def inference_device() -> str:
    if chosen := os.environ.get("MIEN_DEVICE"):
        return chosen
    # Asking PyTorch costs seconds of import time, so look for a driver first.
    if shutil.which("nvidia-smi") is None:
        return "cpu"
    import torch

    return "cuda" if torch.cuda.is_available() else "cpu"


def has_fast_int8(device: str) -> bool:
    return device == "cpu" and platform.machine().lower() in ("x86_64", "amd64")


def _openvino() -> Any:
    # OpenVINO's model converter reports every import to Intel. It is optional and unused here,
    # and None in sys.modules is Python's way to make a module absent.
    sys.modules.setdefault("openvino.tools.ovc", None)  # type: ignore[arg-type]
    import openvino

    return openvino


@functools.cache
def _core() -> Any:
    return _openvino().Core()


class Engine:
    """A network that takes a batch of uint8 pictures and returns arrays. Safe across threads."""

    def __init__(self, run: Run, batch_size: int) -> None:
        self._run, self._batch_size = run, batch_size
        self._lock = threading.Lock()

    def __call__(self, pictures: np.ndarray) -> list[np.ndarray]:
        parts = []
        for start in range(0, len(pictures), self._batch_size):
            with self._lock:  # released between batches, so a long job cannot starve a short one
                parts.append(self._run(pictures[start : start + self._batch_size]))
        return [np.concatenate(outputs) for outputs in zip(*parts, strict=True)]


def from_pytorch(
    key: str | None, build: Callable[[], nn.Module], shape: Shape, device: str, int8: bool
) -> Run:
    """`key` names the cached form, if one is wanted; `build` is called only if needed."""
    if device != "cpu":
        return eager(build(), device)
    if key:
        path = cache_folder("networks") / f"{key}-{__version__}.onnx"
        return _compile(_exported(path, build, shape), int8)
    with tempfile.TemporaryDirectory() as folder:
        return _compile(_exported(Path(folder, "network.onnx"), build, shape), int8)


def from_onnx(path: Path) -> Run:
    """A published convolutional network, made to take one uint8 picture of any size."""
    openvino = _openvino()
    model = _core().read_model(path)
    model.reshape([1, 3, -1, -1])
    steps = openvino.preprocess.PrePostProcessor(model)
    steps.input().tensor().set_element_type(openvino.Type.u8).set_layout(openvino.Layout("NHWC"))
    steps.input().model().set_layout(openvino.Layout("NCHW"))
    return _compile(steps.build())


def eager(network: nn.Module, device: str) -> Run:
    """The network in plain PyTorch: the GPU path, and the reference for the compiled one."""
    import torch

    network = network.eval().to(device)

    @torch.inference_mode()
    def run(pictures: np.ndarray) -> list[np.ndarray]:
        return [output.cpu().numpy() for output in network(torch.tensor(pictures, device=device))]

    return run


def _compile(model: Any, int8: bool = False) -> Run:
    settings = {"PERFORMANCE_HINT": "LATENCY", "ENABLE_CPU_PINNING": False}
    # OpenVINO picks bfloat16 where the CPU has it, even if told to imitate one that has not.
    # Beside integers that saves no time, and its coarse scores let false faces through.
    if int8 or os.environ.get("ONEDNN_MAX_CPU_ISA"):
        settings["INFERENCE_PRECISION_HINT"] = "f32"
    request = _core().compile_model(model, "CPU", settings).create_infer_request()
    return lambda pictures: list(request.infer(pictures).to_tuple())


def _exported(path: Path, build: Callable[[], nn.Module], shape: Shape) -> Path:
    with _EXPORT_LOCK:
        if not path.exists():
            import torch

            with replacing(path) as scratch, warnings.catch_warnings():
                warnings.simplefilter("ignore")  # the tracing exporter is old, but far quicker
                torch.onnx.export(
                    build().eval(),
                    (torch.zeros(1, *shape, 3, dtype=torch.uint8),),
                    scratch,
                    input_names=["pictures"],
                    dynamic_axes={"pictures": {0: "batch"}},
                    dynamo=False,
                )
    return path
