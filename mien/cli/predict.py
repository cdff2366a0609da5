"""mien predict"""

import itertools
import json
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from mien.cli.shared import AsJson, Detector, Flip, MinFace, Model, Only, print_table
from mien.errors import ImageError

if TYPE_CHECKING:
    from mien.face import Face
    from mien.images import Pixels

Result = TypeVar("Result")


def predict(
    photos: Annotated[list[Path], typer.Argument(help="Photos, or folders of them.")],
    as_json: AsJson = False,
    out: Annotated[
        Path | None, typer.Option(help="A folder for each annotated photo, CSV and JSON.")
    ] = None,
    model: Model = "default",
    detector: Detector = "mtcnn",
    only: Only = None,
    flip: Flip = None,
    min_face: MinFace = None,
) -> None:
    """Label every face in some photos."""
    from mien.face import results_json
    from mien.images import load_image
    from mien.recognizer import Recognizer

    recognizer = Recognizer(model, detector=detector, flip=flip, min_face=min_face)

    def read(path: Path) -> tuple["Pixels", list["Face"]]:
        if path.is_dir():
            raise ImageError(f"The folder {path} has no photos.")
        image = load_image(path)
        return image, recognizer.analyze(image, only)

    failed = False
    for path, job in _one_ahead(read, list(_files(photos, out))):
        try:
            image, faces = job.result()
        except ImageError as error:
            failed = True
            line = json.dumps({"file": str(path), "error": str(error)}) if as_json else str(error)
            typer.echo(line, err=not as_json)
            continue
        if as_json:
            typer.echo(json.dumps({"file": str(path), **results_json(faces)}))
        else:
            _print_faces(path, faces)
        if out:
            _save(out, path.stem, image, faces, recognizer.labels)
    raise typer.Exit(int(failed))


def _one_ahead(
    read: Callable[[Path], Result], paths: list[Path]
) -> Iterator[tuple[Path, Future[Result]]]:
    """Decoding and saving leave a core idle, so each photo is begun before its turn."""
    with ThreadPoolExecutor(2) as pool:
        begun = []
        for path in paths:
            begun.append((path, pool.submit(read, path)))
            if len(begun) > 1:
                yield begun.pop(0)
        yield from begun


def _files(paths: list[Path], out: Path | None) -> Iterator[Path]:
    """Each photo; a folder that has none stands for itself."""
    from mien.files import Files

    for path in paths:
        found = [path / name for name in Files(path).pictures()] if path.is_dir() else []
        if out and out.resolve() != path.resolve():  # earlier results are not new photos
            found = [photo for photo in found if photo.parent.resolve() != out.resolve()]
        yield from found or [path]


def _print_faces(path: Path, faces: list["Face"]) -> None:
    from mien.face import percent

    if not faces:
        typer.echo(f"{path}: no face found")
        return
    rows = (
        (number, face.emotion, percent(face.confidence), face.box, ", ".join(face.warnings))
        for number, face in enumerate(faces, 1)
    )
    print_table(str(path), ["#", "Looks like", "Confidence", "x, y, width, height", "Note"], rows)


def _save(out: Path, stem: str, image: "Pixels", faces: list["Face"], labels: list[str]) -> None:
    from mien.export import FORMATS, export

    out.mkdir(parents=True, exist_ok=True)
    # Photos from two folders may share a name, and `out` may hold the originals.
    names = (f"{stem}-faces" if n == 1 else f"{stem}-faces-{n}" for n in itertools.count(1))
    name = next(n for n in names if not any((out / f"{n}.{kind}").exists() for kind in FORMATS))
    for kind in FORMATS:
        (out / f"{name}.{kind}").write_bytes(export(kind, lambda: image, faces, labels))
