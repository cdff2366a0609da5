"""The lessons share one stage. Only the open one is worked out, so the app starts no slower."""

import uuid
from collections.abc import Iterator
from typing import Any

import gradio as gr

from mien import MienError
from mien.images import Pixels

from ..explorer.library import Library
from ..photos import PhotoSource
from ..service import Service, Shot, still_there
from ..widgets import Choices, notice, on, picked, render, view
from . import accuracy, beat, ensembles, folds, leaks, pipeline, remedies, trust, what_if
from .lesson import Answer, Desk, Lesson

_IN_ORDER = (pipeline, accuracy, remedies, ensembles, leaks, folds, what_if, trust, beat)
LESSONS: dict[str, Lesson] = {module.LESSON.title: module.LESSON for module in _IN_ORDER}

Values = dict[Any, Any]  # by component


class LearnTab:
    def __init__(self, service: Service, choices: Choices, library: Library, tab: gr.Tab) -> None:
        self._service, self._choices, self._library = service, choices, library
        self._picks = gr.State({})  # by lesson
        self._index = gr.State(0)  # of the face in the photo
        self._reading = gr.State(None)  # names one reading of a photo
        self._is_open = gr.State(False)  # whether this visitor has been to the tab
        self._drawn = gr.State((None, None))  # the lesson on the stage, and what it was drawn from
        self._lay_out()
        self._connect(tab)

    def _lay_out(self) -> None:
        self._chooser = gr.Radio(
            list(LESSONS),
            value=next(iter(LESSONS)),
            label="Lesson",
            container=False,
            elem_id="lessons",
        )
        self._rows, self._controls = {}, {}
        with gr.Row():
            with gr.Column(scale=10, min_width=320, elem_id="lesson"):
                self._question = view(name="lesson-question")
                for title, lesson in LESSONS.items():
                    with gr.Row(visible=False) as self._rows[title]:
                        self._controls[title] = lesson.controls(self._library)
                with gr.Row(elem_id="lesson-stage"):
                    with gr.Column(scale=5, min_width=300):
                        self._figure = view(notice("Working it out…"), "lesson-figure")
                    with gr.Column(scale=4, min_width=300, visible=False) as self._chart_side:
                        self._chart = gr.Plot(show_label=False, container=False)
                self._conclusion = view(name="lesson-conclusion")
            with gr.Column(scale=1, min_width=200) as self._photo_side:
                self._picker = view(name="learn-picker")
                self._source = PhotoSource(self._service, "learn")

    def _connect(self, tab: gr.Tab) -> None:
        def show_photo(shot: Shot | None, _: Pixels | None, problem: str) -> tuple[Any, ...]:
            if shot is None:
                return notice(problem, True) if problem else "", 0, uuid.uuid4().hex
            return _picker(shot, shot.largest), shot.largest, uuid.uuid4().hex

        def pick_face(shot: Shot | None, event: gr.EventData) -> tuple[str, int]:
            index = picked(event)["face"]
            return _picker(still_there(shot), index), index

        def remember(title: str, picks: dict[str, Any], event: gr.EventData) -> dict[str, Any]:
            return picks | {title: picks.get(title, {}) | picked(event)}

        photo = [self._picker, self._index, self._reading]
        self._source.connect(self._choices, show_photo, photo)
        on(tab.select, lambda: True, None, self._is_open)
        on(self._picker.click, pick_face, self._source.shot, [self._picker, self._index])
        on(self._figure.click, remember, [self._chooser, self._picks], self._picks)

        # One event draws every lesson, so a slow answer can never replace a later one.
        controls = [control for own in self._controls.values() for control in own]
        watched: list[Any] = [
            self._chooser,
            self._picks,
            self._index,
            self._reading,
            self._is_open,
            *controls,
        ]
        stage = [self._figure, self._conclusion, self._chart, self._chart_side]
        on(
            [*(part.change for part in watched), *self._choices.changes],
            self._draw,
            {*watched, self._drawn, self._source.shot, *self._choices.for_crops},
            [*stage, self._drawn, self._question, self._photo_side, *self._rows.values()],
            show_progress="minimal",
            show_progress_on=self._question,
        )

    def _draw(self, values: Values) -> Iterator[Any]:
        lesson = LESSONS[values[self._chooser]]
        settings = [values[control] for control in self._controls[lesson.title]]
        picks = values[self._picks].get(lesson.title, {})
        shot = values[self._source.shot] if lesson.needs_photo else None
        # Another model or limit reaches a visitor's photo once that has been read again.
        sources = [self._reading, self._index] if shot else self._choices.for_crops
        drawn = lesson.title, [settings, picks, [values[source] for source in sources]]
        if not values[self._is_open] or drawn == values[self._drawn]:
            yield gr.skip()
            return
        if lesson.title != values[self._drawn][0]:
            yield self._opening(lesson)
        try:
            with self._service.turn():
                answer = lesson.answer(self._desk(values, picks, shot), *settings)
        except MienError as error:
            answer = Answer(notice(str(error)))
        yield self._showing(answer) | {self._drawn: drawn}

    def _desk(self, values: Values, picks: dict[str, Any], shot: Shot | None) -> Desk:
        model = shot.model if shot else values[self._choices.model]
        recognizer = self._service.recognizer(model)
        only = [name for name in values[self._choices.only] if name in recognizer.labels]
        return Desk(self._library, model, recognizer, only, picks, shot, values[self._index])

    def _opening(self, lesson: Lesson) -> Values:
        return {
            self._question: render("learn_question", question=lesson.question),
            self._photo_side: gr.Column(visible=lesson.needs_photo),
            self._drawn: (lesson.title, None),
            **{
                row: gr.Row(visible=title == lesson.title and bool(self._controls[title]))
                for title, row in self._rows.items()
            },
            **self._showing(Answer(notice("Working it out…"))),
        }

    def _showing(self, answer: Answer) -> Values:
        return {
            self._figure: answer.figure,
            self._conclusion: render("learn_conclusion", conclusion=answer.conclusion),
            self._chart: answer.chart,
            self._chart_side: gr.Column(visible=answer.chart is not None),
        }


def _picker(shot: Shot, index: int) -> str:
    return render("face_picker", faces=shot.faces, chosen=index)
