"""The app in Chromium. Browser and server share the machine's cores."""

import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx
import numpy as np
import pandas as pd

from mien.images import load_image, resize, to_jpeg
from mien.labels import EMOTIONS
from mien.storage import cache_folder, data_folder

from ..serving import RunningApp, chromium, running_app
from .moving import one_face_frames
from .timing import megabytes, milliseconds

# Clicks inside the page, and waits until another element's headings or pictures have changed.
_TIME_CLICK = """([button, result]) => new Promise((resolve) => {
  const parts = () => [...document.querySelector(result).querySelectorAll("h2, img")];
  const shown = () => parts().map((part) => part.outerHTML).join(), before = shown();
  const start = performance.now(), done = () => resolve(performance.now() - start);
  const check = () => shown() === before ? requestAnimationFrame(check) : done();
  document.querySelector(button).click();
  check();
})"""


@contextmanager
def _app_and_browser() -> Iterator[tuple[RunningApp, Any, Path]]:
    """With compiled networks in the cache, but no predictions."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        shutil.copytree(cache_folder("networks"), folder / "networks")
        with (
            chromium(folder, one_face_frames()) as browser,
            running_app([sys.executable, "app.py"], MIEN_CACHE=name) as app,
        ):
            yield app, browser, folder


def _predict(app: RunningApp, photo: bytes) -> None:
    httpx.post(f"{app.url}/predict", files={"image": photo}, timeout=60).raise_for_status()


def page() -> dict[str, Any]:
    council = load_image(data_folder() / "photos/council-10mp.jpg")
    family = data_folder() / "photos/family.jpg"
    huge = to_jpeg(resize(council, 10_944, 4_568))
    results, peaks = {}, []
    with tempfile.TemporaryDirectory() as cache:
        for title in ("start to first result, empty cache, s", "start to first result, s"):
            started = time.perf_counter()
            with running_app([sys.executable, "app.py"], MIEN_CACHE=cache) as app:
                _predict(app, family.read_bytes())
                results[title] = time.perf_counter() - started
                _predict(app, huge)
                peaks.append(megabytes(app.process.pid))
    results["peak memory after a 50 MP photo, MB"] = max(peaks)

    with _app_and_browser() as (app, browser, folder):
        tab = browser.new_page()
        tab.set_default_timeout(120_000)
        tab.goto(app.url)
        time.sleep(8)  # the app loads Grad-CAM in the background
        for name, photo in [("4 faces", load_image(family)), ("31 faces", council)]:
            scale, times = (12e6 / photo.shape[0] / photo.shape[1]) ** 0.5, []
            for attempt in range(3):
                path = folder / f"{name[0]}-{attempt}.jpg"
                path.write_bytes(
                    to_jpeg(resize(photo, *(int(s * scale) for s in photo.shape[1::-1])))
                )
                started = time.perf_counter()
                tab.set_input_files("#group-upload input[type=file]", path)
                tab.wait_for_function(
                    f"document.querySelector('#group-photo img')?.alt.startsWith('{path.name}')"
                )
                times.append(1000 * (time.perf_counter() - started))
            results[f"upload to annotated photo, 12 MP, {name}, ms"] = statistics.median(times)
        results |= _explorer(tab, app)
        results |= _large_table(tab, folder)
        results["peak memory with that table, MB"] = megabytes(app.process.pid)
    return results


def _explorer(tab: Any, app: RunningApp) -> dict[str, float]:
    def open_explorer() -> None:
        tab.get_by_role("tab", name="Confusion explorer").click()
        tab.wait_for_function("document.querySelector('#explorer-detail img')")

    results = {"RAF-DB test, first opening, ms": milliseconds(open_explorer, 1, False)}
    tab.goto(app.url)
    tab.wait_for_selector("#group-examples button")
    results["RAF-DB test, later opening, ms"] = milliseconds(open_explorer, 1, False)
    results["cell click, ms"] = _cell_click(tab)
    faces = [f"#explorer-faces .tiles button:nth-child({n})" for n in range(2, 9)]
    results["face click, ms"] = _clicks(tab, faces, "#explorer-detail")
    return results


def _large_table(tab: Any, folder: Path) -> dict[str, float]:
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.dirichlet(np.ones(7), 500_000).round(4), columns=EMOTIONS)
    table = table.assign(
        label=random.choice(EMOTIONS, len(table)), age=random.integers(5, 90, len(table))
    )
    table.to_csv(folder / "large.csv", index_label="id")
    tab.set_viewport_size({"width": 1700, "height": 900})
    tab.get_by_role("tab", name="Your data").click()
    tab.set_input_files("#own-files input[type=file]", folder / "large.csv")
    tab.wait_for_selector("#own-files a[download]")

    def open_table() -> None:
        tab.get_by_role("button", name="Open these files").click()
        tab.get_by_text("500,000 faces").wait_for()

    return {
        "500,000 predictions, opening, ms": milliseconds(open_table, 1, False),
        "500,000 predictions, cell click, ms": _cell_click(tab),
    }


def _cell_click(tab: Any) -> float:
    pairs = [(3, 3), (4, 6), (0, 0), (3, 6), (2, 2), (6, 4), (6, 6)]  # right and wrong by turns
    cells = [f"#explorer-matrix [data-pick='{{\"cell\": [{a}, {b}]}}']" for a, b in pairs]
    return _clicks(tab, cells, "#explorer-faces")


def _clicks(tab: Any, buttons: list[str], result: str) -> float:
    times = []
    for button in buttons:
        tab.wait_for_timeout(400)
        times.append(tab.evaluate(_TIME_CLICK, [button, result]))
    return statistics.median(times)


def live() -> dict[str, Any]:
    photo = (data_folder() / "photos/family.jpg").read_bytes()
    with _app_and_browser() as (app, browser, _):
        time.sleep(8)
        results: dict[str, Any] = {"four viewers over HTTP": _without_browser(app, photo)}
        tabs = [_start_camera(browser, app)]
        results["one viewer"] = _watch(tabs)
        tabs += [_start_camera(browser, app) for _ in range(3)]
        with ThreadPoolExecutor(1) as pool:
            upload = pool.submit(milliseconds, lambda: _predict(app, photo), 5)
            results["the slowest of four viewers"] = _watch(tabs)
        return results | {"a photo upload meanwhile, ms": upload.result()}


def _without_browser(app: RunningApp, photo: bytes) -> dict[str, float]:
    """The server's share alone, as when the viewers sit at computers of their own."""
    frames = list(map(to_jpeg, one_face_frames()))

    def results_a_second(viewer: int) -> float:
        with httpx.Client(base_url=app.url, params={"stream": viewer}) as client:
            started = time.perf_counter()
            for frame in frames:
                assert client.post("/live/frame", content=frame).json()["results"]
            return len(frames) / (time.perf_counter() - started)

    with ThreadPoolExecutor(4) as pool:
        rates = pool.map(results_a_second, range(4))
        upload = milliseconds(lambda: _predict(app, photo), 5)
        return {"the slowest, results a second": min(rates), "a photo upload meanwhile, ms": upload}


def _start_camera(browser: Any, app: RunningApp) -> Any:
    tab = browser.new_context(permissions=["camera"]).new_page()
    tab.goto(app.url)
    tab.get_by_role("tab", name="Live").click()
    tab.get_by_role("button", name="Start camera").click()
    tab.wait_for_selector("#live .tracks button")
    return tab


def _watch(tabs: list[Any]) -> dict[str, float]:
    """Medians of what the pages themselves show."""
    time.sleep(1.5)
    readings = []
    for _ in range(12):
        time.sleep(0.4)
        lines = [tab.evaluate("document.querySelector('#live .speed').textContent") for tab in tabs]
        readings.append([[int(word) for word in line.split() if word.isdigit()] for line in lines])
    rates, delays = np.median(readings, axis=0).T
    return {"results a second": rates.min(), "frame to label, ms": delays.max()}
