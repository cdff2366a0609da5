"""Find faces and their five landmarks."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from mien.detection import fallback, mtcnn, yunet
from mien.detection.boxes import Detections
from mien.errors import ModelError
from mien.images import Pixels

DETECTORS = ("mtcnn", "yunet")
MIN_FACE = 20
_FULL_SEARCH_PIXELS = 1920 * 1080


@dataclass(frozen=True)
class Detector:
    detect: Callable[[Pixels, float], Detections]  # given a picture and the smallest face
    upright: float  # a face on its side hardly ever scores this high
    sure: float


MTCNN = Detector(mtcnn.detect, upright=0.995, sure=0.98)


def open_detector(which: str | Path, data: str | Path | None = None) -> Detector:
    """By name, or YuNet by the path of its file."""
    name = str(which).lower()
    if name == "mtcnn":
        return MTCNN
    path = yunet.weights_file(data) if name == "yunet" else Path(which).expanduser()
    if not path.is_file():
        raise ModelError(f"{which} is neither a detector ({', '.join(DETECTORS)}) nor a file.")
    return Detector(yunet.YuNet(path), upright=0.9, sure=0.88)


def smallest_face(image: Pixels) -> float:
    """20 px up to full HD; beyond, it grows with the photo so that the search takes no longer."""
    return MIN_FACE * max(1.0, math.sqrt(image.shape[0] * image.shape[1] / _FULL_SEARCH_PIXELS))


def find_faces(
    image: Pixels, min_face: float | None = None, detector: Detector = MTCNN
) -> Detections:
    smallest = min_face or smallest_face(image)
    found = detector.detect(image, smallest)
    if not ((found.scores > detector.upright).any() or fallback.looks_upright(image, found)):
        for turn in fallback.TURNS:  # perhaps the photo lies on its side
            # Looking only for faces of twice the size takes a quarter of the time.
            glance = fallback.turned(image, turn, detector.detect, 2 * smallest)
            if (glance.scores > detector.sure).any():
                other = fallback.turned(image, turn, detector.detect, smallest)
                if other.scores[other.scores > detector.sure].sum() > found.scores.sum():
                    found = other
    return found if len(found) else fallback.verified_guesses(image, smallest)
