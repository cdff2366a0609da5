"""One face's result, and its JSON and table forms."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from mien.images import Floats, Pixels


@dataclass(frozen=True)
class Face:
    box: tuple[int, int, int, int]  # x, y, width, height, inside the upright full-size image
    probabilities: dict[str, float]
    unsure: bool  # answers this unsure were wrong half of the time on validation data
    small: bool  # too few pixels to trust
    landmarks: Floats = field(repr=False, compare=False)  # (5, 2): eyes, nose, mouth corners
    crop: Pixels = field(repr=False, compare=False)  # aligned, as the classifier saw it

    @property
    def emotion(self) -> str:
        return max(self.probabilities, key=self.probabilities.__getitem__)

    @property
    def confidence(self) -> float:
        return self.probabilities[self.emotion]

    @property
    def warnings(self) -> list[str]:
        return [
            word for word, applies in [("small", self.small), ("unsure", self.unsure)] if applies
        ]

    def to_json(self) -> dict[str, Any]:
        return {
            "bbox": list(self.box),
            "emotion": self.emotion,
            "confidence": round(self.confidence, 6),
            "probabilities": {name: round(p, 6) for name, p in self.probabilities.items()},
            "unsure": self.unsure,
            "small": self.small,
            "landmarks": self.landmarks.round(1).tolist(),
        }

    def to_row(self) -> list[object]:
        """The cells under `table_columns`."""
        chances = [round(p, 4) for p in self.probabilities.values()]
        return [
            self.emotion,
            round(self.confidence, 4),
            *self.box,
            " ".join(self.warnings),
            *chances,
        ]


def percent(share: float) -> str:
    """Never rounded up to 100%, which would claim certainty."""
    return ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


def table_columns(labels: Sequence[str]) -> list[str]:
    return ["emotion", "confidence", "x", "y", "width", "height", "warnings", *labels]


def results_json(faces: Sequence[Face]) -> dict[str, Any]:
    return {"results": [face.to_json() for face in faces]}
