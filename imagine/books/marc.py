"""The book that a MARC 21 bibliographic record describes."""

import re

from pymarc import Field

from imagine.books import audience
from imagine.books.authors import authors_among
from imagine.books.marc_files import MarcRecord, clean_text
from imagine.books.rows import PROGRAM, Record, Skipped
from imagine.errors import InputError

SOURCE_CODES = {"bisac": "bisacsh", "thema": "thema"}  # for subfield $2
_OTHER_FORMATS = {"z": "authority records", "w": "classification records", "q": "community information records"}
_OTHER_FORMATS |= dict.fromkeys("uvxy", "holdings records")
_NO_PUBLISHER = re.compile(r"(?i)\[?(s\. ?n\.?|publisher not identified)\]?")


def _text(field: Field, codes: str) -> str:
    return " ".join(clean_text(value) for code, value in field.subfields if code and code in codes)


def _trimmed(text: str) -> str:
    """Without the punctuation that cataloguers put between subfields. An initial keeps its full stop."""
    return re.sub(r"(?<=\w{3})\.$", "", text.rstrip(" /:;,="))


def _in_original_script(record: MarcRecord, *tags: str) -> list[Field]:
    """The fields, with the text of each romanised one taken from its 880."""
    originals = [field for field in record.tagged("880") if field.get("6", "")[:3] in tags]
    by_link = {field.get("6", "")[:6]: field for field in originals}
    fields = []
    for field in record.tagged(*tags):
        original = by_link.get(field.tag + field.get("6", "")[3:6])
        roles = [subfield for subfield in field.subfields if subfield.code in "e4j"]
        fields.append(Field(field.tag, field.indicators, original.subfields + roles) if original else field)
    absent = set(tags) - {field.tag for field in fields}
    return fields + [
        Field(field["6"][:3], field.indicators, field.subfields) for field in originals if field["6"][:3] in absent
    ]


def read_record(record: MarcRecord) -> Record | Skipped | InputError:
    if record.leader[5:6] == "d":
        return Skipped("deleted records")
    if kind := _OTHER_FORMATS.get(record.leader[6:7]):
        return Skipped(kind)
    if record.tagged("200") and not record.tagged("245"):
        return InputError("The record is UNIMARC; only MARC 21 is read.")
    titles = [
        field
        for tag in ("245", "130", "240", "246")
        for field in _in_original_script(record, tag)
        if _text(field, "anp")
    ]
    imprints = _in_original_script(record, "264", "260")
    publishers = [
        _trimmed(clean_text(name))
        for field in sorted(imprints, key=lambda field: field.tag == "264" and field.indicator2 != "1")
        if field.tag == "260" or field.indicator2 not in "234"  # distributor, manufacturer, copyright notice
        for name in field.get_subfields("b")
    ]
    summaries = [field for field in _in_original_script(record, "520") if field.indicator1 != "4"]  # content advice
    summaries = [field for field in summaries if field.indicator1 != "1"] or summaries  # reviews come last
    fixed = _control(record, "008").ljust(40)
    is_book = record.leader[6:7] in "at" and record.leader[7:8] not in {"b", "i", "s"}
    languages = [fixed[35:38], *(code[:3] for field in record.tagged("041") for code in field.get_subfields("a"))]
    return {
        "id": _control(record, "001"),
        "isbn": [value for field in record.tagged("020") for value in field.get_subfields("a")],
        "title": "".join(_trimmed(_text(field, "anp")) for field in titles[:1]),
        "subtitle": "".join(_trimmed(_text(field, "b")) for field in titles[:1]),
        "authors": _authors(record),
        "publisher": next((name for name in publishers if not _NO_PUBLISHER.fullmatch(name)), ""),
        "blurb": " ".join(_text(field, "ab") for field in summaries),
        "language": next((code for code in languages if code.isalpha() and code not in {"mul", "und"}), ""),
        "audience": _audience(record, fixed[22] if is_book or record.leader[6:7] in "im" else ""),
        # 0, "not fiction", is also what an unedited template holds.
        "known_category": "fiction" if is_book and fixed[33] in "1fj" else "",
        "genres": _labels(record),
        **{scheme: _subject_codes(record, source) for scheme, source in SOURCE_CODES.items()},
        "own_marc": _is_own(record),
        "warning": record.warning,
        "origin": record,
    }


def _control(record: MarcRecord, tag: str) -> str:
    return next((field.data or "" for field in record.tagged(tag)), "")


def _authors(record: MarcRecord) -> list[str]:
    """The main entry, and the added entries that are authors by their relators or by the statement of responsibility."""
    later_statements = " ".join(_text(field, "c") for field in record.tagged("245")).partition(";")[2]
    people = []
    for field in _in_original_script(record, "100", "110", "111", "700", "710", "711"):
        name = _trimmed(_text(field, "ab" if field.tag[1:] == "10" else "a"))
        roles = field.get_subfields("j" if field.tag[1:] == "11" else "e", "4")
        if field.tag < "700":
            roles = roles if roles and not authors_among([(name, roles)]) else []
        elif field.get_subfields("t", "5"):  # a related work, or one library's copy
            continue
        elif not roles and (field.tag != "700" or name.partition(",")[0] in later_statements):
            roles = ["contributor"]
        people.append((name, [part for role in roles for part in re.split(", | and ", role)]))
    return authors_among(people)


def _audience(record: MarcRecord, code: str) -> str:
    """Field 521 decides, then 385, then 008/22. A reading level says nothing of who a book is for."""
    notes = [
        "grades " * (field.indicator1 == "2") + note
        for field in record.tagged("521")
        if field.indicator1 in " 128"
        for note in field.get_subfields("a")
    ]
    terms = [term for field in record.tagged("385") for term in field.get_subfields("a")]
    by_code = audience.audience_in_notes([code.strip(" |#")])
    if by_code == audience.ADULT and any(
        field.indicator2 == "1" or re.search("(?i)juvenile|young adult", _text(field, "avx"))
        for field in record.tagged("600", "650", "651", "655")
    ):
        by_code = ""
    return audience.audience_in_notes(notes) or audience.audience_in_notes(terms) or by_code


def _is_own(record: MarcRecord) -> bool:
    return any(field.get("a") == PROGRAM for field in record.tagged("040"))


def _labels(record: MarcRecord) -> list[str]:
    """Only of IMAGINE's own export: another library's local terms are not of this taxonomy."""
    sources = {"local/imagine", "local/imagine-category", *["local"] * _is_own(record)}
    return [
        _text(field, "a") for field in record.tagged("650", "655") if field.get("2") in sources and not field.get("8")
    ]


def _subject_codes(record: MarcRecord, source: str) -> list[str]:
    """The codes in a scheme, or else its headings."""

    def of_source(*tags: str) -> list[Field]:
        return [
            field
            for field in record.tagged(*tags)
            if field.get("2", "").strip(" .").lower().partition("/")[0] == source
        ]

    codes = [_text(field, "ax").replace(" ", "") for field in of_source("072")]
    codes += [code.strip() for field in of_source("084") for code in field.get_subfields("a")]
    return codes or [_text(field, "ax") for field in of_source("650", "655")]
