"""ResNet-18 against EfficientNet-B2 on RAF-DB, and a linear head against a deep one."""

from mien.training.run import Run

from .arms import command, repeated
from .scoring import Figures, arm_figures, budget, config_of, parameters, seeds

ARMS = {  # name: title and recipe
    "resnet": ("ResNet-18", "imbalance/plain"),
    "deep-head": ("ResNet-18, 512–256 head", "backbones/deep-head"),
    "efficientnet": ("EfficientNet-B2", "backbones/efficientnet"),
    "efficientnet-focal": ("EfficientNet-B2, focal loss", "backbones/efficientnet-focal"),
}
REFERENCE = {
    "resnet": {"accuracy": 0.786},
    "efficientnet": {"accuracy": 0.739},
    "efficientnet-focal": {"accuracy": 0.642},
    "linear-head": {"accuracy": 0.75},
    "deep-head": {"accuracy": 0.80},
}


def runs_of(arm: str, full: bool) -> list[Run]:
    return repeated(ARMS[arm][1], full)


def study(full: bool = False) -> Figures:
    runs = {arm: runs_of(arm, full) for arm in ARMS}
    return {
        "data": "RAF-DB, test split",
        "budget": budget(runs["resnet"][0], seeds(runs["resnet"])),
        "classes": config_of(runs["resnet"][0]).labels,
        "arms": {
            arm: arm_figures(title, runs[arm]) | {"parameters": parameters(runs[arm][0])}
            for arm, (title, _) in ARMS.items()
        },
        "reference": REFERENCE,
    }


if __name__ == "__main__":
    command("backbones", study)
