"""Subject fields into a MARC 21 record, with a field 883 for each machine-made subject."""

import re
from collections.abc import Sequence
from itertools import accumulate

from pymarc import Field

from imagine.books.enrich.splicing import Splicer, xml_element, xml_text
from imagine.books.enrich.subjects import Classified
from imagine.books.marc import SOURCE_CODES
from imagine.books.marc_files import FIELD_END, LEADER_BYTES, MAX_RECORD_BYTES, RECORD_END, MarcRecord, raw_fields
from imagine.books.marc_writing import data_field, local_heading, provenance
from imagine.books.rows import PROGRAM
from imagine.books.text import name_key
from imagine.books.xml_records import Node

_MNEMONICS = str.maketrans({"$": "{dollar}", "{": "{lcub}", "}": "{rcub}"})


def add_subjects(splicer: Splicer, record: Classified) -> None:
    marc: MarcRecord = record.origin
    if not (fields := _new_fields(record)):
        return
    record.changed = True
    if marc.element is not None:
        return _into_xml(splicer, marc.element, fields)
    old = splicer.cut(marc.start, marc.end)
    new = _into_text(old, fields) if old.startswith(b"=") else _into_binary(old, fields, marc.is_marc8)
    if len(new) > MAX_RECORD_BYTES and not old.startswith(b"="):
        new, record.changed, record.problem = (
            old,
            False,
            f"A MARC record holds {MAX_RECORD_BYTES:,} bytes, and this one has no room.",
        )
    splicer.write(new)


def _new_fields(record: Classified) -> list[Field]:
    """Codes in 072 and labels in 650 or 655. A record that IMAGINE has labelled before gets no more labels."""
    marc: MarcRecord = record.origin
    links = [re.match(r"\d{0,6}", link) for field in marc.fields for link in field.get_subfields("8")]
    number = max((int(link[0] or 0) for link in links if link), default=0)
    was_labelled = any(field.get("a", "").startswith(PROGRAM) for field in marc.tagged("883"))
    headings = {name_key(field.get("a", "")) for field in marc.tagged("650", "655") if field.get("2") == "local"}
    fields = []
    for subject in record.subjects:
        link = [("8", f"{number + 1}\\p")] * ("decided_by" not in record.prediction)
        own = [
            data_field("072", " 7", *link, ("a", code), ("2", source))
            for scheme, source in SOURCE_CODES.items()
            for code, of in record.new_codes(scheme).items()
            if of is subject
        ]
        if not was_labelled and (heading := name_key(subject["path"][-1])) not in headings:
            headings.add(heading)
            own.append(local_heading(subject["path"], *link))
        if own and link:
            number += 1
            own.append(provenance(link[0], record.decided_by, subject["score"]))
        fields += own
    return sorted(fields, key=lambda field: field.tag)


def _places(tags: Sequence[str], fields: Sequence[Field]) -> dict[int, list[Field]]:
    """The new fields by the index of the old one that they follow: the last whose tag is not higher."""
    places: dict[int, list[Field]] = {}
    for field in fields:
        index = max((at for at, tag in enumerate(tags) if tag <= field.tag), default=0)
        places.setdefault(index, []).append(field)
    return places


def _into_binary(old: bytes, fields: Sequence[Field], is_marc8: bool) -> bytes:
    def encoded(field: Field) -> bytes:
        text = field.as_marc("utf-8").decode()  # MARC-8 takes any other character as a numeric reference
        return (re.sub(r"[^\0-\x7f]", lambda found: f"&#x{ord(found[0]):04X};", text) if is_marc8 else text).encode()

    entries = [(b"", b""), *raw_fields(old)]  # the first stands for the leader
    places = _places([tag.decode("latin-1") for tag, _ in entries], fields)
    for index in sorted(places, reverse=True):
        entries[index + 1 : index + 1] = [(field.tag.encode(), encoded(field)) for field in places[index]]
    ends = accumulate(len(data) for _, data in entries)
    directory = b"".join(
        b"%s%04d%05d" % (tag, len(data), at) for (tag, data), at in zip(entries[1:], ends, strict=False)
    )
    body = directory + FIELD_END + b"".join(data for _, data in entries) + RECORD_END
    base = LEADER_BYTES + len(directory) + 1
    return b"%05d%s%05d%s%s" % (LEADER_BYTES + len(body), old[5:12], base, old[17:LEADER_BYTES], body)


def _into_text(old: bytes, fields: Sequence[Field]) -> bytes:
    line_end = next(iter(re.findall(rb"\r\n|\r|\n", old)), b"\n")
    body = old.rstrip(b"\r\n")
    entries = re.split(rb"(?<!\r)(?=(?:\r\n|\r|\n)=)", body)  # each begins with the line end before it
    tags = [entry.lstrip()[1:4].decode("latin-1").replace("LDR", "") for entry in entries]
    for index, new in _places(tags, fields).items():
        for field in new:
            subfields = "".join(f"${code}{value.translate(_MNEMONICS)}" for code, value in field.subfields)
            indicators = (field.indicator1 + field.indicator2).replace(" ", "\\")
            entries[index] += line_end + f"={field.tag}  {indicators}{subfields}".encode()
    return b"".join(entries) + old[len(body) :]


def _into_xml(splicer: Splicer, element: Node, fields: Sequence[Field]) -> None:
    def xml(field: Field) -> str:
        subfields = (
            xml_element(f"{element.prefix}subfield", xml_text(text), code=code) for code, text in field.subfields
        )
        return xml_element(
            f"{element.prefix}datafield",
            "".join(subfields),
            tag=field.tag,
            ind1=field.indicator1,
            ind2=field.indicator2,
        )

    places = _places([child.get("tag", "") for child in element], fields)
    splicer.insert_elements(element, {index: list(map(xml, new)) for index, new in places.items()})
