import os
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from mien import Recognizer
from mien.images import load_image

from .helpers import EXAMPLES, running_app, save, tinted, write_face_folders

settings.register_profile("quick", max_examples=60, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")

DATA = os.environ.pop("MIEN_DATA", None)  # tests name the data that they use
os.environ["HF_HUB_OFFLINE"] = "1"


def skip_or_fail(reason):
    if os.environ.get("CI"):
        pytest.fail(f"{reason}; in CI every test must run")
    pytest.skip(reason)


@pytest.fixture(scope="session", autouse=True)
def cache(tmp_path_factory):
    os.environ.setdefault("MIEN_CACHE", str(tmp_path_factory.mktemp("cache")))
    return Path(os.environ["MIEN_CACHE"])


@pytest.fixture(scope="session")
def real_data():
    """real_data("rafdb") is the data folder, if it holds that."""

    def folder_with(name):
        if not DATA or not (Path(DATA) / name).exists():
            skip_or_fail(f"needs {name} in the folder that MIEN_DATA names")
        return Path(DATA).resolve()

    return folder_with


@pytest.fixture(scope="session")
def recognizer(cache):
    return Recognizer()


@pytest.fixture(scope="session")
def group():
    return load_image(EXAMPLES / "A-group.jpg")


@pytest.fixture(scope="session")
def own_data(tmp_path_factory, recognizer, group):
    """A data folder with one small set, "class-photos", made from the examples."""
    folder = tmp_path_factory.mktemp("data")
    write_face_folders(folder / "class-photos", [face.crop for face in recognizer.analyze(group)])
    return folder


@pytest.fixture(scope="session")
def app(own_data):
    with running_app([sys.executable, "app.py", "--data", own_data]) as running:
        yield running


@pytest.fixture(scope="module")
def colours(tmp_path_factory):
    """Red is happy and blue is sad: a task that a tiny network learns in seconds."""
    folder = tmp_path_factory.mktemp("sets") / "colours"
    for seed in range(96):
        name, channel = ("happy", 0) if seed % 2 else ("sad", 2)
        save(folder / "train" / name / f"{seed}.png", tinted(seed, channel))
    save(folder / "test/sad/leak.png", tinted(0, 2))
    return folder
