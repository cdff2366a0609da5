"""The same recipe, trained five times, does not give the same score."""

from typing import Any

from .. import charts
from .lesson import Answer, Desk, Lesson, from_template, study_results


def answer(desk: Desk) -> Answer:
    study = study_results("kfold")
    by_scheme = {arm["title"]: _measures(arm) for arm in study["schemes"].values()}
    measures = _measures(study["schemes"]["stratified"])
    chosen = desk.picks.get("measure")
    if chosen not in measures:
        chosen = "Accuracy"
    runs = {title: own[chosen] for title, own in by_scheme.items()}
    return from_template(
        "folds",
        charts.dots(runs, charts.percent_axis(f"{chosen}")),
        study=study,
        measures=measures,
        ranges={name: max(values) - min(values) for name, values in measures.items()},
        chosen=chosen,
    )


def _measures(arm: dict[str, Any]) -> dict[str, list[float]]:
    """Each measure's value in each fold."""
    spreads = {"Accuracy": arm["accuracy"], "Mean recall": arm["mean_recall"]}
    spreads |= {f"{name} recall": spread for name, spread in arm["recall"].items()}
    return {name: spread["values"] for name, spread in spreads.items()}


LESSON = Lesson("Folds", "How much does a score vary from fold to fold?", answer)
