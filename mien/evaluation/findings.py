"""A study's results as plain data, for JSON and for printing."""

from typing import Any

from mien.evaluation.compare import compare
from mien.evaluation.confidence import calibration_error
from mien.evaluation.labels import people_agree, suspect_labels
from mien.evaluation.metrics import Metrics
from mien.evaluation.predict import Progress
from mien.evaluation.study import Study


def overview(study: Study) -> dict[str, Any]:
    predictions = study.predictions
    found = {"model": study.model_name, "data": study.data_name, **study.metrics.to_json()}
    found["ece"] = calibration_error(predictions) if predictions.has_probabilities else None
    found["skipped"] = list(predictions.skipped)
    if predictions.votes is not None:
        agree = people_agree(predictions)[~predictions.correct]
        found["errors_where_people_agree"] = int(agree.sum())
        found["errors_where_people_disagree"] = int((~agree).sum())
    return found


def comparison(study: Study, other: Study) -> dict[str, Any]:
    found = compare(study.predictions, other.predictions)
    return {
        "other_model": other.model_name,
        "faces": found.before.faces,
        "accuracy": found.before.accuracy.value,
        "other_accuracy": found.after.accuracy.value,
        "fixed": len(found.fixed),
        "broken": len(found.broken),
        "p_value": found.p_value,
        "limited_to": found.limited_to,
        "classes": list(found.before.classes),
        "matrix_difference": found.difference.tolist(),
    }


def slices(study: Study, progress: Progress | None = None) -> list[dict[str, Any]]:
    return [
        {"column": part.column, "value": part.value, "faces": len(part.rows)}
        | dict(zip(("error_rate", "low", "high"), map(float, part.error_rate), strict=True))
        for part in study.slices(progress)
    ]


def leaks(study: Study, progress: Progress | None = None) -> dict[str, Any]:
    found = study.find_leaks(progress)
    clean = Metrics.of(study.predictions[~found.copied])
    return {
        "exact_copies": int(found.exact.sum()),
        "near_copies": int(found.near.sum()),
        "accuracy_without_them": clean.accuracy.value if clean.faces else None,
    }


def suspects(study: Study, count: int) -> list[dict[str, Any]]:
    predictions = study.predictions
    return [
        {
            "id": str(predictions.ids[row]),
            "label": predictions.classes[predictions.labels[row]],
            "predicted": predictions.classes[predictions.predicted[row]],
            "confidence": float(predictions.confidence[row]),
        }
        for row in suspect_labels(predictions)[:count]
    ]
