"""mien ensemble"""

from pathlib import Path
from typing import Annotated

import typer

from mien.cli.shared import print_table


def ensemble(
    runs: Annotated[list[Path], typer.Argument(help="Finished runs with the same data and seed.")],
    out: Annotated[Path, typer.Option(help="A new folder for the checkpoint.")],
) -> None:
    """Join runs into one model, with weights fitted on their validation faces."""
    from mien.training.ensemble import save_ensemble

    members = save_ensemble(runs, out).config.members
    rows = [(run, f"{member.weight:.2f}") for run, member in zip(runs, members, strict=True)]
    print_table(f"The ensemble is in {out}", ["Run", "Weight"], rows)
