"""The Book record, and the key that editions of one work share."""

import hashlib
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from os import PathLike
from typing import Any

from imagine.books.audience import parse_audience
from imagine.books.languages import parse_language
from imagine.books.text import plain_text, storable
from imagine.errors import TooLargeError

Cover = str | PathLike[str] | bytes

MAX_BLURB_CHARS = 50_000
MAX_FIELD_CHARS = 2_000
MAX_AUTHORS = 200
GENERATED = "generated:"  # starts the id of a row that `imagine augment` made, so that every format keeps the mark
NOTHING_TO_READ = "Give at least one of a cover, a title, a blurb, an author or a publisher."


def _checked(name: str, text: str | None, limit: int = MAX_FIELD_CHARS) -> str:
    if not text:
        return ""
    if len(text) > limit:
        raise TooLargeError(f"The {name} has {len(text):,} characters; the limit is {limit:,}.")
    text = storable(text)
    text = text if name == "id" else unicodedata.normalize("NFC", text)
    return text if name == "blurb" else " ".join(text.split())


@dataclass(frozen=True, kw_only=True)
class Book:
    """Whatever is known of a book. `cover` is the path of an image file, or its bytes.

    `category`, `genres` and `subgenres` are labels, which prediction never reads. It does respect `known_category`.
    `language` and `audience` may be given in any usual spelling or code; one that is not known is an InputError.
    """

    id: str = ""
    title: str = ""
    authors: Sequence[str] = ()
    publisher: str = ""
    isbn: str = ""
    blurb: str = ""
    cover: Cover | None = field(default=None, repr=False)
    language: str = ""  # ISO 639-1
    known_category: str = ""
    audience: str = ""  # "children", "young adult" or "adult"
    category: str = ""
    genres: Sequence[str] = ()  # nodes of any depth
    subgenres: Sequence[str] | None = None  # nodes of the third level; None where that level was not labelled

    def __post_init__(self) -> None:
        cleaned: dict[str, Any] = {
            name: _checked(name, getattr(self, name))
            for name in ("id", "title", "publisher", "isbn", "language", "known_category", "audience", "category")
        }
        cleaned["blurb"] = _checked("blurb", self.blurb, MAX_BLURB_CHARS)
        for name, parse in (("language", parse_language), ("audience", parse_audience)):
            cleaned[name] = cleaned[name] and parse(cleaned[name])
        cleaned["cover"] = self.cover or None
        for name in ("authors", "genres") + ("subgenres",) * (self.subgenres is not None):
            values = getattr(self, name) or ()
            values = [values] if isinstance(values, str) else values
            if len(values) > MAX_AUTHORS:
                raise TooLargeError(f"There are {len(values):,} {name}; the limit is {MAX_AUTHORS}.")
            texts = [text for value in values if (text := _checked(name[:-1], value))]
            cleaned[name] = tuple(dict.fromkeys(texts))
        vars(self).update(cleaned)

    @property
    def text(self) -> str:
        """Title and blurb, as the text encoder reads them."""
        return ". ".join(filter(None, (plain_text(self.title), plain_text(self.blurb))))

    @property
    def is_generated(self) -> bool:
        return self.id.startswith(GENERATED)

    @property
    def is_empty(self) -> bool:
        return not (self.cover or self.text or self.authors or self.publisher)


def work_key(book: Book) -> str:
    """What editions of one work share: the title without subtitle or series. Without one, the blurb or the id."""
    title = re.split(r"[:(\[]", book.title, maxsplit=1)[0] or book.title
    return "".join(filter(str.isalnum, (title or book.blurb).casefold())) or book.id


def work_fraction(book: Book, purpose: str) -> float:
    """A number in [0, 1) that is fixed for a work and a purpose, for splits that never move."""
    return int.from_bytes(hashlib.sha256(f"{purpose}:{work_key(book)}".encode()).digest()[:6]) / 2**48
