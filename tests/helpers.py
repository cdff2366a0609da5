import io
import shutil
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
from PIL import Image
from typer.testing import CliRunner

from analysis.serving import ROOT, running_app
from mien.cli import app
from mien.evaluation import Predictions
from mien.labels import EMOTIONS
from mien.training.recipe import Recipe

__all__ = ["ROOT", "running_app"]

EXAMPLES = ROOT / "demo" / "examples"


def encoded(picture, kind="PNG", **options):
    buffer = io.BytesIO()
    image = picture if isinstance(picture, Image.Image) else Image.fromarray(picture)
    image.save(buffer, kind, **options)
    return buffer.getvalue()


def noise(seed, side=32):
    return np.random.default_rng(seed).integers(0, 256, (side, side, 3), np.uint8)


def save(path, picture):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(picture).save(path)


def zipped(folder, into):
    return into / shutil.make_archive(str(into / folder.name), "zip", folder)


def write_face_folders(folder, crops):
    """crops[0] smiles. Labelled Fear, its 25 variations make a cell of errors with two pages."""
    smile = crops[0]
    for number in range(25):
        save(folder / f"test/fear/{number}.png", (smile * (1 - number / 100)).astype(np.uint8))
    for number in range(6):
        save(folder / f"test/Happy/{number}.png", np.roll(smile, number + 1, axis=0))
    save(folder / "test/neutral/{{7*7}}${1+1}&amp;.png", crops[1])
    save(folder / "train/neutral/copy.png", crops[1])
    save(folder / "train/sad/other.png", crops[2])


def made_up_predictions(count=600, seed=0, skill=2.0, **more):
    random = np.random.default_rng(seed)
    labels = random.integers(0, 7, count)
    odds = np.exp(random.normal(size=(count, 7)) + skill * np.eye(7)[labels])
    ids = np.array([f"face-{number}" for number in range(count)])
    return Predictions(EMOTIONS, ids, labels, odds / odds.sum(axis=1, keepdims=True), **more)


def mien(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@contextmanager
def mock_hub(files):
    """Serves `files` on loopback by the end of the path; yields the variables that point at it."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = next((body for end, body in files.items() if self.path.endswith(end)), None)
            self.send_response(404 if body is None else 200)
            self.end_headers()
            self.wfile.write(body or b"")

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        yield {"HF_ENDPOINT": url, "MIEN_FERPLUS_URL": f"{url}/votes.csv", "HF_HUB_OFFLINE": "0"}
        server.shutdown()


def fer_files(data):
    folder = data / "fer2013"
    splits = ("train", "valid", "test")
    files = {f"{split}/0.parquet": (folder / f"{split}.parquet").read_bytes() for split in splits}
    return files | {"votes.csv": (folder / "fer2013new.csv").read_bytes()}


def tinted(seed, channel):
    picture = noise(seed) // 2
    picture[..., channel] += 120
    return picture


def tiny(colours, **changes):
    settings = {"backbone": "test_resnet", "pretrained": False, "size": 32, "batch_size": 8}
    return Recipe(data=str(colours), **(settings | {"epochs": 3, "learning_rate": 5e-3} | changes))
