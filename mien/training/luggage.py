"""What a recipe needs on another machine: its data sets and its teacher, and nothing else."""

import hashlib
import tempfile
import zipfile
from dataclasses import dataclass, field
from pathlib import Path

from mien.datasets.locate import known_key, open_files, source_paths
from mien.files import Files
from mien.models.checkpoint import CONFIG, WEIGHTS, Checkpoint
from mien.storage import data_folder
from mien.training.answers import ANSWERS, read_answers
from mien.training.data import load_split
from mien.training.recipe import Recipe

DATA = "data"  # the data folder on the other machine

Links = dict[str, str]  # where the trainer will look -> the place on the volume


@dataclass
class Luggage:
    data: Path | None
    scratch: Path  # for the zips that are made on the way
    files: dict[str, Path] = field(default_factory=dict)  # by their place on the volume
    _packed: dict[Path, str] = field(default_factory=dict)

    def pack(self, recipe: Recipe) -> Links:
        links = {}
        if recipe.start_from:
            links[recipe.start_from] = self._model(
                Checkpoint.open(recipe.start_from), CONFIG, WEIGHTS
            )
        if recipe.teacher:
            teacher = Checkpoint.open(recipe.teacher)
            read_answers(teacher.folder)
            links[recipe.teacher] = self._model(teacher, CONFIG, WEIGHTS, ANSWERS)
        for name in recipe.data:
            load_split(name, "train", recipe, self.data)  # fail here, before a GPU is paid for
            for link, path in _links(name, self.data).items():
                if path not in self._packed:
                    self._packed[path] = self._dataset(path)
                links[link] = self._packed[path]
        return links

    def _model(self, checkpoint: Checkpoint, *names: str) -> str:
        place = f"models/{checkpoint.fingerprint}"
        for name in names:
            self.files[f"{place}/{name}"] = checkpoint.folder / name
        return place

    def _dataset(self, path: Path) -> str:
        files = open_files(path)
        sent = self._zipped(files) if files.path.is_dir() else files.path
        with sent.open("rb") as content:
            version = hashlib.file_digest(content, "sha256").hexdigest()[:20]
        place = f"data/{version}/{path.resolve().name}"
        # To the readers, a folder that only wraps one zip stands for that zip.
        self.files[f"{place}/faces.zip" if path.is_dir() else place] = sent
        return place

    def _zipped(self, files: Files) -> Path:
        """Volumes are slow with many files, and a zip's fingerprint survives being copied."""
        path = Path(tempfile.mkdtemp(dir=self.scratch), "faces.zip")
        with zipfile.ZipFile(path, "w") as archive:
            for name in files.names:
                archive.writestr(zipfile.ZipInfo(name), files.read(name))  # with no date
        return path


def unpack(links: Links, volume: Path) -> None:
    """Make the recipe's own paths lead to the volume, so that it can run unchanged."""
    Path(DATA).mkdir(exist_ok=True)
    for name, place in links.items():
        link = Path(name).expanduser()
        link.parent.mkdir(parents=True, exist_ok=True)
        if not link.exists():
            link.symlink_to(volume / place)


def _links(name: str, data: Path | None) -> dict[str, Path]:
    """The files and folders that a data set is read from, by where they must appear."""
    paths, folder = source_paths(name, data), data_folder(data)
    if not known_key(name):
        return {name: paths[0]}
    # What `mien data` fetched lies in the cache; there, it joins the rest under another suffix.
    return {f"{DATA}/{p.name}{'' if p.parent == folder else '.fetched'}": p for p in paths}
