"""A study's arms: recipes under `recipes/`, trained into `runs/` unless they are there already."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from mien.training.ensemble import save_ensemble
from mien.training.finish import finish
from mien.training.recipe import read_recipe
from mien.training.run import Run

from .results_file import save_results

RECIPES = Path(__file__).parent / "recipes"
RUNS = Path("runs")
FULL_SEEDS = (0, 1, 2)


def planned(arm: str, seed: int = 0) -> Run:
    """`arm` is a recipe's path without its suffix, such as "imbalance/plain"."""
    recipe = read_recipe(RECIPES / f"{arm}.toml").model_copy(update={"seed": seed})
    return Run.at(RUNS / (f"{arm}-seed-{seed}" if seed else arm), recipe)


def trained(arm: str, seed: int = 0, full: bool = False) -> Run:
    """`full` takes the full-length recipe that stands beside the short one."""
    return finish(planned(f"{arm}-full" if full else arm, seed))


def repeated(arm: str, full: bool) -> list[Run]:
    """A pretrained backbone is too slow to repeat on a CPU; full-length runs need a GPU anyway."""
    return [trained(arm, seed, full) for seed in (FULL_SEEDS if full else (0,))]


def joined(name: str, members: list[Run]) -> Path:
    if not (RUNS / name).exists():
        save_ensemble([member.folder for member in members], RUNS / name)
    return RUNS / name


def command(name: str, study: Callable[[bool], dict[str, Any]]) -> None:
    def main(
        full: Annotated[bool, typer.Option("--full", help="Full-length runs.")] = False,
    ) -> None:
        save_results(name, study(full))

    typer.run(main)
