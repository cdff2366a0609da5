import io
import struct
import zlib

import numpy as np
import pytest
from PIL import Image

from mien import ImageError
from mien.images import load_image

from .helpers import encoded, noise

UNDOING_EXIF = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}


def difference(first, second):
    assert first.shape == second.shape
    return np.abs(first.astype(int) - second).mean()


@pytest.fixture(scope="module")
def photo(group):
    return np.ascontiguousarray(group[:240, :320])


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "HEIF", "AVIF"])
@pytest.mark.parametrize("tag", UNDOING_EXIF)
def test_every_orientation_tag_comes_out_upright(photo, tag, kind):
    exif = Image.Exif()
    exif[0x0112] = tag
    stored = Image.fromarray(photo).transpose(UNDOING_EXIF[tag])
    assert difference(load_image(encoded(stored, kind, exif=exif.tobytes())), photo) < 8


@pytest.mark.parametrize(
    ("mode", "kind"), [("CMYK", "JPEG"), ("P", "GIF"), ("RGBA", "PNG"), ("RGB", "BMP")]
)
def test_colour_modes_under_the_wrong_name(photo, tmp_path, mode, kind):
    path = tmp_path / "café 사진.jpg"
    image = Image.fromarray(photo)
    path.write_bytes(encoded(image.quantize() if mode == "P" else image.convert(mode), kind))
    assert difference(load_image(path), photo) < 6


@pytest.mark.parametrize("mode", ["RGB", "L"])
@pytest.mark.parametrize("tag", [1, *UNDOING_EXIF])
def test_a_large_jpeg_is_read_as_pillow_reads_it(photo, tag, mode):
    exif = Image.Exif()
    exif[0x0112] = tag
    large = Image.fromarray(photo).convert(mode).resize((1200, 900))
    content = encoded(large, "JPEG", exif=exif.tobytes(), progressive=tag > 4)
    assert difference(load_image(content), load_image(Image.open(io.BytesIO(content)))) < 0.5
    with pytest.raises(ImageError, match="cut short"):
        load_image(content[:-2000])


def test_a_multi_picture_jpeg_gives_its_first_picture(photo):
    second = Image.fromarray(noise(0))
    content = encoded(photo, "MPO", save_all=True, append_images=[second])
    assert difference(load_image(content), photo) < 6


@pytest.mark.parametrize("kind", ["PNG", "TIFF"])
def test_sixteen_bit_grey_is_scaled_and_not_clipped(photo, kind):
    grey = photo[..., 1]
    assert difference(load_image(encoded(grey.astype(np.uint16) * 257, kind))[..., 0], grey) == 0


def test_transparent_pixels_are_white():
    assert load_image(encoded(np.zeros((4, 4, 4), np.uint8))).min() == 255


def png_header(width, height):
    def chunk(content):
        return (
            struct.pack(">I", len(content) - 4) + content + struct.pack(">I", zlib.crc32(content))
        )

    header = b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(header) + chunk(b"IDAT")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"dear diary", "is not an image"),
        (encoded(noise(0, 200), "JPEG")[:3000], "is damaged"),
        (encoded(noise(0, 200))[:3000], "is damaged"),
        # These have no pixel data: only a check before decoding can name the size.
        (png_header(12_000, 11_000), "has more than 120 megapixels"),
        (png_header(60_000, 60_000), "has more than 120 megapixels"),
        (png_header(40_000, 2), "has a side longer"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files_are_refused_by_name(tmp_path, content, cause):
    (tmp_path / "holiday.jpg").write_bytes(content)
    with pytest.raises(ImageError, match=f"holiday.jpg {cause}"):
        load_image(tmp_path / "holiday.jpg")


def test_a_huge_file_is_refused(tmp_path):
    with (tmp_path / "huge.jpg").open("wb") as file:
        file.truncate(51_000_000)
    with pytest.raises(ImageError, match="larger than 50 MB"):
        load_image(tmp_path / "huge.jpg")


@pytest.mark.parametrize(
    "source", [None, np.zeros((8, 8, 3)), np.zeros((0, 8, 3), np.uint8), "no/such.jpg"]
)
def test_other_bad_sources(source):
    with pytest.raises(ImageError):
        load_image(source)
