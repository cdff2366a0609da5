import html
import re
import subprocess
import sys

import numpy as np
import pytest
import torch

from demo.explorer.library import Library
from demo.explorer.selection import Selection
from demo.learn import beat, remedies, trust, what_if
from demo.learn.lesson import Desk, study_results
from demo.learn.tab import LESSONS
from demo.service import Service
from mien import MienError, map_checks
from mien.alterations import Alteration
from mien.evaluation import Metrics
from mien.evaluation.prior import matrix_at_prior
from mien.evaluation.summary import Summary
from mien.models.checkpoint import Checkpoint, ModelConfig
from mien.models.network import build_network, save_checkpoint

from .helpers import ROOT, noise

THREE = ("Surprise", "Neutral", "Happiness")


def tiny_model(folder, members=0):
    """An untrained checkpoint with three classes and 48 px: as unlike the default as can be."""
    config = ModelConfig(backbone="cnn-3", labels=THREE, size=48, head=[16], licence="Tiny terms.")
    parts = [config.model_copy(update={"weight": 1 / members}) for _ in range(members)]
    config = config.model_copy(update={"members": parts})
    folder.mkdir()
    torch.manual_seed(0)
    save_checkpoint(Checkpoint(folder, config), build_network(config).state_dict())
    return folder


@pytest.fixture(scope="module")
def service(tmp_path_factory, own_data):
    return Service([str(tiny_model(tmp_path_factory.mktemp("runs") / "pair", 2))], own_data)


def desk_for(service, model="default", only=(), **picks):
    return Desk(Library(service), model, service.recognizer(model), list(only), picks)


def words(markup):
    return " ".join(html.unescape(re.sub("<[^>]+>", "", markup)).split())


@pytest.mark.parametrize("model", ["default", "pair"])
@pytest.mark.parametrize("title", [title for title in LESSONS if title != beat.LESSON.title])
def test_every_lesson_concludes_with_figures(service, title, model):
    lesson, desk = LESSONS[title], desk_for(service, model)
    answer = lesson.answer(desk, *(control.value for control in lesson.controls(desk.library)))
    assert re.search(r"\d%", answer.conclusion)
    assert not re.search(r"\b(nan|inf|None)\b", words(answer.figure + answer.conclusion))


def test_a_remedy_is_judged_by_the_results_file(service):
    arms = study_results("imbalance")["arms"]
    gain = arms["focal"]["mean_recall"]["mean"] - arms["plain"]["mean_recall"]["mean"]
    answer = remedies.answer(desk_for(service, arm="focal"), "Validation accuracy")
    verb = "gains" if gain >= 0 else "loses"
    assert f"{verb} {100 * abs(gain):.1f} points of mean recall" in words(answer.conclusion)
    assert list(answer.chart.data[1].y) == arms["focal"]["curves"]["validation_accuracy"]


def test_only_a_small_gap_is_put_down_to_luck(service):
    small, large = (
        words(remedies.answer(desk_for(service, arm=arm), "Validation accuracy").conclusion)
        for arm in ("focal", "stacked")
    )
    assert "may be luck. It" in small and "cannot explain that. It" in large


def test_a_photo_lesson_keeps_to_the_class_limit(service):
    desk = desk_for(service, only=["Neutral"], label="Fear")
    assert "Neutral goes from 100% to 100%" in words(
        what_if.answer(desk, 8, 0, 50, 0, "").conclusion
    )
    assert "Fear" not in words(trust.answer(desk).figure)


def test_a_player_who_knows_the_labels_scores_all(service):
    desk = desk_for(service, "pair")  # of its three classes, the set has seven faces
    faces = beat._test_faces(desk.library.datasets["class-photos"], service.data).with_classes(
        THREE
    )
    for place, row in enumerate(beat.dealt(faces.labels)):
        figure = beat.answer(desk).figure
        assert f"Face {place + 1} of 7" in figure and "test/" not in figure
        desk.picks[f"{faces.fingerprint} {place}"] = faces.labels[row]
    figure = beat.answer(desk).figure
    assert "You: 7 of 7" in figure and "Play more" not in figure


def test_a_round_deals_rare_classes_as_often_as_common_ones():
    labels = np.repeat(range(7), [500, 4, 4, 90, 30, 8, 200])
    rows = beat.dealt(labels)
    assert sorted(rows) == list(range(len(labels)))
    assert np.bincount(labels[rows[: beat.ROUND]]).tolist() == [2] * 7


def test_a_missing_study_is_named():
    with pytest.raises(MienError, match="analysis/results/absent.json"):
        study_results("absent")


def test_the_lessons_do_not_bring_pytorch_into_the_start():
    code = "import sys, demo.page; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT).returncode == 0


def test_a_second_shipped_model_is_loaded_only_when_chosen(tmp_path, monkeypatch):
    broken = tiny_model(tmp_path / "broken")
    (broken / "weights.safetensors").write_bytes(b"no weights")
    monkeypatch.setattr("demo.service.shipped_models", lambda: ["default", str(broken)])
    service = Service()
    assert "RAF-DB test: shipped report" in Library(service).names("broken")
    with pytest.raises(MienError, match="damaged"):
        service.recognizer("broken")
    with pytest.raises(MienError, match="damaged"):
        Service([str(broken)])


def test_a_prior_moves_accuracy_and_leaves_recall():
    metrics = Metrics(THREE, np.array([[5, 5, 0], [0, 60, 0], [0, 3, 27]]))
    assert matrix_at_prior(metrics, 0, 0.1) == pytest.approx(metrics.matrix / 100)
    matrix = matrix_at_prior(metrics, 0, 0.7)
    assert matrix.sum(axis=1) == pytest.approx([0.7, 0.2, 0.1])
    assert matrix.diagonal() == pytest.approx([0.35, 0.2, 0.09])


def test_without_fear_the_explorer_opens_on_the_most_confused_pair():
    metrics = Metrics(THREE, np.array([[50, 2, 0], [2, 60, 3], [0, 3, 27]]))
    assert Selection(Summary("m", "d", metrics, {})).of_named_cells("").cells == [(1, 2), (2, 1)]


def test_occlusion_finds_a_planted_clue_and_deletion_confirms_it():
    face = np.zeros((56, 56, 3), np.uint8)
    face[8:16, 40:48] = 250  # the cell in row 1, column 5

    def chance(faces):
        return faces[:, 8:16, 40:48].mean(axis=(1, 2, 3)) / 255

    heatmap = map_checks.occlusion(chance, face)
    assert np.argwhere(heatmap == 1).tolist() == [[1, 5]]
    assert map_checks.deletion_curve(chance, face, heatmap, [0, 0.1]).round(1).tolist() == [1, 0]
    assert map_checks.deletion_curve(chance, face, 1 - heatmap, [0.5]) > 0.9


def test_shuffling_reaches_every_member_and_spares_the_original(service):
    network = service.recognizer("pair").network
    before = [voter.head[-1].weight.clone() for _, voter in network.voters]
    shuffled = map_checks.with_shuffled_weights(network)
    for old, (_, kept), (_, new) in zip(before, network.voters, shuffled.voters, strict=True):
        assert kept.head[-1].weight.equal(old) and not new.head[-1].weight.equal(old)
        assert new.head[-1].weight.flatten().sort().values.equal(old.flatten().sort().values)


@pytest.mark.parametrize(
    ("alteration", "holds"),
    [
        (Alteration(), np.array_equal),
        (Alteration(width=200), np.array_equal),
        (Alteration(width=8), lambda old, new: new.std() < old.std() / 3),
        (Alteration(blur=0.05), lambda old, new: new.std() < old.std() / 3),
        (Alteration(light=0.5), lambda old, new: np.abs(new - old / 2).max() <= 0.5),
        (Alteration(degrees=90), lambda old, new: np.array_equal(new, np.rot90(old))),
        (
            Alteration(cover="mouth"),
            lambda old, new: (old == new)[16].all() and not new[36, 14:34].std(),
        ),
    ],
)
def test_alterations(alteration, holds):
    face = noise(0, 48)
    assert holds(noise(0, 48), alteration(face))
    assert np.array_equal(face, noise(0, 48))
