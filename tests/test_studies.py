import json
import sys
from dataclasses import replace

import numpy as np
import pytest

from analysis import appearance, arms, backbones, ensembles, identity, imbalance, kfold, scoring
from mien import MienError
from mien.datasets import Dataset
from mien.evaluation import Predictions
from mien.evaluation.sources import study_of_table
from mien.labels import EMOTIONS
from mien.models.checkpoint import WEIGHTS, Checkpoint, ModelConfig
from mien.training.answers import Answers, Logits
from mien.training.folds import OUT_OF_FOLD
from mien.training.recipe import read_recipe

from .helpers import made_up_predictions, mien, noise

SHARES = np.array([0.1, 0.03, 0.05, 0.4, 0.15, 0.07, 0.2])
LABELS = np.random.default_rng(0).choice(7, 3000, p=SHARES)


def made_up_answers(random, skill=1.5):
    """The logits of an ideal plain model: the evidence, and the class prior once."""

    def part():
        evidence = random.normal(size=(len(LABELS), 7)) + skill * np.eye(7)[LABELS]
        views = np.stack([skill * evidence + np.log(SHARES)] * 2)
        return {"rafdb": Logits(np.arange(len(LABELS)).astype(str), LABELS, views)}

    return Answers(part(), {}, part(), SHARES)


def pretend_trained(run, answers):
    Checkpoint(run.folder, ModelConfig(backbone="lenet", labels=EMOTIONS, size=32)).save_config()
    (run.folder / WEIGHTS).touch()
    rows = [{"loss": run.recipe.seed, "score": score, "seconds": 1} for score in (0.1, 0.3, 0.2)]
    (run.folder / "history.json").write_text(json.dumps({"epochs": rows}))
    answers.save(run.folder)


@pytest.fixture
def finished_runs(tmp_path, monkeypatch):
    """Every RAF-DB arm as if it had been trained; the focal EfficientNet is a poor model."""
    monkeypatch.setattr(arms, "RUNS", tmp_path)
    random = np.random.default_rng(1)
    names = {f"imbalance/{arm}" for arm in imbalance.ARMS}
    for name in sorted(names | {recipe for _, recipe in backbones.ARMS.values()}):
        for recipe, seed in [(name, 0), *((f"{name}-full", seed) for seed in arms.FULL_SEEDS)]:
            answers = made_up_answers(random, 0.2 if "net-focal" in name else 1.5)
            pretend_trained(arms.planned(recipe, seed), answers)


@pytest.mark.parametrize(
    "study", ["imbalance", "backbones", "ckplus", "identity", "kfold", "three_class"]
)
def test_the_arms_of_a_study_have_the_same_budget(study):
    paths = [path for path in (arms.RECIPES / study).glob("*.toml") if "full" not in path.stem]
    assert len({(r.epochs, r.patience, r.size) for r in map(read_recipe, paths)}) == 1


@pytest.mark.parametrize("path", sorted(arms.RECIPES.glob("*/*-full.toml")), ids=lambda p: p.stem)
def test_a_full_length_recipe_differs_only_in_length_and_size(path):
    full, short = read_recipe(path), read_recipe(path.with_stem(path.stem.removesuffix("-full")))
    assert full.epochs > short.epochs
    assert full.model_copy(update=short.model_dump(include={"epochs", "patience", "size"})) == short


def test_spread_is_the_sample_deviation_and_unknown_for_one_run():
    assert scoring.spread([1, 2, 3]) == {"mean": 2, "std": 1, "values": [1, 2, 3]}
    assert scoring.spread([1])["std"] is None


def test_scores_leave_out_a_class_without_faces():
    chances = np.eye(3)[[0, 0, 0, 0]]
    found = scoring.scores(
        [Predictions(EMOTIONS[:3], np.arange(4), np.array([0, 0, 0, 1]), chances)]
    )
    assert (found["accuracy"]["mean"], found["mean_recall"]["mean"]) == (0.75, 0.5)
    assert (found["macro_precision"]["mean"], list(found["recall"])) == (0.375, [*EMOTIONS[:2]])
    assert found["confusion_matrix"] == [[3, 0, 0], [1, 0, 0], [0, 0, 0]]


@pytest.mark.parametrize(("skill", "area"), [(0, 0.5), (20, 1)])
def test_auc(skill, area):
    assert scoring.auc(made_up_predictions(skill=skill)) == pytest.approx(area, abs=0.05)


def test_accuracy_peaks_with_the_prior_and_mean_recall_without(finished_runs):
    found = json.loads(json.dumps(imbalance.study(full=True)))
    sweep, plain = found["prior_sweep"], found["arms"]["plain"]
    for figure, weight in [("accuracy", 1), ("mean_recall", 0)]:
        assert max(sweep, key=lambda row: row[figure])["weight"] == pytest.approx(weight, abs=0.31)
    assert {row["weight"]: row["accuracy"] for row in sweep}[1] == plain["accuracy"]["mean"]
    assert plain["curves"] == {"epoch": [1, 2, 3], "training_loss": [1, 1, 1]}
    assert plain["kept_epoch"] == [2, 2, 2]
    assert found["stacked_ensemble"]["accuracy"]["mean"] > plain["accuracy"]["mean"]


def test_members_that_err_apart_gain_and_a_poor_one_weighs_less(finished_runs):
    found = ensembles.study()
    fitted, by_accuracy = (found["ensembles"][name] for name in ("fitted", "by-accuracy"))
    assert by_accuracy["weights"]["efficientnet-focal"]["mean"] < 1 / 3
    assert fitted["gain"]["mean"] > 0.05
    assert sum(share["mean"] for share in found["agreement"].values()) == pytest.approx(1)


def test_backbones_compare_the_same_seeds(finished_runs):
    for full, runs in [(False, 1), (True, 3)]:
        assert {arm["runs"] for arm in backbones.study(full)["arms"].values()} == {runs}


def test_folds_are_scored_one_by_one_and_their_table_opens(tmp_path, monkeypatch):
    monkeypatch.setattr(arms, "RUNS", tmp_path)
    ids = [str(number) for number in range(100)]
    faces = Dataset("made up", "train", EMOTIONS, ids, LABELS[:100], lambda i: noise(int(i)), "")
    monkeypatch.setattr(kfold, "load_dataset", lambda *_: faces)
    random = np.random.default_rng(0)
    for run in (arms.planned(f"kfold/{scheme}") for scheme in kfold.SCHEMES):
        for number, fold in enumerate(run.folds or [run]):
            answers, rows = made_up_answers(random), slice(number, None, 5)
            (whole,) = answers.test.values()
            own = Logits(whole.ids[rows], whole.labels[rows], whole.views[:, rows])
            pretend_trained(fold, replace(answers, held_out={"fer2013": own}))
    found = kfold.study()
    assert [scheme["runs"] for scheme in found["schemes"].values()] == [1, 5, 5]
    assert found["window"]["faces_per_class"]["Happiness"] == (faces.labels == 3).sum() // 5
    table, pictures = (tmp_path / "kfold/stratified" / f for f in (OUT_OF_FOLD, kfold.PICTURES))
    assert len(study_of_table(table, pictures).pictures) == len(faces)
    scored = mien("evaluate", table, "--json")
    assert json.loads(scored.stdout)["confusion_matrix"] == found["out_of_fold"]["confusion_matrix"]


def test_small_networks_are_scored_without_the_mirror_image(tmp_path, monkeypatch):
    monkeypatch.setattr(arms, "RUNS", tmp_path)
    views = np.stack([np.eye(7), -2 * np.eye(7)])
    logits = {"any": Logits(np.arange(7).astype(str), np.arange(7), views)}
    for arm, accuracy in [("identity/lenet", 1), ("imbalance/plain", 0)]:
        pretend_trained(run := arms.planned(arm), Answers({}, logits, {}, SHARES))
        assert scoring.predictions_of(run, "held_out").correct.mean() == accuracy


def test_nearest_pixels_name_only_people_who_were_in_training():
    random, people = np.random.default_rng(0), np.arange(40) // 4
    pixels = random.normal(size=(10, 50))[people] + 0.1 * random.normal(size=(40, 50))
    assert identity.nearest_pixels_accuracy(pixels, people, np.arange(40) % 4 == 0) == 1
    assert identity.nearest_pixels_accuracy(pixels, people, people < 3) == 0


@pytest.fixture
def shape():
    return np.random.default_rng(0).uniform(20, 44, (30, 2)) @ [1, 1j]


def test_a_shape_is_the_same_wherever_and_however_it_stands(shape):
    first, second = appearance.normalised(np.array([shape, 2 * np.exp(0.4j) * shape + 9]), shape)
    assert first == pytest.approx(second)


def test_a_texture_follows_its_landmarks_and_ignores_the_light(shape):
    grey = np.random.default_rng(0).integers(0, 100, (64, 64), np.uint8)
    moved = 2 * np.roll(grey, (3, 7), axis=(0, 1)) + 20
    first, second = appearance.textures([grey, moved], np.array([shape, shape + 7 + 3j]), shape)
    assert first == pytest.approx(second, abs=1e-6)


def test_the_appearance_model_finds_a_planted_expression_and_learns_from_training_alone(shape):
    random, labels, is_train = np.random.default_rng(0), np.arange(60) % 3, np.arange(60) < 42
    shapes = shape + 0.2 * random.normal(size=(60, 30))
    shapes[np.arange(60), labels] += 6j
    greys = random.integers(0, 256, (60, 64, 64), np.uint8)
    found = appearance.features(greys, shapes, is_train)
    chances = appearance.classify(found[is_train], labels[is_train], found[~is_train])
    assert (chances.argmax(axis=1) == labels[~is_train]).all()
    shapes[~is_train] += random.normal(size=(18, 30))
    assert appearance.features(greys, shapes, is_train)[is_train] == pytest.approx(found[is_train])


def test_missing_landmarks_say_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "dlib", None)
    with pytest.raises(MienError, match="pip install dlib"):
        appearance.find_landmarks([])
