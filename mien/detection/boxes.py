"""What a detector returns, and box geometry. A box is left, top, right, bottom."""

from dataclasses import dataclass, field

import cv2
import numpy as np
from numpy.typing import NDArray

from mien.images import Floats, Pixels


@dataclass(frozen=True)
class Detections:
    boxes: Floats = field(default_factory=lambda: np.empty((0, 4)))
    landmarks: Floats = field(default_factory=lambda: np.empty((0, 5, 2)))
    scores: Floats = field(default_factory=lambda: np.empty(0))

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, rows: np.ndarray) -> "Detections":
        return Detections(self.boxes[rows], self.landmarks[rows], self.scores[rows])

    def __add__(self, other: "Detections") -> "Detections":
        return Detections(
            np.concatenate([self.boxes, other.boxes]),
            np.concatenate([self.landmarks, other.landmarks]),
            np.concatenate([self.scores, other.scores]),
        )

    def moved(self, matrix: Floats) -> "Detections":
        """After a 2x3 transform that scales, shifts or turns by right angles."""
        corners = transform(matrix, self.boxes.reshape(-1, 2, 2))
        boxes = np.hstack([corners.min(axis=1), corners.max(axis=1)])
        return Detections(boxes, transform(matrix, self.landmarks), self.scores)

    def within(self, image: Pixels) -> "Detections":
        """Those whose middle lies inside the picture."""
        middles = centres(self.boxes)
        return self[np.flatnonzero(((middles > 0) & (middles < image.shape[1::-1])).all(axis=1))]

    def without_nested(self, most_overlap: float = 0.7) -> "Detections":
        """Drop each box that mostly covers, or lies mostly within, a surer one."""
        kept: list[int] = []
        sizes = areas(self.boxes)
        shared = intersections(self.boxes, self.boxes)
        nested = shared > most_overlap * np.minimum.outer(sizes, sizes)
        for row in np.argsort(-self.scores, kind="stable").tolist():
            if not nested[row, kept].any():
                kept.append(row)
        return self[np.array(kept, int)]


def transform(matrix: Floats, points: Floats) -> Floats:
    return points @ matrix[:, :2].T + matrix[:, 2]


def sides(boxes: Floats) -> Floats:
    return boxes[:, 2:] - boxes[:, :2]


def centres(boxes: Floats) -> Floats:
    return (boxes[:, :2] + boxes[:, 2:]) / 2


def areas(boxes: Floats) -> Floats:
    return sides(boxes).prod(axis=1)


def squared(boxes: Floats) -> Floats:
    half = sides(boxes).max(axis=1, keepdims=True) / 2
    return np.hstack([centres(boxes) - half, centres(boxes) + half])


def intersections(boxes: Floats, others: Floats) -> Floats:
    """The area that each of `boxes` shares with each of `others`."""
    starts = np.maximum(boxes[:, None, :2], others[None, :, :2])
    ends = np.minimum(boxes[:, None, 2:], others[None, :, 2:])
    return (ends - starts).clip(min=0).prod(axis=2)


def iou(boxes: Floats, others: Floats) -> Floats:
    shared = intersections(boxes, others)
    return shared / np.maximum(areas(boxes)[:, None] + areas(others) - shared, 1e-9)


def suppress(boxes: Floats, scores: Floats, most_iou: float) -> NDArray[np.intp]:
    """Non-maximum suppression: the rows to keep, surest first."""
    rectangles = np.hstack([boxes[:, :2], sides(boxes)])
    return np.array(cv2.dnn.NMSBoxes(rectangles.tolist(), scores.tolist(), 0, most_iou), int)
