import io
import json
import sys

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from mien import Recognizer
from mien.detection import yunet
from mien.face import results_json

from ..helpers import encoded, running_app
from .conftest import downloaded


def upload(page, name, content, kind="image/jpeg", box="#group-upload"):
    page.set_input_files(
        f"{box} input[type=file]", {"name": name, "mimeType": kind, "buffer": content}
    )


@pytest.mark.parametrize(("name", "kind"), [("café 사진.jpg", "JPEG"), ("phone.heic", "HEIF")])
def test_a_rotated_upload_gives_pythons_answer_and_downloads(
    visit, app, recognizer, group, name, kind
):
    exif = Image.Exif()
    exif[0x0112] = 6
    photo = encoded(np.rot90(group), kind, exif=exif.tobytes())
    page = visit(app.url)
    upload(page, name, photo, f"image/{kind.lower()}")
    expect(page.locator("#group-faces h2")).to_have_text("3 faces")
    assert json.loads(downloaded(page, "Download JSON")) == results_json(recognizer.analyze(photo))
    assert downloaded(page, "Download CSV").splitlines()[1].startswith(b"1,Happiness")
    annotated = Image.open(io.BytesIO(downloaded(page, "Download photo")))
    assert annotated.size == group.shape[1::-1] and not annotated.getexif()


def test_best_is_chosen_by_name(visit, app, group):
    photo, page = encoded(group), visit(app.url)
    page.get_by_label("Model", exact=True).click()
    page.get_by_role("option", name="best").click()
    upload(page, "group.png", photo, "image/png")
    expect(page.locator("#group-faces h2")).to_have_text("3 faces", timeout=120_000)
    expected = results_json(Recognizer("best").analyze(photo))
    assert json.loads(downloaded(page, "Download JSON")) == expected


def test_a_bad_upload_replaces_the_last_result_with_its_cause(visit, app):
    page = visit(app.url)
    page.locator("#group-examples button").first.click()
    expect(page.locator("#group-faces h2")).to_have_text("3 faces")
    upload(page, "notes.jpg", b"no picture")
    expect(page.locator("#group-photo [role=alert]")).to_contain_text("notes.jpg is not an image")
    expect(page.locator("#group-faces h2")).to_have_count(0)


def test_paste_and_camera(visit, app, group):
    page = visit(app.url, permissions=["camera", "clipboard-read", "clipboard-write"])
    page.evaluate(
        "bytes => navigator.clipboard.write([new ClipboardItem("
        "{'image/png': new Blob([new Uint8Array(bytes)], {type: 'image/png'})})])",
        list(encoded(np.ascontiguousarray(group[:330:2, :378:2]))),
    )
    page.locator("#group-upload").get_by_label("Paste from clipboard").click()
    expect(page.locator("#group-faces h2")).to_have_text("1 face")
    page.locator("#group-upload").get_by_label("Capture from camera").click()
    page.locator("#group-upload").get_by_text("Click to Access Webcam").click()
    page.wait_for_function("document.querySelector('#group-upload video').currentTime > 0.3")
    page.locator("#group-upload").get_by_label("capture photo").click()
    expect(page.locator("#group-faces h2")).to_have_text("2 faces")


def test_from_a_group_to_why(visit, app):
    page = visit(app.url)
    page.locator("#group-examples button").first.click()
    page.locator("#group-photo [data-pick]").nth(1).click()
    expect(page.locator("#single-picker h2")).to_contain_text("Face 2 looks like")
    expect(page.locator("#single-bars .point")).to_have_count(7)
    expect(page.locator("#single-maps button")).to_have_count(7)

    page.locator("#single-picker button").first.click()
    expect(page.locator("#single-why")).to_contain_text("Why Happiness?")
    heat = page.locator("#single-why .heat").first
    before = heat.get_attribute("src")
    page.locator("#single-maps button", has_text="Fear").click()
    expect(page.locator("#single-why")).to_contain_text("Why Fear?")
    page.get_by_label("Rather than").click()
    page.get_by_role("option", name="Surprise").click()
    expect(page.locator("#single-why")).to_contain_text("Why Fear rather than Surprise?")
    assert heat.get_attribute("src") != before
    page.get_by_label("number input for Map opacity").fill("0.2")
    expect(heat).to_have_css("opacity", "0.2")


def test_a_class_subset_relabels_the_open_photo(visit, app):
    page = visit(app.url, "Single face")
    page.locator("#single-examples button", has_text="Eileen").click()
    expect(page.locator("#single-picker h2")).to_contain_text("Happiness")
    page.locator("#only input").click()
    page.get_by_role("option", name="Neutral").click()
    expect(page.locator("#single-picker h2")).to_contain_text("Neutral, 100%")


def test_another_detector_reads_the_open_photo_again(visit, real_data):
    data = real_data("yunet")
    photo = (real_data("photos") / "photos/meeting.jpg").read_bytes()
    expected = Recognizer(detector=yunet.weights_file(data)).analyze(photo)
    with running_app([sys.executable, "app.py", "--data", data]) as app:
        page = visit(app.url)
        upload(page, "meeting.jpg", photo)
        expect(page.locator("#group-faces h2")).to_have_text("4 faces")
        page.get_by_label("Face detector").click()
        page.get_by_role("option", name="YuNet").click()
        expect(page.locator("#group-faces h2")).to_have_text("5 faces")
        assert json.loads(downloaded(page, "Download JSON")) == results_json(expected)
        page.close()


@pytest.mark.parametrize(
    ("query", "result"), [("", "#group-faces h2"), ("?view=explorer", "#explorer-detail img")]
)
def test_nothing_is_wider_than_a_phone(visit, app, query, result):
    page = visit(app.url + query, viewport={"width": 375, "height": 740})
    page.locator(
        "#explorer-matrix [data-pick='{\"cell\": [1, 3]}']" if query else "#group-examples button"
    ).first.click()
    expect(page.locator(result).first).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
