"""Books to try things on, with drawn covers: 24 labelled samples, and the demo's examples."""

import tomllib
from dataclasses import replace
from functools import cache
from pathlib import Path

from PIL import Image

from imagine.books.book import Book
from imagine.books.images import encode_image
from imagine.books.samples.drawing import SIZE, draw_cover
from imagine.files import read_text

SAMPLE_SOURCE = "sample books"


def _read(name: str) -> list[Book]:
    books = []
    for number, entry in enumerate(tomllib.loads(read_text(Path(__file__).with_name(f"{name}.toml")))[name], 1):
        foot = entry.pop("tagline", None) or ", ".join(entry["authors"])
        cover = draw_cover(entry["title"], foot, entry.pop("motif"), entry.pop("colours"))
        books.append(Book(**{"id": f"sample-{number}"} | entry, cover=encode_image(cover)))
    return books


@cache
def sample_books() -> list[Book]:
    return _read("samples")


@cache
def example_books() -> list[Book]:
    """Each one's id is its caption. The last two have one input that says nothing."""
    books = _read("examples")
    return [
        *books,
        replace(books[2], id="Junk blurb", title="", blurb="Paperback. Some wear to the corners, ships in two days."),
        replace(books[1], id="Blank cover", cover=encode_image(Image.new("RGB", SIZE, "#f4f4f2"))),
    ]
