"""A recipe is a flat TOML file. Each key is listed here, with the reason for its default."""

import difflib
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from mien.errors import RecipeError
from mien.labels import EMOTIONS, canonical

Positive = Annotated[float, Field(gt=0)]
Share = Annotated[float, Field(ge=0, lt=1)]
Size = Annotated[int, Field(ge=32, le=1024)]


class Recipe(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    # Data sets by name or path, each with how often an epoch passes over it.
    data: dict[str, Positive] = Field(min_length=1)
    classes: list[str] = []  # none named means all
    predict: Literal["expression", "subject"] = "expression"
    vote_power: float = Field(1.0, gt=0, le=20)  # above 1, a majority counts for more
    balance: float = Field(0.0, ge=0, le=1)  # 0 draws classes as they occur, 1 equally often
    augment: Literal["none", "mirror", "geometric", "standard", "rough"] = "standard"
    blend: float = Field(0.0, ge=0, le=1)  # the share of faces that get another mixed in

    validation_share: Share = 0.1  # for sets without a valid split
    test_share: Share = 0.0
    split_by: Literal["subject", "face"] = "subject"  # one person on both sides leaks
    remove_duplicates: bool = True
    folds: int | None = Field(None, ge=2, le=100)
    fold: int | None = Field(None, ge=1)  # only this one of the folds
    fold_scheme: Literal["stratified", "windowed"] = "stratified"

    backbone: str = "resnet18.tv_in1k"
    pretrained: bool = True
    start_from: str | None = None  # a model whose weights are trained further
    frozen: list[str] = []  # backbone layers that keep their first weights
    size: Size = 112
    inner_size: Size | None = None  # enlarging adds no detail, but gives finer feature maps
    start_size: Size | None = None  # early epochs at a lower resolution cost far less
    head: list[Annotated[int, Field(ge=1, le=8192)]] = Field([], max_length=10)
    head_batch_norm: bool = False
    dropout: Share = 0.2
    drop_path: Share = 0.0

    loss: Literal["cross-entropy", "logit-adjusted", "focal"] = "cross-entropy"
    # By data set: the share of its own class prior that the network is told, and so does not learn.
    given_priors: dict[str, Annotated[float, Field(ge=0, le=2)]] = {}
    focal_gamma: float = Field(2.0, ge=0)
    class_weights: bool = False
    label_smoothing: Share = 0.1  # people disagree on about a tenth of faces
    teacher: str | None = None  # a finished run to learn from
    teacher_share: float = Field(1.0, ge=0, le=1)  # the rest of the loss comes from the labels
    marked_epochs: int = Field(30, ge=1)  # marking is slow, so later epochs repeat these views

    epochs: int = Field(14, ge=1)
    keep: Literal["best", "last"] = "best"
    patience: int = Field(8, ge=1)  # one-cycle runs gain late, so wait a good while
    fit_prior: bool = True  # off, a study sees what its loss alone does for rare classes
    batch_size: int = Field(64, ge=2)
    optimizer: Literal["adamw", "sgd"] = "adamw"
    schedule: Literal["one-cycle", "constant", "plateau"] = "one-cycle"
    learning_rate: Positive = 1e-3  # the highest that the schedule reaches
    layer_decay: float = Field(1.0, gt=0, le=1)
    weight_decay: float = Field(0.05, ge=0)
    seed: int = Field(0, ge=0, lt=2**31)

    licence: str = "As the terms of the training data allow."

    @field_validator("data", mode="before")
    @classmethod
    def _one_pass_each(cls, data: Any) -> Any:
        names = [data] if isinstance(data, str) else data
        return dict.fromkeys(map(str, names), 1) if isinstance(names, list) else names

    @field_validator("classes")
    @classmethod
    def _known_classes(cls, classes: list[str]) -> list[str]:
        names = list(dict.fromkeys(map(canonical, classes)))
        if len(names) == 1 or not set(names) <= set(EMOTIONS):
            raise ValueError(f"'classes' must name two or more of {', '.join(EMOTIONS)}")
        return names

    @model_validator(mode="after")
    def _keys_agree(self) -> "Recipe":
        if self.fold and self.fold > (self.folds or 0):
            raise ValueError("'fold' must be one of the 'folds'")
        if strangers := sorted(set(self.given_priors) - set(self.data)):
            raise ValueError(f"'given_priors' names '{strangers[0]}', which is not in 'data'")
        if self.folds and self.test_share:
            raise ValueError("'folds' and 'test_share' both set faces aside; choose one")
        return self

    def each_fold(self) -> list["Recipe"]:
        """Empty, unless the recipe asks for several runs."""
        numbers = range(1, self.folds + 1) if self.folds and not self.fold else ()
        return [self.model_copy(update={"fold": number}) for number in numbers]


def read_recipe(path: Path) -> Recipe:
    try:
        return Recipe.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except OSError as error:
        raise RecipeError(f"Cannot read {path}: {str(error.strerror).lower()}.") from None
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise RecipeError(f"{path.name} is not UTF-8 TOML: {error}.") from None
    except ValidationError as error:
        raise RecipeError(f"{path.name}: {_first_problem(error)}") from None


def _first_problem(error: ValidationError) -> str:
    # A misspelt key also makes the right one go missing; the misspelling is the cause.
    problem = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
    key = ".".join(map(str, problem["loc"]))
    if problem["type"] == "extra_forbidden":
        close = difflib.get_close_matches(key.lower(), Recipe.model_fields, n=1)
        hint = f"did you mean '{close[0]}'?" if close else "see docs/training.md for the keys."
        return f"'{key}' is not a recipe key; {hint}"
    if problem["type"] == "value_error":
        return f"{problem['ctx']['error']}."
    if problem["type"] == "missing":
        return f"the key '{key}' is missing."
    return f"'{key}' is {problem['input']!r}, but {problem['msg'][0].lower()}{problem['msg'][1:]}."
