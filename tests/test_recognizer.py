import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
import skimage.data
import sklearn.datasets
import torch
from PIL import Image
from pytorch_grad_cam import GradCAM

from analysis.wider import detection_scores, wider_photos
from mien import MienError, ModelError, Recognizer
from mien.detection import fallback, find_faces, mtcnn, networks, yunet
from mien.draw import annotate
from mien.face import percent
from mien.images import load_image, resize, shrink_to
from mien.models.network import load_network
from mien.models.quantize import safe_peaks
from mien.runtime import eager

from .helpers import EXAMPLES, ROOT, encoded, noise

PORTRAIT = EXAMPLES / "Eileen-Collins.jpg"


def test_every_kind_of_source_gives_the_same_face(recognizer):
    image = Image.open(PORTRAIT)
    sources = [PORTRAIT, str(PORTRAIT), PORTRAIT.read_bytes(), image, np.asarray(image)]
    results = [recognizer.analyze(source) for source in sources]
    assert all(result == results[0] for result in results)
    (face,) = results[0]
    assert face.emotion == "Happiness" and not face.warnings
    assert face.box == pytest.approx((180, 60, 88, 115), abs=8)
    assert all(type(number) is int for number in face.box)
    assert list(face.probabilities) == recognizer.labels
    assert sum(face.probabilities.values()) == pytest.approx(1)


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("family.jpg", 4),
        ("solvay-1927.jpg", 29),
        ("council-10mp.jpg", 31),
        ("apollo-11.jpg", 3),
        ("portrait-7mp.jpg", 1),
    ],
)
def test_real_photos(recognizer, real_data, name, count):
    faces = recognizer.analyze(real_data("photos") / "photos" / name)
    assert len(faces) == count
    assert name != "family.jpg" or {face.emotion for face in faces} == {"Happiness"}


@pytest.fixture(scope="module")
def yunet_file(real_data):
    return real_data("yunet") / "yunet" / yunet.FILE


def test_yunet_answers_as_opencv_does(yunet_file, group):
    picture = group[:, :756].copy()
    original = cv2.FaceDetectorYN.create(str(yunet_file), "", picture.shape[1::-1], 0.7)
    expected = original.detect(cv2.cvtColor(picture, cv2.COLOR_RGB2BGR))[1]
    expected = expected[expected[:, 0].argsort()]
    faces = Recognizer(detector=yunet_file, min_face=16).analyze(picture)  # so it is not shrunk
    assert len(faces) == len(expected) == 2
    # Neighbouring cells score almost alike, so in bfloat16 another of them may win.
    assert np.array([face.box for face in faces]) == pytest.approx(expected[:, :4], abs=5)
    landmarks = np.array([face.landmarks.ravel() for face in faces])
    assert landmarks == pytest.approx(expected[:, 4:14], abs=5)


def test_yunet_on_real_photos(yunet_file, real_data, group, monkeypatch):
    monkeypatch.setenv("MIEN_DATA", str(real_data("photos")))
    recognizer, photos = Recognizer(detector="YuNet"), real_data("photos") / "photos"
    names = ("solvay-1927.jpg", "council-10mp.jpg", "portrait-7mp.jpg")
    assert [len(recognizer.analyze(photos / name)) for name in names] == [29, 31, 1]
    assert [face.emotion for face in recognizer.analyze(photos / "family.jpg")] == ["Happiness"] * 4
    on_its_side = recognizer.analyze(np.rot90(group[:, :756]))
    assert len(on_its_side) == 2 and "Happiness" in [face.emotion for face in on_its_side]
    assert recognizer.analyze(sklearn.datasets.load_sample_image("flower.jpg")) == []
    for shape in [(1, 1), (3000, 2), (25, 9000)]:
        assert recognizer.analyze(np.zeros((*shape, 3), np.uint8)) == []


def test_a_detector_that_cannot_be_had_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "cut.onnx").write_bytes(b"not a network")
    causes = {"yunet": "cannot be fetched", "cut.onnx": "is damaged", "hog": "neither a detector"}
    for detector, cause in causes.items():
        with pytest.raises(ModelError, match=cause):
            Recognizer(detector=detector)


def test_pictures_without_a_face_yield_nothing(recognizer):
    cat = skimage.data.chelsea()
    pictures = [*sklearn.datasets.load_sample_images().images, cat, cat[:, 90:390]]
    pictures += [skimage.data.coffee(), skimage.data.rocket(), skimage.data.coins()]
    assert [recognizer.analyze(picture) for picture in pictures] == [[]] * len(pictures)


@pytest.mark.parametrize("shape", [(1, 1), (1, 3000), (3000, 2), (19, 19), (20, 20), (25, 9000)])
def test_odd_shapes(recognizer, shape):
    picture = np.full((*shape, 3), 90, np.uint8)
    assert recognizer.analyze(picture) == []
    assert recognizer.classify([picture]).shape == (1, 7)


def test_haar_finds_a_face_when_it_gets_its_try(group):
    wide = group[:, :756]
    assert len(fallback.haar(mtcnn.Pyramid(wide))) >= 2
    assert len(fallback.verified_guesses(wide, 20)) == 2


def test_only_an_upright_face_spares_the_search_on_its_side(real_data):
    photo = load_image(real_data("photos") / "photos/portrait-7mp.jpg")
    found = mtcnn.detect(photo, 200)
    assert fallback.looks_upright(photo, found)
    turned = found.moved(np.array([[0, 1, 0], [-1, 0, photo.shape[1]]]))
    assert not fallback.looks_upright(np.rot90(photo).copy(), turned)


def test_the_wider_photos_give_as_many_faces_as_stock_mtcnn(real_data, monkeypatch):
    monkeypatch.setenv("MIEN_DATA", str(real_data("widerface")))
    photos = wider_photos()
    found = [find_faces(load_image(photo.content)).boxes for photo in photos]
    scores = detection_scores(photos, found)
    assert scores["recall"] >= 0.844 and scores["precision"] >= 0.909  # the benchmark's textbook


def test_a_face_cut_by_the_corner(recognizer, group):
    picture = group[110:400, 135:370]
    (face,) = recognizer.analyze(picture)
    assert face.box[:2] == pytest.approx((0, 0), abs=4) and min(face.box) >= 0
    assert face.emotion == "Happiness"


def test_a_tight_crop_and_a_whole_photo_both_work_both_ways(recognizer):
    crop = recognizer.analyze(PORTRAIT)[0].crop
    assert [face.emotion for face in recognizer.analyze(crop)] == ["Happiness"]
    chances = recognizer.classify([crop, resize(crop, 32, 32), PORTRAIT, encoded(crop[..., 1])])
    assert (chances[:, recognizer.labels.index("Happiness")] > 0.7).all()
    assert np.abs(recognizer.align([PORTRAIT])[0].astype(int) - crop).mean() < 15


@pytest.mark.parametrize("turns", [1, 3])
def test_a_photo_on_its_side_is_still_read(recognizer, group, turns):
    faces = recognizer.analyze(np.rot90(group[:, :756], turns))
    assert len(faces) == 2 and "Happiness" in [face.emotion for face in faces]


def test_three_hundred_faces_are_found_marked_and_drawn(recognizer, group):
    crowd = np.tile(shrink_to(group[40:300, 70:310], 48), (15, 20, 1))
    before = crowd.copy()
    faces = recognizer.analyze(crowd)
    assert len(faces) == 300 and all(face.small for face in faces)
    assert (annotate(crowd, faces) != crowd).any() and (crowd == before).all()


def test_a_class_subset(recognizer):
    (face,) = recognizer.analyze(PORTRAIT, only=["SAD", "neutral"])
    assert face.probabilities["Sadness"] + face.probabilities["Neutral"] == pytest.approx(1)
    with pytest.raises(MienError, match="'bored' is not a known class"):
        recognizer.analyze(noise(0), only=["bored"])


def test_classify_takes_lists_only(recognizer):
    assert recognizer.classify([]).shape == (0, 7)
    with pytest.raises(MienError, match="pass \\[face\\]"):
        recognizer.classify(noise(0))


def test_only_certainty_is_shown_as_100_percent():
    shown = [percent(share) for share in (0, 0.9949, 0.995, 0.99999, 1)]
    assert shown == ["0%", "99%", ">99%", ">99%", "100%"]


def test_the_mirror_image_is_read_only_where_there_is_doubt(recognizer, group):
    clear = np.stack([face.crop for face in recognizer.analyze(group)])
    crops = np.concatenate([clear, clear // 2 + np.roll(clear, 1, axis=0) // 2, clear[:, ::-1]])
    once, twice = (Recognizer(flip=flip).read(crops).probabilities for flip in (False, True))
    is_sure = once.max(axis=1, keepdims=True) >= 0.7
    assert 0 < is_sure.sum() < len(crops)
    assert (np.abs(once - twice).max(axis=1) > 0).all()
    assert recognizer.read(crops).probabilities == pytest.approx(np.where(is_sure, once, twice))


def test_compiled_networks_answer_as_pytorch_does(recognizer, group):
    crops = np.stack([face.crop for face in recognizer.analyze(group)])
    logits, _ = eager(load_network(recognizer.checkpoint), "cpu")(crops)
    expected = recognizer.config.calibration.probabilities(logits)
    exact = Recognizer(int8=False).read(crops, flip=False).probabilities
    assert exact == pytest.approx(expected, abs=0.03)
    assert recognizer.read(crops, flip=False).probabilities == pytest.approx(expected, abs=0.06)
    for name, (height, width) in networks.SHAPES.items():
        pictures = np.stack([resize(crop, width, height) for crop in crops])
        original = eager(networks.build(name), "cpu")(pictures)
        for fast, slow in zip(networks.engine(name)(pictures), original, strict=True):
            errors = np.abs(fast - slow)  # in integers, a rare window is well off
            assert errors.mean() < 0.012 and np.percentile(errors, 99) < 0.06


@pytest.mark.parametrize("instructions", ["AVX2", "AVX512_CORE"])
def test_an_older_processor_gives_the_same_answers(recognizer, tmp_path, instructions):
    """Without bfloat16 and VNNI, where sums of 8-bit products could overflow."""
    photo, crops = EXAMPLES / "A-group.jpg", tmp_path / "crops.npy"
    faces = recognizer.analyze(photo)
    np.save(crops, [face.crop for face in faces])  # a landmark's last digit must not matter here
    program = (
        "import sys, numpy, mien; recognizer = mien.Recognizer();"
        "print([list(face.box) for face in recognizer.analyze(sys.argv[1])]);"
        "print(recognizer.read(numpy.load(sys.argv[2])).probabilities.tolist())"
    )
    command = [sys.executable, "-c", program, photo, crops]
    variables = os.environ | {"ONEDNN_MAX_CPU_ISA": instructions}
    printed = subprocess.check_output(command, cwd=ROOT, env=variables)
    boxes, chances = map(json.loads, printed.splitlines())
    for box, row, face in zip(boxes, chances, faces, strict=True):
        assert box == pytest.approx(face.box, abs=3)
        assert row == pytest.approx(list(face.probabilities.values()), abs=0.06)


def test_integers_are_used_only_where_they_keep_the_answers(recognizer, group):
    crops = torch.tensor(np.stack([face.crop for face in recognizer.analyze(group)]))
    network = load_network(recognizer.checkpoint)
    assert safe_peaks(network, crops).keys() == recognizer.config.activation_peaks.keys() != set()
    # One huge, unused channel leaves the others no resolution.
    block = network.backbone.layer4[1]
    block.bn1.bias.data[0], block.conv2.weight.data[:, 0] = 1e4, 0
    assert safe_peaks(network, crops) == {}


def test_grad_cam_equals_the_packages_on_the_whole_network():
    recognizer = Recognizer(flip=False)
    face, network = recognizer.analyze(PORTRAIT)[0], load_network(recognizer.checkpoint)
    whole = torch.nn.Sequential(network.backbone, network.head)
    pixels = torch.tensor(face.crop[None]).permute(0, 3, 1, 2)
    top = (torch.eye(7)[recognizer.labels.index(face.emotion)] - 1 / 7).dot
    original = GradCAM(whole, [network.backbone.layer3])
    expected = original((pixels - network.mean) / network.std, [top])[0]
    explanation = recognizer.explain(face)
    enlarged = cv2.resize(explanation.heatmap(), expected.shape)
    assert np.abs(enlarged / enlarged.max() - expected).max() < 0.02
    # Another batch size rounds otherwise, which can tip a ReLU that sits at zero.
    assert explanation.heatmaps()["Happiness"] == pytest.approx(
        explanation.heatmap("happy"), abs=0.01
    )
    assert not np.allclose(
        explanation.contrast("happy", "sad"), explanation.contrast("sad", "happy")
    )


def test_a_smile_is_not_explained_by_the_forehead(recognizer):
    heatmap = recognizer.explain(recognizer.analyze(PORTRAIT)[0]).heatmap("Happiness")
    assert heatmap[3:].mean() > heatmap[:2].mean()


def test_best_reads_and_explains_as_its_network_does(group):
    best = Recognizer("best")
    crops = np.stack([face.crop for face in best.analyze(group)])
    expected = best.config.calibration.probabilities(eager(best.network, "cpu")(crops)[0])
    assert best.read(crops, flip=False).probabilities == pytest.approx(expected, abs=0.04)
    (face,) = best.analyze(PORTRAIT)
    upper, lower = np.array_split(best.explain(face).heatmap(), 2)
    assert face.emotion == "Happiness" and lower.mean() > upper.mean()


def test_threads_do_not_mix_their_results(recognizer, group):
    def work(part):
        (face,) = recognizer.analyze(group[:, part * 378 : (part + 1) * 378])
        return face, recognizer.explain(face).heatmap().tolist()

    alone = [work(part) for part in range(3)]
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(work, [0, 1, 2] * 4)) == alone * 4


def test_predicting_loads_neither_telemetry_nor_pytorch(recognizer):
    recognizer.analyze(PORTRAIT)  # fills the cache
    program = (
        f"import sys, mien; assert mien.Recognizer().analyze({str(PORTRAIT)!r});"
        "print([m for m in ('openvino_telemetry', 'torch', 'gradio') if m in sys.modules])"
    )
    command = [sys.executable, "-c", program]
    assert subprocess.check_output(command, cwd=ROOT, text=True).strip() == "[]"


@pytest.mark.parametrize(
    ("file", "change", "message"),
    [
        ("weights.safetensors", lambda content: content[:1000], "is damaged"),
        ("config.json", lambda content: content[:50], "is damaged"),
        (
            "config.json",
            lambda content: content.replace(b"resnet18.tv_in1k", b"resnet34"),
            "damaged",
        ),
        (
            "config.json",
            lambda content: content.replace(b"resnet18.tv_in1k", b"hf-hub:a/b"),
            "not a backbone",
        ),
        ("config.json", lambda content: json.dumps({"format_version": 9}).encode(), "newer Mien"),
    ],
)
def test_a_damaged_checkpoint_is_named(recognizer, tmp_path, file, change, message):
    folder = shutil.copytree(recognizer.checkpoint.folder, tmp_path / "mine")
    (folder / file).write_bytes(change((folder / file).read_bytes()))
    with pytest.raises(ModelError, match=message):
        Recognizer(folder)
