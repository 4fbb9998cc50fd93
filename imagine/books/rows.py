"""What every reader yields, and the one place where a record's fields become a book."""

import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from stdnum import isbn as isbn_rules

from imagine.books.audience import parse_audience
from imagine.books.authors import authors_among, split_authors
from imagine.books.book import MAX_FIELD_CHARS, NOTHING_TO_READ, Book, Cover
from imagine.books.cells import UNDECODED, cell_list, cell_text
from imagine.books.columns import PERSON_NUMBERS
from imagine.books.images import encode_image, open_cover
from imagine.books.languages import parse_language
from imagine.errors import InputError

# The fields of `BOOK_COLUMNS`. A reader may add a "found_cover", a "warning", the "sheet", and the "origin" in the file.
Record = Mapping[str, Any]
FindCover = Callable[[str, str, str], Cover | None]  # by the path that a record states, its own id and its ISBN

PROGRAM = "IMAGINE"  # names the source of what is added to a catalogue
CODE_SCHEMES = ("bisac", "thema")
_EXTRAS = (
    "answers",
    "label_source",
    "label_check",
    "annotator",
    "category_score",
    "own_marc",
    "image_name",
    *CODE_SCHEMES,
)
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
    extras: Record = field(default_factory=dict)  # the record's `_EXTRAS`, which a Book has no place for


@dataclass(frozen=True)
class Skipped:
    """A record that is no book, such as a deletion."""

    kind: str  # in the plural


def clean_isbn(text: str) -> str:
    """The first valid ISBN in `text`, as ISBN-13. One that a spreadsheet rounded, such as 9.78E+12, is none."""
    text = re.sub("[\u2010-\u2015]", "-", unicodedata.normalize("NFKC", text))
    for found in _ISBN.findall(_GROUPED.sub(lambda match: re.sub(r"\D", "", match[0]), text)):
        digits = re.sub("[ -]", "", found).zfill(10)  # spreadsheets drop a leading zero
        if isbn_rules.is_valid(digits) and not digits.endswith("000000"):
            return isbn_rules.to_isbn13(digits.upper())
    return ""


def to_row(number: int, record: Record | InputError, find_cover: FindCover) -> Row:
    if isinstance(record, InputError):
        return Row(number, Book(id=str(number)), error=str(record))
    sheet = record.get("sheet")
    place, book_id = f"On sheet “{sheet}”: " if sheet else "", f"{sheet}!{number}" if sheet else str(number)
    try:
        own_id, warnings = cell_text(record.get("id")), _reading_warnings(record)
        book_id = own_id if 0 < len(own_id) <= MAX_FIELD_CHARS else book_id
        book = _book(own_id or book_id, record, warnings)
    except InputError as error:
        return Row(number, Book(id=book_id), error=place + str(error))
    try:
        stated = record.get("cover")
        if cover := record.get("found_cover") or (
            stated if isinstance(stated, bytes) else find_cover(cell_text(stated), own_id, book.isbn)
        ):
            book = replace(book, cover=cover)
    except InputError as error:
        warnings.append(str(error))
    extras = {name: record[name] for name in _EXTRAS if record.get(name)}
    if "annotator" in extras or "category_score" in extras or extras.get("label_source") == "model":
        extras["cells"] = _cells(record)
    return Row(number, book, warning=place + " ".join(warnings) if warnings else "", numbered=not own_id, extras=extras)


def _cells(record: Record) -> Record:
    """All of a row's cells by header, for IMAGINE's own files, whose other columns are too plainly named to be fields."""
    sheet, entry = record["origin"]
    return dict(zip(sheet.header.value if sheet.header else (), entry.value, strict=False)) if sheet else entry.value


def _reading_warnings(record: Record) -> list[str]:
    warnings = [record["warning"]] if record.get("warning") else []
    if spoiled := [
        name
        for name, value in record.items()
        if any(
            isinstance(text, str) and UNDECODED.search(text) for text in (value if isinstance(value, list) else [value])
        )
    ]:
        warnings.append(
            f"Bytes that are not UTF-8 became “\ufffd” in: {', '.join(spoiled)}. Save the file as UTF-8 to keep them."
        )
    return warnings


def _book(book_id: str, record: Record, warnings: list[str]) -> Book:
    """Adds to `warnings` for each field that is dropped."""

    def text(name: str) -> str:
        return cell_text(record.get(name))

    def parsed(parse: Callable[[str], str], name: str) -> str:
        try:
            return parse("; ".join(cell_list(record[name]))[:200]) if name in record else ""
        except InputError as error:
            warnings.append(str(error))
            return ""

    stated_isbn = " / ".join(value for name in ("isbn13", "isbn") for value in cell_list(record.get(name)))
    if not (isbn := stated_isbn and clean_isbn(stated_isbn)) and re.search("[1-9]", stated_isbn):
        warnings.append(f"The ISBN “{stated_isbn[:40]}” is not valid, and is left out.")
    return Book(
        id=book_id,
        title=": ".join(filter(None, (text("title"), text("subtitle")))),
        authors=_authors(record),
        publisher=text("publisher") or re.split(r" ?\(\d{4}|, Edition:|, \d+ pages", text("publication"))[0],
        isbn=isbn,
        blurb=text("blurb") or text("short_blurb"),
        category=text("category"),
        genres=cell_list(record.get("genres")),
        subgenres=None if record.get("subgenres") is None else cell_list(record["subgenres"]),
        language=parsed(parse_language, "language"),
        known_category=text("known_category"),
        audience=parsed(_audience_of_age_column, "ages") or parsed(parse_audience, "audience"),
    )


def _audience_of_age_column(text: str) -> str:
    """Here a bare number is an age, and no ONIX code."""
    return parse_audience(f"{text}+" if text.isdecimal() else text)


def _authors(record: Record) -> list[str]:
    contributors = []
    for ending in PERSON_NUMBERS:
        if f"authors{ending}" in record or f"last_name{ending}" in record:
            first, last = (cell_text(record.get(part + ending)) for part in ("first_name", "last_name"))
            names = split_authors(record.get(f"authors{ending}")) or [
                last if first in last.split() else f"{first} {last}"
            ]
            contributors += [(name.strip(), cell_list(record.get(f"role{ending}"), "[|;,/]")) for name in names]
    return authors_among(contributors) + cell_list(record.get("more_authors"), r"[|;]|,(?= \S+ )(?! \S+ \w\.$)")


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
