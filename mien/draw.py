"""Pictures of results. Nothing here changes the caller's image."""

import functools
from collections.abc import Sequence

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from mien.detection.boxes import centres
from mien.face import Face, percent
from mien.images import Floats, Pixels, resize, shrink_to
from mien.layout import place_tags
from mien.palette import INK, colour_of

_FEW_FACES = 8  # more than this get two-line tags, which pack closer


def annotate(
    image: Pixels,
    faces: Sequence[Face],
    longest_side: int | None = None,
    numbers: Sequence[int] | None = None,
) -> Pixels:
    """The photo with a numbered box and a tag per face; "?" marks a small or unsure one."""
    picture = shrink_to(image, longest_side) if longest_side else image
    if not faces:
        return picture.copy()
    canvas = Image.fromarray(picture)
    corners, sizes = np.hsplit(np.array([face.box for face in faces], float), 2)
    boxes = np.hstack([corners, corners + sizes]) * canvas.width / image.shape[1]
    # Text is sized by the photo, so that it reads the same however the photo is scaled to fit.
    font_size = max(11, round(max(canvas.size) / (45 if len(faces) <= _FEW_FACES else 75)))
    line = max(1, round(font_size / 8))
    texts, tags = _fit_tags(
        faces, numbers or range(1, len(faces) + 1), boxes, font_size, canvas.size
    )

    pen = ImageDraw.Draw(canvas)
    for face, box, tag in zip(faces, boxes, tags, strict=True):
        start = centres(tag[None])[0]
        leader = [*start, *start.clip(box[:2], box[2:])]
        for colour, extra in [(INK, 1), (colour_of(face.emotion), 0)]:  # a dark rim shows anywhere
            pen.line(leader, colour, line + 2 * extra)
            pen.rectangle(
                (box + extra * np.array([-1, -1, 1, 1])).tolist(), None, colour, line + 2 * extra
            )
    for face, text, tag in zip(faces, texts, tags, strict=True):
        pen.rounded_rectangle(tag.round().tolist(), line, colour_of(face.emotion), INK)
        middle = centres(tag[None])[0].round().tolist()
        pen.text(middle, text, INK, _font(font_size), anchor="mm", align="center", spacing=0)
    return np.array(canvas)


def tag_text(number: int, face: Face, two_lines: bool = False) -> str:
    confidence = percent(face.confidence) + ("?" if face.warnings else "")
    if two_lines:
        return f"#{number} {confidence}\n{face.emotion}"
    return f"#{number} {face.emotion} {confidence}"


def overlay(crop: Pixels, heatmap: Floats, opacity: float = 0.5, side: int = 224) -> Pixels:
    """The crop with a heat map over it. Brighter means more evidence, also without colour."""
    blend = resize(crop, side, side) * (1 - opacity) + heat_colours(heatmap, side) * opacity
    return blend.round().astype(np.uint8)


def heat_colours(heatmap: Floats, side: int) -> Pixels:
    smooth = cv2.resize(heatmap.astype(np.float32), (side, side), interpolation=cv2.INTER_CUBIC)
    blue_green_red = cv2.applyColorMap(
        (smooth.clip(0, 1) * 255).astype(np.uint8), cv2.COLORMAP_INFERNO
    )
    return np.ascontiguousarray(blue_green_red[..., ::-1])


def _fit_tags(
    faces: Sequence[Face],
    numbers: Sequence[int],
    boxes: Floats,
    font_size: int,
    canvas: tuple[int, int],
) -> tuple[list[str], Floats]:
    """Full tags if there is room for all; else numbers alone, which the table explains."""
    two_lines = len(faces) > _FEW_FACES
    full = [tag_text(n, face, two_lines) for n, face in zip(numbers, faces, strict=True)]
    for texts in (full, [str(number) for number in numbers]):
        sizes = np.array([_tag_size(text, font_size) for text in texts])
        if (tags := place_tags(boxes, sizes, canvas)) is not None:
            return texts, tags
    return texts, np.hstack([boxes[:, :2], boxes[:, :2] + sizes])


def _tag_size(text: str, font_size: int) -> tuple[float, float]:
    lines = text.split("\n")
    width = max(_font(font_size).getlength(line) for line in lines)
    return width + font_size * 0.5, font_size * (len(lines) + 0.35)


@functools.lru_cache(maxsize=16)
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)
