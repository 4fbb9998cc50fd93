import json
import sqlite3
from contextlib import closing
from pathlib import Path

import psycopg
import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import select, text
from sqlalchemy.exc import IntegrityError

from annotation import scheme
from annotation.accounts import sessions
from annotation.agreement.study import Study
from annotation.books.catalogue import book_history
from annotation.errors import ConflictError, StoreError
from annotation.exchange.exporting import export
from annotation.labelling import review
from annotation.projects.settings import change_settings, read_settings
from annotation.store import Store, schema
from imagine.errors import InputError
from tests.support.databases import POSTGRES, postgres_database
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


def test_an_edit_replaces_only_the_version_that_was_seen(store):
    assert [scheme.set_guidelines(store, "Newer.", replaces=1) for _ in range(2)] == [2, 2]
    with pytest.raises(ConflictError, match="Version 2"):
        scheme.set_guidelines(store, "From an old tab.", replaces=1)
    with store.write() as db:
        seen = read_settings(db).model_dump()
        change_settings(db, seen, answers_per_book=5)
        with pytest.raises(ConflictError, match="answers per book was set to 5"):
            change_settings(db, seen, answers_per_book=2)
        assert change_settings(db, seen, lease_minutes=1).answers_per_book == 5
        assert scheme.current_scheme(db).guidelines == "Newer."


@pytest.mark.parametrize("encoding", ["LATIN1", "SQL_ASCII"])
def test_a_postgres_database_that_is_not_utf8_is_refused(needs, encoding):
    needs(POSTGRES, "PostgreSQL")
    with (
        postgres_database(f"ENCODING '{encoding}' LOCALE 'C' TEMPLATE template0") as url,
        pytest.raises(StoreError, match="encoding UTF8"),
    ):
        scheme.open_store(url)


@pytest.mark.parametrize("right", ["CREATE", "ALL"])
def test_a_postgres_user_without_rights_is_told_what_to_grant(needs, right):
    needs(POSTGRES, "PostgreSQL")
    with postgres_database() as url, psycopg.connect(url, autocommit=True) as admin:
        user = url.rpartition("/")[2]
        admin.execute(f"CREATE ROLE {user} LOGIN PASSWORD 'test'; REVOKE {right} ON SCHEMA public FROM PUBLIC")
        as_user = f"postgresql://{user}:test@{url.partition('@')[2]}"
        with pytest.raises(StoreError, match="GRANT ALL ON SCHEMA public"):
            scheme.open_store(as_user)
        admin.execute(f"GRANT ALL ON SCHEMA public TO {user}")
        scheme.open_store(as_user).close()
        admin.execute(f"DROP OWNED BY {user} CASCADE; DROP ROLE {user}")


def open_fixture(home, number):
    """The store, and the rows of each table as they were before it was opened."""
    home.mkdir()
    with closing(sqlite3.connect(home / "labels.db")) as db:
        db.executescript((Path(__file__).parents[2] / "fixtures" / f"labels-format-{number}.sql").read_text())
        before = {name: db.execute(f"SELECT * FROM {name}").fetchall() for name in schema.metadata.tables}
    return scheme.open_store(), before


def exported_books(store, path):
    export(store, "books", path)
    return map(json.loads, path.read_text().splitlines())


def test_a_store_of_format_2_opens_whole(home, tmp_path):
    store, before = open_fixture(home, 2)
    for name, stored in before.items():
        assert rows(store, text(f"SELECT * FROM {name}")) == stored != []
    books = exported_books(store, tmp_path / "books.jsonl")
    assert [(book["id"], book["label_source"], len(book["answers"])) for book in books] == [
        *[("a", "consensus", 3), ("b", "consensus", 2), ("c", "ruling", 5), ("d", "consensus", 3)],
        *[("e", "imported", 1), ("f", "", 0), ("g", "", 0), ("h", "", 0)],
    ]
    reviewer = sessions.signed_in(store, sessions.sign_in(store, "simulated reviewer", PASSWORD, ""))
    doubted = review.next_case(store, reviewer, "doubted")
    assert (doubted["waiting"], doubted["versions"]) == ({"disputed": 2, "doubted": 1}, [3, 2])
    report = Study(store).report
    assert (report["answers"], report["suggestions"]["shown"]["answers"]) == (6, 1)
    assert [person["gold_f1"] for person in report["annotators"]] == [None, None, pytest.approx(2 / 3)]


def test_a_store_of_format_1_opens_whole(home, tmp_path):
    store, _ = open_fixture(home, 1)
    assert sessions.signed_in(store, sessions.sign_in(store, "simulated", PASSWORD, "")).name == "simulated"
    books = exported_books(store, tmp_path / "books.jsonl")
    assert [(book["id"], book["genres"], book["label_source"], len(book["answers"])) for book in books] == [
        ("a", ["Teen"], "consensus", 2),
        ("b", ["Arts"], "imported", 1),
        ("c", ["Teen"], "ruling", 1),
    ]
