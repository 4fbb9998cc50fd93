"""Erasing removed books' texts and covers for good. Their ids and people's answers stay."""

from collections.abc import Iterable, Sequence

from sqlalchemy import Connection, select

from annotation.books.covers import cover_path
from annotation.books.editing import set_fields
from annotation.books.identity import FIELDS
from annotation.books.originals import drop_originals
from annotation.projects.project import Project
from annotation.store.schema import book, revision, source_record


def erase_books(project: Project, book_ids: Iterable[int]) -> int:
    """With each go its earlier revisions, the books that were merged into it, and the stored copies of the files that it
    came in. Books that are not removed are left alone. Returns how many were erased."""
    with project.store.read() as db:
        removed = select(book.c.id, book.c.merged_into).filter_by(project_id=project.id, removed=True, erased=False)
        wanted, rows = set(book_ids), db.execute(removed).all()
        wanted &= {row.id for row in rows}
        ids = wanted | {row.id for row in rows if row.merged_into in wanted}
        imports = {row.import_id for row in db.execute(select(source_record)) if row.book_id in ids} if ids else set()
    drop_originals(project, imports)
    wipe(project, sorted(ids))
    return len(wanted)


def wipe(project: Project, book_ids: Sequence[int]) -> None:
    """Empties removed books, and deletes the cover files that no other book has or had."""
    covers: set[str] = set()

    def empty(db: Connection, batch: Sequence[int]) -> None:
        rows = db.execute(select(book).where(book.c.id.in_(batch), book.c.removed)).mappings().all()
        ids = [row["id"] for row in rows]
        earlier = db.scalars(revision.delete().where(revision.c.book_id.in_(ids)).returning(revision.c.before)).all()
        covers.update(fields.get("cover", "") for fields in (*rows, *earlier))
        blank = dict.fromkeys(FIELDS, "") | {"authors": [], "erased": True}
        set_fields(db, project, [(dict(row), blank) for row in rows])
        db.execute(book.update().where(book.c.id.in_(ids)).values(erased=True))

    project.store.in_batches(book_ids, empty)
    if covers := covers - {""}:
        with project.store.read() as db:
            covers.difference_update(db.scalars(select(book.c.cover).where(book.c.cover != "")))
            covers.difference_update(fields.get("cover") for fields in db.scalars(select(revision.c.before)))
        for name in covers:
            cover_path(project.store, name).unlink(missing_ok=True)
    project.store.forget_deleted()
