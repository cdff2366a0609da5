import shutil
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn import metrics as reference

from mien import DatasetError, Recognizer
from mien.datasets import load_dataset
from mien.evaluation import Metrics, Predictions, Study, predict_dataset
from mien.evaluation.averages import attention_shares
from mien.evaluation.boundary import recalls_at
from mien.evaluation.compare import compare
from mien.evaluation.confidence import accuracy_by_coverage, calibration_error
from mien.evaluation.embeddings import embedding_map
from mien.evaluation.labels import people_agree, suspect_labels
from mien.evaluation.metrics import share
from mien.evaluation.slices import slices
from mien.evaluation.summary import read_summaries

from .helpers import made_up_predictions, save


@given(st.integers(0, 1000))
def test_metrics_equal_scikit_learns(seed):
    predictions = made_up_predictions(200, seed)
    truth, guess, metrics = predictions.labels, predictions.predicted, Metrics.of(predictions)
    assert (metrics.matrix == reference.confusion_matrix(truth, guess)).all()
    assert metrics.accuracy.value == pytest.approx(reference.accuracy_score(truth, guess))
    assert metrics.mean_recall.value == pytest.approx(
        reference.balanced_accuracy_score(truth, guess)
    )
    ours = [[c.precision.value, c.recall.value, c.f1.value] for c in metrics.per_class.values()]
    expected = reference.precision_recall_fscore_support(truth, guess)[:3]
    assert np.array(ours) == pytest.approx(np.transpose(expected))


@given(st.integers(0, 74))
def test_intervals_are_wilsons(right):
    assert share(right, 74)[1:] == pytest.approx(
        tuple(binomtest(right, 74).proportion_ci(method="wilson")), abs=1e-6
    )


def test_the_intervals_of_mean_recall_and_f1_cover_the_truth():
    truth = Metrics.of(made_up_predictions(200_000, 999))
    samples = [Metrics.of(made_up_predictions(400, seed)) for seed in range(200)]
    for pick in (lambda m: m.mean_recall, lambda m: m.per_class["Fear"].f1):
        covered = [pick(m).low <= pick(truth).value <= pick(m).high for m in samples]
        assert 0.9 < np.mean(covered) < 0.99


def test_a_class_without_faces_is_not_zero():
    predictions = made_up_predictions()
    fear = Metrics.of(predictions[predictions.labels != 1]).to_json()["per_class"]["Fear"]
    assert (fear["faces"], fear["recall"], fear["f1"]) == (0, None, None)


def test_calibration_error_and_coverage():
    chances = np.array([[0.9, 0.1]] * 10 + [[0.6, 0.4]] * 10)
    labels = np.array([0] * 10 + [0] * 4 + [1] * 6)
    predictions = Predictions(("a", "b"), np.arange(20), labels, chances)
    assert calibration_error(predictions) == pytest.approx((0.1 + 0.2) / 2)
    _, coverage, accuracy = accuracy_by_coverage(predictions)
    assert (coverage.tolist(), accuracy.tolist()) == ([1, 0.5], [0.7, 1])


def test_the_threshold_trades_one_recall_for_the_other():
    predictions = made_up_predictions()
    per_class = Metrics.of(predictions).per_class
    assert recalls_at(predictions, 1, 0, 0) == (
        per_class["Fear"].recall,
        per_class["Surprise"].recall,
    )
    fear, surprise = recalls_at(predictions, 1, 0, -2)
    assert fear > per_class["Fear"].recall and surprise < per_class["Surprise"].recall


def test_attention_on_the_mouth_is_counted_there():
    heatmap = np.zeros((100, 100))
    heatmap[70:85, 35:65] = 1
    assert attention_shares(heatmap) == {"brows": 0, "eyes": 0, "nose": 0, "mouth": 1}


def test_planted_label_errors_come_first():
    clean = made_up_predictions(skill=4)
    labels = clean.labels.copy()
    labels[:30] = (labels[:30] + 1) % 7
    assert (suspect_labels(replace(clean, labels=labels))[:30] < 30).sum() >= 27


def test_a_planted_weak_slice_comes_first():
    good, bad = made_up_predictions(skill=4), made_up_predictions(skill=0)
    age = np.random.default_rng(1).uniform(0, 100, 600)
    chances = np.where(age[:, None] > np.quantile(age, 0.8), bad.probabilities, good.probabilities)
    columns = {"age": age, "site": np.array(["a", "b"] * 300)}
    worst = slices(replace(good, probabilities=chances, columns=columns))[0]
    assert worst.column == "age" and age[worst.rows].min() > 75 and worst.error_rate.low > 0.7


def test_spellings_of_one_value_make_one_slice():
    sites = np.array(["Café", "CAFÉ", "cafe\u0301", "lab"])
    found = slices(made_up_predictions(4, columns={"site": sites}))
    assert sorted(part.rows.tolist() for part in found) == [[0, 1, 2], [3]]


def test_people_agree_at_seven_votes():
    predictions = made_up_predictions(2)
    votes = np.eye(7, dtype=int)[predictions.labels] * [[7], [6]]
    assert people_agree(replace(predictions, votes=votes)).tolist() == [True, False]


def test_the_map_keeps_classes_together():
    predictions = made_up_predictions(140, skill=6)
    rows, places = embedding_map(predictions)
    assert reference.silhouette_score(places, predictions.labels[rows]) > 0.4


def test_comparison_pairs_faces_by_id():
    weak, strong = made_up_predictions(skill=1), made_up_predictions(skill=3)
    found = compare(weak, strong[np.arange(599, 99, -1)])
    expected = np.flatnonzero(~weak.correct & strong.correct)
    assert sorted(found.fixed) == expected[expected >= 100].tolist() and len(found.broken) == 0
    assert found.difference.trace() == len(found.fixed) and found.p_value < 1e-9
    assert compare(weak, weak).p_value == 1
    with pytest.raises(DatasetError, match="different true labels"):
        compare(weak, made_up_predictions(seed=1))


@given(st.permutations(range(7)), st.integers(2, 7))
def test_models_are_compared_on_the_classes_that_they_share(order, count):
    whole, columns = made_up_predictions(skill=1), list(order[:count])
    faces = whole[np.isin(whole.labels, columns)]
    chances = faces.probabilities[:, columns]
    part = Predictions(
        tuple(whole.classes[column] for column in columns),
        faces.ids,
        np.array([columns.index(label) for label in faces.labels]),
        chances / chances.sum(axis=1, keepdims=True),
    )
    for found in (compare(whole, part), compare(part, whole)):
        assert found.before.accuracy.value == pytest.approx(part.correct.mean())
        assert not found.difference.any() and found.before.faces == len(part)
        assert set(found.limited_to) == (set(part.classes) if count < 7 else set())


def test_a_class_limit_invents_no_answer_for_a_table_without_probabilities():
    classes, said = ("Surprise", "Fear", "Anger"), [2, 0, 0]
    table = Predictions(classes, np.array(list("abc")), np.array([0, 0, 1]), np.eye(3)[said])
    limited = table.restricted(np.array([True, True, False]))
    assert limited.predicted.tolist() == said and not limited.has_probabilities


def test_predictions_survive_saving(tmp_path):
    predictions = made_up_predictions(5, columns={"site": np.array(list("abcde"), object)})
    predictions.save(tmp_path / "kept.npz")
    loaded = Predictions.load(tmp_path / "kept.npz")
    assert (loaded.probabilities == predictions.probabilities).all()
    assert (loaded.ids == predictions.ids).all() and loaded.columns["site"].tolist() == list(
        "abcde"
    )


def test_the_cache_is_used_but_never_stale(recognizer, own_data, tmp_path, cache):
    folder = shutil.copytree(own_data / "class-photos", tmp_path / "set")

    def was_computed(model=recognizer):
        calls = []
        predict_dataset(model, load_dataset(folder), lambda *_: calls.append(1))
        return bool(calls)

    assert [was_computed(), was_computed()] == [True, False]
    assert was_computed(Recognizer(flip=False))
    before = set((cache / "predictions").iterdir())
    (folder / "test/fear/0.png").rename(folder / "test/Happy/moved.png")
    assert was_computed()
    (set((cache / "predictions").iterdir()) - before).pop().write_bytes(b"PK cut short")
    assert was_computed()


def test_planted_copies_and_dark_faces_are_found(recognizer, own_data, tmp_path):
    folder = shutil.copytree(own_data / "class-photos", tmp_path / "set")
    save(folder / "test/sad/mirror.png", load_dataset(folder, "train").image(1)[:, ::-1])
    (folder / "test/sad/broken.png").write_text("no picture")
    study = Study.run(recognizer, folder)
    ids, leaks = study.predictions.ids, study.find_leaks()
    assert len(study.predictions.skipped) == 1
    assert ids[leaks.near].tolist() == ["test/sad/mirror.png"]
    assert leaks.twins[leaks.exact].tolist() == ["train/neutral/copy.png"]
    darkest = [part for part in study.slices() if part.column == "brightness"]
    assert "test/fear/24.png" in ids[min(darkest, key=lambda p: float(p.value.split()[0])).rows]
    study.read_training_split()
    assert study.neighbours(leaks.near.argmax())[0][1] == "Sadness"


def test_the_shipped_model_is_as_good_as_its_report_says(recognizer, real_data):
    measured = Study.run(recognizer, "rafdb", data=real_data("rafdb")).metrics
    reported = read_summaries(recognizer.checkpoint.folder)[0].metrics
    assert measured.accuracy.value >= 0.88
    assert measured.accuracy.value == pytest.approx(reported.accuracy.value, abs=0.005)


def test_the_shipped_report_has_an_average_for_cells_of_five_and_no_others(recognizer):
    summaries = read_summaries(recognizer.checkpoint.folder)
    assert [summary.data_name for summary in summaries] == ["RAF-DB test", "FER+ test"]
    for summary in summaries:
        for cell, count in np.ndenumerate(summary.metrics.matrix):
            assert (summary.average(*cell) is not None) == (count >= 5)
