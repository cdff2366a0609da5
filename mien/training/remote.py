"""Train on Modal: a GPU for each run or fold, all at once, and the folders brought back."""

import importlib.metadata
import re
import shutil
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from mien.errors import MienError
from mien.storage import bundled, digest
from mien.training.finish import finish
from mien.training.luggage import DATA, Links, Luggage, unpack
from mien.training.run import Run

try:
    import modal
    from modal.types import FileEntryType
except ImportError:
    raise MienError("--modal needs Modal's client: pip install modal, then modal setup.") from None

VOLUME = "mien"
MOUNT = "/volume"
_LONGEST_CALL = 24 * 60 * 60  # seconds; Modal's default of five minutes would cut training short


@dataclass(frozen=True)
class Job:
    run: Run
    place: str  # its folder on the volume
    links: Links


def finish_on_modal(
    runs: Sequence[Run], data: Path | None, gpu: str, say: Callable[[str], object] = print
) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        luggage = Luggage(data, Path(scratch))
        parts = [part for run in runs for part in run.folds or [run] if not part.is_finished]
        jobs = [Job(part, _place(part), luggage.pack(part.recipe)) for part in parts]
        if jobs:
            names = ", ".join(dict.fromkeys(name for part in parts for name in part.recipe.data))
            folders = " ".join(str(run.folder) for run in runs)
            say(f"Sending the faces of {names} to Modal, where they stay on the volume '{VOLUME}'.")
            say(f"If it stops, resume with: mien train {folders} --modal")
            _train_all(jobs, luggage, gpu)
    for run in runs:
        finish(run, data, say)  # all that is left is to put the folds' answers together


def train_there(place: str, links: Links) -> None:
    """What each container does. Modal may start it over, and then it resumes."""
    unpack(links, Path(MOUNT))
    run = Run.open(Path(MOUNT, place))
    try:
        # A message's further lines tell how to resume, by a path that only the container has.
        finish(run, Path(DATA), lambda text: print(run.folder.name, text.splitlines()[0]))
    finally:
        modal.Volume.from_name(VOLUME).commit()


def define(app: modal.App, volume: modal.Volume, gpu: str) -> modal.Function:
    image = (
        modal.Image.debian_slim()
        .pip_install(*requirements())
        .add_local_python_source("mien", ignore=["**/__pycache__", "checkpoints", "demo"])
    )
    return app.function(
        image=image,
        include_source=False,  # the image has it, with the files that are not Python
        gpu=gpu,
        cpu=4,
        volumes={MOUNT: volume},
        timeout=_LONGEST_CALL,
        single_use_containers=True,  # each job makes its own links, and sees the volume afresh
    )(train_there)


def requirements() -> list[str]:
    listed = bundled("requirements.txt")  # in a checkout; an installed Mien knows its own
    if listed.is_file():
        return re.sub(r" *#.*", "", listed.read_text(encoding="utf-8")).split()
    return [line for line in importlib.metadata.requires("mien") or [] if "extra ==" not in line]


def _train_all(jobs: Sequence[Job], luggage: Luggage, gpu: str) -> None:
    app, volume = modal.App("mien"), modal.Volume.from_name(VOLUME, create_if_missing=True)
    function = define(app, volume, gpu)
    failures = []
    try:
        _send(jobs, luggage, volume)
        with modal.enable_output(), app.run():
            calls = [function.spawn(job.place, job.links) for job in jobs]
            for job, call in zip(jobs, calls, strict=True):
                try:
                    call.get()
                except Exception as error:  # whatever stopped one job, the others go on
                    failures.append(f"{job.run.folder}: {str(error) or type(error).__name__}")
                _bring_back(job, volume)
    except modal.Error as error:
        # A MienError would mean bad input, and remove new runs that may be far on the volume.
        raise ConnectionError(f"Modal stopped with: {str(error).rstrip('.')}") from error
    if failures:
        raise MienError("\n".join(failures))


def _place(run: Run) -> str:
    """Named after where the run stands here, so that the volume's copy is never the older one."""
    epochs = len(run.history) if run.has_state else 0
    start = digest(str(run.folder.resolve()), run.recipe.model_dump_json(), str(epochs))
    return f"runs/{start}/{run.folder.name}"


def _send(jobs: Sequence[Job], luggage: Luggage, volume: modal.Volume) -> None:
    present = {entry.path for entry in volume.listdir("/", recursive=True)}
    files = dict(luggage.files)
    for job in jobs:
        for path in filter(Path.is_file, job.run.folder.iterdir()):
            files[f"{job.place}/{path.name}"] = path
    # Data is named by its content, and a run that is there already has only got further.
    with volume.batch_upload() as batch:
        for place in files.keys() - present:
            batch.put_file(files[place], f"/{place}")


def _bring_back(job: Job, volume: modal.Volume) -> None:
    """By way of a scratch folder, so that a broken connection leaves the run as it was."""
    with tempfile.TemporaryDirectory(dir=job.run.folder, prefix=".partial-") as scratch:
        for entry in volume.listdir(job.place, recursive=True):
            path = Path(scratch, PurePosixPath(entry.path).relative_to(job.place))
            if entry.type == FileEntryType.FILE and not path.name.startswith("."):
                path.parent.mkdir(parents=True, exist_ok=True)
                with path.open("wb") as file:
                    file.writelines(volume.read_file(entry.path))
        for arrived in Path(scratch).iterdir():
            if arrived.is_dir():  # TensorBoard's log, which is written whole each time
                shutil.rmtree(job.run.folder / arrived.name, ignore_errors=True)
            arrived.replace(job.run.folder / arrived.name)
