"""Did the new model fix it? Two models' answers on the same faces."""

from dataclasses import dataclass

import numpy as np
import scipy  # its parts load on first use, which keeps them out of the app's start
from numpy.typing import NDArray

from mien.errors import DatasetError
from mien.evaluation.metrics import Metrics
from mien.evaluation.predictions import Predictions, Rows


@dataclass(frozen=True)
class Comparison:
    before: Metrics
    after: Metrics
    fixed: Rows  # rows of the first model's predictions
    broken: Rows
    limited_to: list[str]  # the shared classes, if the models do not share all

    @property
    def difference(self) -> NDArray[np.intp]:
        return self.after.matrix - self.before.matrix

    @property
    def p_value(self) -> float:
        """McNemar's exact test: only faces on which just one model is right carry evidence."""
        changed = len(self.fixed) + len(self.broken)
        return float(scipy.stats.binomtest(len(self.fixed), changed).pvalue) if changed else 1.0


def compare(before: Predictions, after: Predictions) -> Comparison:
    """Pairs faces by id, and leaves out the faces and the classes that only one side has."""
    classes = tuple(dict.fromkeys(before.classes + after.classes))
    shared = [name for name in before.classes if name in after.classes]
    if len(shared) < 2:
        raise DatasetError("The two models have fewer than two classes in common.")
    _, rows, other_rows = np.intersect1d(before.ids, after.ids, return_indices=True)
    first, second = _numbered_as(classes, before[rows]), _numbered_as(classes, after[other_rows])
    if (differs := first.labels != second.labels).any():
        raise DatasetError(f"The two sides give {first.ids[differs][0]} different true labels.")
    allowed = np.isin(classes, shared)
    rows = rows[allowed[first.labels]]
    if len(rows) == 0:
        raise DatasetError("The two sets of predictions have no face id in common.")
    first, second = first.restricted(allowed), second.restricted(allowed)
    return Comparison(
        Metrics.of(first),
        Metrics.of(second),
        fixed=rows[~first.correct & second.correct],
        broken=rows[first.correct & ~second.correct],
        limited_to=[] if allowed.all() else shared,
    )


def _numbered_as(classes: tuple[str, ...], answers: Predictions) -> Predictions:
    columns = np.array([classes.index(name) for name in answers.classes])
    probabilities = np.zeros((len(answers), len(classes)))
    probabilities[:, columns] = answers.probabilities
    return Predictions(classes, answers.ids, columns[answers.labels], probabilities)
