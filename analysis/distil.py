"""Train the teachers, distil them into a default model and the members of `best`, and join those.

It needs a GPU. Finished runs are used as they are, so it can be stopped and started again.
"""

from pathlib import Path

from mien.training.ensemble import save_ensemble

from .arms import RECIPES, RUNS, trained


def ensemble_of(name: str) -> Path:
    """Joins the runs of the recipes distilled/NAME-*.toml."""
    folder = RUNS / "distilled" / name
    if not folder.exists():
        recipes = sorted(RECIPES.glob(f"distilled/{name}-*.toml"))
        save_ensemble([trained(f"distilled/{recipe.stem}").folder for recipe in recipes], folder)
    return folder


if __name__ == "__main__":
    ensemble_of("teacher")
    default, best = trained("distilled/default").folder, ensemble_of("best")
    print(f"python -m analysis.ship {default}\npython -m analysis.ship {best} best")
