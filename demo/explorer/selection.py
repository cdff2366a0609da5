"""Which faces are on show, and the three views of them: matrix, faces and detail."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple
from urllib.parse import urlencode

import numpy as np

from mien import MienError
from mien.evaluation import Study
from mien.evaluation.labels import people_agree
from mien.evaluation.predictions import Rows
from mien.evaluation.review import TAGS
from mien.evaluation.summary import Summary

from ..widgets import render

Cell = tuple[int, int]  # label, predicted

_PAGE = 20


class Group(NamedTuple):
    title: str
    rows: Rows


@dataclass(frozen=True)
class Selection:
    study: Study | Summary
    place: dict[str, str] | None = None  # what a link needs to reopen the study, if one can
    groups: Sequence[Group] = ()
    cells: Sequence[Cell] = ()
    page: int = 0
    row: int | None = None  # the face in the detail view; by default the first on the page

    def of_cells(self, cells: Sequence[Cell]) -> "Selection":
        study, groups = self.study, []
        if isinstance(study, Study):
            groups = [
                Group(cell_title(study, cell), study.predictions.cell(*cell)) for cell in cells
            ]
        return Selection(study, self.place, groups, cells)

    def of_named_cells(self, cell_names: str) -> "Selection":
        """The cells that a link names, else Fear and Surprise, else the most confused pair."""
        classes = self.study.metrics.classes
        for names in (cell_names, "Fear,Surprise;Surprise,Fear"):
            pairs = [pair.partition(",")[::2] for pair in names.split(";")[:4]]
            if all(name in classes for pair in pairs for name in pair):
                return self.of_cells([(classes.index(a), classes.index(b)) for a, b in pairs])
        first, second = most_confused(self.study)
        return self.of_cells(list(dict.fromkeys([(first, second), (second, first)])))

    def after(self, pick: dict[str, Any]) -> "Selection":
        """What a click in one of the three views leads to."""
        if "cell" in pick:
            return self.of_cells([tuple(pick["cell"])])
        if "page" in pick:
            return replace(self, page=min(max(pick["page"], 0), self.pages - 1), row=None)
        return replace(self, row=pick["row"])

    @property
    def link(self) -> str | None:
        if not (self.place and self.cells):
            return None
        classes = self.study.metrics.classes
        cells = ";".join(
            f"{classes[label]},{classes[predicted]}" for label, predicted in self.cells
        )
        return "?" + urlencode({"view": "explorer", **self.place, "cell": cells}, safe=",")

    @property
    def page_size(self) -> int:
        return _PAGE // max(len(self.groups), 1)

    @property
    def pages(self) -> int:
        return max([1, *(math.ceil(len(group.rows) / self.page_size) for group in self.groups)])

    def views(self) -> tuple[str, str, str]:
        matrix = render("explorer_matrix", study=self.study, cells=self.cells)
        if isinstance(self.study, Summary):
            titles = [cell_title(self.study, cell) for cell in self.cells]
            faces = render("explorer_averages", selection=self, titles=titles)
            return matrix, faces, ""
        start = self.page * self.page_size
        shown = [group.rows[start : start + self.page_size] for group in self.groups]
        on_page = np.concatenate(shown).tolist()
        row = self.row if self.row is not None else next(iter(on_page), None)
        faces = render("explorer_faces", selection=self, study=self.study, shown=shown, chosen=row)
        return matrix, faces, "" if row is None else _detail(self.study, row)


def real_study(selection: Selection | None) -> Study:
    if selection is None or isinstance(selection.study, Summary):
        raise MienError("This needs single faces, and the shipped report holds averages only.")
    return selection.study


def most_confused(study: Study | Summary) -> Cell:
    matrix = study.metrics.matrix
    errors = matrix + matrix.T
    np.fill_diagonal(errors, -1)
    return divmod(int(errors.argmax()), len(errors))


def cell_title(study: Study | Summary, cell: Cell) -> str:
    label, predicted = (study.metrics.classes[index] for index in cell)
    return f"{label}, read correctly" if label == predicted else f"{label} → {predicted}"


def _detail(study: Study, row: int) -> str:
    face = study.predictions[np.array([row])]
    picture = study.picture(row)
    can_explain = study.recognizer is not None and picture is not None
    twin = None
    if study.leaks and study.train and study.leaks.copied[row]:
        twin = study.train.read(study.leaks.twins[row])
    return render(
        "explorer_detail",
        study=study,
        face=face,
        picture=picture,
        explanation=study.recognizer.explain(picture) if can_explain else None,  # type: ignore[union-attr, arg-type]
        people_agree=None if face.votes is None else people_agree(face)[0],
        neighbours=study.neighbours(row),
        twin=twin,
        tags=TAGS,
    )
