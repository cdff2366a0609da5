import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
from gradio_client import Client, handle_file

from deploy.space import assemble

from .helpers import EXAMPLES, ROOT, mien, running_app

PHOTO = EXAMPLES / "A-group.jpg"

# Run by Python at start-up: notes every host that the program tries to reach.
WATCHER = """
import os, sys
def watch(event, arguments):
    if event == "socket.getaddrinfo" and arguments[0] not in ("127.0.0.1", "localhost", None):
        open(os.environ["HOSTS_LOG"], "a").write(f"{arguments[0]}\\n")
        raise OSError("no network in this test")
sys.addaudithook(watch)
"""


def faces_from(app):
    return httpx.post(
        f"{app.url}/predict", files={"image": PHOTO.read_bytes()}, timeout=120
    ).json()["results"]


def results_found(folder, variables):
    """Where the lessons would find the studies' results."""
    code = "from mien.storage import bundled; print(bundled('analysis/results'))"
    printed = subprocess.check_output(
        [sys.executable, "-c", code], cwd=folder, env=os.environ | variables, text=True
    )
    found = Path(printed.strip())
    assert (found / "face_size.json").is_file()
    return found


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A git repository of the working tree, so that building leaves the checkout clean."""
    folder = tmp_path_factory.mktemp("repository") / "mien"
    assemble(folder)
    shutil.copy(ROOT / "pyproject.toml", folder)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for step in (["init"], ["add", "."], ["commit", "-m", "Test"]):
        subprocess.run([*git, *step], cwd=folder, check=True, capture_output=True)
    return folder


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_outside_the_checkout_it_runs_with_no_network(repository, tmp_path, source):
    def pip(command, *arguments):
        options = ["--quiet", "--no-deps", "--no-build-isolation", "--no-index"]
        subprocess.run([sys.executable, "-m", "pip", command, *options, *arguments], check=True)

    site, log = tmp_path / "site", tmp_path / "hosts.log"
    if source == "wheel":
        pip("wheel", "--wheel-dir", tmp_path, repository)
    pip(
        "install",
        "--target",
        site,
        *(tmp_path.glob("*.whl") if source == "wheel" else [f"git+{repository.as_uri()}"]),
    )
    assert {path.name for path in site.iterdir() if "dist-info" not in path.name} == {"mien", "bin"}

    (site / "sitecustomize.py").write_text(WATCHER)
    variables = {"PYTHONPATH": str(site), "HOSTS_LOG": str(log), "HF_HUB_OFFLINE": "0"}
    command = [site / "bin/mien", "predict", PHOTO, "--json"]
    printed = subprocess.check_output(command, cwd=tmp_path, env=os.environ | variables)
    with running_app([site / "bin/mien-demo"], cwd=tmp_path, **variables) as app:
        assert faces_from(app) == json.loads(printed)["results"] != []
        assert "Confusion explorer" in httpx.get(app.url).text
    assert not log.exists()
    assert results_found(tmp_path, variables).is_relative_to(site)


def test_the_space_folder_starts_by_itself(tmp_path):
    space = tmp_path / "space"
    subprocess.run([sys.executable, "-m", "deploy.space", "--dry-run", space], cwd=ROOT, check=True)
    assert re.search(
        r"^sdk_version: 6\.\d+", (space / "README.md").read_text(encoding="utf-8"), re.M
    )
    assert not [path for path in space.rglob("*") if path.suffix in (".zip", ".parquet", ".csv")]
    variables = {"PYTHONPATH": "", "MIEN_CACHE": str(tmp_path / "cache"), "SYSTEM": "spaces"}
    with running_app([sys.executable, "app.py"], cwd=space, **variables) as app:
        assert len(faces_from(app)) == 3
    assert results_found(space, variables).is_relative_to(space)


def test_on_zero_gpu_the_marked_function_gets_the_batches(tmp_path):
    """With a stand-in for the `spaces` package, which only a Space has."""
    (tmp_path / "spaces.py").write_text(
        "import numpy\n"
        "GPU = lambda duration: lambda _: lambda folder, faces: numpy.eye(7)[[1] * len(faces)]"
    )
    variables = {"PYTHONPATH": str(tmp_path), "SPACES_ZERO_GPU": "true"}
    with running_app([sys.executable, "app.py"], **variables) as app:
        client = Client(app.url, verbose=False, analytics_enabled=False)
        assert client.predict([handle_file(PHOTO)], api_name="/classify")[0]["Fear"] == 1
        assert faces_from(app)[0]["emotion"] == "Happiness"


def examples_in_docs(language):
    pages = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    pattern = re.compile(rf"^```{language}\n(.*?)^```", re.M | re.S)
    return [block for page in pages for block in pattern.findall(page.read_text(encoding="utf-8"))]


@pytest.fixture
def readers_folder(tmp_path, own_data, monkeypatch):
    """The files that the docs' examples name."""
    shutil.copy(PHOTO, tmp_path / "photo.jpg")
    shutil.copy(EXAMPLES / "clip.mp4", tmp_path)
    shutil.copytree(own_data / "class-photos", tmp_path / "my-faces")
    (tmp_path / "predictions.csv").write_text(examples_in_docs("csv")[0])
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("code", examples_in_docs("python"), ids=lambda code: code.split("\n")[0])
def test_the_docs_python_runs(readers_folder, app, code, capsys):
    exec(code.replace("http://127.0.0.1:7860", app.url), {})
    assert capsys.readouterr().out


def test_the_docs_commands_run(readers_folder):
    lines = [line for block in examples_in_docs("sh") for line in block.splitlines()]
    commands = [shlex.split(line, comments=True) for line in lines]
    runnable = [
        words[1:]
        for words in commands
        if re.match("mien (predict|video|evaluate)", " ".join(words))
    ]
    assert len(runnable) >= 5
    assert [words for words in runnable if mien(*words).exit_code] == []
