"""Assemble a Hugging Face Space and upload it: python -m deploy.space USER/NAME"""

import shutil
import tempfile
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

import typer

from mien import MienError
from mien.cli import run

ROOT = Path(__file__).parent.parent
_CONTENTS = (
    "app.py",
    "requirements.txt",
    "LICENSE",
    "mien",
    "demo",
    "checkpoints",
    "analysis/results",
)
_NEWEST_ZERO_GPU_TORCH = "2.13.0"  # from the Hub's page on ZeroGPU
_CARD = """---
title: Mien
emoji: 🙂
sdk: gradio
sdk_version: {gradio}
python_version: "3.12"
app_file: app.py
license: other
short_description: Read facial expressions and see where the model is wrong
---

Mien labels how a face looks, not what a person feels. It is weakest on Fear and Disgust, and on
small, turned or covered faces. The code is MIT-licensed. The weights were trained on RAF-DB and
FER+, and are for non-commercial research and teaching only; see `checkpoints/default/README.md`.
"""

program = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


def assemble(folder: Path, zero_gpu: bool = False) -> None:
    if folder.exists() and any(folder.iterdir()):
        raise MienError(f"{folder} is not empty.")
    folder.mkdir(parents=True, exist_ok=True)
    for name in _CONTENTS:
        if (ROOT / name).is_dir():
            shutil.copytree(
                ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__")
            )
        else:
            shutil.copyfile(ROOT / name, folder / name)
    if zero_gpu:
        with (folder / "requirements.txt").open("a", encoding="utf-8") as requirements:
            requirements.write(f"torch<={_NEWEST_ZERO_GPU_TORCH}\n")
    (folder / "README.md").write_text(_CARD.format(gradio=version("gradio")), encoding="utf-8")


@program.command()
def deploy(
    space: Annotated[str | None, typer.Argument(help="USER/NAME on the Hub.")] = None,
    dry_run: Annotated[
        Path | None, typer.Option(help="Only write the Space's folder here.")
    ] = None,
    zero_gpu: Annotated[bool, typer.Option("--zero-gpu", help="Ask for ZeroGPU hardware.")] = False,
    public: Annotated[bool, typer.Option("--public", help="Make a new Space public.")] = False,
) -> None:
    """Upload the app and its weights, and no data set. Log in first with `hf auth login`."""
    if dry_run:
        assemble(dry_run, zero_gpu)
        typer.echo(f"The Space is in {dry_run}; nothing was uploaded.")
        return
    if not space:
        raise MienError("Name the Space as USER/NAME, or use --dry-run FOLDER.")
    from huggingface_hub import HfApi, SpaceHardware

    hub = HfApi()
    with tempfile.TemporaryDirectory() as folder:
        assemble(Path(folder), zero_gpu)
        url = hub.create_repo(
            space,
            repo_type="space",
            space_sdk="gradio",
            space_hardware=SpaceHardware.ZERO_A10G if zero_gpu else None,
            private=not public,
            exist_ok=True,
        )
        hub.upload_folder(
            repo_id=url.repo_id,
            repo_type="space",
            folder_path=folder,
            delete_patterns=["mien/*", "demo/*"],  # modules that a newer Mien no longer has
        )
    typer.echo(f"Uploaded to {url}")


if __name__ == "__main__":
    run(program, "python -m deploy.space")
