"""Turn whatever the user has into one form: an upright RGB uint8 array."""

import io
import os
import warnings
from pathlib import Path

import cv2
import numpy as np
import pillow_heif
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from mien.errors import ImageError

Pixels = NDArray[np.uint8]  # (height, width, 3), RGB
Floats = NDArray[np.floating]
ImageSource = str | os.PathLike[str] | bytes | Image.Image | np.ndarray

MAX_MEGABYTES = 50
MAX_MEGAPIXELS = 120
MAX_SIDE = 32_000  # OpenCV's warps address pixels with 16 bits
SUFFIXES = frozenset(
    ".jpg .jpeg .jfif .mpo .png .webp .heic .heif .avif .tif .tiff .bmp .gif .pgm .ppm".split()
)
# Naming the formats keeps uploads away from Pillow's other decoders, such as Ghostscript.
_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "BMP", "GIF", "PPM")
_LARGE_PIXELS = 1_000_000
_EXIF_TURNS = {
    1: None,
    3: cv2.ROTATE_180,
    6: cv2.ROTATE_90_CLOCKWISE,
    8: cv2.ROTATE_90_COUNTERCLOCKWISE,
}

pillow_heif.register_heif_opener()
# Pillow warns from 89 megapixels; Mien has its own limit.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


def load_image(
    source: ImageSource, name: str = "The image", most_pixels: int = MAX_MEGAPIXELS * 1_000_000
) -> Pixels:
    """Decode `source`. Messages call it by its file name, or else by `name`."""
    if isinstance(source, np.ndarray):
        return _checked_array(source, most_pixels)
    if isinstance(source, str | os.PathLike):
        name = Path(source).name
        source = _read_file(Path(source))
    if not isinstance(source, bytes | Image.Image):
        raise ImageError(
            f"Expected a path, bytes, a PIL image or an array, not {type(source).__name__}."
        )
    try:
        if isinstance(source, Image.Image):
            _check_size(source.size, name, most_pixels)
            return _to_rgb(ImageOps.exif_transpose(source))
        check_bytes(len(source), name)
        image = Image.open(io.BytesIO(source), formats=_FORMATS)
        _check_size(image.size, name, most_pixels)
        if (quick := _large_jpeg(image, source)) is not None:
            return quick
        ImageOps.exif_transpose(image, in_place=True)
        return _to_rgb(image)
    except UnidentifiedImageError:
        raise ImageError(f"{name} is not an image in a format that Mien reads.") from None
    except Image.DecompressionBombError:
        raise ImageError(f"{name} has more than {MAX_MEGAPIXELS} megapixels.") from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        raise ImageError(f"{name} is damaged or cut short.") from error


def resize(image: Pixels, width: int, height: int) -> Pixels:
    is_exact = width < 512  # exact averaging is slow: worth it for a face, and not for a preview
    while min(image.shape[1] / width, image.shape[0] / height) >= (4 if is_exact else 2):
        image = halve(image)
    method = cv2.INTER_AREA if is_exact and width < image.shape[1] else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(image, (width, height), interpolation=method))


def halve(image: Pixels) -> Pixels:
    """Averaging whole pairs of pixels is many times quicker than any other shrinking."""
    even = image[: image.shape[0] // 2 * 2, : image.shape[1] // 2 * 2]
    return np.asarray(cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))


def shrink_to(image: Pixels, longest_side: int) -> Pixels:
    scale = longest_side / max(image.shape[:2])
    width, height = (max(1, round(side * scale)) for side in image.shape[1::-1])
    return resize(image, width, height) if scale < 1 else image


def to_jpeg(image: Pixels, quality: int = 90) -> bytes:
    """Made from pixels alone, so it carries no EXIF or GPS data."""
    buffer = io.BytesIO()
    Image.fromarray(image).save(buffer, "JPEG", quality=quality)
    return buffer.getvalue()


def _read_file(path: Path) -> bytes:
    try:
        check_bytes(path.stat().st_size, path.name)
        return path.read_bytes()
    except OSError as error:
        raise ImageError(f"Cannot read {path}: {str(error.strerror).lower()}.") from None


def check_bytes(count: int, name: str) -> None:
    if count == 0:
        raise ImageError(f"{name} is empty.")
    if count > MAX_MEGABYTES * 1_000_000:
        raise ImageError(f"{name} is larger than {MAX_MEGABYTES} MB.")


def _check_size(size: tuple[int, int], name: str, most_pixels: int) -> None:
    if min(size) == 0:
        raise ImageError(f"{name} is empty.")
    if size[0] * size[1] > most_pixels:
        raise ImageError(f"{name} has more than {most_pixels / 1e6:.0f} megapixels.")
    if max(size) > MAX_SIDE:
        raise ImageError(f"{name} has a side longer than {MAX_SIDE:,} pixels.")


def _checked_array(array: np.ndarray, most_pixels: int) -> Pixels:
    if array.dtype != np.uint8 or not (array.ndim == 2 or array.shape[2:] in ((1,), (3,), (4,))):
        raise ImageError(
            "An image array must be uint8 with the shape (height, width, 3), "
            f"not {array.dtype} with the shape {array.shape}."
        )
    _check_size((array.shape[1], array.shape[0]), "The array", most_pixels)
    if array.shape[2:] == (3,):
        return np.ascontiguousarray(array)
    return _to_rgb(Image.fromarray(array[..., 0] if array.shape[2:] == (1,) else array))


def _large_jpeg(header: Image.Image, content: bytes) -> Pixels | None:
    """OpenCV decodes straight into an array, which saves Pillow's two copies of a large photo.

    None leaves the file to Pillow, which knows the rare kinds and tells what is damaged.
    """
    is_plain = header.format == "JPEG" and header.mode in ("RGB", "L")
    if not is_plain or header.width * header.height < _LARGE_PIXELS:
        return None
    orientation = header.getexif().get(ExifTags.Base.Orientation, 1)
    if orientation not in _EXIF_TURNS:
        return None
    flags = cv2.IMREAD_COLOR_RGB | cv2.IMREAD_IGNORE_ORIENTATION
    pixels = cv2.imdecode(np.frombuffer(content, np.uint8), flags)
    if pixels is None:
        return None
    turn = _EXIF_TURNS[orientation]
    return np.asarray(pixels if turn is None else cv2.rotate(pixels, turn))


def _to_rgb(image: Image.Image) -> Pixels:
    if image.mode.startswith("I"):  # 16-bit grey, which convert() would clip to white
        image = Image.fromarray((np.asarray(image).clip(0, 65535) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))
