"""A checkpoint is a folder with weights and a config that says how to use them."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, Field, PositiveFloat, PositiveInt, ValidationError

from mien.errors import ModelError
from mien.images import Floats
from mien.storage import bundled, digest, write_text

FORMAT_VERSION = 2
CONFIG = "config.json"
WEIGHTS = "weights.safetensors"
DEFAULT_MODEL = "default"
MOST_MEMBERS = 10


class Calibration(BaseModel):
    """Fitted on validation data, so that 80% sure means right four times in five."""

    temperature: float = Field(default=1.0, gt=0)
    bias: list[float] | None = None  # added to each class's logit
    unsure_below: float = 0.5

    def scaled(self, logits: Floats) -> Floats:
        return (logits + np.array(self.bias or 0.0)) / self.temperature

    def probabilities(self, logits: Floats) -> Floats:
        scaled = self.scaled(logits)
        odds = np.exp(scaled - scaled.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)


class ModelConfig(BaseModel):
    format_version: int = FORMAT_VERSION
    backbone: str
    labels: tuple[str, ...]
    predict: Literal["expression", "subject"] = "expression"
    size: int = Field(ge=16, le=1024)
    inner_size: int | None = Field(default=None, ge=16, le=1024)  # what the backbone is given
    head: list[PositiveInt] = Field(default=[], max_length=10)  # the widths of hidden layers
    head_batch_norm: bool = False
    mean: tuple[float, float, float] = (0.485, 0.456, 0.406)  # ImageNet's, as the backbones learnt
    std: tuple[float, float, float] = (0.229, 0.224, 0.225)
    flip: bool = True  # average each face's logits with its mirror image's
    calibration: Calibration = Calibration()
    small_below: int = 32  # faces narrower than this many pixels are marked as small
    licence: str = ""
    recipe: dict[str, Any] = {}
    activation_peaks: dict[str, PositiveFloat] = {}  # what `quantize.py` needs
    members: list["ModelConfig"] = Field(default=[], max_length=MOST_MEMBERS)  # of an ensemble
    weight: float = Field(default=1.0, ge=0, le=1)  # a member's share of its ensemble's logits


@dataclass(frozen=True)
class Checkpoint:
    folder: Path
    config: ModelConfig

    @classmethod
    def open(cls, model: str | Path = DEFAULT_MODEL) -> "Checkpoint":
        """`model` is a shipped model's name or a run folder."""
        is_shipped = model in shipped_models()
        folder = bundled("checkpoints") / model if is_shipped else Path(model).expanduser()
        if not folder.is_dir():
            shipped = ", ".join(shipped_models())
            raise ModelError(f"{model} is neither a run folder nor a shipped model ({shipped}).")
        for name in (CONFIG, WEIGHTS):
            if not (folder / name).is_file():
                raise ModelError(f"{model} is not a checkpoint: it has no {name}.")
        try:
            stored = json.loads((folder / CONFIG).read_bytes())
            if stored["format_version"] > FORMAT_VERSION:
                raise ModelError(f"{model} was saved by a newer Mien; upgrade to open it.")
            return cls(folder.resolve(), ModelConfig.model_validate(stored))
        except (ValueError, KeyError, TypeError, ValidationError):
            raise ModelError(f"{model} is damaged: its {CONFIG} is not a model's config.") from None

    @property
    def name(self) -> str:
        return self.folder.name

    @cached_property
    def fingerprint(self) -> str:
        return digest((self.folder / WEIGHTS).read_bytes(), self.config.model_dump_json())

    def save_config(self) -> None:
        write_text(self.folder / CONFIG, self.config.model_dump_json(indent=2) + "\n")


def shipped_models() -> list[str]:
    """The default first."""
    names = (config.parent.name for config in bundled("checkpoints").glob(f"*/{CONFIG}"))
    return sorted(names, key=lambda name: (name != DEFAULT_MODEL, name))
