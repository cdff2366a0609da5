"""The shipped models on their test sets, on a set that they never saw, and on damaged faces."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mien import Recognizer
from mien.datasets import load_dataset
from mien.detection.boxes import iou
from mien.evaluation import Study, findings
from mien.images import Pixels, load_image, resize
from mien.models.checkpoint import shipped_models

from .results_file import save_results
from .wider import corners, wider_photos

_HALF_THE_VOTERS = 5
_CHANGES: dict[str, Callable[[Pixels], Pixels]] = {
    "shrunk to 24 px": lambda face: resize(face, 24, 24),
    "grey": lambda face: face.mean(axis=2).astype(np.uint8),
    "a third as bright": lambda face: face // 3,
}


def label_kept_at_32_px(recognizer: Recognizer) -> dict[str, float]:
    """Shrink each whole photo until its largest face, of 64 px or more, is 32 px wide."""
    kept, lost = [], 0
    for photo in wider_photos():
        image = load_image(photo.content)
        face = max(recognizer.analyze(image), key=lambda found: found.box[2], default=None)
        if face is None or face.box[2] < 64:
            continue
        scale = 32 / face.box[2]
        small = recognizer.analyze(
            resize(image, *(round(side * scale) for side in image.shape[1::-1]))
        )
        overlaps = iou(corners([face.box]) * scale, corners([other.box for other in small]))[0]
        if overlaps.max(initial=0) < 0.5:
            lost += 1
        else:
            kept.append(small[overlaps.argmax()].emotion == face.emotion)
    return {"faces": len(kept), "not found again": lost, "same label": float(np.mean(kept))}


def measure(recognizer: Recognizer) -> dict[str, Any]:
    results = {}
    for name in ("rafdb", "ferplus", "ckplus"):
        study = Study.run(recognizer, name)
        results[name] = findings.overview(study)
        if (votes := study.predictions.votes) is not None:
            right = study.predictions.correct[votes.max(axis=1) > _HALF_THE_VOTERS]
            results[f"{name} with over half the votes"] = {
                "faces": len(right),
                "accuracy": float(right.mean()),
            }
    rafdb = load_dataset("rafdb")
    faces = [rafdb.image(row) for row in range(len(rafdb))]
    for name, change in _CHANGES.items():
        predicted = recognizer.classify(map(change, faces)).argmax(axis=1)
        results[f"rafdb {name}"] = {"accuracy": float(np.mean(predicted == rafdb.labels))}
    results["photos shrunk to 32 px faces"] = label_kept_at_32_px(recognizer)
    return results


if __name__ == "__main__":
    save_results("robustness", {name: measure(Recognizer(name)) for name in shipped_models()})
