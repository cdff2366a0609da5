"""HTML from templates, for the report and the app. Values are escaped, so text stays text."""

import base64
from pathlib import Path

import jinja2

from mien.draw import heat_colours, overlay
from mien.evaluation.averages import attention_shares
from mien.face import percent
from mien.images import Pixels, shrink_to, to_jpeg
from mien.palette import colour_of

TEMPLATES = Path(__file__).parent / "templates"


def data_url(content: bytes, kind: str) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def picture_url(picture: Pixels, longest_side: int = 256) -> str:
    """The picture inside the page itself, so that no file of a face is left on the server."""
    return data_url(to_jpeg(shrink_to(picture, longest_side), 85), "image/jpeg")


def environment(*more_folders: Path) -> jinja2.Environment:
    made = jinja2.Environment(
        loader=jinja2.FileSystemLoader([TEMPLATES, *more_folders]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    made.filters |= {
        "url": picture_url,
        "colour": colour_of,
        "percent": percent,
        "thousands": "{:,}".format,
    }
    made.globals |= {
        "overlay": overlay,
        "heat_colours": heat_colours,
        "attention_shares": attention_shares,
        "zip": zip,
    }
    return made
