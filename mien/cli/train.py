"""mien train"""

from __future__ import annotations

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mien.cli.shared import DataFolder
from mien.errors import MienError

if TYPE_CHECKING:
    from mien.training.recipe import Recipe
    from mien.training.run import Run


def train(
    recipes: Annotated[list[Path], typer.Argument(help="TOML recipes, or run folders to resume.")],
    data: DataFolder = None,
    runs: Annotated[Path, typer.Option(help="Where new run folders go.")] = Path("runs"),
    modal: Annotated[
        bool, typer.Option("--modal", help="Send the faces to Modal, and train there in parallel.")
    ] = False,
    gpu: Annotated[str, typer.Option(help="The kind of GPU that --modal rents.")] = "L4",
) -> None:
    """Train models. Each run folder that it makes is a checkpoint."""
    from mien.training.recipe import read_recipe

    # All are read before any is trained, and before PyTorch's slow import.
    wanted = [path if path.is_dir() else read_recipe(path) for path in dict.fromkeys(recipes)]
    if modal:
        from mien.training.remote import finish_on_modal

        with _opened(wanted, runs) as opened:
            finish_on_modal(opened, data, gpu, typer.echo)
    else:
        from mien.training.finish import finish

        for one in wanted:
            with _opened([one], runs) as (run,):
                finish(run, data, typer.echo)


@contextmanager
def _opened(wanted: Sequence[Path | Recipe], folder: Path) -> Iterator[list[Run]]:
    """A run for each. If the input proves bad, new runs that have learnt nothing are removed."""
    from mien.training.run import Run

    resumed = [Run.open(one) for one in wanted if isinstance(one, Path)]
    new = [Run.create(one, folder) for one in wanted if not isinstance(one, Path)]
    try:
        yield resumed + new
    except MienError:
        for run in new:
            if not any(part.has_state for part in run.folds or [run]):
                shutil.rmtree(run.folder)
        raise
    for run in resumed + new:
        typer.echo(f"The run is in {run.folder}")
