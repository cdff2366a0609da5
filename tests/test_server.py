import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest
from gradio_client import Client, handle_file
from PIL import Image

from demo import head_start, service
from demo.explorer import uploads
from mien import MienError
from mien.face import results_json

from .helpers import EXAMPLES, ROOT, encoded, running_app, zipped

GROUP = EXAMPLES / "A-group.jpg"


def predict(app, content, name="photo.jpg", **options):
    return httpx.post(
        f"{app.url}/predict", files={"image": (name, content)}, timeout=120, **options
    )


def test_thirty_uploads_at_once_each_get_their_own_answer(app, recognizer, group):
    photos = [encoded(group[: 400 + number, number % 3 * 378 :], "JPEG") for number in range(30)]
    with ThreadPoolExecutor(30) as pool:
        answers = list(pool.map(lambda photo: predict(app, photo).json(), photos))
    assert answers == [results_json(recognizer.analyze(photo)) for photo in photos]


def test_bad_requests_get_a_message(app):
    photo = GROUP.read_bytes()
    for response, status, message in [
        (predict(app, b"text", "notes.jpg"), 400, "notes.jpg is not an image"),
        (predict(app, b""), 400, "is empty"),
        (predict(app, bytes(51_000_000)), 413, "larger than 50 MB"),
        (
            predict(app, photo, params={"model": str(ROOT / "checkpoints/default")}),
            400,
            "not one of",
        ),
        (predict(app, photo, params={"detector": str(GROUP)}), 400, "not one of the detectors"),
        (predict(app, photo, params={"only": "bored"}), 400, "not a known class"),
        (httpx.post(f"{app.url}/predict", data={"image": str(GROUP)}), 400, "multipart field"),
    ]:
        assert (response.status_code, message in response.json()["error"]) == (status, True)


def test_gradio_client_sees_the_named_endpoints_only(app):
    client = Client(app.url, verbose=False, analytics_enabled=False)
    endpoints = client.view_api(return_format="dict")
    assert sorted(endpoints["named_endpoints"]) == ["/annotate", "/classify", "/explain"]
    picture, answer = client.predict(handle_file(GROUP), api_name="/annotate")
    assert Image.open(picture).size == Image.open(GROUP).size and len(answer["results"]) == 3
    picture, face = client.predict(handle_file(GROUP), 1, "Fear", api_name="/explain")
    assert face["emotion"] == "Happiness" and Image.open(picture).size == (224, 224)
    (chances,) = client.predict(
        [handle_file(EXAMPLES / "Eileen-Collins.jpg")], api_name="/classify"
    )
    assert chances["Happiness"] > 0.7


def test_the_servers_own_files_are_out_of_reach(app):
    assert httpx.get(f"{app.url}/gradio_api/file={GROUP}").status_code == 403
    marked = {"path": str(GROUP), "meta": {"_type": "gradio.FileData"}}
    for file in (marked, {"path": str(GROUP)}):
        for endpoint, value in [("annotate", file), ("classify", [file])]:
            call = f"{app.url}/gradio_api/call/{endpoint}"
            event = httpx.post(call, json={"data": [value]}).json()["event_id"]
            assert "event: error" in httpx.get(f"{call}/{event}", timeout=60).text


def test_password_and_samples_only():
    command = [sys.executable, "app.py", "--samples-only"]
    with running_app(command, MIEN_PASSWORD="sesame") as app:
        assert httpx.get(app.url).status_code == 401
        assert predict(app, b"", auth=("", "wrong")).status_code == 401
        with httpx.Client(base_url=app.url, auth=("anyone", "sesame")) as client:
            kinds = {part["type"] for part in client.get("/config").json()["components"]}
            assert not kinds & {"image", "uploadbutton"}
            assert client.get("/gradio_api/info").json()["named_endpoints"] == {}
            for path in ("/predict", "/live/frame", "/gradio_api/upload"):
                assert client.post(path, files={"image": b"x"}).status_code == 403


def test_uploads_are_gone_when_the_app_stops():
    with running_app([sys.executable, "app.py"]) as app:
        (path,) = httpx.post(f"{app.url}/gradio_api/upload", files={"files": b"x"}).json()
        assert Path(path).exists()
    assert not Path(path).exists()


def test_the_head_start_leaves_nothing_to_compile(tmp_path, monkeypatch):
    monkeypatch.setenv("MIEN_CACHE", str(tmp_path))
    monkeypatch.setenv("MIEN_DEVICE", "cpu")
    with head_start.compiling([]):
        pass
    program = (
        "import sys, mien; mien.Recognizer().analyze(sys.argv[1]); print('torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program, GROUP], text=True) == "False\n"


def test_overload_gets_busy_and_not_a_hang(monkeypatch):
    monkeypatch.setattr(service, "MOST_WAITING", 0)
    monkeypatch.setattr(service, "WORKERS", 1)
    shared = service.Service()
    with shared.turn(), pytest.raises(service.BusyError):
        shared.read(GROUP, "", None, None)
    assert len(shared.read(GROUP, "", None, None)[0].faces) == 3


@pytest.mark.parametrize("limit", ["_MOST_FILES", "_MOST_UNPACKED_MEGABYTES"])
def test_zip_limits(recognizer, own_data, tmp_path, monkeypatch, limit):
    monkeypatch.setattr(uploads, limit, 0.1)
    with pytest.raises(MienError, match="too large"):
        uploads.study_of_uploads(
            [zipped(own_data / "class-photos", tmp_path)], recognizer, None, None
        )


def test_an_uploaded_checkpoint_and_faces_leave_nothing_in_the_cache(
    recognizer, own_data, tmp_path, cache
):
    files = [
        zipped(folder, tmp_path)
        for folder in (own_data / "class-photos", recognizer.checkpoint.folder)
    ]
    before = set(cache.glob("*/*"))
    study = uploads.study_of_uploads(files, recognizer, None, None)
    assert (study.model_name, study.metrics.matrix[1, 3]) == ("your checkpoint", 25)
    assert study.average(1, 3).faces == 25
    assert set(cache.glob("*/*")) == before


def test_a_busy_app_stops_cleanly_and_leaves_no_file(tmp_path):
    photo = GROUP.read_bytes()
    with (
        ThreadPoolExecutor(20) as pool,
        running_app([sys.executable, "app.py"], TMPDIR=str(tmp_path)) as app,
    ):
        httpx.post(f"{app.url}/gradio_api/upload", files={"files": ("faces.jpg", photo)})
        assert list(tmp_path.rglob("faces.jpg"))
        requests = [pool.submit(predict, app, photo) for _ in range(20)]
        assert requests[0].result().status_code == 200
    assert app.process.returncode == 0 and not list(tmp_path.rglob("*.jpg"))
