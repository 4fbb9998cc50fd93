"""The records of an XML file, one at a time, each element with its place in the file. Nothing is ever fetched."""

import codecs
from collections.abc import Collection, Iterator, Mapping
from html.entities import html5
from typing import IO, Any
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from imagine.books.limits import MB
from imagine.errors import InputError, TooLargeError

_MAX_RECORD_BYTES, _MAX_RECORD_ELEMENTS, _MAX_DEPTH, _MAX_NAMES = 16 * MB, 200_000, 100, 10_000
_CHUNK = 2**16
# XML forbids these, and catalogue systems write them all the same.
_CONTROLS_TO_SPACES = bytes(32 if byte < 32 and byte not in b"\t\n\r" else byte for byte in range(256))
_INLINE_XHTML = frozenset(
    "a abbr acronym b bdo big cite code dfn em font i q rb ruby small span strong sub sup tt u".split()
)


class Node(Element):
    """`tag` is in lower case and has no namespace prefix."""

    name: str  # the tag as it is written
    start: int  # the offset in bytes of the start tag
    close: int  # and of the end tag

    def children(self, *tags: str) -> list[Node]:
        return [child for child in self if isinstance(child, Node) and (not tags or child.tag in tags)]

    @property
    def prefix(self) -> str:
        return self.name[: self.name.rfind(":") + 1]


def attribute(element: Element, name: str) -> str:
    """Whatever its namespace prefix."""
    return next((value for key, value in element.items() if key.rpartition(":")[2] == name), "")


def text_of(element: Element | None) -> str:
    """On one line. XHTML blocks are kept apart by spaces, and inline markup splits no word."""

    def pieces(parent: Element) -> Iterator[str]:
        yield parent.text or ""
        for child in parent:
            gap = "" if child.tag in _INLINE_XHTML else " "
            yield from (gap, *pieces(child), gap, child.tail or "")

    return "" if element is None else " ".join("".join(pieces(element)).split())


def utf16_encoding(start: bytes) -> str | None:
    """By the byte-order mark, which XML requires of UTF-16."""
    return {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}.get(start[:2])


class _RecordParser:
    def __init__(self, name: str, tags: Collection[str], synonyms: Mapping[str, str]) -> None:
        self.finished: list[Node] = []
        self.last_end = 0  # the offset of the latest record's end
        self._name, self._tags, self._synonyms = name, tags, synonyms
        self._builder: TreeBuilder | None = None
        self._depth = self._record_depth = self._elements = 0
        self.names: dict[str, Any] = {}
        self.parser = parser = expat.ParserCreate(intern=self.names)
        parser.buffer_text = True
        parser.UseForeignDTD(True)  # so a named entity, as in ONIX 2.1, is no error; no DTD is read
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.CharacterDataHandler, parser.EntityDeclHandler = self._data, self._refuse_entity
        parser.SkippedEntityHandler = lambda entity, _: self._data(html5.get(f"{entity};", f"&{entity};"))

    def _refuse_entity(self, *_: object) -> None:
        raise InputError(f"{self._name} defines XML entities, which are not accepted.")

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        self._depth += 1
        tag = name.rpartition(":")[2].lower()
        if not self._builder and tag in self._tags:
            self._builder, self._record_depth, self._elements = TreeBuilder(Node), self._depth, 0
        if self._builder:
            node: Any = self._builder.start(self._synonyms.get(tag, tag), attributes)
            node.name, node.start = name, self.parser.CurrentByteIndex
            self._elements += 1
        if self._depth > _MAX_DEPTH or self._elements > _MAX_RECORD_ELEMENTS:
            raise TooLargeError(
                f"{self._name} is past the limit of {_MAX_DEPTH} nested elements, or {_MAX_RECORD_ELEMENTS:,} in a record."
            )

    def _data(self, text: str) -> None:
        if self._builder:
            self._builder.data(text)

    def _end(self, name: str) -> None:
        if self._builder:
            node: Any = self._builder.end(name)
            node.close = self.parser.CurrentByteIndex
            if self._depth == self._record_depth:
                self._builder, self.last_end = None, node.close
                self.finished.append(node)
        self._depth -= 1


def xml_records(
    file: IO[bytes], name: str, tags: Collection[str], synonyms: Mapping[str, str] | None = None
) -> Iterator[Node]:
    """The outermost elements that have one of `tags`. Within them, `synonyms` renames tags."""
    records, size = _RecordParser(name, tags, synonyms or {}), 0
    chunk = file.read(_CHUNK)
    translation = None if b"\0" in chunk[:4] else _CONTROLS_TO_SPACES  # UTF-16 has such bytes in every character
    while True:
        try:
            records.parser.Parse(chunk.translate(translation), not chunk)
        except expat.ExpatError as error:
            yield from records.finished
            raise InputError(f"{name} is not well-formed XML: {error}.") from error
        size += len(chunk)
        if size - records.last_end > _MAX_RECORD_BYTES or len(records.names) > _MAX_NAMES:
            raise TooLargeError(
                f"{name} is past the limit of {_MAX_RECORD_BYTES // MB} MB for a record, or {_MAX_NAMES:,} different tags."
            )
        yield from records.finished
        records.finished.clear()
        if not chunk:
            return
        chunk = file.read(_CHUNK)
