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

    @property
    def difference(self) -> NDArray[np.intp]:
        return self.after.matrix - self.before.matrix

    @property
    def p_value(self) -> float:
        """McNemar's exact test: only faces on which just one model is right carry evidence."""
        changed = len(self.fixed) + len(self.broken)
        return float(scipy.stats.binomtest(len(self.fixed), changed).pvalue) if changed else 1.0


def compare(before: Predictions, after: Predictions) -> Comparison:
    """Pairs faces by id, and leaves out those that only one side has."""
    if before.classes != after.classes:
        raise DatasetError("The two models have different classes, so they cannot be compared.")
    _, rows, other_rows = np.intersect1d(before.ids, after.ids, return_indices=True)
    if len(rows) == 0:
        raise DatasetError("The two sets of predictions have no face id in common.")
    first, second = before[rows], after[other_rows]
    if (differs := first.labels != second.labels).any():
        raise DatasetError(f"The two sides give {first.ids[differs][0]} different true labels.")
    return Comparison(
        Metrics.of(first),
        Metrics.of(second),
        fixed=rows[~first.correct & second.correct],
        broken=rows[first.correct & ~second.correct],
    )
