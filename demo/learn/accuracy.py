"""Accuracy depends on the mix of classes in the test; recall does not."""

from typing import Any

import numpy as np

from mien.evaluation.prior import matrix_at_prior

from .. import charts
from ..explorer.library import Library
from .lesson import Answer, Desk, Lesson, from_template, slider


def controls(_: Library) -> list[Any]:
    return [slider("The class's share of all faces (its prior), in %", 1, 99, 50)]


def answer(desk: Desk, percent: float) -> Answer:
    report = next(iter(desk.library.reports(desk.model).values()))
    metrics, share = report.metrics, percent / 100
    recalls = {name: own.recall.value for name, own in metrics.per_class.items() if own.recall}
    name = desk.picks.get("label")
    if name not in recalls:
        name = min(recalls, key=recalls.__getitem__)
    label = metrics.classes.index(name)

    shares = np.linspace(0, 1, 21).tolist()
    matrices = [matrix_at_prior(metrics, label, other) for other in shares]
    curves = {
        "accuracy": [matrix.trace() for matrix in matrices],
        "mean recall": [metrics.mean_recall.value] * len(shares),
        "always naming the commonest class": [matrix.sum(axis=1).max() for matrix in matrices],
    }
    lines = {title: (shares, curve) for title, curve in curves.items()}
    chart = charts.lines(lines, charts.percent_axis(f"Share of {name}"), charts.percent_axis(""))
    matrix = matrix_at_prior(metrics, label, share)
    return from_template(
        "accuracy",
        charts.marked_at(chart, share),
        report=report,
        recalls=recalls,
        name=name,
        share=share,
        shares=dict(zip(metrics.classes, matrix.sum(axis=1), strict=True)),
        accuracy=matrix.trace(),
        precision=matrix[label, label] / max(matrix[:, label].sum(), 1e-9),
    )


LESSON = Lesson("Accuracy", "What does accuracy hide?", answer, controls)
