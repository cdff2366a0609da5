"""The same model among other faces: what a class's share does to accuracy and precision."""

import numpy as np

from mien.evaluation.metrics import Metrics
from mien.images import Floats


def matrix_at_prior(metrics: Metrics, label: int, share: float) -> Floats:
    """The confusion matrix, as shares of all faces, if `share` of them had this label.

    Each row keeps its proportions, so no recall changes; the other classes keep their ratios.
    """
    rows = metrics.matrix.sum(axis=1)
    is_own = np.arange(len(rows)) == label
    weights = np.where(is_own, share / rows[label], (1 - share) / rows[~is_own].sum())
    return metrics.matrix * weights[:, None]
