"""Four ways to explain one answer, and two tests of them."""

from __future__ import annotations

from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from mien.images import Floats, Pixels

from .. import charts
from .lesson import Answer, Desk, Lesson, from_template

if TYPE_CHECKING:
    from mien.explain import Explanation
    from mien.models.network import Classifier

_SHARES = (0.0, 0.2, 0.4, 0.6, 0.8, 1.0)
_PICTURED = 2  # which of the shares is shown under each map
_RANDOM_ORDERS = 3
_SHUFFLED = "Random weights"


def answer(desk: Desk) -> Answer:
    from mien import map_checks  # PyTorch is too slow to import at the start

    face, name = desk.face, desk.picks.get("label")
    if name not in desk.classes:
        name = face.emotion
    label = desk.recognizer.labels.index(name)

    def chance(faces: Pixels) -> Floats:
        return desk.read(faces, flip=False)[:, label]  # mirror images would double the wait

    def curve(heatmap: Floats) -> Floats:
        return map_checks.deletion_curve(chance, face.crop, heatmap, _SHARES)

    explanation, target = desk.recognizer.explain(face), np.eye(len(desk.recognizer.labels))[label]
    maps = _gradient_maps(explanation, target) | {
        "Occlusion": map_checks.occlusion(chance, face.crop),
        _SHUFFLED: _random_weights_map(explanation, target),
    }
    curves = {method: curve(heatmap) for method, heatmap in maps.items()}
    by_chance = np.mean([curve(order) for order in map_checks.random_maps(_RANDOM_ORDERS)], axis=0)
    lines = curves | {"Random order": by_chance}
    chart = charts.lines(
        {method: (_SHARES, found.tolist()) for method, found in lines.items()},
        charts.percent_axis("Hidden, brightest first"),
        charts.percent_axis(name, rangemode="tozero"),
    )
    share = _SHARES[_PICTURED]
    return from_template(
        "trust",
        chart.update_layout(height=420),
        face=face,
        name=name,
        classes=desk.classes,
        maps=maps,
        share=share,
        hidden=[map_checks.without_brightest(face.crop, found, share) for found in maps.values()],
        left=[found[_PICTURED] for found in curves.values()],
        start=by_chance[0],
        means={method: found[1:-1].mean() for method, found in lines.items()},
        likeness=map_checks.correlation(maps["Grad-CAM"], maps[_SHUFFLED]),
    )


def _gradient_maps(explanation: Explanation, target: Floats) -> dict[str, Floats]:
    from pytorch_grad_cam import GradCAM, GradCAMPlusPlus, LayerCAM

    from mien.explain import grad_cam

    network, faces = explanation.network, explanation.crop[None]
    methods = {"Grad-CAM": GradCAM, "Grad-CAM++": GradCAMPlusPlus, "LayerCAM": LayerCAM}
    return {
        name: grad_cam(network, faces, target[None], explanation.flip, method)[0, 0]
        for name, method in methods.items()
    }


def _random_weights_map(explanation: Explanation, target: Floats) -> Floats:
    """A random network is as often against a class as for it, and then its map is blank.

    Its sign means nothing, so this takes whichever sign gives the fuller map.
    """
    from mien.explain import grad_cam

    network, signs = _shuffled(explanation.network), np.stack([target, -target])
    return max(grad_cam(network, explanation.crop[None], signs, explanation.flip)[0], key=np.sum)


@lru_cache(maxsize=2)  # each is as large as a model
def _shuffled(network: Classifier) -> Classifier:
    from mien.map_checks import with_shuffled_weights

    return with_shuffled_weights(network)


LESSON = Lesson("Grad-CAM", "Can Grad-CAM be trusted?", answer, needs_photo=True)
