"""Read facial expressions in photos, see why, and see where the model is wrong."""

from typing import TYPE_CHECKING, Any

from mien.errors import DatasetError, ImageError, MienError, ModelError, RecipeError

if TYPE_CHECKING:
    from mien.face import Face
    from mien.recognizer import Recognizer

__version__ = "0.5.1"
__all__ = [
    "DatasetError",
    "Face",
    "ImageError",
    "MienError",
    "ModelError",
    "RecipeError",
    "Recognizer",
]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `mien --help` need not load NumPy and OpenCV.
    if name in ("Face", "Recognizer"):
        from mien import recognizer

        return getattr(recognizer, name)
    raise AttributeError(f"module 'mien' has no attribute '{name}'")
