"""The training loop."""

import copy
import math
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from rich.progress import track
from torch import Tensor

from mien.errors import ModelError, RecipeError
from mien.images import Pixels
from mien.models.checkpoint import Calibration, Checkpoint, ModelConfig
from mien.models.network import Network, load_network, save_checkpoint
from mien.models.quantize import safe_peaks
from mien.training.answers import Answers, Logits
from mien.training.augment import augment, resized
from mien.training.calibrate import calibrate, validation_figures
from mien.training.data import Examples, prepare
from mien.training.hardware import Hardware
from mien.training.losses import Loss
from mien.training.optimizer import create_optimizer, epochs_since_best, learning_rate, picture_size
from mien.training.recipe import Recipe
from mien.training.run import History, Run
from mien.training.teacher import Teacher
from mien.training.views import draw_views

_SECONDS_BETWEEN_SAVES = 60  # on a GPU, saving can take longer than an epoch
_INT8_SAMPLE = 128  # validation faces of each set on which rounding to integers is tried


class Trainer:
    def __init__(self, recipe: Recipe, data: Path | None = None, resume: Run | None = None) -> None:
        self.recipe = recipe
        self.hardware = Hardware()
        self.data = prepare(recipe, data)
        self.config = ModelConfig(
            **recipe.model_dump(include=set(ModelConfig.model_fields)),
            labels=self.data.classes,
            flip=recipe.augment != "none",  # a mirror image misleads a network that never saw one
            recipe=recipe.model_dump(),
        )
        torch.manual_seed(recipe.seed)
        self.network = self._build_network(is_new=not (resume and resume.has_state))
        self.optimizer = create_optimizer(self.network, recipe)
        self.loss = Loss(recipe, self.data, self.hardware.device)
        self.teacher = Teacher(recipe.teacher, self.data, self.hardware) if recipe.teacher else None
        self.pictures = torch.from_numpy(self.data.train.pictures).to(self.hardware.picture_device)
        self.targets = torch.from_numpy(self.data.train.targets).to(self.hardware.picture_device)
        self.history: History = []
        if resume:
            self.history = resume.restore(self.network, self.optimizer, self.data.fingerprint)

    def epochs(self, run: Run) -> Iterator[dict[str, float]]:
        """Train, yielding each epoch's figures. `run` keeps the epoch that the recipe asks for."""
        saved_at, kept = -math.inf, None
        while not self._is_done():
            started = time.monotonic()
            size = picture_size(self.recipe, len(self.history) / self.recipe.epochs)
            row = {"epoch": len(self.history) + 1, **self._train_epoch(len(self.history), size)}
            if not math.isfinite(row["loss"]):
                raise RecipeError("The loss is no longer a number; lower 'learning_rate'.")
            validation = self._read(self.network, self.data.validation, size)
            calibration = self._calibration(validation)
            row |= validation_figures(validation, calibration)
            self.history.append(row | {"seconds": round(time.monotonic() - started, 1)})

            if self.recipe.keep == "last" or epochs_since_best(self.history) == 0:
                # A network reads faces well only at the size that it last trained on.
                config = self.config.model_copy(update={"calibration": calibration, "size": size})
                kept = Checkpoint(run.folder, config), copy.deepcopy(self.network.state_dict())
            if self._is_done() or time.monotonic() - saved_at > _SECONDS_BETWEEN_SAVES:
                if kept:
                    save_checkpoint(*kept)
                run.save_state(self.network, self.optimizer, self.history, self.data.fingerprint)
                saved_at, kept = time.monotonic(), None
            yield self.history[-1]
        if not run.is_finished:
            self._finish(Checkpoint.open(run.folder))

    def _train_epoch(self, epoch: int, size: int) -> dict[str, float]:
        recipe, hardware = self.recipe, self.hardware
        # Seeding every epoch afresh is what makes a resumed run equal an unbroken one.
        random = np.random.default_rng([recipe.seed, epoch, 1])
        torch.manual_seed(int(random.integers(2**31)))
        lesson = epoch % recipe.marked_epochs if self.teacher else epoch
        views = draw_views(self.data, recipe, np.random.default_rng([recipe.seed, lesson]))
        views = views.to(hardware.picture_device)
        marks = self.teacher.marks(views, self.pictures) if self.teacher else None
        order = torch.from_numpy(random.permutation(len(views))).to(hardware.picture_device)
        batches = order.tensor_split(max(1, len(views) // recipe.batch_size))

        self.network.train()
        for name, layer in self.network.backbone.named_modules():
            if name in recipe.frozen:
                layer.eval()  # or batch norm's running statistics would still drift
        total_loss, total_right = torch.zeros(2, device=hardware.device)
        title = f"Epoch {epoch + 1} of {recipe.epochs}"
        for step, batch in enumerate(track(batches, title, transient=True)):
            progress = (epoch + (step + 0.5) / len(batches)) / recipe.epochs
            rate = learning_rate(recipe, progress, self.history)
            for group in self.optimizer.param_groups:
                group["lr"] = rate * group.get("lr_scale", 1)
            shown = views[batch]
            faces = augment(resized(shown.render(self.pictures), size), recipe.augment, random)
            targets = shown.blended(self.targets).to(hardware.device)  # (batch, classes)
            logits = hardware.run(self.network, faces.permute(0, 2, 3, 1))  # (batch, classes)
            loss = self.loss(logits, targets, shown.rows, None if marks is None else marks[batch])
            self.optimizer.zero_grad()
            loss.backward()
            self.optimizer.step()
            total_loss += loss.detach()
            total_right += (logits.argmax(dim=1) == targets.argmax(dim=1)).sum()
        return {
            "loss": total_loss.item() / len(batches),
            "training accuracy": total_right.item() / len(views),
        }

    def _finish(self, checkpoint: Checkpoint) -> None:
        """Try the kept network in integers, and note its answers on the faces set aside."""
        data, size, network = self.data, checkpoint.config.size, load_network(checkpoint)
        sets = [part.pictures for part in data.validation.values()] or [data.train.pictures]
        sample = np.concatenate([faces[:: len(faces) // _INT8_SAMPLE + 1] for faces in sets])
        peaks = safe_peaks(network, torch.cat(list(self._batches(sample, size))).cpu())
        config = checkpoint.config.model_copy(update={"activation_peaks": peaks})
        Checkpoint(checkpoint.folder, config).save_config()
        network = self.hardware.place(network)
        validation, held_out, test = (
            self._read(network, part, size) for part in (data.validation, data.held_out, data.test)
        )
        Answers(validation, held_out, test, data.class_shares()).save(checkpoint.folder)

    def _read(
        self, network: torch.nn.Module, sets: dict[str, Examples], size: int
    ) -> dict[str, Logits]:
        found = {}
        for name, examples in sets.items():
            plain = second = self.hardware.logits(network, self._batches(examples.pictures, size))
            if self.config.flip:
                mirrored = (batch.flip(2) for batch in self._batches(examples.pictures, size))
                second = self.hardware.logits(network, mirrored)
            found[name] = Logits(examples.ids, examples.labels, np.stack([plain, second]))
        return found

    def _batches(self, pictures: Pixels, size: int) -> Iterator[Tensor]:
        on_device = torch.from_numpy(pictures).to(self.hardware.picture_device)
        for batch in on_device.split(self.hardware.reading_batch):
            yield resized(batch.permute(0, 3, 1, 2).float(), size).permute(0, 2, 3, 1)

    def _calibration(self, validation: dict[str, Logits]) -> Calibration:
        scored = [(logits.mean, logits.labels) for logits in validation.values()]
        return calibrate(scored, self.data.class_shares() if self.recipe.fit_prior else None)

    def _is_done(self) -> bool:
        has_stalled = epochs_since_best(self.history) >= self.recipe.patience
        return len(self.history) >= self.recipe.epochs or (
            has_stalled and self.recipe.keep == "best"
        )

    def _build_network(self, is_new: bool) -> Network:
        recipe = self.recipe
        pretrained = is_new and recipe.pretrained and not recipe.start_from
        try:
            network = Network(self.config, pretrained, recipe.dropout, recipe.drop_path)
        except (OSError, RuntimeError) as error:
            raise ModelError(
                f"The pretrained weights of {recipe.backbone} could not be fetched; "
                "check the name and the connection, or set pretrained = false."
            ) from error
        if is_new and recipe.start_from:
            _take_weights(network, Checkpoint.open(recipe.start_from), self.config.labels)
        layers = dict(network.backbone.named_modules())
        for name in recipe.frozen:
            if name not in layers:
                raise RecipeError(f"'frozen' names '{name}', which {recipe.backbone} lacks.")
            layers[name].requires_grad_(False)
        return self.hardware.place(network)


def _take_weights(network: Network, start: Checkpoint, labels: tuple[str, ...]) -> None:
    """The head comes along only if it answers with the same classes."""
    part = "" if start.config.labels == labels else "backbone"
    try:
        weights = load_network(start).get_submodule(part).state_dict()
        network.get_submodule(part).load_state_dict(weights)
    except (AttributeError, RuntimeError):
        raise RecipeError(
            f"'start_from' names {start.name}, which is an ensemble or has another "
            "'backbone', 'head' or 'inner_size'."
        ) from None
