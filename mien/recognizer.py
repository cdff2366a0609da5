"""Photo in, faces out. Every tab, command and HTTP call goes through `Recognizer`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from mien.alignment import align, align_crops
from mien.detection import find_faces, open_detector
from mien.detection.boxes import Detections
from mien.errors import MienError, ModelError
from mien.face import Face
from mien.images import Floats, ImageSource, Pixels, load_image
from mien.labels import class_mask, restricted
from mien.models.checkpoint import DEFAULT_MODEL, Checkpoint
from mien.runtime import Engine, from_pytorch, has_fast_int8, inference_device
from mien.storage import digest

if TYPE_CHECKING:
    from mien.explain import Explanation
    from mien.models.network import Classifier

_BATCH = 16  # larger batches are no quicker on a CPU
_CHUNK = 64  # crops held in memory at once
# By `flip`: the confidence under which a face's mirror image is read too. On validation faces,
# mirroring surer ones as well gains no accuracy.
_MIRROR_BELOW = {None: 0.7, True: np.inf, False: 0.0}


@dataclass(frozen=True)
class Reading:
    """What the classifier made of some aligned faces."""

    probabilities: Floats  # (faces, labels)
    embeddings: Floats  # (faces, channels): the last feature maps, averaged


class Recognizer:
    """Finds faces and labels how they look. One instance may serve many threads."""

    def __init__(
        self,
        model: str | Path = DEFAULT_MODEL,
        *,
        detector: str | Path = "mtcnn",
        flip: bool | None = None,
        min_face: int | None = None,
        device: str | None = None,
        int8: bool = True,
        cache: bool = True,
    ) -> None:
        """`model` is a shipped model's name or a run folder.

        `detector` is "mtcnn", "yunet", or the path of YuNet's ONNX file.
        `flip` also reads each face's mirror image; by default, only where the first look leaves
        doubt, and never for a model that was trained without mirror images.
        `min_face` is the smallest face to look for, in pixels.
        `device` defaults to a CUDA GPU if there is one.
        `int8` lets a CPU classify in integers, if the checkpoint was found to bear that.
        `cache` keeps the compiled network on disk, which makes the next start quick.
        """
        if min_face is not None and min_face < 12:
            raise MienError(f"The smallest face must be at least 12 pixels, not {min_face}.")
        self.checkpoint = Checkpoint.open(model)
        self.config = self.checkpoint.config
        if self.config.predict == "subject":
            raise ModelError(f"{model} was trained to name people, and Mien identifies nobody.")
        self.labels = list(self.config.labels)
        self.flip = self.config.flip if flip is None else flip
        self._mirror_below = _MIRROR_BELOW[flip if self.flip else False]
        self.min_face = min_face
        self.detector = open_detector(detector)
        device = device or inference_device()
        self._peaks = self.config.activation_peaks if int8 and has_fast_int8(device) else {}
        form = f"classifier-{self.checkpoint.fingerprint}-{'int8' if self._peaks else 'float'}"
        self.fingerprint = digest(form, str(self._mirror_below))  # of all that decides answers
        shape = (self.config.size, self.config.size)
        key = form if cache else None
        run = from_pytorch(key, self._build_network, shape, device, int8=bool(self._peaks))
        self._engine = Engine(run, _BATCH)

    def analyze(self, image: ImageSource, only: Sequence[str] | str | None = None) -> list[Face]:
        """Every face in a photo, from left to right. `only` names the classes to allow."""
        pixels = load_image(image)
        found = find_faces(pixels, self.min_face, self.detector)
        found = found[np.argsort(found.boxes[:, 0])]
        crops = self.cut_out(pixels, found)
        return self.to_faces(pixels, found, crops, self.read(crops).probabilities, only)

    def cut_out(self, image: Pixels, found: Detections) -> Pixels:
        side = self.config.size
        crops = [align(image, landmarks, side) for landmarks in found.landmarks]
        return np.array(crops, np.uint8).reshape(-1, side, side, 3)

    def to_faces(
        self,
        image: Pixels,
        found: Detections,
        crops: Pixels,
        probabilities: Floats,
        only: Sequence[str] | str | None = None,
    ) -> list[Face]:
        chances = restricted(probabilities, class_mask(only, self.labels))
        corners = found.boxes.round().clip(0, image.shape[1::-1] * 2).astype(int).tolist()
        return [
            Face(
                box=(left, top, right - left, bottom - top),
                probabilities=dict(zip(self.labels, chances[i].tolist(), strict=True)),
                unsure=bool(chances[i].max() < self.config.calibration.unsure_below),
                small=right - left < self.config.small_below,
                landmarks=found.landmarks[i],
                crop=crops[i],
            )
            for i, (left, top, right, bottom) in enumerate(corners)
        ]

    def classify(
        self, crops: Iterable[ImageSource], only: Sequence[str] | str | None = None
    ) -> Floats:
        """Probabilities (faces, labels) for ready-cropped faces of any size."""
        is_one_array = isinstance(crops, np.ndarray) and crops.ndim == 3 and crops.shape[2] <= 4
        if is_one_array or isinstance(crops, str | bytes) or not isinstance(crops, Iterable):
            raise MienError("classify() takes a list of faces; for one face, pass [face].")
        allowed = class_mask(only, self.labels)
        parts: list[Floats] = [np.empty((0, len(self.labels)))]
        remaining = iter(crops)
        while len(aligned := self.align(islice(remaining, _CHUNK))):
            parts.append(self.read(aligned).probabilities)
        return restricted(np.concatenate(parts), allowed)

    def explain(self, face: Face | ImageSource) -> Explanation:
        """Grad-CAM for a face that `analyze` found, or for a ready-cropped one."""
        from mien.explain import Explanation

        crop = face.crop if isinstance(face, Face) else self.align([face])[0]
        probabilities = self.read(crop[None]).probabilities[0]
        return Explanation(crop, self.labels, probabilities, self.network, self.flip)

    def align(self, crops: Iterable[ImageSource]) -> Pixels:
        return align_crops(map(load_image, crops), self.config.size)

    def read(self, aligned: Pixels, flip: bool | None = None) -> Reading:
        """Run the classifier on aligned faces, (faces, size, size, 3)."""
        if len(aligned) == 0:
            return Reading(np.empty((0, len(self.labels))), np.empty((0, 0)))
        probabilities = self.config.calibration.probabilities
        logits, embeddings = self._engine(aligned)
        mirror_below = self._mirror_below if flip is None else _MIRROR_BELOW[flip]
        in_doubt = probabilities(logits).max(axis=1) < mirror_below
        if in_doubt.any():
            mirrored = np.ascontiguousarray(aligned[in_doubt, :, ::-1])
            logits[in_doubt] = (logits[in_doubt] + self._engine(mirrored)[0]) / 2
        return Reading(probabilities(logits), embeddings)

    @cached_property
    def network(self) -> Classifier:
        """The classifier in PyTorch, loaded when Grad-CAM first needs it."""
        return self._load_network().requires_grad_(False)

    def _build_network(self) -> Classifier:
        from mien.models.quantize import quantized

        return quantized(self._load_network(), self._peaks)

    def _load_network(self) -> Classifier:
        from mien.models.network import load_network

        return load_network(self.checkpoint)
