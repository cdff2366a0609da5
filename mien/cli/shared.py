"""Options and output that several commands share."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

Model = Annotated[str, typer.Option(help="A shipped model's name, or a run folder.")]
Detector = Annotated[str, typer.Option(help="mtcnn, yunet, or the path of YuNet's ONNX file.")]
DataFolder = Annotated[
    Path | None, typer.Option(help="Where data sets are; else MIEN_DATA, else ./data.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")]
Only = Annotated[str | None, typer.Option(help="Answer with these classes only: happy,neutral.")]
Flip = Annotated[
    bool | None,
    typer.Option(
        "--flip/--no-flip", help="Read every face's mirror image, or none. Default: if in doubt."
    ),
]
MinFace = Annotated[int | None, typer.Option(help="The smallest face to look for, in pixels.")]


def print_table(title: str, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for row in rows:
        table.add_row(*("–" if cell is None else str(cell) for cell in row))
    console = Console(markup=False, highlight=False, emoji=False)  # a file name is not markup
    console.print(title, style="bold", soft_wrap=True)
    console.print(table)


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[float, float | None], None]]:
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(title, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
