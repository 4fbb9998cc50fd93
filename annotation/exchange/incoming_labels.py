"""What the labels, answers and predictions in a file's rows add to their books. Nothing is written here."""

import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC
from functools import lru_cache, partial
from typing import Any, NamedTuple

from sqlalchemy import Connection, Table, select

from annotation.accounts.people import checked_name, name_key
from annotation.exchange.history import HistoryEntry, labels_among, parse_history
from annotation.exchange.label_check import label_check, only_genres_changed
from annotation.exchange.report import Report
from annotation.labelling.answers import MAX_NOTE_CHARS
from annotation.projects.labels import KEY_SEPARATOR, NO_LABELS, StoredLabels, node_keys, validate_labels, with_labels
from annotation.store import schema
from imagine.books.book import storable
from imagine.books.cells import cell_list, cell_text
from imagine.books.rows import Row
from imagine.errors import InputError
from imagine.files import digest
from imagine.taxonomies.taxonomy import Taxonomy
from imagine.taxonomies.tree import PATH_SEPARATOR

CORRECTOR = "Imported correction"  # whose ruling a changed label is, where nobody is signed in
_BY_PEOPLE = {"consensus", "ruling"}
_SAME_MOMENT = 1e-5  # seconds; an export has times to the microsecond


@dataclass(slots=True)
class Known:
    """What a book has, with what the file's earlier rows add."""

    final: StoredLabels | None = None
    by_people: bool = False  # it has an answer or a ruling, which imported labels would not change
    answer_keys: set[tuple[str, str]] = field(default_factory=set)  # with the person's `name_key`
    last_answer: dict[str, float] = field(default_factory=dict)  # each person's, by time
    last_round: dict[str, int | None] = field(default_factory=dict)  # of each person's answer that counts, in the file
    last_ruling: float = 0
    imported: list[tuple[StoredLabels, float]] = field(default_factory=list)
    models: set[str] = field(default_factory=set)  # that it has suggestions from


class Addition(NamedTuple):
    """A new row of `answer`, `ruling`, `imported`, `settlement` or `suggestion`."""

    book_id: int
    labels: StoredLabels
    by: str  # a person's name, the source of imported labels, or the model
    created: float
    entry: HistoryEntry | None = None
    key: str = ""
    confidence: float | None = None
    round_id: int = schema.NO_ROUND


class IncomingLabels:
    def __init__(self, taxonomy: Taxonomy, source: str, corrector: str, report: Report) -> None:
        self.taxonomy, self._source, self._corrector, self._report = taxonomy, source, corrector, report
        self._known: dict[int, Known] = {}
        self._stated: dict[int, StoredLabels] = {}  # each book's labels in its first row
        self._resolve = lru_cache(maxsize=20_000)(partial(validate_labels, taxonomy))
        self._person = lru_cache(maxsize=1000)(lambda name: name_key(checked_name(name)))
        self.additions: dict[Table, list[Addition]] = {
            table: [] for table in (schema.answer, schema.ruling, schema.imported, schema.settlement, schema.suggestion)
        }

    def forget(self) -> None:
        self._known.clear()

    def load(self, db: Connection, book_ids: Iterable[int]) -> None:
        fresh = {book_id: Known() for book_id in book_ids if book_id not in self._known}
        self._known |= fresh
        if not fresh:
            return

        def rows(table: Table, query: Any = None) -> Iterable[tuple[Known, Any]]:
            query = (with_labels(table) if query is None else query).where(table.c.book_id.in_(list(fresh)))
            return ((fresh[row.book_id], row) for row in db.execute(query.order_by(*table.primary_key)))

        for known, row in rows(schema.imported):
            known.imported.append((labels := StoredLabels(row.category, row.genres), row.created))
            known.final = labels
        for known, row in rows(schema.final):
            if row.source in _BY_PEOPLE or (row.genres and not known.final):
                known.final, known.by_people = StoredLabels(row.category, row.genres), row.source in _BY_PEOPLE
        answers = schema.answer.c
        given = select(answers.book_id, answers["key"], answers.created, schema.person.c.name_key).join(schema.person)
        for known, row in rows(schema.answer, given):
            known.answer_keys.add((row.name_key, row.key))
            known.last_answer[row.name_key] = row.created
        for known, row in rows(schema.ruling):
            known.last_ruling = max(known.last_ruling, row.created)
            known.final, known.by_people = StoredLabels(row.category, row.genres), True
        for known, row in rows(schema.suggestion):
            known.models.add(row.model)

    def add(self, row: Row, book_id: int) -> None:
        known = self._known.get(book_id) or self._known.setdefault(book_id, Known())
        cells = row.extras.get("cells", {})
        try:
            if "category_score" in row.extras:
                return self._add_prediction(row, cells, book_id, known)
            if "annotator" in row.extras and {"kind", "created"} <= cells.keys():  # a row of an export of answers
                entry = {name: value for name, value in cells.items() if value not in ("", None)}
                labels = {"genres": row.book.genres, "subgenres": row.book.subgenres or ()}
                return self._add_history(row, parse_history([entry | labels]), book_id, known)
            history = parse_history(row.extras["answers"]) if "answers" in row.extras else []
            self._add_history(row, history, book_id, known)
            if row.book.genres or row.book.category or row.book.subgenres:
                self._add_own_labels(row, history, book_id, known)
        except InputError as error:
            self._report.warnings.append((row.number, f"The book is kept without its labels. {error}"))

    def _add_own_labels(self, row: Row, history: Sequence[HistoryEntry], book_id: int, known: Known) -> None:
        """The labels in the row's own columns."""
        entry, source = row.book, storable(cell_text(row.extras.get("label_source")))
        check = cell_text(row.extras.get("label_check"))
        edited = bool(check) and check != label_check(entry)
        in_history = (history and source in _BY_PEOPLE) or any(earlier.kind == "imported" for earlier in history)
        if not edited and (in_history or (check and known.by_people)):
            return
        labels = self._row_labels(row, drop_orphans=edited and only_genres_changed(entry, check))
        if self._stated.setdefault(book_id, labels) != labels:
            self._report.warnings.append((row.number, "An earlier row has other labels for this book, which are kept."))
        elif labels == known.final:
            return
        elif edited and known.by_people:
            self._resolve(labels.category, tuple(node_keys(labels.genres)))  # a ruling has a limit on its genres
            correction = HistoryEntry(annotator=self._corrector, note=f"Changed in {self._source}.")
            self._take(schema.ruling, "corrections", book_id, labels, self._corrector, time.time(), correction)
            known.final = labels
        elif source == "model" and not edited:
            if not known.final:
                sure = _number(row.extras.get("cells", {}).get("confidence")) or 0.0
                self._take(schema.settlement, "settled", book_id, labels, self._source, time.time(), confidence=sure)
                known.final = labels
        elif not (known.imported and known.imported[-1][0] == labels):
            if known.by_people:
                outranked = "The labels are stored, but people's answers decide this book's final labels."
                self._report.warnings.append((row.number, outranked))
            origin = source if source not in {"", "imported", "model", *_BY_PEOPLE} else self._source
            self._add_imported(book_id, known, labels, origin, time.time())

    def _row_labels(self, row: Row, drop_orphans: bool) -> StoredLabels:
        """With `drop_orphans`, a sub-genre whose genre is not among the genres goes, and does not bring that genre back."""
        entry, resolve = row.book, partial(self._resolve, any_number=True)
        if entry.subgenres and not self.taxonomy.subgenres:
            self._report.file_warnings.add("The project's taxonomy has no sub-genres, so the file's are not stored.")
        if not drop_orphans:
            return resolve(entry.category, entry.genres, entry.subgenres)
        genres, kept = set(node_keys(resolve(entry.category, entry.genres).genres)), []
        for name in entry.subgenres or ():
            with suppress(InputError):
                keys = node_keys(resolve(entry.category, entry.genres, (name,)).genres)
                kept += [name] * all(key.partition(KEY_SEPARATOR)[0] in genres for key in keys)
        return resolve(entry.category, entry.genres, tuple(kept))

    def _add_prediction(self, row: Row, cells: Any, book_id: int, known: Known) -> None:
        model = storable(cell_text(cells.get("model")))[:200] or self._source
        if model in known.models:
            return
        try:
            labels = self._resolve(row.book.category, _subject_paths(cells.get("subjects")), any_number=True)
        except InputError:  # the project's tree may end at the genres
            labels = self._resolve(row.book.category, row.book.genres, any_number=True)
        sure = _number(cells.get("confidence"))
        self._take(schema.suggestion, "suggestions", book_id, labels, model, 0, confidence=sure)
        known.models.add(model)

    def _add_history(self, row: Row, history: Sequence[HistoryEntry], book_id: int, known: Known) -> None:
        for entry in history:
            try:
                self._add_entry(entry, book_id, known)
            except InputError as error:
                self._report.warnings.append((row.number, f"An answer by {entry.annotator[:100]} is left out. {error}"))

    def _add_entry(self, entry: HistoryEntry, book_id: int, known: Known) -> None:
        kind, moment = entry.kind, entry.created
        created = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp() if moment else time.time()
        genres = labels_among(entry.controls, self.taxonomy) if entry.controls else entry.genres
        labels = NO_LABELS
        if kind not in {"refer", "skip"}:
            labels = self._resolve(entry.category, genres, entry.subgenres, kind == "imported")
        if kind == "imported":
            if not any(
                labels == old and (not moment or abs(created - at) < _SAME_MOMENT) for old, at in known.imported
            ):
                self._add_imported(book_id, known, labels, storable(entry.annotator), created)
            return
        person = self._person(entry.annotator)
        if len(entry.note) > MAX_NOTE_CHARS:
            raise InputError(f"Its note is longer than the limit of {MAX_NOTE_CHARS:,} characters.")
        if kind == "ruling":
            if created > known.last_ruling + _SAME_MOMENT and (moment or labels != known.final):
                self._take(schema.ruling, "answers", book_id, labels, entry.annotator, created, entry)
                known.last_ruling, known.final, known.by_people = created, labels, True
            return
        round_id = schema.NO_ROUND
        if kind == "skip" and known.last_round.get(person, entry.round) != entry.round:
            round_id = schema.OTHER_ROUND
        else:
            known.last_round[person] = entry.round
        key = storable(entry.key)[:64] or digest(str(book_id), person, str(moment), labels.genres, labels.category)
        if (person, key) in known.answer_keys:
            return
        if (last := known.last_answer.get(person, 0)) > created + _SAME_MOMENT:
            raise InputError("The store has a later answer by this person.")
        if moment and created < last + _SAME_MOMENT and not entry.key:  # it came with a book that was merged into this
            return
        self._take(schema.answer, "answers", book_id, labels, entry.annotator, created, entry, key, round_id=round_id)
        known.answer_keys.add((person, key))
        known.last_answer[person] = created
        if kind == "label":
            known.final, known.by_people = None, True  # the consensus is not known yet

    def _add_imported(self, book_id: int, known: Known, labels: StoredLabels, source: str, created: float) -> None:
        self._take(schema.imported, "labels", book_id, labels, source, created)
        known.imported.append((labels, created))
        if not known.by_people:
            known.final = labels

    def _take(self, table: Table, count: str, *values: Any, **named: Any) -> None:
        self.additions[table].append(Addition(*values, **named))
        setattr(self._report, count, getattr(self._report, count) + 1)


def _number(value: Any) -> float | None:
    with suppress(TypeError, ValueError):
        if 0 <= float(value) <= 1:
            return float(value)
    return None


def _subject_paths(subjects: Any) -> tuple[str, ...]:
    """From a prediction's JSON, or from its cell in a table."""
    try:
        return tuple(PATH_SEPARATOR.join(subject["path"]) for subject in subjects)
    except TypeError, KeyError:
        return tuple(cell_list(subjects))
