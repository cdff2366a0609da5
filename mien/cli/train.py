"""mien train"""

from pathlib import Path
from typing import Annotated

import typer

from mien.cli.shared import DataFolder


def train(
    recipe: Annotated[Path, typer.Argument(help="A TOML recipe, or a run folder to resume.")],
    data: DataFolder = None,
    runs: Annotated[Path, typer.Option(help="Where new run folders go.")] = Path("runs"),
) -> None:
    """Train a model. The run folder that it makes is a checkpoint."""
    from mien.training.recipe import read_recipe

    settings = None if recipe.is_dir() else read_recipe(recipe)  # before PyTorch's slow import

    from mien.training.finish import finish
    from mien.training.run import Run

    run = Run.open(recipe) if settings is None else Run.create(settings, runs)
    finish(run, data, typer.echo)
    typer.echo(f"The run is in {run.folder}")
