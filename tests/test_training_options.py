"""Folds, losses, distillation and ensembles, on a task that takes seconds to learn."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from torch.nn.functional import cross_entropy

from mien import ModelError, RecipeError, Recognizer
from mien.evaluation import Study
from mien.evaluation.table import read_predictions
from mien.training.answers import Answers, Logits, read_answers
from mien.training.augment import _compressed, augment
from mien.training.data import Examples, TrainingData, prepare
from mien.training.ensemble import fit_weights
from mien.training.finish import finish
from mien.training.losses import Loss
from mien.training.optimizer import learning_rate
from mien.training.recipe import Recipe
from mien.training.run import Run
from mien.training.splits import window_rows
from mien.training.views import draw_views

from .helpers import mien, tinted, tiny


@pytest.fixture
def train(colours, tmp_path):
    return lambda **changes: finish(Run.create(tiny(colours, **changes), tmp_path))


@pytest.fixture
def data(colours):
    return prepare(tiny(colours), None)


def answers_of(model):
    recognizer = Recognizer(model)
    chances = recognizer.classify([tinted(500, 0), tinted(501, 2)])
    return [recognizer.labels[best] for best in chances.argmax(axis=1)]


def test_folds_read_every_face_once_and_open_as_a_table(train):
    run = train(folds=3, epochs=4)
    table = read_predictions(run.folder / "out-of-fold.csv")
    assert len(set(table.ids)) == len(table) == 96 and table.correct.mean() > 0.9
    for fold in run.folds:
        data = prepare(fold.recipe, None)
        (held_out,) = data.held_out.values()
        assert len(held_out) == 32 and not set(held_out.ids) & set(data.train.ids)


def test_windows_tile_the_largest_class_and_top_up_the_others():
    labels = np.random.default_rng(0).permutation([0] * 100 + [1] * 30 + [2] * 5)
    windows = np.array([window_rows(labels, fold, 5, seed=0) for fold in range(1, 6)])
    assert [np.bincount(labels[window]).tolist() for window in windows] == [[20, 20, 5]] * 5
    assert (windows.sum(axis=0)[labels == 0] == 1).all()
    assert windows[1, np.flatnonzero(labels == 1)[20:]].all()


def test_a_small_network_of_two_classes_is_a_checkpoint_like_any_other(train, colours):
    run = train(backbone="lenet", head=[16], classes=["sad", "happy"], size=48, epochs=1)
    recognizer = Recognizer(run.folder)
    assert recognizer.labels == ["Sadness", "Happiness"]
    assert recognizer.explain(tinted(1, 0)).heatmap().shape == (12, 12)
    assert Study.run(recognizer, colours, "train").metrics.matrix.sum(axis=1).tolist() == [48, 48]
    assert b"training_accuracy" in next(run.folder.glob("tensorboard/events.*")).read_bytes()


def test_a_network_that_never_saw_a_mirror_image_is_not_shown_one(train):
    assert Recognizer(train(epochs=1, augment="geometric").folder).flip
    run = train(epochs=1, augment="none")
    (logits,) = read_answers(run.folder).validation.values()
    assert not Recognizer(run.folder).flip and np.array_equal(logits.mean, logits.views[0])


def test_a_model_that_names_people_is_refused(real_data, tmp_path):
    settings = {"predict": "subject", "backbone": "lenet", "size": 32, "remove_duplicates": False}
    recipe = Recipe(data="ckplus", epochs=1, validation_share=0, test_share=0.3, **settings)
    run = finish(Run.create(recipe, tmp_path), real_data("ckplus"))
    assert len(read_answers(run.folder).held_out["ckplus"].ids) == 276
    with pytest.raises(ModelError, match="identifies nobody"):
        Recognizer(run.folder)


def test_losses_equal_their_definitions():
    labels = torch.tensor([0] * 6 + [1] * 3 + [2])
    targets, logits = torch.eye(3)[labels], torch.randn(10, 3, generator=torch.manual_seed(0))
    shares = targets.mean(dim=0)
    data = SimpleNamespace(
        train=SimpleNamespace(targets=targets.numpy()), class_shares=shares.numpy
    )

    def loss(**keys):
        recipe = Recipe(data="any", **({"label_smoothing": 0} | keys))
        found = Loss(recipe, data, "cpu")(logits, targets, torch.arange(10), None)
        return pytest.approx(found.item(), rel=1e-5)

    plain = cross_entropy(logits, labels, reduction="none")
    assert loss(label_smoothing=0.2) == cross_entropy(logits, labels, label_smoothing=0.2).item()
    assert loss(class_weights=True) == cross_entropy(logits, labels, weight=1 / shares).item()
    assert loss(loss="focal", focal_gamma=3) == (plain * (1 - (-plain).exp()) ** 3).mean().item()
    assert loss(loss="logit-adjusted") == cross_entropy(logits + shares.log(), labels).item()


def test_each_face_is_given_the_prior_of_its_own_data_set():
    labels, sources = np.array([0, 0, 0, 1, 0, 1, 1, 1]), np.repeat([0, 1], 4)
    train = Examples(np.empty(8), np.eye(2, dtype="float32")[labels], np.arange(8))
    data = TrainingData(("a", "b"), train, sources, np.ones(8), {}, {}, {}, 0, "")
    recipe = Recipe(data=["first", "second"], given_priors={"first": 1, "second": 0.5})
    loss = Loss(recipe.model_copy(update={"label_smoothing": 0}), data, "cpu")

    def chance_of_a(row):  # for a network that has no opinion
        found = loss(torch.zeros(1, 2), torch.eye(2)[:1], torch.tensor([row]), None)
        return (-found).exp().item()

    assert chance_of_a(0) == pytest.approx(3 / 4)
    assert chance_of_a(7) == pytest.approx(1 / (1 + 3**0.5))
    with pytest.raises(ValueError, match="names 'third', which is not in 'data'"):
        Recipe(data="first", given_priors={"third": 1})


def test_the_rate_halves_on_a_plateau():
    recipe = Recipe(data="any", schedule="plateau", learning_rate=1)
    history = [{"score": score} for score in [1, 2, 2, 2, 2, 3, 1, 1, 1]]
    rates = [learning_rate(recipe, 0, history[:epochs]) for epochs in (0, 4, 5, 8, 9)]
    assert rates == [1, 1, 0.5, 0.5, 0.25]


def test_a_view_blends_pictures_and_labels_alike(data):
    recipe = Recipe(data="any", augment="none", blend=0.5)
    views = draw_views(data, recipe, np.random.default_rng(0))
    faces = views.render(torch.from_numpy(data.train.pictures))
    happiness = views.blended(torch.from_numpy(data.train.targets))[:, 3]
    redness = (faces[:, 0] - faces[:, 2]).mean(dim=(1, 2))
    assert ((happiness > 0) & (happiness < 1)).any()
    assert redness.numpy() == pytest.approx(240 * happiness.numpy() - 120, abs=8)


def test_augmentation_changes_each_face_in_its_own_way(recognizer, group):
    face = torch.tensor(recognizer.analyze(group)[0].crop).permute(2, 0, 1).float()
    torch.manual_seed(0)
    faces = augment(face.repeat(64, 1, 1, 1), "rough", np.random.default_rng(0))
    assert 0 <= faces.min() <= faces.max() <= 255 and len(faces.mean(dim=(1, 2, 3)).unique()) > 50
    assert 0.5 < (_compressed(face[None, :, :50, :50]) - face[:, :50, :50]).abs().mean() < 8


def test_a_student_learns_from_its_teacher_and_not_from_the_labels(train):
    teacher = train(epochs=4)
    keys = {"teacher": str(teacher.folder), "epochs": 5, "marked_epochs": 2, "keep": "last"}
    assert answers_of(train(**keys).folder) == ["Happiness", "Sadness"]

    weights = load_file(teacher.folder / "weights.safetensors")
    for name in ("head.3.weight", "head.3.bias"):
        weights[name][[3, 4]] = weights[name][[4, 3]]
    save_file(weights, teacher.folder / "weights.safetensors")
    assert answers_of(train(**keys).folder) == ["Sadness", "Happiness"]
    with pytest.raises(RecipeError, match="validated on other faces"):
        train(seed=1, **keys)


def test_an_ensemble_adds_its_members_logits_and_explains_itself(train, tmp_path):
    vit = {"backbone": "vit_tiny_patch16_224", "inner_size": 48, "layer_decay": 0.9}
    runs = [train(epochs=4).folder, train(epochs=1, learning_rate=1e-4, **vit).folder]
    assert mien("ensemble", *runs, "--out", tmp_path / "both").exit_code == 0
    both, faces = Recognizer(tmp_path / "both"), [tinted(500, 0), tinted(501, 2)]
    aligned = torch.tensor(both.align(faces))
    logits = sum(
        member.weight * Recognizer(run).network(view)[0] / 2
        for member, run in zip(both.config.members, runs, strict=True)
        for view in (aligned, aligned.flip(2))
    )
    expected = both.config.calibration.probabilities(logits.numpy())
    assert both.classify(faces) == pytest.approx(expected, abs=0.02)
    for _, network in both.network.voters:
        maps, late_layers = network.halfway(aligned)
        assert late_layers(maps).numpy() == pytest.approx(network(aligned)[0].numpy(), abs=1e-4)
    assert both.explain(faces[0]).heatmap().max() == 1

    for others, message in [([runs[1]], "exists"), ([train(seed=1).folder], "same faces")]:
        with pytest.raises(ModelError, match=message):
            mien("ensemble", runs[0], *others, "--out", tmp_path / "both")


def test_fitted_weights_favour_the_better_member():
    random = np.random.default_rng(0)
    truth = 2 * random.normal(size=(3000, 7))
    labels = (truth + random.gumbel(size=truth.shape)).argmax(axis=1)

    def member(noise):
        logits = truth + noise * random.normal(size=truth.shape)
        validation = {"set": Logits(labels, labels, np.stack([logits, logits]))}
        return Answers(validation, {}, {}, np.full(7, 1 / 7))

    # Independent errors are best weighted by the inverse of their variance.
    assert fit_weights([member(1), member(2)]) == pytest.approx([0.8, 0.2], abs=0.05)
