"""A Space starts with no compiled networks, so a second process makes them while Gradio loads."""

import gc
import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from mien import Recognizer
from mien.detection import networks
from mien.runtime import inference_device


@contextmanager
def compiling(models: Sequence[str]) -> Iterator[None]:
    """Once the block ends, the cache holds the detector and the model that the app opens with."""
    if inference_device() != "cpu":  # nothing is compiled for a GPU
        yield
        return
    command = [sys.executable, "-m", __name__, *models[:1]]
    one_core = os.environ | {"OMP_NUM_THREADS": "1"}
    # If it fails, the app meets the same fault a moment later, and reports it.
    with subprocess.Popen(command, env=one_core, stderr=subprocess.DEVNULL):
        yield


if __name__ == "__main__":
    gc.disable()
    Recognizer(*sys.argv[1:])  # the default model, if none is named
    for name in networks.SHAPES:
        networks.engine(name)
    os._exit(0)  # taking PyTorch down in order would keep the app waiting a second longer
