"""The `mien` command. Each command imports its heavy parts when it runs, to keep --help quick."""

import sys

import typer

from mien.cli import data, ensemble, evaluate, predict, train, video
from mien.errors import MienError

app = typer.Typer(
    help="Read facial expressions, and see where the model gets them wrong.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
_COMMANDS = (
    predict.predict,
    video.video,
    evaluate.evaluate,
    train.train,
    ensemble.ensemble,
    data.data,
)
for command in _COMMANDS:
    app.command()(command)


def run(program: typer.Typer, name: str) -> None:
    """Bad input gets its sentence, and no traceback."""
    try:
        program(prog_name=name)
    except MienError as error:
        sys.exit(str(error))
    except OSError as error:
        place = error.filename2 or error.filename
        sys.exit(f"{error.strerror}: {place}." if place else f"{error}.")


def main() -> None:
    run(app, "mien")
