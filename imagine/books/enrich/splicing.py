"""Copying a file byte for byte, except for the parts that are replaced."""

import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO
from xml.sax.saxutils import escape, quoteattr

from imagine.books.limits import MB
from imagine.books.text import storable
from imagine.books.text_tables import open_unpacked
from imagine.books.xml_records import Node, utf16_encoding


class Splicer:
    """Goes forward through the source: `cut` a part out, then `write` what stands in its place."""

    def __init__(self, source: IO[bytes], target: IO[bytes]) -> None:
        self._source, self._target, self._position = source, target, 0
        self._xml_encoding = utf16_encoding(source.read(2)) or "latin-1"  # Latin-1 keeps the bytes of all others
        source.seek(0)

    def cut(self, start: int, end: int) -> bytes:
        for at in range(self._position, start, MB):
            self.write(self._source.read(min(MB, start - at)))
        self._position = end
        return self._source.read(end - start)

    def write(self, data: bytes) -> None:
        self._target.write(data)

    def finish(self) -> None:
        shutil.copyfileobj(self._source, self._target)

    def cut_xml(self, start: int, end: int) -> str:
        return self.cut(start, end).decode(self._xml_encoding)

    def write_xml(self, text: str) -> None:
        self.write(text.encode(self._xml_encoding))

    def insert_elements(self, parent: Node, after: Mapping[int, Sequence[str]]) -> None:
        """Puts new elements after the children with these indexes, indented as the first child is."""
        children = parent.children()
        starts = [child.start for child in children] + [parent.close]
        indent = (parent.text or "").rpartition("\n")[2] if (parent.text or "").isspace() else ""
        for index in sorted(after):
            old = self.cut_xml(starts[index], starts[index + 1])
            kept = old.rstrip(" \t\r\n")
            line_end = re.search(r"\r?\n", old[len(kept) :])
            gap = line_end[0] + indent if line_end else ""
            self.write_xml(kept + "".join(gap + element for element in after[index]) + old[len(kept) :])


@contextmanager
def splicing(source: Path, target: Path) -> Iterator[Splicer]:
    with open_unpacked(source, "rb") as old, open_unpacked(target, "wb") as new:
        yield (splicer := Splicer(old, new))
        splicer.finish()


def xml_text(text: str) -> str:
    """In ASCII, which fits a document of any encoding."""
    return escape(storable(text)).encode("ascii", "xmlcharrefreplace").decode()


def xml_element(name: str, content: str = "", /, **attributes: object) -> str:
    stated = "".join(f" {key}={quoteattr(storable(str(value)) or ' ')}" for key, value in attributes.items())
    return f"<{name}{stated.encode('ascii', 'xmlcharrefreplace').decode()}>{content}</{name}>"
