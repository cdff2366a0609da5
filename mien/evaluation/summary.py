"""The report that ships with a checkpoint: matrices and averages, but no single face."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np

from mien.errors import ModelError
from mien.evaluation.averages import Average
from mien.evaluation.confidence import calibration_error
from mien.evaluation.metrics import Metrics
from mien.evaluation.study import Study
from mien.storage import write_text

FORMAT_VERSION = 1
REPORT = "report.json"


@dataclass(frozen=True)
class Summary:
    model_name: str
    data_name: str
    metrics: Metrics
    averages: dict[str, Average]  # by "label,predicted"

    def average(self, label: int, predicted: int) -> Average | None:
        return self.averages.get(_cell_name(self.metrics.classes, label, predicted))


def write_summaries(studies: Sequence[Study], folder: Path) -> None:
    stored = {}
    for study in studies:
        classes = study.predictions.classes
        averages = {
            _cell_name(classes, *cell): found.to_json()
            for cell in product(range(len(classes)), repeat=2)
            if (found := study.average(cell[0], cell[1]))
        }
        error = calibration_error(study.predictions)
        stored[study.data_name] = study.metrics.to_json() | {"ece": error, "averages": averages}
    write_text(
        folder / REPORT, json.dumps({"format_version": FORMAT_VERSION, "data": stored}) + "\n"
    )


def read_summaries(folder: Path) -> list[Summary]:
    report = json.loads((folder / REPORT).read_bytes())
    if report["format_version"] > FORMAT_VERSION:
        raise ModelError(f"{folder / REPORT} was saved by a newer Mien; upgrade to open it.")
    return [
        Summary(
            folder.name,
            name,
            Metrics(tuple(stored["labels"]), np.array(stored["confusion_matrix"])),
            {cell: Average.from_json(found) for cell, found in stored["averages"].items()},
        )
        for name, stored in report["data"].items()
    ]


def _cell_name(classes: Sequence[str], label: int, predicted: int) -> str:
    return f"{classes[label]},{classes[predicted]}"
