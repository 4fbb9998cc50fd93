"""MARC 21 records out of their three kinds of file: binary (ISO 2709), MARCXML, and MARCMaker text (.mrk)."""

import html
import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from html.entities import html5
from mmap import ACCESS_READ, mmap
from pathlib import Path

import pymarc
from pymarc import Field, Indicators, Subfield

from imagine.books.rows import Skipped
from imagine.books.text_tables import Located
from imagine.books.xml_records import Node, attribute
from imagine.errors import InputError

MAX_RECORD_BYTES = 99_999
LEADER_BYTES, _DIRECTORY_ENTRY_BYTES = 24, 12
FIELD_END, RECORD_END = b"\x1e", b"\x1d"
_INVALID = "The record is not valid MARC 21"
# Without the byte-order marks, line ends and padding that some programs put between records.
_BINARY_RECORD = re.compile(rb"[^\s\0\x1a\x1d\xef\xbb\xbf][^\x1d]*\x1d?")
# Bytes that MARC-8 does not define, or a diacritic with no letter after it: the text is probably Latin-1.
_NOT_MARC8 = re.compile(
    rb"[\x80-\x87\x8a-\x8c\x8f-\xa0\xaf\xbb\xbe\xbf\xc9-\xdf\xfc\xfd\xff]|[\xe0-\xfe](?![A-Za-z\xa1-\xfe])"
)
_DIACRITICS = dict(  # MARCMaker's mnemonics, which stand before their letter
    zip(
        "grave acute circ tilde macr breve dot uml ring dblac caron dotb cedil ogon".split(),
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0327\u0328",
        strict=True,
    )
)


@dataclass
class MarcRecord:
    """With its place in the file: an element in MARCXML, and otherwise offsets in bytes."""

    leader: str
    fields: list[Field]
    start: int = 0
    end: int = 0
    element: Node | None = None
    is_marc8: bool = False
    warning: str = ""

    def tagged(self, *tags: str) -> list[Field]:
        return [field for field in self.fields if field.tag in tags]


def _is_control(tag: str) -> bool:
    return tag < "010" and tag.isdigit()


def _field(tag: str, indicators: str, subfields: Iterable[tuple[str, str]], data: str) -> Field:
    if _is_control(tag):
        return Field(tag, data=data)
    return Field(tag, Indicators(*indicators.ljust(2)[:2]), [Subfield(*subfield) for subfield in subfields])


def raw_fields(data: bytes) -> list[tuple[bytes, bytes]]:
    """Each field's tag and bytes. pymarc does not check the directory, and a wrong one would garble the text."""
    base, fields, last = data.index(FIELD_END) + 1, [], 0
    for at in range(LEADER_BYTES, base - 1, _DIRECTORY_ENTRY_BYTES):
        start = base + int(data[at + 7 : at + 12])
        end = start + int(data[at + 3 : at + 7])
        if data[start - 1 : start] != FIELD_END or data.find(FIELD_END, start) != end - 1:
            raise ValueError("a field is not where the directory says")
        fields.append((data[at : at + 3], data[start:end]))
        last = max(last, end)
    if not fields or data[last:].strip() not in {RECORD_END, b""}:
        raise ValueError("it does not end after its last field")
    return fields


def binary_records(path: Path) -> Iterator[MarcRecord | InputError]:
    """Records are told apart by their terminators: by their stated lengths, one bad record would hide all later ones."""
    if not path.stat().st_size:
        return
    with path.open("rb") as file, mmap(file.fileno(), 0, access=ACCESS_READ) as data:
        end = 0
        while found := _BINARY_RECORD.search(data, end):
            start, end = found.span()
            try:
                yield _binary_record(data[start : min(end, start + 2 * MAX_RECORD_BYTES)], start, end)
            except ValueError, TypeError:
                yield InputError(f"{_INVALID}: its directory does not fit its fields, or its text cannot be decoded.")


def _binary_record(data: bytes, start: int, end: int) -> MarcRecord:
    record = MarcRecord(data[:LEADER_BYTES].decode("latin-1"), [], start, end, is_marc8=data[9:10] != b"a")
    has_escapes = b"\x1b" in data
    if record.is_marc8 and not has_escapes and not data.isascii():
        with suppress(UnicodeDecodeError):  # many systems write UTF-8 and leave the leader blank
            record.is_marc8 = not data.decode()
    if record.is_marc8 and not has_escapes and _NOT_MARC8.search(data):
        record.warning = (
            "The record is neither MARC-8 nor UTF-8, so its accented letters are wrong. Export it as UTF-8."
        )

    def decoded(text: bytes) -> str:
        if not record.is_marc8 or (text.isascii() and not has_escapes):
            return text.decode("utf-8", "surrogateescape")
        return pymarc.marc8_to_unicode(text, hide_utf8_warnings=True)

    for tag, content in raw_fields(data):
        indicators, *subfields = content[:-1].split(b"\x1f")
        head = indicators.decode("latin-1")
        record.fields.append(
            _field(tag.decode("latin-1"), head, ((chr(s[0]), decoded(s[1:])) for s in subfields if s), head)
        )
    return record


def xml_record(element: Node) -> MarcRecord | Skipped | InputError:
    """`element` is a MARC record, or the record of an OAI-PMH or SRU response around one."""
    if any(attribute(header, "status") == "deleted" for header in element.children("header")):
        return Skipped("deleted records")
    found = next((e for e in element.iter("record") if isinstance(e, Node) and e.children("leader", "datafield")), None)
    if found is None:
        return InputError(f"{_INVALID}: it has no leader and no fields. From OAI-PMH or SRU, ask for MARCXML as XML.")
    fields = [
        _field(
            field.get("tag", "").strip(),
            (field.get("ind1") or " ")[0] + field.get("ind2", ""),
            ((subfield.get("code", ""), "".join(subfield.itertext())) for subfield in field),
            field.text or "",
        )
        for field in found.children("controlfield", "datafield")
    ]
    return MarcRecord((found.findtext("leader") or "").strip("\n\r\t"), fields, element=found)


def text_records(lines: Iterable[Located]) -> Iterator[MarcRecord | InputError]:
    """A record begins at each =LDR line, and after an empty line."""
    record: list[Located] = []
    for line in lines:
        text = line.value if isinstance(line.value, str) else "?"
        if record and (text.startswith(("=LDR", "=000")) or not text.strip()):
            yield _text_record(record)
            record = []
        if text.strip() and (not record or record[-1].end - record[0].start <= 4 * MAX_RECORD_BYTES):
            record.append(line)
    if record:
        yield _text_record(record)


def _text_record(lines: list[Located]) -> MarcRecord | InputError:
    record = MarcRecord("", [], lines[0].start, lines[-1].end)
    if record.end - record.start > 4 * MAX_RECORD_BYTES:
        return InputError(f"{_INVALID}: it is longer than the limit of {MAX_RECORD_BYTES:,} bytes.")
    for entry in re.split(r"[\r\n]+(?==)", "".join(line.value for line in lines)):
        if not (found := re.fullmatch(r"=(\w{3})  ?(.*)", " ".join(entry.strip("\r\n").splitlines()))):
            return InputError(f"{_INVALID}: “{entry.strip()[:20]}” does not start with “=” and a tag.")
        tag, (head, *subfields) = found[1], found[2].split("$")
        head = head.replace("\\", " ")
        if tag in {"LDR", "000"}:
            record.leader = head
        else:
            record.fields.append(_field(tag, head, ((s[0], _without_mnemonics(s[1:])) for s in subfields if s), head))
    return record


def _without_mnemonics(text: str) -> str:
    def replaced(found: re.Match[str]) -> str:
        name, letter = found.groups()
        if name in _DIACRITICS:
            return letter + _DIACRITICS[name]
        return html5.get(f"{name};", f"{{{name}}}") + letter

    return re.sub(r"\{(\w+)\}([^\W\d]?)", replaced, text)


def clean_text(text: str) -> str:
    """With composed accents, numeric character references resolved, and no marks around non-filing words."""
    text = re.sub(
        r"&#x[0-9A-Fa-f]{2,6};", lambda found: html.unescape(found[0]), re.sub("[\x88\x89\x98\x9c]", "", text)
    )
    return unicodedata.normalize("NFC", text).strip()
