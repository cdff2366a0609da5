"""Keep each face's number from frame to frame, by position alone: nobody is identified."""

import math
from dataclasses import dataclass, field

import numpy as np
import scipy  # its parts load on first use, which keeps them out of the app's start

from mien.detection.boxes import centres, sides
from mien.images import Floats

LONGEST_GAP = 1.2  # seconds: one second unseen, and time to find the face again
_FARTHEST_MATCH = 1.5  # in face widths
_STOPPED_PENALTY = 0.5  # a hidden face more likely went on than stopped
_SPEED_SECONDS = 0.2
_SMOOTHING_SECONDS = 0.2
_CLEAR_LEAD, _HOLD_SECONDS = 0.15, 0.2


def _blend(elapsed: float, seconds: float) -> float:
    """How much of a new value to take, so that smoothing does not depend on the frame rate."""
    return 1 - math.exp(-elapsed / seconds)


@dataclass
class Track:
    number: int
    box: Floats
    seen: float
    velocity: Floats = field(default_factory=lambda: np.zeros(2))  # pixels a second

    def expected_box(self, time: float) -> Floats:
        return self.box + np.tile(self.velocity * (time - self.seen), 2)

    def move_to(self, box: Floats, time: float) -> None:
        if (elapsed := time - self.seen) > 0:
            start, end = centres(np.stack([self.box, box]))
            self.velocity += _blend(elapsed, _SPEED_SECONDS) * (
                (end - start) / elapsed - self.velocity
            )
        self.box, self.seen = box, time


class Tracker:
    def __init__(self) -> None:
        self.tracks: list[Track] = []
        self._numbers_used = 0

    def expected_boxes(self, time: float) -> Floats:
        return np.array([track.expected_box(time) for track in self.tracks]).reshape(-1, 4)

    def update(self, boxes: Floats, time: float) -> list[int]:
        """The track number of each box. Numbers start at 1 and are never used again."""
        self.tracks = [track for track in self.tracks if time - track.seen <= LONGEST_GAP]
        last_boxes = np.array([track.box for track in self.tracks]).reshape(-1, 4)
        costs = np.minimum(
            _distances(boxes, self.expected_boxes(time)),
            _distances(boxes, last_boxes) + _STOPPED_PENALTY,
        ).clip(max=_FARTHEST_MATCH)
        numbers = [0] * len(boxes)
        for row, column in zip(*scipy.optimize.linear_sum_assignment(costs), strict=True):
            if costs[row, column] < _FARTHEST_MATCH:
                self.tracks[column].move_to(boxes[row], time)
                numbers[row] = self.tracks[column].number
        for row in np.argsort(boxes[:, 0]):
            if not numbers[row]:
                numbers[row] = self._numbers_used = self._numbers_used + 1
                self.tracks.append(Track(numbers[row], boxes[row], time))
        return numbers


class Smoother:
    """One face's probabilities over time: no flicker, yet a real change within half a second."""

    def __init__(self, probabilities: Floats, time: float) -> None:
        self._mean = self.shown = probabilities
        self._updated = self._shown_at = time

    def update(self, probabilities: Floats, time: float) -> Floats:
        weight = _blend(max(time - self._updated, 0), _SMOOTHING_SECONDS)
        self._mean, self._updated = self._mean + weight * (probabilities - self._mean), time
        lead = self._mean.max() - self._mean[self.shown.argmax()]
        # A narrow lead has to last a moment before it changes the label.
        if lead == 0 or lead > _CLEAR_LEAD or time - self._shown_at > _HOLD_SECONDS:
            self.shown, self._shown_at = self._mean, time
        return self.shown


def _distances(boxes: Floats, others: Floats) -> Floats:
    """How far apart in face widths, and how different in size."""
    widths, other_widths = sides(boxes).mean(axis=1)[:, None], sides(others).mean(axis=1)
    apart = np.linalg.norm(centres(boxes)[:, None] - centres(others), axis=2)
    return apart / other_widths + np.abs(np.log(widths / other_widths))
