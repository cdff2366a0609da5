"""Fit how logits become probabilities, on validation data only."""

import numpy as np
from numpy.typing import NDArray

from mien.images import Floats
from mien.models.checkpoint import Calibration
from mien.training.answers import Logits

# One (logits, labels) pair per data set. Each set counts the same, whatever its size.
Scored = list[tuple[Floats, NDArray[np.intp]]]

_RECALL_WEIGHT = 1 / 3  # accuracy alone would neglect Fear and Disgust
_TIE = 0.003  # three Fear faces of RAF-DB's validation part move the score this much


def score(scored: Scored, bias: Floats | float = 0.0) -> float:
    """What a run is judged by: a blend of accuracy and mean recall."""
    blends = []
    for logits, labels in scored:
        accuracy, mean_recall = _hits((logits + bias).argmax(axis=1) == labels, labels)
        blends.append((1 - _RECALL_WEIGHT) * accuracy + _RECALL_WEIGHT * mean_recall)
    return float(np.mean(blends))


def validation_figures(sets: dict[str, Logits], calibration: Calibration) -> dict[str, float]:
    """For an epoch's row in the history."""
    scored = [(logits.mean, logits.labels) for logits in sets.values()]
    if not scored:
        return {}
    bias = np.array(calibration.bias or 0.0)
    figures = {"score": score(scored, bias), "validation loss": log_loss(scored, Calibration())}
    for name, (logits, labels) in zip(sets, scored, strict=True):
        accuracy, mean_recall = _hits((logits + bias).argmax(axis=1) == labels, labels)
        figures |= {f"{name} accuracy": accuracy, f"{name} mean recall": mean_recall}
    return figures


def centred_log_prior(class_shares: Floats) -> Floats:
    log_prior = np.log(np.maximum(class_shares, 1e-4))
    return log_prior - log_prior.mean()


def calibrate(scored: Scored, class_shares: Floats | None) -> Calibration:
    """Without `class_shares`, the answers stay as they are and only their confidence changes."""
    if not scored:
        return Calibration()
    bias = None if class_shares is None else _best_bias(scored, class_shares)
    temperatures = np.geomspace(0.25, 4, 113).round(3)
    candidates = [Calibration(temperature=value, bias=bias) for value in temperatures]
    best = min(candidates, key=lambda candidate: abs(_overconfidence(scored, candidate)))
    return best.model_copy(update={"unsure_below": _unsure_below(scored, best)})


def _best_bias(scored: Scored, class_shares: Floats) -> list[float]:
    # One number sets all biases, how far to lean on the class prior: a few dozen Fear faces
    # cannot support a free bias per class.
    log_prior = centred_log_prior(class_shares)
    leanings = sorted(np.linspace(-1, 1, 21), key=abs)
    scores = np.array([score(scored, amount * log_prior) for amount in leanings])
    lean = leanings[np.argmax(scores >= scores.max() - _TIE)]  # the slightest that is as good
    return (lean * log_prior).round(4).tolist()


def _hits(right: np.ndarray, labels: NDArray[np.intp]) -> tuple[float, float]:
    """Accuracy and mean recall."""
    recalls = [right[labels == label].mean() for label in np.unique(labels)]
    return float(right.mean()), float(np.mean(recalls))


def log_loss(scored: Scored, calibration: Calibration) -> float:
    chances = [calibration.probabilities(x)[np.arange(len(y)), y] for x, y in scored]
    return float(np.mean([-np.log(chance + 1e-12).mean() for chance in chances]))


def _overconfidence(scored: Scored, calibration: Calibration) -> float:
    """Mean confidence less accuracy. Fitting log loss instead leaves some of it standing."""
    gaps = []
    for logits, labels in scored:
        chances = calibration.probabilities(logits)
        gaps.append(chances.max(axis=1).mean() - (chances.argmax(axis=1) == labels).mean())
    return float(np.mean(gaps))


def _unsure_below(scored: Scored, calibration: Calibration) -> float:
    """The highest confidence under which half or more of the answers are wrong."""
    probabilities = calibration.probabilities(np.concatenate([logits for logits, _ in scored]))
    wrong = probabilities.argmax(axis=1) != np.concatenate([labels for _, labels in scored])
    for threshold in np.arange(95, 50, -1) / 100:
        below = probabilities.max(axis=1) < threshold
        if below.any() and wrong[below].mean() >= 0.5:
            return float(threshold)
    return 0.5
