"""mien evaluate"""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from mien.cli.shared import AsJson, DataFolder, Flip, Model, Only, print_table, progress_bar

if TYPE_CHECKING:
    from mien.evaluation import Metrics, Study

_MOST_SLICES = 10


def evaluate(
    which: Annotated[
        str,
        typer.Argument(
            metavar="DATA",
            help="rafdb, fer2013, ferplus, ckplus, a folder or zip, or a table of predictions.",
        ),
    ],
    split: Annotated[str, typer.Option(help="train, valid or test.")] = "test",
    model: Model = "default",
    data: DataFolder = None,
    as_json: AsJson = False,
    flip: Flip = None,
    only: Only = None,
    images: Annotated[Path | None, typer.Option(help="The pictures that a table names.")] = None,
    reviews: Annotated[Path | None, typer.Option(help="Apply this CSV's corrected labels.")] = None,
    compare: Annotated[str | None, typer.Option(help="A second model, or its table.")] = None,
    slices: Annotated[bool, typer.Option("--slices", help="Error rates by subgroup.")] = False,
    leaks: Annotated[bool, typer.Option("--leaks", help="Copies of training faces.")] = False,
    suspects: Annotated[int, typer.Option(min=0, help="List this many likely label errors.")] = 0,
    report: Annotated[Path | None, typer.Option(help="Write one self-contained HTML file.")] = None,
) -> None:
    """Score a model on labelled faces, and look into its errors."""
    from mien.evaluation import Study, findings
    from mien.evaluation.review import reviews_from_csv
    from mien.evaluation.sources import is_predictions_table, study_of_table
    from mien.recognizer import Recognizer
    from mien.storage import write_text

    with progress_bar("Reading faces") as progress:

        def run(name: str) -> Study:
            return Study.run(Recognizer(name, flip=flip), which, split, data, progress)

        is_table = is_predictions_table(Path(which))
        study = study_of_table(Path(which), images) if is_table else run(model)
        other = None
        if compare:
            is_table = is_predictions_table(Path(compare))
            other = study_of_table(Path(compare), study.pictures) if is_table else run(compare)
        if reviews:
            read = reviews_from_csv(reviews.read_bytes(), reviews.name, study.predictions.classes)
            study, other = study.corrected(read), other and other.corrected(read)
        study, other = study.restricted(only), other and other.restricted(only)
        extras: dict[str, Any] = {}
        if other:
            extras["comparison"] = findings.comparison(study, other)
        if slices:
            extras["slices"] = findings.slices(study, progress)
        if leaks:
            extras["leaks"] = findings.leaks(study, progress)
        if suspects:
            extras["suspects"] = findings.suspects(study, suspects)
        if report:
            from mien.evaluation.report import html_report

            write_text(report, html_report(study, progress))

    for sentence in study.predictions.skipped:
        typer.echo(f"Left out: {sentence}", err=True)
    if as_json:
        typer.echo(json.dumps(findings.overview(study) | extras))
    else:
        _print_metrics(study, study.metrics)
        _print_extras(extras)


def _print_metrics(study: "Study", metrics: "Metrics") -> None:
    print_table(
        f"{study.model_name} on {study.data_name}, {metrics.faces:,} faces, with 95% intervals\n"
        f"Accuracy {metrics.accuracy}, mean recall {metrics.mean_recall}",
        ["Class", "Faces", "Precision", "Recall", "F1"],
        [(name, *figures) for name, figures in metrics.per_class.items()],
    )
    print_table(
        "Confusion matrix: a row per label, a column per prediction",
        ["", *metrics.classes],
        [(name, *row) for name, row in zip(metrics.classes, metrics.matrix.tolist(), strict=True)],
    )


def _print_extras(extras: dict[str, Any]) -> None:
    def readable(value: object) -> object:
        return f"{value:.3g}" if isinstance(value, float) else value

    for name, found in extras.items():
        if isinstance(found, dict):
            plain = [(key, value) for key, value in found.items() if not isinstance(value, list)]
            if shared := found.get("limited_to"):
                plain.append(("limited_to", ", ".join(shared)))
            print_table(name.title(), ["", ""], [(key, readable(value)) for key, value in plain])
        elif found:
            rows = found[:_MOST_SLICES] if name == "slices" else found
            print_table(name.title(), list(rows[0]), [[*map(readable, r.values())] for r in rows])
