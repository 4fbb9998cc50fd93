"""Which of a project's books a row of a file is."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from sqlalchemy import Connection, select

from annotation.books.identity import FIELDS, Fields, derived_columns, fields_of, same_book, same_title, title_key
from annotation.books.search import GENERATED_ID_PREFIX
from annotation.projects.project import Project
from annotation.store.schema import book, revision
from imagine.books.rows import Row, clean_isbn
from imagine.books.text import name_key, plain_text, storable
from imagine.errors import InputError
from imagine.files import digest

StoredBook = dict[str, Any]  # a row of `book`
_KEYS = ("record_id", "isbn", "title_key")


@dataclass(slots=True)
class Incoming:
    """A row, with its fields as the store keeps them."""

    row: Row
    position: int  # among the file's records, from 1
    fields: dict[str, Any]
    record_id: str
    image_name: str  # of a cover that came without a table

    @classmethod
    def of(cls, row: Row, position: int, cover: str) -> Incoming:
        entry, record_id = row.book, row.book.id
        if row.numbered:
            texts = (entry.title, *entry.authors, entry.publisher, entry.isbn, entry.blurb, "" if entry.text else cover)
            record_id = GENERATED_ID_PREFIX + digest(digest(*texts), cover)[:12]
        return cls(row, position, fields_of(entry, cover), record_id, storable(str(row.extras.get("image_name", ""))))

    @property
    def has_own_id(self) -> bool:
        """In a predictions file, a row's number stands in for a missing id."""
        return not (self.row.numbered or "category_score" in self.row.extras)

    @property
    def is_exported(self) -> bool:
        """Whether IMAGINE wrote the row, so that it only repeats what a store had at some time."""
        return not self.row.extras.keys().isdisjoint(
            ("label_check", "label_source", "annotator", "category_score", "own_marc")
        )

    @property
    def image_isbn(self) -> str:
        return clean_isbn(self.image_name) if re.fullmatch(r"[\dXx-]{10,17}", self.image_name) else ""

    def differences(self, stored: Fields) -> dict[str, Any]:
        """The row's values that are not empty and not the stored ones."""
        changes = {name: value for name in FIELDS if (value := self.fields[name]) and value != stored[name]}
        if "own_marc" not in self.row.extras:
            return changes
        as_exported = {**stored, "title": stored["title"] or "[Untitled]"}
        return {name: value for name, value in changes.items() if _letters(value) != _letters(as_exported[name])}


def _letters(value: str | list[str]) -> str:
    """What is left of a field in a MARC record, which has no markup and its own punctuation."""
    return name_key(plain_text(value if isinstance(value, str) else " ".join(value)))


class Matcher:
    """Holds the books that a batch of rows may be, and those that it adds."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self._earlier: dict[int, list[Fields]] = {}  # what each book's edits have replaced, newest first
        self._books: dict[int, StoredBook] = {}
        self._index: dict[tuple[str, str], list[StoredBook]] = defaultdict(list)

    def forget(self) -> None:
        self._earlier.clear()
        self._books.clear()
        self._index.clear()

    def load(self, db: Connection, batch: Sequence[Incoming], import_id: int | None = None) -> list[StoredBook]:
        """Reads the candidates for these rows, and returns those that it did not hold yet. `import_id` is the running one."""
        without_id = [incoming for incoming in batch if not incoming.has_own_id]
        images = [incoming for incoming in batch if incoming.image_name]
        wanted = {
            "record_id": {incoming.record_id for incoming in batch} | {incoming.image_name for incoming in images},
            "isbn": {incoming.fields["isbn"] for incoming in without_id} | {image.image_isbn for image in images},
            "title_key": {title_key(incoming.fields) for incoming in without_id},
        }
        own, found = select(book).filter_by(project_id=self.project.id, erased=False), list[StoredBook]()
        for key, values in wanted.items():
            if values := values - {""}:
                found += self._add_rows(db.execute(own.where(book.c[key].in_(values))).mappings())
        if merged_into := {stored["merged_into"] for stored in found} - {None}:
            found += self._add_rows(db.execute(select(book).where(book.c.id.in_(merged_into))).mappings())
        if edited := [stored["id"] for stored in found if stored["revision"] > 1]:
            revisions = select(revision).where(revision.c.book_id.in_(edited)).order_by(revision.c.id.desc())
            for row in db.execute(revisions):
                if not import_id or row.import_id != import_id:
                    self._earlier.setdefault(row.book_id, []).append(row.before)
        return found

    def had(self, stored: StoredBook, name: str, value: Any) -> bool:
        """Whether an edit has replaced this value of the book's field."""
        return any(before.get(name) == value for before in self._earlier.get(stored["id"], ()))

    def _is_or_was(self, stored: StoredBook, fields: Fields) -> bool:
        versions = accumulate(
            self._earlier.get(stored["id"], ()), lambda later, before: {**later, **before}, initial=stored
        )
        return any(same_book(version, fields) for version in versions)

    def _add_rows(self, rows: Iterable[Any]) -> list[StoredBook]:
        return [self.add(dict(row)) for row in rows if row["id"] not in self._books]

    def add(self, stored: StoredBook) -> StoredBook:
        self._books[stored["id"]] = stored
        for key in _KEYS:
            self._index[key, stored[key]].append(stored)
        return stored

    def change(self, stored: StoredBook, changes: Fields) -> None:
        before = dict(stored)
        stored |= changes
        stored |= derived_columns(stored["record_id"], stored)
        for key in _KEYS:
            if stored[key] != before[key]:
                self._index[key, before[key]].remove(stored)
                self._index[key, stored[key]].append(stored)

    def having(self, key: str, value: str) -> list[StoredBook]:
        return self._index.get((key, value), []) if value else []

    def survivor(self, stored: StoredBook) -> StoredBook:
        """The book itself, or the one that it was merged into."""
        return self._books[stored["merged_into"]] if stored["merged_into"] else stored

    def find(self, incoming: Incoming) -> StoredBook | None:
        """By its id, unless it is plainly another book. Without one, by its ISBN and title, or by fields that all agree."""
        fields, alike = incoming.fields, self.having("record_id", incoming.record_id)
        if not incoming.row.numbered:
            alike = [stored for stored in alike if self._is_or_was(stored, fields)]
            if len(
                {stored["merged_into"] or stored["id"] for stored in alike if not stored["removed"]}
            ) > 1 and not any(fields[name] for name in ("title", "isbn", "blurb", "cover")):
                raise InputError(f"{len(alike)} books have the id {incoming.record_id}. Add the title to tell which.")
        if not (alike or incoming.has_own_id):
            alike = [stored for stored in self.having("title_key", title_key(fields)) if _all_agree(stored, incoming)]
            with_isbn = self.having("isbn", fields["isbn"])
            alike = alike or [s for s in with_isbn if not fields["title"] or same_title(s["title"], fields["title"])]
        if len(alike) < 2:
            return alike[0] if alike else None
        return min(alike, key=lambda stored: (len(incoming.differences(stored)), stored["removed"], stored["id"]))

    def named_by_image(self, incoming: Incoming) -> list[StoredBook]:
        """The books whose ISBN, or else the one whose id, an image is named as."""
        by_isbn, by_id = (
            [book for stored in self.having(*key) if not (book := self.survivor(stored))["removed"]]
            for key in (("isbn", incoming.image_isbn), ("record_id", incoming.image_name))
        )
        if not by_isbn and len({stored["id"] for stored in by_id}) > 1:
            raise InputError(f"{len(by_id)} books have the id {incoming.image_name}. Name the cover as its ISBN.")
        return by_isbn or by_id


def _all_agree(stored: Fields, incoming: Incoming) -> bool:
    """A title alone does not tell a book, so the authors must be the same too, if only by both being absent."""
    conflicts = any(stored[name] for name in incoming.differences(stored))
    return not conflicts and stored["authors"] == incoming.fields["authors"]
