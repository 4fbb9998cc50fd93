"""A table's columns as a page offers them, and the user's choices as a mapping for `BookFile`."""

import hashlib
import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from imagine.books.book_file import BookFile
from imagine.books.first_row import first_row_of

FIELDS = ("title", "authors", "blurb", "publisher", "isbn", "id", "cover", "language", "known_category", "audience")
LABEL_FIELDS = ("category", "genres", "subgenres")
_MAX_COLUMNS = 99  # that a mapping can name by number


@dataclass(frozen=True)
class ColumnChoices:
    first_row: list[str]  # the header, or what may be one; empty for a file that is no table
    known_header: bool
    layout: str  # the same for all files with this first row
    chosen: Mapping[str, str]  # each field's column number, or "" for none; and "first_row": "header"

    @classmethod
    def of(cls, source: BookFile, remembered: str | None) -> ColumnChoices:
        """`remembered` is the browser's JSON: the user's choices for each layout."""
        cells, known_header = first_row_of(source.path, source.limits)
        first_row = [str(cell).strip() for cell in cells[:_MAX_COLUMNS]]
        layout, chosen = hashlib.sha256(json.dumps(first_row).encode()).hexdigest()[:16], {}
        valid = {"", "header", *map(str, range(1, len(first_row) + 1))}
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            chosen = {field: value for field, value in json.loads(remembered or "")[layout].items() if value in valid}
        return cls(first_row, known_header, layout, chosen)

    @property
    def has_header(self) -> bool:
        return self.known_header or self.chosen.get("first_row") == "header"

    def mapping(self) -> dict[str, str]:
        """By header where that is unambiguous, so that it holds for every sheet and the header row is no book."""
        names = {
            str(number): name
            for number, name in enumerate(self.first_row, 1)
            if self.has_header and len(name) > 1 and not name.isdigit() and self.first_row.count(name) == 1
        }
        chosen = {field: value for field, value in self.chosen.items() if field in FIELDS + LABEL_FIELDS}
        return {field: names.get(value, value) for field, value in chosen.items()}
