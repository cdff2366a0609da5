"""A small CNN on FER2013's Surprise, Neutral and Happiness, with and without augmentation.

With `--full`, the arms train for up to 50 epochs.
"""

import numpy as np

from mien import Recognizer
from mien.training.data import load_split
from mien.training.run import Run

from .arms import command, trained
from .benchmark.timing import milliseconds
from .results_file import machine
from .scoring import Figures, arm_figures, budget, config_of, parameters, predictions_of, scores

SEED = 42
ARMS = {
    "plain-80": "80/20",
    "augmented-80": "80/20, augmented",
    "plain-65": "65/35",
    "augmented-65": "65/35, augmented",
}
REFERENCE = {"accuracy": [0.89, 0.87], "milliseconds_per_image_under": 100}
_TIMED_FACES = 100


def milliseconds_per_image(run: Run) -> float:
    """One face at a time, from the crop to its probabilities, alignment included."""
    (name,) = run.recipe.data
    faces = load_split(name, "test", run.recipe, None)
    recognizer = Recognizer(run.folder, flip=False)

    def time_of(row: int) -> float:
        crop = faces.image(row)
        return milliseconds(lambda: recognizer.classify([crop]))

    return float(np.median([time_of(row) for row in range(min(len(faces), _TIMED_FACES))]))


def study(full: bool = False) -> Figures:
    runs = {arm: trained(f"three_class/{arm}", SEED, full) for arm in ARMS}
    first = runs["plain-80"]
    return {
        "data": "FER2013's training split, of which 20% or 35% is held out",
        "budget": budget(first, f"seed {SEED}"),
        "classes": config_of(first).labels,
        "parameters": parameters(first),
        "arms": {
            # The two splits hold out different faces; the test split is the same for all.
            arm: arm_figures(title, [runs[arm]], "held_out")
            | {"test_split": scores([predictions_of(runs[arm], "test")])}
            for arm, title in ARMS.items()
        },
        "milliseconds_per_image": milliseconds_per_image(first),
        "timed_on": machine(),
        "reference": REFERENCE,
    }


if __name__ == "__main__":
    command("three_class", study)
