import json

import numpy as np
import pytest
from safetensors.numpy import load_file

from mien import DatasetError, RecipeError, Recognizer
from mien.datasets import load_dataset
from mien.datasets.duplicates import has_copy_in
from mien.evaluation.confidence import calibration_error
from mien.evaluation.predictions import Predictions
from mien.images import resize
from mien.labels import EMOTIONS
from mien.models.checkpoint import Checkpoint
from mien.training.calibrate import calibrate
from mien.training.data import prepare
from mien.training.recipe import Recipe, read_recipe
from mien.training.run import Run
from mien.training.splits import validation_rows
from mien.training.trainer import Trainer

from .helpers import ROOT, mien, save, tinted, tiny


def test_the_command_trains_a_checkpoint_that_has_learnt(colours, tmp_path):
    (tmp_path / "recipe.toml").write_text(
        f"data = '{colours}'\nbackbone = 'test_resnet'\npretrained = false\nsize = 32\n"
        "batch_size = 8\nepochs = 4\nlearning_rate = 0.005"
    )
    assert mien("train", tmp_path / "recipe.toml", "--runs", tmp_path / "runs").exit_code == 0
    (folder,) = (tmp_path / "runs").iterdir()
    assert folder.name.startswith("test_resnet_colours_cross-entropy_20")
    chances = Recognizer(folder).classify([tinted(500, 0), tinted(501, 2)])
    assert [EMOTIONS[best] for best in chances.argmax(axis=1)] == ["Happiness", "Sadness"]
    assert mien("train", folder).exit_code == 0


def test_a_resumed_run_equals_an_unbroken_one(colours, tmp_path):
    recipe = tiny(colours, augment="rough", loss="logit-adjusted", balance=0.5, frozen=["conv1"])
    unbroken, broken = Run.create(recipe, tmp_path), Run.create(recipe, tmp_path)
    assert unbroken.folder != broken.folder
    list(Trainer(recipe).epochs(unbroken))
    next(Trainer(recipe).epochs(broken))
    reopened = Run.open(broken.folder)
    assert len(list(Trainer(reopened.recipe, resume=reopened).epochs(reopened))) == 2
    first, second = (load_file(run.folder / "state.safetensors") for run in (unbroken, broken))
    assert all(np.array_equal(first[name], second[name]) for name in first)

    save(colours / "train/sad/2.png", tinted(777, 2))
    with pytest.raises(DatasetError, match="has changed"):
        Trainer(recipe, resume=reopened)


def test_a_frozen_backbone_keeps_even_its_running_statistics(colours, tmp_path):
    run = Run.create(tiny(colours, frozen=[""], augment="mirror", epochs=1), tmp_path)
    trainer = Trainer(run.recipe)
    before = {name: tensor.clone() for name, tensor in trainer.network.state_dict().items()}
    list(trainer.epochs(run))
    after = trainer.network.state_dict()
    changed = {name for name in before if not before[name].equal(after[name])}
    assert changed == {"head.3.weight", "head.3.bias"}


def test_training_can_start_from_another_model(colours, recognizer):
    def first_weights(**keys):
        recipe = tiny(colours, backbone="resnet18.tv_in1k", start_from="default", **keys)
        return Trainer(recipe).network.cpu().state_dict()

    shipped = recognizer.network.state_dict()
    same, fewer = first_weights(), first_weights(classes=["Happiness", "Sadness"])
    assert all(same[name].equal(weights) for name, weights in shipped.items())
    assert all(fewer[name].equal(shipped[name]) == ("backbone" in name) for name in shipped)
    with pytest.raises(RecipeError, match="has another 'backbone'"):
        Trainer(tiny(colours, start_from="default"))


def test_early_stopping(colours, tmp_path):
    recipe = tiny(colours, epochs=30, patience=2)
    scores = [row["score"] for row in Trainer(recipe).epochs(Run.create(recipe, tmp_path))]
    assert len(scores) == np.argmax(scores) + 3 < 30


def test_a_copy_of_a_test_face_is_not_trained_on(colours):
    data = prepare(tiny(colours), None)
    assert data.duplicates_removed == 1
    assert not (data.train.pictures == tinted(0, 2)).all(axis=(1, 2, 3)).any()


def test_edited_copies_are_found_and_other_faces_are_not(recognizer, group):
    smile, *others = (face.crop for face in recognizer.analyze(group))
    copies = [smile[:, ::-1], smile // 2, resize(resize(smile, 40, 40), 112, 112)]
    assert has_copy_in(np.stack(copies + others), smile[None]).tolist() == [True] * 3 + [False] * 2


def test_validation_keeps_each_subject_on_one_side(real_data):
    dataset = load_dataset("ckplus", data=real_data("ckplus"))
    chosen, subjects = validation_rows(dataset, 0.3, 0), np.array(dataset.subjects)
    assert 0.2 < chosen.mean() < 0.4 and not set(subjects[chosen]) & set(subjects[~chosen])


def test_calibration_undoes_overconfidence():
    random = np.random.default_rng(0)
    logits = 2 * random.normal(size=(5000, 7))
    labels = (logits + random.gumbel(size=logits.shape)).argmax(axis=1)
    fitted = calibrate([(3 * logits, labels)], np.full(7, 1 / 7))
    assert fitted.temperature == pytest.approx(3, rel=0.1)
    assert (
        calibration_error(Predictions(EMOTIONS, labels, labels, fitted.probabilities(3 * logits)))
        < 0.03
    )


@pytest.mark.parametrize(("near_misses", "leans"), [(1, False), (30, True)])
def test_one_lucky_face_does_not_tilt_the_classes(near_misses, leans):
    labels = np.repeat([0, 1], [900, 100])
    logits = 9.0 * np.eye(2)[labels]
    logits[-near_misses:] = [1, 0]
    bias = calibrate([(logits, labels)], np.array([0.9, 0.1])).bias
    assert (bias[1] > bias[0]) == leans


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("data = 'rafdb'\nepoch = 3", "'epoch' is not a recipe key; did you mean 'epochs'"),
        ("data = 'rafdb'\nepochs = 0", "'epochs' is 0, but"),
        ("data = 'rafdb'\nloss = 'hinge'", "'loss' is 'hinge'"),
        ("epochs = 3", "'data' is missing"),
        ("data = rafdb", "is not UTF-8 TOML"),
    ],
)
def test_a_wrong_recipe_gets_one_sentence(tmp_path, text, message):
    (tmp_path / "recipe.toml").write_text(text)
    with pytest.raises(RecipeError, match=message):
        read_recipe(tmp_path / "recipe.toml")


def test_the_shipped_models_were_trained_by_the_shipped_recipes():
    networks = [Checkpoint.open().config, *Checkpoint.open("best").config.members]
    for config, name in zip(networks, ["refitted", "default", "best-dino"], strict=True):
        recipe = read_recipe(ROOT / f"analysis/recipes/distilled/{name}.toml")
        assert Recipe.model_validate(config.recipe) == recipe


def test_a_run_in_format_1_opens_and_resumes(colours, tmp_path):
    run = Run.create(tiny(colours), tmp_path)
    next(Trainer(run.recipe).epochs(run))
    recipe = {"data": {str(colours): 1.0}, "validation_share": 0.1, "balance": 0.0}
    recipe |= {"augment": "standard", "backbone": "test_resnet", "pretrained": False, "frozen": []}
    recipe |= {"size": 32, "start_size": None, "dropout": 0.2, "loss": "cross-entropy"}
    recipe |= {"label_smoothing": 0.1, "epochs": 3, "patience": 8, "batch_size": 8}
    recipe |= {"learning_rate": 0.005, "weight_decay": 0.05, "seed": 0, "licence": "Mine."}
    config = {"backbone": "test_resnet", "labels": EMOTIONS, "size": 32, "flip": True}
    config |= {"calibration": {"temperature": 0.5, "bias": [0] * 7, "unsure_below": 0.6}}
    for name, stored in [("recipe", {}), ("config", config)]:
        stored = {"format_version": 1, "recipe": recipe, **stored}
        (run.folder / f"{name}.json").write_text(json.dumps(stored))
    assert {"head.3.weight", "backbone.bn1.bias"} < load_file(
        run.folder / "weights.safetensors"
    ).keys()
    assert Recognizer(run.folder).config.calibration.unsure_below == 0.6
    assert mien("train", run.folder).exit_code == 0
    assert len(run.history) == 3 and run.is_finished
