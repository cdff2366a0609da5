"""The studies that a visitor can open by name. Each is worked out once, for everyone."""

import threading
from collections import defaultdict
from functools import cache, cached_property
from pathlib import Path

from mien import DatasetError
from mien.datasets import available_datasets
from mien.datasets.download import download_fer
from mien.evaluation import Study
from mien.evaluation.predict import Progress
from mien.evaluation.summary import REPORT, Summary, read_summaries
from mien.models.checkpoint import Checkpoint

from ..service import Service


class Library:
    def __init__(self, service: Service) -> None:
        self._service, self.folder = service, service.data
        self._studies: dict[tuple[str, str], Study] = {}
        self._locks: dict[tuple[str, str], threading.Lock] = defaultdict(threading.Lock)

    @cached_property
    def datasets(self) -> dict[str, str | Path]:
        return available_datasets(self.folder)

    def reports(self, model: str) -> dict[str, Summary]:
        """The model's own; for a run that has none, the default model's."""
        folder = self._service.checkpoint(model).folder
        return _reports_in(folder if (folder / REPORT).is_file() else Checkpoint.open().folder)

    def names(self, model: str) -> list[str]:
        return [*self.datasets, *self.reports(model)]

    def download(self) -> None:
        download_fer(["test"])
        self.datasets = available_datasets(self.folder)

    def is_ready(self, name: str, model: str) -> bool:
        return name in self.reports(model) or (name, model) in self._studies

    def open(self, name: str, model: str) -> Study | Summary:
        return self.reports(model).get(name) or self.study(name, model)

    def study(self, name: str, model: str, progress: Progress | None = None) -> Study:
        recognizer = self._service.recognizer(model)
        if name not in self.datasets:
            raise DatasetError(f"'{name}' is not one of this server's data sets.")
        with self._locks[name, model]:
            if (name, model) not in self._studies:
                self._studies[name, model] = Study.run(
                    recognizer, self.datasets[name], data=self.folder, progress=progress
                )
        return self._studies[name, model]


@cache
def _reports_in(folder: Path) -> dict[str, Summary]:
    return {f"{summary.data_name}: shipped report": summary for summary in read_summaries(folder)}
