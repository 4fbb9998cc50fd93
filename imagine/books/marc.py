"""MARC 21 bibliographic records, in and out. Labels travel in field 655, under a local source code."""

import io
import re
import textwrap
from collections.abc import Iterator
from mmap import ACCESS_READ, mmap
from pathlib import Path

import pymarc
from defusedxml.ElementTree import parse, tostring
from pymarc import Field, Indicators, Subfield

from imagine.books.book import Book
from imagine.books.rows import Record
from imagine.errors import InputError

_GENRE_SOURCE, _CATEGORY_SOURCE = "local/imagine", "local/imagine-category"
_FIELD_CHARS = 2400  # a field holds 9,999 bytes, and a character takes up to four
_RECORD_BYTES = 99_999
# Without the line ends and padding that some programs put between records.
_RECORD = re.compile(rb"[^\s\0\x1a\x1d][^\x1d]*\x1d?")
_OTHER_ROLES = re.compile(r"artist|illustrat|translat|narrat|^(cov|ill|trl|nrt)$", re.IGNORECASE)


def read_marc(path: Path) -> Iterator[Record | InputError]:
    """Records are told apart by their terminators: by their stated lengths, one bad record would hide all later ones."""
    if not path.stat().st_size:
        return
    with path.open("rb") as file, mmap(file.fileno(), 0, access=ACCESS_READ) as data:
        end = 0
        while found := _RECORD.search(data, end):
            start, end = found.span()
            record = next(pymarc.MARCReader(data[start : min(end, start + _RECORD_BYTES)], hide_utf8_warnings=True))
            yield _fields(record) if record else InputError("The record is not valid MARC 21.")


def read_marc_xml(path: Path) -> Iterator[Record]:
    handler = pymarc.XmlHandler()
    with path.open("rb") as file:
        pymarc.marcxml.parse_xml(io.BytesIO(tostring(parse(file).getroot())), handler)
    return map(_fields, handler.records)


def _trimmed(text: str) -> str:
    """Without the punctuation that cataloguers put between subfields. An initial keeps its full stop."""
    return re.sub(r"(?<=\w{3})\.$", "", text.rstrip(" /:;,="))


def _fields(record: pymarc.Record) -> Record:
    def values(code: str, *tags: str) -> list[str]:
        return [value for field in record.get_fields(*tags) for value in field.get_subfields(code)]

    def labels(source: str) -> list[str]:
        return [field.get("a") or "" for field in record.get_fields("655") if field.get("2") == source]

    people = [
        field
        for field in record.get_fields("100", "110", "700")
        if not any(map(_OTHER_ROLES.search, field.get_subfields("e", "4")))
    ]
    return {
        "id": next((field.data for field in record.get_fields("001")), ""),
        "isbn": values("a", "020"),
        "title": _trimmed(" ".join(values("a", "245"))),
        "subtitle": _trimmed(" ".join(values("b", "245"))),
        "authors": [_trimmed(field.get("a") or "") for field in people],
        "publisher": next(map(_trimmed, values("b", "264", "260")), ""),
        "blurb": " ".join(values("a", "520")),
        "category": "".join(labels(_CATEGORY_SOURCE)[:1]),
        "genres": labels(_GENRE_SOURCE),
    }


def marc_record(book: Book) -> bytes:
    record = pymarc.Record(force_utf8=True, leader="00000nam a22000007c 4500")

    def add(tag: str, indicators: str, text: str, code: str = "a", source: str = "") -> None:
        if text:
            subfields = [Subfield(code, text)] + ([Subfield("2", source)] if source else [])
            record.add_ordered_field(Field(tag, Indicators(*indicators), subfields))

    record.add_field(Field("001", data=book.id))
    add("020", "  ", book.isbn)
    for position, author in enumerate(book.authors):
        add("700" if position else "100", "1 " if "," in author else "0 ", author)
    add("245", "10" if book.authors else "00", book.title)
    add("264", " 1", book.publisher, code="b")
    add("655", " 7", book.category, source=_CATEGORY_SOURCE)
    for genre in book.genres:
        add("655", " 7", genre, source=_GENRE_SOURCE)
    for part in textwrap.wrap(book.blurb, _FIELD_CHARS, break_on_hyphens=False):
        add("520", "  ", part)
    if len(data := record.as_marc()) > _RECORD_BYTES:
        raise InputError(f"Book {book.id} is too long for a MARC record, which holds {_RECORD_BYTES:,} bytes.")
    return data
