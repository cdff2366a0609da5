"""The way from a photo to a label, a step at a time."""

from collections.abc import Sequence

import cv2
import numpy as np

from mien import Face
from mien.images import Floats, Pixels, resize, shrink_to

from ..service import load_photo
from .lesson import Answer, Desk, Lesson, from_template

_SIDE = 480
_WHITE, _BLACK = (255, 255, 255), (0, 0, 0)


def answer(desk: Desk) -> Answer:
    from mien.feature_maps import early_and_late  # PyTorch is too slow to import at the start

    face, photo = desk.face, load_photo(desk.shot.source, desk.shot.name)
    early, late = early_and_late(desk.recognizer.network, face.crop)
    right, down = face.landmarks[1] - face.landmarks[0]
    return from_template(
        "pipeline",
        step=desk.picks.get("step", 0),
        face=face,
        faces=len(desk.shot.faces),
        size=photo.shape[1::-1],
        boxes=_with_boxes(photo, desk.shot.faces),
        landmarks=_with_landmarks(photo, face),
        tilt=abs(np.degrees(np.arctan2(down, right))),
        early=early,
        late=late,
        grey=_grey,
        members=len(desk.recognizer.network.voters),
    )


def _with_boxes(photo: Pixels, faces: Sequence[Face]) -> Pixels:
    picture = shrink_to(photo, _SIDE).copy()
    for face in faces:
        box = [round(edge * len(picture) / len(photo)) for edge in face.box]
        for colour, line in [(_BLACK, 6), (_WHITE, 3)]:  # a dark rim shows anywhere
            cv2.rectangle(picture, box, colour, line)
    return picture


def _with_landmarks(photo: Pixels, face: Face) -> Pixels:
    x, y, width, height = face.box
    margin = width // 5
    left, top = max(x - margin, 0), max(y - margin, 0)
    near = photo[top : y + height + margin, left : x + width + margin]
    scale = _SIDE / max(near.shape[:2])
    picture = resize(near, round(near.shape[1] * scale), round(near.shape[0] * scale))
    for point in ((face.landmarks - (left, top)) * scale).round().astype(int).tolist():
        for colour, radius in [(_BLACK, 12), (_WHITE, 8)]:
            cv2.circle(picture, point, radius, colour, cv2.FILLED, cv2.LINE_AA)
    return picture


def _grey(feature_map: Floats) -> Pixels:
    """Enlarged without smoothing, so that the cells can be counted."""
    levels = np.dstack([feature_map * 255] * 3).astype(np.uint8)
    return np.asarray(cv2.resize(levels, (168, 168), interpolation=cv2.INTER_NEAREST))


LESSON = Lesson("Pipeline", "How does a photo become a label?", answer, needs_photo=True)
