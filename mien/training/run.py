"""A run folder: a checkpoint, its history, and what is needed to resume it exactly."""

import itertools
import json
import re
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from tensorboardX import SummaryWriter

from mien.errors import DatasetError, ModelError
from mien.storage import replacing, write_text
from mien.training.answers import ANSWERS
from mien.training.recipe import Recipe

History = list[dict[str, float]]  # a row per finished epoch

FORMAT_VERSION = 2
_RECIPE = "recipe.json"
_STATE = "state.safetensors"
_HISTORY = "history.json"


@dataclass(frozen=True)
class Run:
    folder: Path
    recipe: Recipe

    @classmethod
    def create(cls, recipe: Recipe, runs: Path) -> "Run":
        data = "+".join(Path(name).stem for name in recipe.data)
        name = (
            f"{recipe.backbone.split('.')[0]}_{data}_{recipe.loss}_{datetime.now():%Y%m%d-%H%M%S}"
        )
        name = re.sub(r"[^\w+-]", "-", name)
        runs.mkdir(parents=True, exist_ok=True)
        for attempt in itertools.count(1):
            folder = runs / (name if attempt == 1 else f"{name}-{attempt}")
            try:
                folder.mkdir()
                break
            except FileExistsError:
                continue
        return cls.at(folder, recipe)

    @classmethod
    def at(cls, folder: Path, recipe: Recipe) -> "Run":
        """The run in this very folder: begun now, or begun earlier from the same recipe."""
        if (folder / _RECIPE).exists():
            if cls.open(folder).recipe != recipe:
                raise ModelError(f"{folder} holds a run of another recipe; move it away first.")
            return cls(folder, recipe)
        folder.mkdir(parents=True, exist_ok=True)
        stored = {"format_version": FORMAT_VERSION, "recipe": recipe.model_dump()}
        write_text(folder / _RECIPE, json.dumps(stored, indent=2) + "\n")
        return cls(folder, recipe)

    @classmethod
    def open(cls, folder: Path) -> "Run":
        try:
            stored = json.loads((folder / _RECIPE).read_bytes())
            if stored["format_version"] > FORMAT_VERSION:
                raise ModelError(f"{folder} was saved by a newer Mien; upgrade to resume it.")
            return cls(folder, Recipe.model_validate(stored["recipe"]))
        except (OSError, ValueError, KeyError, TypeError):
            raise ModelError(f"{folder} is not a run: it has no readable {_RECIPE}.") from None

    def save_state(
        self,
        network: torch.nn.Module,
        optimizer: torch.optim.Optimizer,
        history: History,
        data: str,
    ) -> None:
        """`data` is the training data's fingerprint."""
        tensors = {f"network/{name}": value for name, value in network.state_dict().items()}
        for number, moments in optimizer.state_dict()["state"].items():
            tensors |= {f"optimizer/{number}/{name}": value for name, value in moments.items()}
        with replacing(self.folder / _STATE) as scratch:
            contiguous = {name: value.cpu().contiguous() for name, value in tensors.items()}
            save_file(contiguous, scratch, {"history": json.dumps(history), "data": data})
        stored = {"format_version": FORMAT_VERSION, "epochs": history}
        write_text(self.folder / _HISTORY, json.dumps(stored, indent=2) + "\n")
        self._write_tensorboard_log(history)

    def _write_tensorboard_log(self, history: History) -> None:
        """Whole each time, so that a resumed run shows no epoch twice."""
        for stale in self.folder.glob("tensorboard/events.*"):
            stale.unlink()
        writer = SummaryWriter(str(self.folder / "tensorboard"))
        for row in history:
            for name in row.keys() - {"epoch"}:
                writer.add_scalar(re.sub(r"\W", "_", name), row[name], int(row["epoch"]))
        writer.close()

    def restore(
        self, network: torch.nn.Module, optimizer: torch.optim.Optimizer, data: str
    ) -> History:
        """Load the last finished epoch, if there is one, and return the history so far."""
        if not self.has_state:
            return []
        try:
            with safe_open(self.folder / _STATE, "pt") as file:
                notes = file.metadata()
                tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        except SafetensorError:
            raise ModelError(f"{self.folder / _STATE} is damaged.") from None
        if notes["data"] != data:
            raise DatasetError(f"The training data has changed since {self.folder.name} began.")
        network.load_state_dict(_under("network/", tensors))
        state = optimizer.state_dict()
        parameters = (p for group in optimizer.param_groups for p in group["params"])
        for number, parameter in enumerate(parameters):
            # Fused AdamW needs each moment laid out in memory like its parameter.
            state["state"][number] = {
                name: value if name == "step" else torch.empty_like(parameter).copy_(value)
                for name, value in _under(f"optimizer/{number}/", tensors).items()
            }
        optimizer.load_state_dict(state)
        return json.loads(notes["history"])

    @property
    def folds(self) -> list["Run"]:
        """The runs inside a run whose recipe asks for cross-validation."""
        return [Run.at(self.folder / f"fold-{one.fold}", one) for one in self.recipe.each_fold()]

    @property
    def history(self) -> History:
        return json.loads((self.folder / _HISTORY).read_bytes())["epochs"]

    @property
    def is_finished(self) -> bool:
        return (self.folder / ANSWERS).exists()

    @property
    def has_state(self) -> bool:
        return (self.folder / _STATE).exists()


def _under(prefix: str, tensors: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    return {k.removeprefix(prefix): v for k, v in tensors.items() if k.startswith(prefix)}
