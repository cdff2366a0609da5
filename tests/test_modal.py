"""`mien train` with several recipes and with --modal. A folder stands in for Modal's service."""

import json
import pickle
import shutil
from contextlib import chdir, contextmanager, nullcontext
from pathlib import Path
from tempfile import mkdtemp
from types import SimpleNamespace
from unittest.mock import create_autospec

import modal
import pytest
from modal.types import FileEntry, FileEntryType

from mien import DatasetError, MienError, Recognizer
from mien.datasets import load_dataset
from mien.training import remote
from mien.training.luggage import Luggage, unpack
from mien.training.recipe import Recipe, read_recipe
from mien.training.run import Run
from mien.training.trainer import Trainer

from .helpers import mien, noise, save, zipped


class Volume:
    def __init__(self, folder):
        self.folder, self.sent = folder, []

    def listdir(self, path, *, recursive):
        kinds = {True: FileEntryType.FILE, False: FileEntryType.DIRECTORY}
        return [
            FileEntry(found.relative_to(self.folder).as_posix(), kinds[found.is_file()], 0, 0)
            for found in (self.folder / path.lstrip("/")).rglob("*")
        ]

    @contextmanager
    def batch_upload(self):
        yield self

    def put_file(self, local_file, remote_path):
        target = self.folder / remote_path.lstrip("/")
        assert not target.exists(), "Modal refuses to overwrite"
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(local_file, target)
        self.sent.append(remote_path)

    def read_file(self, path):
        yield (self.folder / path).read_bytes()

    def commit(self):
        pass


@pytest.fixture(autouse=True)
def volume(tmp_path, monkeypatch):
    """Replaces every call that would reach the service. The app and its image are the real ones."""
    volume, real, define = Volume(tmp_path / "volume"), modal.Volume.from_name("x"), remote.define

    def in_container(*arguments):
        with chdir(mkdtemp(dir=tmp_path)):  # where none of the user's relative paths exist
            remote.train_there(*pickle.loads(pickle.dumps(arguments)))

    def stand_in(app, _volume, gpu):
        assert isinstance(define(app, real, gpu), modal.Function)
        return SimpleNamespace(spawn=lambda *job: SimpleNamespace(get=lambda: in_container(*job)))

    from_name = create_autospec(modal.Volume.from_name, return_value=volume)
    monkeypatch.setattr(modal.Volume, "from_name", from_name)
    monkeypatch.setattr(modal.App, "run", lambda _: nullcontext())
    monkeypatch.setattr(remote, "define", stand_in)
    monkeypatch.setattr(remote, "MOUNT", str(volume.folder))
    return volume


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    for seed in range(24):
        save(
            tmp_path / f"home/data/mine/train/{('sad', 'happy')[seed % 2]}/{seed}.png", noise(seed)
        )
    save(tmp_path / "home/data/private/train/sad/0.png", noise(0))
    monkeypatch.chdir(tmp_path / "home")


def recipe(name, **changes):
    keys = {"data": "mine", "backbone": "lenet", "size": 32, "epochs": 2} | changes
    Path(name).write_text("".join(f"{key} = {json.dumps(keys[key])}\n" for key in keys))
    return name


def runs():
    return [Run.open(folder) for folder in sorted(Path("runs").glob("*"))]


def test_several_recipes_train_in_turn(volume):
    mien("train", recipe("a.toml"), recipe("b.toml", seed=1))
    assert [(run.recipe.seed, run.is_finished) for run in runs()] == [(0, True), (1, True)]
    assert volume.sent == []


@pytest.mark.parametrize("where", [[], ["--modal"]])
@pytest.mark.parametrize("wrong", [{"data": "absent"}, {"backbone": "x", "folds": 2}])
def test_a_recipe_that_fails_at_once_leaves_no_run(wrong, where):
    with pytest.raises(MienError, match="absent is neither|'x' is not a backbone"):
        mien("train", recipe("a.toml", **wrong), *where)
    assert runs() == []


def test_folds_come_back_and_only_the_named_faces_leave(volume):
    printed = mien("train", recipe("a.toml", folds=2), "--modal").output
    assert "Sending the faces of mine to Modal" in printed
    (run,) = runs()
    assert len((run.folder / "out-of-fold.csv").read_text().splitlines()) == 25
    assert Recognizer(run.folds[1].folder).classify([noise(0)]).shape == (1, 7)
    assert len(list(run.folder.glob("fold-1/tensorboard/events.*"))) == 1
    sent = {path.split("/", 3)[3] for path in volume.sent}
    assert sent == {"mine/faces.zip", "fold-1/recipe.json", "fold-2/recipe.json"}


def test_a_teacher_goes_along_and_one_failure_spares_the_rest():
    mien("train", recipe("teacher.toml"), "--runs", "teachers")
    (teacher,) = Path("teachers").iterdir()
    student = recipe("student.toml", teacher=teacher.as_posix(), start_from=teacher.as_posix())
    with pytest.raises(MienError, match="not a backbone"):
        mien("train", recipe("wrong.toml", backbone="x"), student, "--modal")
    (run,) = runs()
    assert run.is_finished and run.recipe == read_recipe(Path(student))


def test_a_run_begun_here_resumes_there():
    zipped(Path("data/mine"), Path.cwd())
    run = Run.create(read_recipe(Path(recipe("a.toml", data="mine.zip"))), Path("runs"))
    first = next(Trainer(run.recipe).epochs(run))
    mien("train", run.folder, "--modal")
    assert run.is_finished and run.history[0] == first and len(run.history) == 2


def test_work_on_the_volume_outlives_a_lost_connection(volume, monkeypatch):
    def lost(_path):
        raise modal.exception.ConnectionError("No network.")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No network"):
        patch.setattr(volume, "read_file", lost)
        mien("train", recipe("a.toml"), "--modal")
    (run,) = runs()
    volume.sent.clear()
    assert "epoch" not in mien("train", run.folder, "--modal").output
    assert run.is_finished and volume.sent == []


@pytest.mark.parametrize("name", ["rafdb", "ferplus", "ckplus"])
def test_a_published_set_reads_the_same_after_the_journey(name, real_data, volume, tmp_path):
    luggage = Luggage(real_data(name.replace("ferplus", "fer2013")), tmp_path)
    links = luggage.pack(Recipe(data=name))
    for place, path in luggage.files.items():
        volume.put_file(path, place)
    with chdir(mkdtemp(dir=tmp_path)):
        unpack(links, volume.folder)
        assert load_dataset(name).fingerprint == load_dataset(name, data=luggage.data).fingerprint
        with pytest.raises(DatasetError):
            load_dataset("ckplus" if name == "rafdb" else "rafdb")


def test_the_image_gets_the_projects_requirements():
    assert "facenet-pytorch==2.5.3" in remote.requirements()
    assert not any("#" in line or "modal" in line for line in remote.requirements())
