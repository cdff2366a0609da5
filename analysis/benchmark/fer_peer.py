"""The `fer` package. It needs TensorFlow, so it runs in an environment of its own."""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

Pipelines = dict[str, Callable[[bytes], np.ndarray]]


@contextmanager
def fer_pipeline() -> Iterator[Pipelines]:
    """From a file's content to its boxes, if MIEN_FER_PYTHON names a Python that has `fer`."""
    if not (python := os.environ.get("MIEN_FER_PYTHON")):
        yield {}
        return
    pipe = subprocess.PIPE
    with subprocess.Popen(
        [python, __file__], stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL
    ) as peer:

        def analyze(content: bytes) -> np.ndarray:
            assert peer.stdin and peer.stdout
            pickle.dump(content, peer.stdin)
            peer.stdin.flush()
            return np.array(pickle.load(peer.stdout))

        yield {"fer": analyze}


if __name__ == "__main__":
    answers, sys.stdout = sys.stdout.buffer, sys.stderr  # what `fer` prints is no answer
    import cv2
    from fer.fer import FER

    detector = FER(mtcnn=True)
    while True:  # until the pipe closes
        content = np.frombuffer(pickle.load(sys.stdin.buffer), np.uint8)
        faces = detector.detect_emotions(cv2.imdecode(content, cv2.IMREAD_COLOR))
        pickle.dump([list(map(int, face["box"])) for face in faces], answers)
        answers.flush()
