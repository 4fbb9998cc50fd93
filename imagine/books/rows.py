"""What every reader yields, and the one place where a record's fields become a book."""

import json
import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from stdnum import isbn as isbn_rules

from imagine.books.audience import parse_audience
from imagine.books.book import NOTHING_TO_READ, Book, Cover
from imagine.books.images import encode_image, open_cover
from imagine.books.languages import parse_language
from imagine.errors import InputError

Record = Mapping[str, Any]
FindCover = Callable[[str, Sequence[str]], Cover | None]  # a cover's stated path, and the names it may go by otherwise

_GROUPED = re.compile(r"\b\d{1,3}(?:[,.]\d{3}){2,4}\b")  # a spreadsheet took it for a number
_ISBN = re.compile(r"(?<![\d.])\d[\d -]{7,15}[\dXx]")


@dataclass(frozen=True)
class Row:
    """`number` is the row or record that a person would find it at. With an `error`, `book` has at most an id."""

    number: int
    book: Book
    error: str = ""
    warning: str = ""
    numbered: bool = False  # the record had no id, so `book.id` is its number
    extras: Record = field(default_factory=dict)  # people's answers and label sources, in the formats that carry them


def clean_isbn(text: str) -> str:
    """The first valid ISBN in `text`, as ISBN-13. A ruined one, such as 9.78E+12, is none."""
    for found in _ISBN.findall(
        _GROUPED.sub(lambda match: re.sub(r"\D", "", match[0]), unicodedata.normalize("NFKC", text))
    ):
        digits = re.sub("[ -]", "", found).zfill(10)  # spreadsheets drop a leading zero
        if isbn_rules.is_valid(digits):
            return isbn_rules.to_isbn13(digits.upper())
    return ""


def cell_text(value: Any) -> str:
    if isinstance(value, Mapping | list | tuple):
        raise InputError("A list or an object stands where text should.")
    if value is None or value != value:  # the second is NaN
        return ""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()


def cell_list(value: Any, separators: str = r"[|;\n]") -> list[str]:
    """A list, a JSON list written into a cell, or text with separators."""
    if isinstance(value, str) and value.lstrip().startswith(('["', "[]")):
        with suppress(ValueError):
            value = json.loads(value)
    parts = value if isinstance(value, list | tuple) else re.split(separators, cell_text(value))
    return [text for text in map(cell_text, parts) if text]


def split_authors(value: Any) -> list[str]:
    """ "A & B" and "A B, C D" are two authors; "Last, First" is one."""
    names = cell_list(value, r"[|;\n]| & ")
    if len(names) == 1 and isinstance(value, str) and names[0] == value.strip():
        parts = [part.strip() for part in names[0].split(",")]
        given_names = len(parts) == 2 and (
            parts[1].endswith(".") or re.match(r"(?i)(le|la|de|del|du|van|von) ", parts[0])
        )
        if all(" " in part for part in parts) and not given_names:
            return parts
    return names


def _parsed(parse: Callable[[str], str], value: Any, warnings: list[str]) -> str:
    try:
        return parse("; ".join(cell_list(value))[:200])
    except InputError as error:
        warnings.append(str(error))
        return ""


def to_row(number: int, record: Record, find_cover: FindCover) -> Row:
    """`record` has the native field names."""
    stand_in, warnings = Book(id=str(number)), list[str]()
    try:
        own_id = cell_text(record.get("id"))
        stand_in = Book(id=own_id or str(number))
        book = Book(
            id=stand_in.id,
            title=": ".join(filter(None, (cell_text(record.get("title")), cell_text(record.get("subtitle"))))),
            authors=split_authors(record.get("authors"))
            + cell_list(record.get("more_authors"), r"[|;]|,(?= \S+ )(?! \S+ \w\.$)"),
            publisher=cell_text(record.get("publisher"))
            or re.split(r" ?\(\d{4}|, Edition:|, \d+ pages", cell_text(record.get("publication")))[0],
            isbn=clean_isbn(" / ".join(text for name in ("isbn13", "isbn") for text in cell_list(record.get(name)))),
            blurb=cell_text(record.get("blurb")),
            category=cell_text(record.get("category")),
            genres=cell_list(record.get("genres")),
            subgenres=None if record.get("subgenres") is None else cell_list(record["subgenres"]),
            language=_parsed(parse_language, record.get("language"), warnings),
            known_category=cell_text(record.get("known_category")),
            audience=_parsed(parse_audience, record.get("audience"), warnings),
        )
        stated = record.get("cover")
        try:
            cover = stated if isinstance(stated, bytes) else find_cover(cell_text(stated), [own_id, book.isbn])
        except InputError as error:
            cover = None
            warnings.append(str(error))
        extras = {name: record[name] for name in ("answers", "label_source") if record.get(name)}
        return Row(
            number,
            replace(book, cover=cover) if cover else book,
            warning=" ".join(warnings),
            numbered=not own_id,
            extras=extras,
        )
    except InputError as error:
        return Row(number, stand_in, error=str(error))


def typed_book(
    cover: Cover | None,
    title: str,
    blurb: str,
    authors: Sequence[str],
    publisher: str,
    *,
    language: str = "",
    known_category: str = "",
    audience: str = "",
) -> Book:
    """One book from a form or a command line. What would be a warning in a file is an error here."""
    book = Book(
        cover=cover,
        title=title,
        blurb=blurb,
        authors=[name for text in authors for name in split_authors(text)],
        publisher=publisher,
        language=language,
        known_category=known_category,
        audience=audience,
    )
    if cover is not None:  # decoded only here: a phone's photo takes longer than the model
        return replace(book, cover=encode_image(open_cover(cover), "BMP"))
    if book.is_empty:
        raise InputError(NOTHING_TO_READ)
    return book
