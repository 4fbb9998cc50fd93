"""New MARC 21 fields, and a whole record for a book that has none."""

import re
import textwrap
from collections.abc import Sequence
from datetime import date

import pymarc
from pymarc import Field, Indicators, Subfield

from imagine.books.audience import ADULT, CHILDREN, YOUNG_ADULT
from imagine.books.book import Book
from imagine.books.languages import marc_language
from imagine.books.marc import SOURCE_CODES
from imagine.books.marc_files import MAX_RECORD_BYTES
from imagine.books.rows import PROGRAM
from imagine.books.text import name_key, plain_text, storable
from imagine.errors import InputError

_FIELD_CHARS = 2400  # a field holds 9,999 bytes, and a character takes up to four
_AUDIENCE_CODES = {CHILDREN: "j", YOUNG_ADULT: "d", ADULT: "e"}
_ORGANISATION = re.compile(
    r"(?i)\b(academy|agency|association|books|bureau|collective|college|commission|committee|company|corporation|council"
    r"|department|editors|foundation|gmbh|group|inc|institute?|test kitchen|library|llc|ltd|magazine|media|ministry|museum"
    r"|nations|office|organi[sz]ation|press|publications|publishers|publishing|school|services?|society|staff|studios?"
    r"|team|trust|union|universit\w+|verlag|verein|gesellschaft|société|sociedad|fundación)\b"
)
_ARTICLES = {
    "en": "the|an?",
    "de": "der|die|das|eine?",
    "fr": "les?|la|une?",
    "es": "el|l[ao]s?|una?",
    "it": "il|l[aeo]|i|gli|un[ao]?",
    "pt": "[ao]s?|uma?",
    "nl": "de|het|een",
    "": "the|an?|les?|der|das|il|gli|het|une",  # with no language, those that seldom begin a title as another word
}


def data_field(tag: str, indicators: str, *subfields: tuple[str, str]) -> Field:
    return Field(tag, Indicators(*indicators), [Subfield(code, storable(text)) for code, text in subfields])


def local_heading(path: Sequence[str], *links: tuple[str, str]) -> Field:
    """A label's last name: a topic in 650 for non-fiction, and otherwise a genre in 655."""
    is_topic = len(path) > 1 and name_key(path[0]) == "nonfiction"
    return data_field("650" if is_topic else "655", " 7", *links, ("a", path[-1]), ("2", "local"))


def _non_filing_characters(title: str, language: str) -> int:
    articles = _ARTICLES.get(language, _ARTICLES["en"])
    found = re.match(rf"(?i)\W*(({articles}) |l['’])\W*(?=\w)", title)
    return found.end() if found and found.end() <= 9 else 0


def provenance(link: tuple[str, str], process: str, confidence: float) -> Field:
    """Marks the fields with the same `link` as made by a machine."""
    return data_field("883", "0 ", link, ("a", process), ("c", f"{confidence:.2f}"), ("d", f"{date.today():%Y%m%d}"))


def marc_record(book: Book, codes: Sequence[tuple[str, str]] = (), model_confidence: float | None = None) -> bytes:
    """A minimal-level record, with the book's labels as local headings and `codes` as pairs of a scheme and a code.

    With a `model_confidence`, they are marked as a machine's.
    """
    # Unknown dates and place; "|" is a position that was not coded.
    audience = _AUDIENCE_CODES.get(book.audience, "|")
    fixed = f"{date.today():%y%m%d}nuuuuuuuuxx ||||{audience}||||||||| ||{marc_language(book.language)} d"
    fields = [Field("001", data=book.id), Field("008", data=fixed)]
    fields += [data_field("020", "  ", ("a", book.isbn))] * bool(book.isbn)
    fields.append(data_field("040", "  ", ("a", PROGRAM), ("b", "eng"), ("c", PROGRAM)))
    for position, author in enumerate(map(plain_text, book.authors)):
        kind, order = ("10", "2") if _ORGANISATION.search(author) else ("00", "1" if "," in author else "0")
        fields.append(data_field(("7" if position else "1") + kind, f"{order} ", ("a", author), ("4", "aut")))
    title = plain_text(book.title) or "[Untitled]"
    fields.append(
        data_field("245", f"{bool(book.authors):d}{_non_filing_characters(title, book.language)}", ("a", title))
    )
    fields += [data_field("264", " 1", ("b", plain_text(book.publisher)))] * bool(book.publisher)
    parts = textwrap.wrap(plain_text(book.blurb), _FIELD_CHARS, break_on_hyphens=False)
    fields += [data_field("520", "  ", ("a", part)) for part in parts]
    links = [] if model_confidence is None else [("8", "1\\p")]
    fields += [local_heading([book.category], *links)] * bool(book.category)
    fields += [local_heading([book.category, name], *links) for name in (*book.genres, *(book.subgenres or ()))]
    listed = [(code, SOURCE_CODES[scheme]) for scheme, code in codes if scheme in SOURCE_CODES]
    fields += [data_field("072", " 7", *links, ("a", code), ("2", source)) for code, source in listed]
    fields += [provenance(link, f"{PROGRAM} model", model_confidence or 0) for link in links]
    record = pymarc.Record(force_utf8=True, leader="00000nam a22000007c 4500")
    record.add_field(*sorted(fields, key=lambda field: field.tag))
    if len(data := record.as_marc()) > MAX_RECORD_BYTES:
        raise InputError(f"Book {book.id} is too long for a MARC record, which holds {MAX_RECORD_BYTES:,} bytes.")
    return data
