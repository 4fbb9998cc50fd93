import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import select, text
from sqlalchemy.exc import IntegrityError

from annotation import scheme
from annotation.accounts import sessions
from annotation.books.catalogue import book_history
from annotation.errors import StoreError
from annotation.exchange.exporting import export
from annotation.store import Store, schema
from imagine.errors import InputError
from tests.support.team import PASSWORD, add_books, add_people, answer, hand_in, held, rows


@pytest.fixture
def answered(store):
    add_books(store, 1)
    [person] = add_people(store, 1)
    hand_in(store, person, answer(*held(store, person), "romance"))
    return store


def test_the_migrations_make_the_schema(store):
    with store.read() as db:
        assert compare_metadata(MigrationContext.configure(db), schema.metadata) == []


def test_sqlite_is_private_and_uses_wal(sqlite_store, home):
    assert (home / "labels.db").stat().st_mode & 0o077 == 0
    assert sqlite3.connect(home / "labels.db").execute("PRAGMA journal_mode").fetchone() == ("wal",)


def test_foreign_keys_hold(store):
    with pytest.raises(IntegrityError), store.write() as db:
        db.execute(schema.exposure.insert().values(book_id=9, person_id=9))


@pytest.mark.parametrize("change", [schema.answer.update().values(note="x"), schema.answer.delete()])
def test_answers_are_append_only(answered, change):
    with pytest.raises(IntegrityError, match="append-only"), answered.write() as db:
        db.execute(change)


def test_a_newer_database_is_refused(store, database):
    with store.write() as db:
        db.execute(text("UPDATE alembic_version SET version_num = '99'"))
    with pytest.raises(StoreError, match="newer release"):
        Store(database)


def test_a_file_that_is_no_database_is_named_so(home):
    home.mkdir()
    (home / "labels.db").write_text("not a database, " * 20)
    with pytest.raises(StoreError, match="not a database"):
        Store()


def test_renaming_a_genre_keeps_its_labels(answered):
    with answered.read() as db:
        source = scheme.current_scheme(db).taxonomy_text
    scheme.set_taxonomy(answered, source.replace('name = "Romance"', 'name = "Love stories"'))
    with answered.read() as db:
        assert book_history(db, 1)["answers"][0]["names"] == ["Love stories"]


@pytest.mark.parametrize("edit", ['id = "love"', 'id = "romance"\ncategories = ["non-fiction"]'])
def test_an_edit_that_orphans_labels_is_refused(answered, edit):
    with answered.read() as db:
        source = scheme.current_scheme(db).taxonomy_text
    with pytest.raises(InputError, match="fiction/romance"):
        scheme.set_taxonomy(answered, source.replace('id = "romance"', edit))
    assert len(rows(answered, select(schema.taxonomy))) == 1


def test_a_store_of_format_1_opens_whole(home, tmp_path):
    home.mkdir()
    with closing(sqlite3.connect(home / "labels.db")) as db:
        db.executescript((Path(__file__).parents[2] / "fixtures" / "labels-format-1.sql").read_text())
    store = scheme.open_store()
    assert sessions.sign_in(store, "simulated", PASSWORD, "")
    export(store, "books", tmp_path / "books.jsonl")
    books = map(json.loads, (tmp_path / "books.jsonl").read_text().splitlines())
    assert [(book["id"], book["genres"], book["label_source"], len(book["answers"])) for book in books] == [
        ("a", ["Teen"], "consensus", 2),
        ("b", ["Arts"], "imported", 1),
        ("c", ["Teen"], "ruling", 1),
    ]
