"""A study's arms: recipes under `recipes/`, trained into `runs/` unless they are there already."""

from pathlib import Path

from mien.training.finish import finish
from mien.training.recipe import read_recipe
from mien.training.run import Run

RECIPES = Path(__file__).parent / "recipes"
RUNS = Path("runs")


def planned(arm: str, seed: int = 0) -> Run:
    """`arm` is a recipe's path without its suffix, such as "imbalance/plain"."""
    recipe = read_recipe(RECIPES / f"{arm}.toml").model_copy(update={"seed": seed})
    return Run.at(RUNS / (f"{arm}-seed-{seed}" if seed else arm), recipe)


def trained(arm: str, seed: int = 0) -> Run:
    return finish(planned(arm, seed))
