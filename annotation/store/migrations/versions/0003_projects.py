"""Projects, imports, revisions, rounds and label sets. What the store held becomes its first project.

The old tables are copied aside, made anew and filled from the copies, all in the one transaction that `Store` opened.
"""

import json

import sqlalchemy as sa
from alembic import op

from annotation.books.identity import derived_columns
from annotation.projects.labels import StoredLabels
from annotation.store.database import bulk_insert, continue_sequence
from annotation.store.migrations.format_3_tables import create_tables
from annotation.store.migrations.format_3_triggers import create_triggers
from imagine.books.book import Book, work_fraction

revision = "3"
down_revision = "2"

# Each comes before the tables that it refers to.
_COPIED = "assignment answer ruling imported suggestion exposure doubt book taxonomy guideline setting job".split()
_LABELLED = ("answer", "ruling", "imported", "suggestion", "doubt")
_DERIVED = ("title_key", "words", "held_out")
_HELD_OUT_SHARE = 0.2
# The values of each table's new columns, where `o` is the old row. The other columns are copied.
_NEW_COLUMNS = {
    "project_id": "1",
    "labels_id": "(SELECT id FROM label_set l WHERE l.category = o.category AND l.genres = o.genres)",
    "round_id": "0",
    "revision": "1",
    **dict.fromkeys(("language", "audience", "known_category"), "''"),
    **dict.fromkeys(("settled", "reserved", "removed", "erased", "superseded"), "false"),
    **{name: f"(SELECT {name} FROM old_derived d WHERE d.id = o.id)" for name in _DERIVED},
    **dict.fromkeys(("book.import_id", "imported.import_id"), "(SELECT id FROM book_import WHERE file = o.source)"),
}


def upgrade() -> None:
    db = op.get_bind()
    for name in ("word", "final"):  # both are computed again
        op.drop_table(name)
    for name in _COPIED:
        op.execute(f"CREATE TABLE old_{name} AS SELECT * FROM {name}")
        op.drop_table(name)
    create_tables()
    create_triggers()
    if db.scalar(sa.text("SELECT count(*) FROM old_taxonomy")):
        _fill_first_project(db)
    op.execute("ALTER TABLE person DROP COLUMN role")
    for name in _COPIED:
        op.drop_table(f"old_{name}")


def _fill_first_project(db: sa.Connection) -> None:
    op.execute("INSERT INTO project SELECT 1, 'main', 'main', 1, min(created) FROM old_taxonomy")
    op.execute("INSERT INTO member (project_id, person_id, role) SELECT 1, id, role FROM person")
    _add_label_sets(db)
    _add_imports(db)
    _derive_from_books(db)
    op.execute("CREATE INDEX old_labels ON label_set (genres, category)")
    op.execute("CREATE INDEX old_files ON book_import (file)")
    op.execute("DELETE FROM old_setting WHERE key = 'final'")
    op.execute("DELETE FROM old_doubt WHERE book_id IN (SELECT book_id FROM old_ruling)")
    inspector = sa.inspect(db)
    for name in reversed(_COPIED):
        old = {column["name"] for column in inspector.get_columns(f"old_{name}")}
        columns = [column["name"] for column in inspector.get_columns(name)]
        values = (
            f'o."{column}"' if column in old else _NEW_COLUMNS.get(f"{name}.{column}", _NEW_COLUMNS.get(column, "NULL"))
            for column in columns
        )
        op.execute(f"INSERT INTO {name} SELECT {', '.join(values)} FROM old_{name} o")
    op.execute(
        "INSERT INTO source_record (import_id, position, book_id, describes) SELECT import_id, id, id, true FROM book"
    )
    labelled = " UNION ".join(f"SELECT book_id FROM {name}" for name in _LABELLED if name != "suggestion")
    op.execute(f"INSERT INTO stale (project_id, book_id, change) SELECT 1, book_id, 1 FROM ({labelled}) b")
    for statement in ("DROP INDEX old_labels", "DROP INDEX old_files", "DROP TABLE old_derived"):
        op.execute(statement)
    for name in ("project", "label_set", "book_import", "answer", "ruling", "imported", "suggestion", "job"):
        continue_sequence(db, name)


def _add_label_sets(db: sa.Connection) -> None:
    used = db.execute(sa.text(" UNION ".join(f"SELECT category, genres FROM old_{name}" for name in _LABELLED)))
    rows = [(number, 1, *labels, StoredLabels(*labels).digest) for number, labels in enumerate(used.all(), 1)]
    bulk_insert(db, "label_set", ("id", "project_id", "category", "genres", "digest"), rows)


def _add_imports(db: sa.Connection) -> None:
    """One for each file name that books came from."""
    files = db.execute(sa.text("SELECT source, count(*), min(created) FROM old_book GROUP BY source ORDER BY min(id)"))
    rows = [
        (number, 1, file, "", "{}", json.dumps({"added": books}), created)
        for number, (file, books, created) in enumerate(files.all(), 1)
    ]
    bulk_insert(db, "book_import", ("id", "project_id", "file", "original", "columns", "counts", "created"), rows)


def _derive_from_books(db: sa.Connection) -> None:
    """Each book's title key, its words for the search index, and whether it is held out."""
    op.execute("CREATE TABLE old_derived (id integer PRIMARY KEY, title_key text, words text, held_out boolean)")
    op.execute("CREATE INDEX old_book_id ON old_book (id)")
    query = sa.text(
        "SELECT id, record_id, title, authors, publisher, isbn, blurb, cover FROM old_book WHERE id > :last ORDER BY id LIMIT 5000"
    ).columns(authors=sa.JSON)
    last = 0
    while rows := db.execute(query, {"last": last}).all():
        derived, postings = [], []
        for row in rows:
            own = derived_columns(row.record_id, row._asdict())
            fraction = work_fraction(Book(id=row.record_id, title=row.title, blurb=row.blurb), "held-out")
            derived.append((row.id, own["title_key"], own["words"], fraction < _HELD_OUT_SHARE))
            postings += [(1, word, row.id) for word in own["words"].split()]
        bulk_insert(db, "old_derived", ("id", *_DERIVED), derived)
        bulk_insert(db, "word", ("project_id", "word", "book_id"), sorted(postings))
        last = rows[-1].id
