"""A user's own file with a project's final labels added: any file of its books, or one that was imported."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path

from sqlalchemy import Connection, func, select

from annotation.books.catalogue import BOOKS_WITH_FINAL_LABELS
from annotation.books.originals import original_path
from annotation.consensus import final
from annotation.errors import NotFoundError
from annotation.exchange.columns import NEEDED, choose_columns
from annotation.exchange.imports import find_import
from annotation.exchange.matching import Incoming, Matcher
from annotation.exchange.subjects import Subjects
from annotation.projects.labels import StoredLabels
from annotation.projects.project import Project
from annotation.scheme import current_taxonomy
from annotation.store.schema import book, settlement, source_record
from imagine.books import enrich
from imagine.books.book_file import BookFile
from imagine.books.formats import known_suffix
from imagine.books.rows import Record, Row
from imagine.errors import InputError

Numbered = Sequence[tuple[int, Row]]  # each with its position among the file's records
FindBooks = Callable[[Connection, Numbered], list[int | None]]
_BATCH = 500
_DECIDED_BY = {"ruling": "reviewer", "consensus": "annotators", "imported": "imported labels"}


def enrich_file(project: Project, source: BookFile, out: Path, report: Callable[[str], object]) -> enrich.Summary:
    """Each record finds its book as it would in an import."""
    for note in choose_columns(project, source):
        report(note)
    return _enrich(project, source, out, partial(_by_matching, project), report)


def enriched_name(project: Project, import_id: int) -> str:
    """The name of the file that `enrich_import` writes."""
    name, source = _original(project, import_id)
    stem = name[: -len(known_suffix(name) or Path(name).suffix) or None]
    return f"{Path(stem).name[:100]}-enriched{enrich.output_suffixes(source)[0]}"


def enrich_import(project: Project, import_id: int, out: Path) -> enrich.Summary:
    """From the store's copy of the imported file. Its records keep their books through every edit and merge."""
    return _enrich(project, _original(project, import_id)[1], out, partial(_by_position, import_id), lambda _: None)


def _original(project: Project, import_id: int) -> tuple[str, BookFile]:
    with project.store.read() as db:
        found = find_import(db, project, import_id)
    if not (found.original and (path := original_path(project.store, found.original)).is_file()):
        raise NotFoundError(f"The store has no copy of {found.file}. `imagine enrich --project` takes your own.")
    source = BookFile(path, columns=found.columns)
    source.uploaded = True  # so that no path in it is looked up on the server
    source.needed = NEEDED
    return found.file, source


def _by_position(import_id: int, db: Connection, rows: Numbered) -> list[int | None]:
    records = select(source_record.c.position, func.coalesce(book.c.merged_into, book.c.id)).join(book)
    own = source_record.c.import_id == import_id, source_record.c.position.between(rows[0][0], rows[-1][0])
    found = dict(db.execute(records.where(*own)).all())
    return [found.get(position) for position, _ in rows]


def _by_matching(project: Project, db: Connection, rows: Numbered) -> list[int | None]:
    matcher, batch = Matcher(project), [Incoming.of(row, position, "") for position, row in rows]
    matcher.load(db, batch)

    def find(incoming: Incoming) -> int | None:
        try:
            stored = None if incoming.row.error else matcher.find(incoming)
        except InputError:
            return None
        return matcher.survivor(stored)["id"] if stored else None

    return list(map(find, batch))


def _enrich(
    project: Project, source: BookFile, out: Path, find: FindBooks, report: Callable[[str], object]
) -> enrich.Summary:
    final.refresh(project)
    with project.store.read() as db:
        subjects = Subjects(current_taxonomy(db, project))
        books = BOOKS_WITH_FINAL_LABELS.add_columns(settlement.c.model)
        books = books.outerjoin(settlement, settlement.c.book_id == book.c.id).where(book.c.removed.is_not(True))

        def final_labels(rows: Iterable[Row]) -> Iterator[Record]:
            numbered = enumerate(rows, 1)
            while batch := list(islice(numbered, _BATCH)):
                ids = find(db, batch)
                stored = {row.id: row for row in db.execute(books.where(book.c.id.in_(set(ids) - {None})))}
                for (_, row), book_id in zip(batch, ids, strict=True):
                    if not (found := stored.get(book_id)):
                        yield {"error": row.error or "The project does not have this book."}
                    elif not found.genres:
                        yield {"error": "The book has no final labels yet."}
                    else:
                        own = subjects.of(StoredLabels(found.category, found.genres), found.audience)
                        who = _DECIDED_BY.get(found.label_source)
                        yield {
                            "subjects": [subject | {"score": found.confidence} for subject in own],
                            "confidence": found.confidence,
                            **({"decided_by": who} if who else {"model": found.model}),
                        }

        return enrich.enrich(source, out, final_labels, report, subjects.schemes)
