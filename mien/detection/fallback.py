"""Further tries for a picture in which the detector is sure of no face."""

import functools
import math
import threading
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from mien.detection import mtcnn, networks
from mien.detection.boxes import Detections, squared
from mien.images import Floats, Pixels

TURNS = (cv2.ROTATE_90_CLOCKWISE, cv2.ROTATE_90_COUNTERCLOCKWISE)
_CONVINCING, _UNCONVINCING = 0.95, 0.5
_HAAR_SIDE = 300  # so it looks for faces from a twelfth of the picture's side
_HAAR_LOCK = threading.Lock()  # a cascade keeps state while it scans


def looks_upright(image: Pixels, found: Detections) -> bool:
    """Whether the surest face convinces as it is, and not when turned. That spares a search."""
    if len(found) == 0:
        return False
    (square,) = squared(found.boxes[[found.scores.argmax()]])
    left, top, right, bottom = np.ceil(square).astype(int).clip(0)
    # A pyramid of the face alone spares halving the whole photo again.
    pyramid = mtcnn.Pyramid(image[top:bottom, left:right])
    (crop,) = pyramid.crops(square[None] - [left, top, left, top], 48)
    views = np.stack([crop, *(cv2.rotate(crop, turn) for turn in TURNS)])
    as_it_is, *on_its_side = networks.engine("ONet")(views)[2][:, 1]
    return bool(as_it_is > _CONVINCING and max(on_its_side) < _UNCONVINCING)


def turned(
    image: Pixels, turn: int, detect: Callable[[Pixels, float], Detections], min_face: float
) -> Detections:
    """What `detect` finds in the turned picture, in the picture's own coordinates."""
    height, width = image.shape[:2]
    is_clockwise = turn == cv2.ROTATE_90_CLOCKWISE
    back = [[0, 1, 0], [-1, 0, height]] if is_clockwise else [[0, -1, width], [1, 0, 0]]
    return detect(np.asarray(cv2.rotate(image, turn)), min_face).moved(np.array(back, float))


def verified_guesses(image: Pixels, min_face: float) -> Detections:
    """Haar's proposals, and the whole picture in case it is a crop, if MTCNN agrees.

    Haar alone sees faces in flowers and buildings.
    """
    pyramid = mtcnn.Pyramid(image)
    if pyramid.size.min() < min_face:
        return Detections()
    found = mtcnn.confirm(pyramid, squared(haar(pyramid)))
    if len(found) or pyramid.size.max() > 1.5 * pyramid.size.min():
        return found
    margins = np.array([[0.0], [0.05], [0.1]]) * pyramid.size
    whole = mtcnn.look(pyramid, squared(np.hstack([-margins, pyramid.size + margins])))
    return whole[whole.scores > 0.95].without_nested(most_overlap=0)


def haar(pyramid: mtcnn.Pyramid) -> Floats:
    scale = min(1.0, _HAAR_SIDE / math.sqrt(pyramid.size.prod()))
    grey = cv2.equalizeHist(cv2.cvtColor(pyramid.scaled(scale), cv2.COLOR_RGB2GRAY))
    with _HAAR_LOCK:
        rectangles = _cascade().detectMultiScale(grey, 1.15, minNeighbors=3)
    corners, sizes = np.hsplit(np.reshape(rectangles, (-1, 4)), 2)
    return np.hstack([corners, corners + sizes]) / scale


@functools.cache
def _cascade() -> cv2.CascadeClassifier:
    model = Path(cv2.__file__).parent / "data" / "haarcascade_frontalface_default.xml"
    return cv2.CascadeClassifier(str(model))
