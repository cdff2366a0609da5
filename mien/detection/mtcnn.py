"""MTCNN (Zhang et al., 2016): one network proposes boxes, and two more weed and refine them."""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mien.detection import networks
from mien.detection.boxes import Detections, sides, squared, suppress
from mien.images import Floats, Pixels, halve

THRESHOLDS = (0.4, 0.5, 0.6)
SCALE_FACTOR = 0.709  # each level of the pyramid has half the area of the one before

# The two finest levels hold three windows in four, and most false alarms: skin, leaves, cloth.
_FINE_LEVELS, _FINE_THRESHOLD = 2, 0.85
_WORTH_A_SECOND_LOOK = 0.15
_CLEAR_FACE = 0.75
_MIRRORED_BOX = [2, 1, 0, 3]  # sampling a box from right to left mirrors it
_MIRRORED_LANDMARKS = [1, 0, 2, 4, 3]
_WINDOW, _STRIDE = 12, 2  # the proposal network scores a 12 px window every 2 px
_OVERLAP = _WINDOW - _STRIDE  # so that no window falls between two tiles


class Pyramid:
    """A photo and its repeated halvings, from which any size is one cheap step away."""

    def __init__(self, image: Pixels) -> None:
        self.image, self.size = image, np.array(image.shape[1::-1])
        self._halvings = [image]
        while min(image.shape[:2]) >= 2 * _WINDOW:
            image = halve(image)
            self._halvings.append(image)

    def scaled(self, scale: float) -> Pixels:
        level = int(self._level(np.array(1 / scale)))
        rest = scale * 2**level
        return np.asarray(cv2.resize(self._halvings[level], None, fx=rest, fy=rest))

    def crops(self, squares: Floats, side: int) -> Pixels:
        """Each square as a small picture, sampled in one call per halving."""
        crops = np.empty((len(squares), side, side, 3), np.uint8)
        levels = self._level(sides(squares)[:, 1] / side)
        steps = (np.arange(side, dtype=np.float32) + 0.5) / side
        for level in np.unique(levels):
            rows = np.flatnonzero(levels == level)
            for part in np.array_split(rows, len(rows) // 512 + 1):  # remap's height is limited
                left, top, right, bottom = (
                    (squares[part] / 2**level).astype(np.float32).T[..., None]
                )
                x = np.repeat(left + steps * (right - left) - 0.5, side, axis=0)
                y = np.repeat(top + steps * (bottom - top) - 0.5, side).reshape(-1, side)
                column = cv2.remap(
                    self._halvings[level], x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
                )
                crops[part] = column.reshape(-1, side, side, 3)
        return crops

    def _level(self, shrink: Floats) -> np.ndarray:
        levels = np.log2(np.maximum(shrink, 1) * 1.2).astype(int)
        return np.minimum(levels, len(self._halvings) - 1)


def detect(image: Pixels, min_face: float) -> Detections:
    pyramid = Pyramid(image)
    return confirm(pyramid, refine(pyramid, propose(pyramid, min_face)))


def propose(pyramid: Pyramid, min_face: float) -> Floats:
    """Slide the first network over ever smaller copies of the photo."""
    if pyramid.size.min() < min_face:
        return np.empty((0, 4))
    tiles, places = _tiles(pyramid, min_face)
    offsets, chances = networks.engine("PNet")(tiles)  # (tiles, 4 or 2, rows, columns)
    scores = chances[:, 1].reshape(-1, chances.shape[3])  # the whole ribbon again
    # Keeping the peaks does the job of non-maximum suppression, in linear time.
    is_peak = (scores > THRESHOLDS[0]) & (scores == cv2.dilate(scores, np.ones((3, 3))))
    row, column = np.divmod(np.flatnonzero(is_peak), scores.shape[1])
    band = np.searchsorted(-places[:, 1], _STRIDE * row, side="right") - 1
    shifts, lasts, scales, levels = np.split(places[band], [2, 4, 5], axis=1)
    corners = _STRIDE * np.stack([column, row], axis=1) + shifts
    boxes = np.hstack([corners, corners + _WINDOW]) / scales
    tile, row_in_tile = np.divmod(row, offsets.shape[2])
    inside = (corners <= lasts + 1).all(axis=1)
    likely = (levels[:, 0] >= _FINE_LEVELS) | (scores[row, column] > _FINE_THRESHOLD)
    return squared(_shifted(boxes, offsets[tile, :, row_in_tile, column])[inside & likely])


def _tiles(pyramid: Pyramid, min_face: float) -> tuple[Pixels, Floats]:
    """The pyramid's levels, cut into upright bands that are joined into one long ribbon.

    So every photo gives tiles of one shape, with little padding, and the network is compiled only
    once. Each band's place is its shift from ribbon to level, last window, scale and level.
    """
    height, width = networks.SHAPES["PNet"]
    bands, places, length = [], [], 0
    # A level finds faces half a step to either side of its window, so the first can be coarser.
    level, scale = 0, _WINDOW / min_face * SCALE_FACTOR**0.5
    while level == 0 or pyramid.size.min() * scale >= _WINDOW:
        copy = pyramid.scaled(scale)
        last = np.array(copy.shape[1::-1]) - _WINDOW  # where the last window may start
        padded = cv2.copyMakeBorder(copy, 0, len(copy) % _STRIDE, 0, width, cv2.BORDER_REPLICATE)
        for left in range(0, max(last[0], 0) + 1, width - _OVERLAP):
            bands.append(padded[:, left : left + width])
            places.append((left, -length, *last, scale, level))
            length += len(padded)
        level, scale = level + 1, scale * SCALE_FACTOR
    ribbon = np.concatenate([*bands, np.zeros((height - _OVERLAP, width, 3), np.uint8)])
    tiles = sliding_window_view(ribbon, (height, width, 3))[:: height - _OVERLAP, 0, 0]
    return tiles, np.array(places)


def refine(pyramid: Pyramid, squares: Floats) -> Floats:
    if len(squares) == 0:
        return squares
    offsets, chances = networks.engine("RNet")(pyramid.crops(squares, 24))
    kept = chances[:, 1] > THRESHOLDS[1]
    # Shifting draws a face's boxes together, so more of them prove to be repeats afterwards.
    better = squared(_shifted(squares[kept], offsets[kept]))
    return better[suppress(better, chances[kept, 1], 0.6)]


def confirm(pyramid: Pyramid, squares: Floats) -> Detections:
    """The last network gives each face its box, landmarks and score, and then looks again.

    A real face looks as good or better once it is centred, and in a mirror; a collar or a
    flower rarely does. So the threshold is for the mean of the three views. Averaging also
    steadies the landmarks.
    """
    first = look(pyramid, squares)
    first = first[first.scores > _WORTH_A_SECOND_LOOK].without_nested()
    centred = squared(first.boxes)
    both = look(pyramid, np.vstack([centred, centred[:, _MIRRORED_BOX]]))
    plain, mirror = both[np.arange(len(first))], both[np.arange(len(first), len(both))]
    found = Detections(
        (first.boxes + plain.boxes + mirror.boxes[:, _MIRRORED_BOX]) / 3,
        (plain.landmarks + mirror.landmarks[:, _MIRRORED_LANDMARKS]) / 2,
        (first.scores + plain.scores + mirror.scores) / 3,
    )
    found = found[found.scores > THRESHOLDS[2]].within(pyramid.image).without_nested()
    # A doubtful face counts only in company: a clear one must be at most twice its size.
    heights = sides(found.boxes)[:, 1]
    return found[2 * heights >= heights[found.scores > _CLEAR_FACE].min(initial=np.inf)]


def look(pyramid: Pyramid, squares: Floats) -> Detections:
    if len(squares) == 0:
        return Detections()
    offsets, points, chances = networks.engine("ONet")(pyramid.crops(squares, 48))
    landmarks = squares[:, None, :2] + networks.landmark_shares(points) * sides(squares)[:, None]
    return Detections(_shifted(squares, offsets), landmarks, chances[:, 1])


def _shifted(boxes: Floats, offsets: Floats) -> Floats:
    return boxes + offsets * np.tile(sides(boxes), 2)
