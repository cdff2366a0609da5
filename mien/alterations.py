"""Ways to spoil an aligned face, to see what a model can bear."""

from dataclasses import dataclass

import cv2
import numpy as np

from mien.images import Pixels, resize

# Left, top, right and bottom, as shares of the side: alignment puts every face in one place.
PARTS = {
    "eyes": (0.0, 0.15, 1.0, 0.45),
    "mouth": (0.12, 0.63, 0.88, 0.95),
    "one half": (0.0, 0.0, 0.5, 1.0),
}


@dataclass(frozen=True)
class Alteration:
    """The defaults change nothing."""

    width: int | None = None  # the pixels across the face that survive
    blur: float = 0.0  # the standard deviation, as a share of the side
    light: float = 1.0
    degrees: float = 0.0  # anticlockwise
    cover: str | None = None  # one of PARTS

    def __call__(self, face: Pixels) -> Pixels:
        """In the order of the real world: a mask turns with the head, and the camera comes last."""
        side = len(face)
        if self.cover:
            face = _covered(face, self.cover)
        if self.degrees:
            turn = cv2.getRotationMatrix2D(((side - 1) / 2,) * 2, self.degrees, 1)
            face = np.asarray(cv2.warpAffine(face, turn, (side, side)))
        if self.blur:
            face = np.asarray(cv2.GaussianBlur(face, (0, 0), self.blur * side))
        if self.width and self.width < side:
            face = resize(resize(face, self.width, self.width), side, side)
        return (face * float(self.light)).clip(0, 255).round().astype(np.uint8)


def _covered(face: Pixels, part: str) -> Pixels:
    left, top, right, bottom = (round(share * len(face)) for share in PARTS[part])
    covered = face.copy()
    covered[top:bottom, left:right] = 128
    return covered
