"""Times the `fer` package. It needs TensorFlow, so it runs in an environment of its own."""

import json
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path


def fer_milliseconds(pictures: list[Path]) -> float | None:
    """The median time for a picture, if MIEN_FER_PYTHON names a Python that has `fer`."""
    if python := os.environ.get("MIEN_FER_PYTHON"):
        printed = subprocess.check_output([python, __file__, *pictures], stderr=subprocess.DEVNULL)
        return json.loads(printed.splitlines()[-1])
    return None


if __name__ == "__main__":
    import cv2
    from fer.fer import FER

    detector, paths = FER(mtcnn=True), sys.argv[1:]
    detector.detect_emotions(cv2.imread(paths[0]))
    times = []
    for path in paths:
        started = time.perf_counter()
        detector.detect_emotions(cv2.imread(path))
        times.append(1000 * (time.perf_counter() - started))
    print(statistics.median(times))
