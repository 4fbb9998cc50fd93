"""HTML from Jinja templates. Every value is escaped, so users' text stays text."""

import base64
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader

from imagine.books.book import Cover
from imagine.books.images import encode_image, open_cover
from imagine.books.writers import csv_text
from imagine.errors import InputError

STATIC = Path(__file__).parent / "static"


def data_url(data: bytes, kind: str) -> str:
    return f"data:{kind};base64,{base64.b64encode(data).decode()}"


def thumbnail(cover: Cover | None, side: int = 360) -> str:
    """A cover as part of the page, so that no file of it is served; "" if there is none to show."""
    try:
        return data_url(encode_image(open_cover(cover, side)), "image/jpeg") if cover else ""
    except InputError:
        return ""


def _formatted(value: Any, spec: str) -> str:
    return "–" if value is None else format(value, spec)


def _fixed(value: float | None, places: int = 1) -> str:
    return _formatted(value, f".{places}f")


_templates = Environment(loader=PackageLoader("imagine_app.ui"), autoescape=True, trim_blocks=True, lstrip_blocks=True)
_templates.filters |= {
    "count": lambda value: _formatted(value, ","),
    "share": lambda value: _formatted(value, ".0%"),
    "fixed": _fixed,
    "when": lambda seconds: f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M} UTC",
    "csv_url": lambda rows: data_url(csv_text(rows).encode(), "text/csv"),
    "thumbnail": thumbnail,
}


def render(template: str, /, **values: Any) -> str:
    """A whole template, or with "file.html:name" one of its macros."""
    name, _, macro = template.partition(":")
    loaded = _templates.get_template(name)
    return str(getattr(loaded.module, macro)(**values)) if macro else loaded.render(**values)
