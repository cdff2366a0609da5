"""python app.py, or mien-demo"""

import gc
import os
import signal
import sys
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from mien.cli import run
from mien.cli.shared import DataFolder

program = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


@program.command()
def start(
    model: Annotated[
        list[str] | None, typer.Option(help="A run folder to offer too; repeat for more.")
    ] = None,
    data: DataFolder = None,
    examples: Annotated[Path | None, typer.Option(help="A folder of your own photos.")] = None,
    samples_only: Annotated[
        bool,
        typer.Option(
            "--samples-only", envvar="MIEN_SAMPLES_ONLY", help="Take no upload, paste or camera."
        ),
    ] = False,
    password: Annotated[
        str | None, typer.Option(envvar="MIEN_PASSWORD", help="Ask visitors for this password.")
    ] = None,
) -> None:
    """Start Mien's web app. GRADIO_SERVER_NAME and GRADIO_SERVER_PORT say where it listens."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # so that the uploads are removed
    with tempfile.TemporaryDirectory(prefix="mien-") as scratch:
        tempfile.tempdir = scratch  # so that the files of unfinished jobs go with it
        gc.disable()  # the imports make millions of objects, and no garbage
        # Gradio reads these when it is imported.
        os.environ.update(GRADIO_TEMP_DIR=tempfile.mkdtemp(), GRADIO_ANALYTICS_ENABLED="False")
        from . import zero_gpu  # noqa: F401  # `spaces` must be imported before PyTorch
        from .head_start import compiling
        from .service import Service

        with compiling(model or []):
            from .server import serve

        service = Service(model or [], data, examples, samples_only)
        gc.freeze()  # nor need later collections go through them
        gc.enable()
        serve(service, password)


def main() -> None:
    try:
        run(program, "mien-demo")
    except SystemExit as stop:
        # An orderly exit aborts if a thread is inside a network, and a core dump would hold faces.
        sys.stdout.flush()
        if isinstance(stop.code, str):
            print(stop.code, file=sys.stderr, flush=True)
            os._exit(1)
        os._exit(stop.code or 0)
