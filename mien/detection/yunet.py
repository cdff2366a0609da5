"""YuNet (Wu, Peng and Yu, 2023): one small network that finds every face in a single pass."""

import functools
from pathlib import Path

import cv2
import numpy as np

from mien.detection.boxes import Detections, intersections, sides, suppress
from mien.errors import ModelError
from mien.images import Pixels, shrink_to
from mien.runtime import Engine, from_onnx
from mien.storage import data_folder

REPOSITORY, FILE = "opencv/face_detection_yunet", "face_detection_yunet_2023mar.onnx"
THRESHOLD = 0.7

_STRIDES = (8, 16, 32)  # it answers on three grids of cells, each this many pixels apart
_SMALLEST_FACE = 16  # the photo is shrunk until the smallest wanted face has this size
_LARGE_FACE = 200  # it misses faces much larger than this, so a small copy is searched for them
_OVERVIEW_SIDE = 256


def weights_file(data: str | Path | None = None) -> Path:
    """From yunet/ in the data folder, or else from the Hub."""
    if (local := data_folder(data) / "yunet" / FILE).is_file():
        return local
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(REPOSITORY, FILE))
    except OSError:
        raise ModelError(
            f"YuNet cannot be fetched from the Hub; put {FILE} from {REPOSITORY} "
            "into yunet/ in the data folder."
        ) from None


class YuNet:
    def __init__(self, path: Path) -> None:
        try:
            self._engine = Engine(from_onnx(path), batch_size=1)
            self._look(np.zeros((32, 32, 3), np.uint8), 32)
        except (RuntimeError, ValueError, IndexError):
            raise ModelError(f"{path.name} is damaged, or is not YuNet's {FILE}.") from None

    def __call__(self, image: Pixels, min_face: float) -> Detections:
        longest = max(image.shape[:2])
        side = round(longest * min(1, _SMALLEST_FACE / min_face))
        found = self._look(image, side)
        if side > 2 * _OVERVIEW_SIDE:
            rough = self._look(image, _OVERVIEW_SIDE)
            is_large = sides(rough.boxes).max(axis=1) * side / longest > _LARGE_FACE
            found += rough[is_large | ~intersections(rough.boxes, found.boxes).any(axis=1)]
        found = found[sides(found.boxes).max(axis=1) >= min_face]
        return found[suppress(found.boxes, found.scores, 0.3)].without_nested().within(image)

    def _look(self, image: Pixels, longest_side: int) -> Detections:
        picture = cv2.cvtColor(shrink_to(image, longest_side), cv2.COLOR_RGB2BGR)
        height, width = picture.shape[:2]
        padded = cv2.copyMakeBorder(picture, 0, -height % 32, 0, -width % 32, cv2.BORDER_CONSTANT)
        outputs = [output[0] for output in self._engine(padded[None])]
        grids = (
            _decode(stride, padded.shape[1] // stride, *outputs[number :: len(_STRIDES)])
            for number, stride in enumerate(_STRIDES)
        )
        back = np.array([[image.shape[1] / width, 0, 0], [0, image.shape[0] / height, 0]])
        return functools.reduce(Detections.__add__, grids).moved(back)


def _decode(stride: int, columns: int, *outputs: np.ndarray) -> Detections:
    """Each cell has two scores, and a box and five landmarks in units of cells."""
    is_face, is_object, boxes, landmarks = outputs
    scores = np.sqrt(is_face * is_object)[:, 0]
    kept = np.flatnonzero(scores > THRESHOLD)
    cells = np.stack([kept % columns, kept // columns], axis=1)
    middles, halves = cells + boxes[kept, :2], np.exp(boxes[kept, 2:]) / 2
    return Detections(
        np.hstack([middles - halves, middles + halves]) * stride,
        (cells[:, None] + landmarks[kept].reshape(-1, 5, 2)) * stride,
        scores[kept],
    )
