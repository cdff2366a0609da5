"""Plotly figures. They are transparent, and the style sheet colours their text for the theme."""

import textwrap
from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
import plotly.graph_objects as go

from mien.evaluation import Predictions
from mien.evaluation.boundary import margins
from mien.evaluation.confidence import accuracy_by_coverage, reliability
from mien.face import percent
from mien.palette import colour_of

_GRID, _LINE = "rgba(128,128,128,0.3)", "#56B4E9"
_OUTLINE = {"color": "rgba(0,0,0,0.5)", "width": 1}
# Each line differs from the others in three ways, so none depends on colour.
_LINE_STYLES = (
    ("#0072B2", "solid", "circle"),
    ("#E69F00", "dash", "square"),
    ("#009E73", "dot", "diamond"),
    ("#CC79A7", "dashdot", "triangle-up"),
    ("#D55E00", "longdash", "x"),
    ("#888888", "longdashdot", "star"),
)
_MOST_MARKERS = 12
_PERCENT = {"tickformat": ".0%"}


def probability_bars(probabilities: Mapping[str, float]) -> go.Figure:
    bars = go.Bar(
        x=list(probabilities.values()),
        y=list(probabilities),
        orientation="h",
        marker={"color": [colour_of(name) for name in probabilities], "line": _OUTLINE},
        text=list(map(percent, probabilities.values())),
        textposition="outside",
        cliponaxis=False,
        hovertemplate="%{y}: %{x:.1%}<extra></extra>",
    )
    x_axis = {"range": [0, 1.25], "tickvals": [0, 0.5, 1], **_PERCENT}
    return _figure([bars], x_axis, {"autorange": "reversed", "showgrid": False, "ticksuffix": " "})


def reliability_diagram(predictions: Predictions) -> go.Figure:
    bins = reliability(predictions)
    values, lows, highs = np.array([found.accuracy for found in bins]).T
    ideal = go.Scatter(x=[0, 1], y=[0, 1], mode="lines", line={"dash": "dash", "color": "grey"})
    measured = go.Scatter(
        x=[found.confidence for found in bins],
        y=values.tolist(),
        error_y={"array": (highs - values).tolist(), "arrayminus": (values - lows).tolist()},
        text=[f"{found.faces:,} faces" for found in bins],
        mode="lines+markers",
        line={"color": _LINE},
        name="",
    )
    return _figure([ideal, measured], percent_axis("Confidence"), percent_axis("Accuracy"))


def coverage_curve(predictions: Predictions) -> go.Figure:
    thresholds, coverage, accuracy = accuracy_by_coverage(predictions)
    curve = go.Scatter(
        x=coverage.tolist(),
        y=accuracy.tolist(),
        text=[f"answering from {threshold:.0%} confidence" for threshold in thresholds],
        line={"color": _LINE, "width": 3},
        name="",
    )
    return _figure([curve], percent_axis("Faces answered"), percent_axis("Accuracy"))


def margin_spread(
    predictions: Predictions, first: int, second: int, threshold: float, reach: float
) -> go.Figure:
    edges = np.linspace(-reach, reach, 33)
    margin, bars = margins(predictions, first, second).clip(-reach, reach), []
    for index, pattern in [(first, ""), (second, "/")]:
        name, own = predictions.classes[index], margin[predictions.labels == index]
        bars.append(
            go.Bar(
                x=((edges[:-1] + edges[1:]) / 2).tolist(),
                y=(np.histogram(own, edges)[0] / max(len(own), 1)).tolist(),
                name=f"labelled {name}",
                marker={"color": colour_of(name), "pattern": {"shape": pattern}, "line": _OUTLINE},
            )
        )
    names = predictions.classes
    x_axis = axis(f"← {names[second]}   log odds   {names[first]} →")
    figure = _figure(bars, x_axis, percent_axis("Share of the class"))
    marked_at(figure, threshold)
    return figure.update_layout(showlegend=True, legend={"orientation": "h", "y": 1.15})


def lines(
    curves: Mapping[str, tuple[Sequence[float], Sequence[float]]],
    x_axis: dict[str, Any],
    y_axis: dict[str, Any],
) -> go.Figure:
    traces = [
        go.Scatter(
            x=list(x),
            y=list(y),
            name=name,
            mode="lines+markers",
            line={"color": colour, "dash": dash, "width": 2.5},
            marker={"symbol": symbol, "size": 9, "maxdisplayed": _MOST_MARKERS},
        )
        for (name, (x, y)), (colour, dash, symbol) in zip(curves.items(), cycle(_LINE_STYLES))
    ]
    legend = {"orientation": "h", "y": 1.02, "yanchor": "bottom", "font": {"size": 14}}
    figure = _figure(traces, x_axis, y_axis)
    return figure.update_layout(showlegend=len(traces) > 1, legend=legend, height=360)


def dots(runs: Mapping[str, Sequence[float]], x_axis: dict[str, Any]) -> go.Figure:
    """A row per name and a dot per run, since a mean alone would hide the spread."""
    rows = {"<br>".join(textwrap.wrap(name, 18)): values for name, values in runs.items()}
    trace = go.Scatter(
        x=[value for values in rows.values() for value in values],
        y=[name for name, values in rows.items() for _ in values],
        mode="markers",
        marker={"color": _LINE, "size": 15, "opacity": 0.8, "line": _OUTLINE},
        hovertemplate="%{x:.1%}<extra></extra>",
    )
    ticks = {"tickformat": ".1~%", "nticks": 5}  # runs may differ by less than a point
    return _figure([trace], x_axis | ticks, {"autorange": "reversed", "ticksuffix": " "})


def marked_at(figure: go.Figure, x: float) -> go.Figure:
    return figure.add_vline(x, line={"color": "grey", "dash": "dash", "width": 3})


def percent_axis(title: str, **options: object) -> dict[str, Any]:
    return axis(title, **_PERCENT, **options)


def axis(title: str, **options: object) -> dict[str, Any]:
    return {"title": {"text": title}, **options}


def _figure(traces: list[Any], x_axis: dict[str, Any], y_axis: dict[str, Any]) -> go.Figure:
    shared = {"gridcolor": _GRID, "zerolinecolor": _GRID, "fixedrange": True, "automargin": True}
    layout = {
        "template": "none",
        "height": 320,
        "margin": {"l": 10, "r": 10, "t": 10, "b": 10},
        "paper_bgcolor": "rgba(0,0,0,0)",
        "plot_bgcolor": "rgba(0,0,0,0)",
        "font": {"size": 15, "family": "system-ui, sans-serif"},
        "showlegend": False,
        "xaxis": shared | x_axis,
        "yaxis": shared | y_axis,
    }
    return go.Figure(traces, layout)
