"""Frame in, numbered faces out."""

import math
from collections.abc import Sequence

import numpy as np

from mien.detection import MIN_FACE, MTCNN, mtcnn
from mien.detection.boxes import Detections, iou, squared
from mien.face import Face
from mien.images import ImageSource, Pixels, load_image
from mien.recognizer import Recognizer
from mien.video.tracking import Smoother, Tracker

_SEARCH_EVERY = 0.2  # seconds; in between, faces are looked for only where they should be
_SEARCH_AT_LEAST_EVERY = 0.6
_CLASSIFY_EVERY = 0.05  # smoothing would hide anything quicker
_SAME_PLACE = 0.2  # IoU
_FACES_PER_SHORT_SIDE = 18  # the smallest face looked for is 40 px at 720p


class FaceFollower:
    """Follows the faces of one stream. Streams may share a `Recognizer`, but not a follower."""

    def __init__(self, recognizer: Recognizer) -> None:
        self._recognizer = recognizer
        self._tracker = Tracker()
        self._smoothers: dict[int, Smoother] = {}
        self._searched = self._classified = -math.inf
        self._frames_since_search = 0
        self._mirror = False
        self._last_search = Detections()

    def update(
        self, frame: ImageSource, time: float, only: Sequence[str] | str | None = None
    ) -> dict[int, Face]:
        """The visible faces by track number. `time` is the frame's, in seconds."""
        pixels = load_image(frame)
        found = self._find(pixels, time)
        numbers = self._tracker.update(found.boxes, time)
        crops = self._recognizer.cut_out(pixels, found)
        alive = {track.number for track in self._tracker.tracks}
        self._smoothers = {n: smoother for n, smoother in self._smoothers.items() if n in alive}
        if time - self._classified >= _CLASSIFY_EVERY or not self._smoothers.keys() >= {*numbers}:
            self._classify(crops, numbers, time)
        shown = [self._smoothers[number].shown for number in numbers]
        chances = np.reshape(shown, (-1, len(self._recognizer.labels)))
        faces = self._recognizer.to_faces(pixels, found, crops, chances, only)
        return dict(sorted(zip(numbers, faces, strict=True)))

    def _classify(self, crops: Pixels, numbers: list[int], time: float) -> None:
        # Mirroring every other time gives the gain of flipping for free, once smoothed.
        views = np.ascontiguousarray(crops[:, :, ::-1]) if self._mirror else crops
        self._mirror, self._classified = self._recognizer.flip and not self._mirror, time
        chances = self._recognizer.read(views, flip=False).probabilities
        for number, row in zip(numbers, chances, strict=True):
            self._smoothers.setdefault(number, Smoother(row, time)).update(row, time)

    def _find(self, frame: Pixels, time: float) -> Detections:
        pyramid = mtcnn.Pyramid(frame)
        expected = squared(self._tracker.expected_boxes(time))
        self._frames_since_search += 1
        # A stream that the server can hardly keep up with must not spend every frame on a search.
        pause = _SEARCH_EVERY if self._frames_since_search > 3 else _SEARCH_AT_LEAST_EVERY
        if len(expected) and time - self._searched < pause:
            found = mtcnn.confirm(pyramid, expected)
            if len(found) == len(expected):
                return found
        self._searched, self._frames_since_search = time, 0
        usual = max(MIN_FACE, pyramid.size.min() / _FACES_PER_SHORT_SIDE)
        found = self._recognizer.detector.detect(frame, self._recognizer.min_face or usual)
        # The same network places every box in every frame, so that boxes do not jump.
        found = mtcnn.confirm(pyramid, np.vstack([expected, squared(found.boxes)]))
        # Over many frames, some fold of cloth passes for a face. So a doubtful one must come twice.
        known, self._last_search = np.vstack([expected, self._last_search.boxes]), found
        is_known = (iou(found.boxes, known) > _SAME_PLACE).any(axis=1)
        return found[is_known | (found.scores > MTCNN.sure)]
