import sqlite3

import psycopg
import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import select, text
from sqlalchemy.exc import IntegrityError

from annotation import scheme
from annotation.books.catalogue import book_history
from annotation.errors import ConflictError, StoreError
from annotation.projects.directory import open_project
from annotation.projects.settings import change_settings, read_settings
from annotation.store import Store, schema
from imagine.errors import InputError
from tests.support.databases import POSTGRES, postgres_database
from tests.support.team import add_books, add_people, answer, hand_in, held, rows


@pytest.fixture
def answered(project):
    add_books(project, 1)
    [person] = add_people(project, 1)
    hand_in(project, person, answer(*held(project, person), "romance"))
    return project


def test_the_migrations_make_the_schema(project):
    with project.store.read() as db:
        assert compare_metadata(MigrationContext.configure(db), schema.metadata) == []


def test_sqlite_is_private_and_uses_wal(sqlite_project, home):
    assert (home / "labels.db").stat().st_mode & 0o077 == 0
    assert sqlite3.connect(home / "labels.db").execute("PRAGMA journal_mode").fetchone() == ("wal",)


def test_foreign_keys_hold(project):
    with pytest.raises(IntegrityError), project.store.write() as db:
        db.execute(schema.exposure.insert().values(book_id=9, person_id=9))


@pytest.mark.parametrize("change", [schema.answer.update().values(note="x"), schema.answer.delete()])
def test_answers_are_append_only(answered, change):
    with pytest.raises(IntegrityError, match="append-only"), answered.store.write() as db:
        db.execute(change)


def test_a_newer_database_is_refused(project, database):
    with project.store.write() as db:
        db.execute(text("UPDATE alembic_version SET version_num = '99'"))
    with pytest.raises(StoreError, match="newer release"):
        Store(database)


def test_a_file_that_is_no_database_is_named_so(home):
    home.mkdir()
    (home / "labels.db").write_text("not a database, " * 20)
    with pytest.raises(StoreError, match="not a database"):
        Store()


def test_renaming_a_genre_keeps_its_labels(answered):
    with answered.store.read() as db:
        source = scheme.current_scheme(db, answered).taxonomy_text
    scheme.set_taxonomy(answered, source.replace('name = "Romance"', 'name = "Love stories"'))
    with answered.store.read() as db:
        assert book_history(db, answered, 1)["answers"][0]["names"] == ["Love stories"]


@pytest.mark.parametrize(
    "edit", [('"romance"', '"love"'), ('id = "romance"', 'id = "romance"\ncategories = ["non-fiction"]')]
)
def test_an_edit_that_orphans_labels_is_refused(answered, edit):
    with answered.store.read() as db:
        source = scheme.current_scheme(db, answered).taxonomy_text.partition("[[subgenres]]")[0]
    with pytest.raises(InputError, match="fiction/romance"):
        scheme.set_taxonomy(answered, source.replace(*edit))
    assert len(rows(answered, select(schema.taxonomy))) == 1


def test_an_edit_replaces_only_the_version_that_was_seen(project):
    assert [scheme.set_guidelines(project, "Newer.", replaces=1) for _ in range(2)] == [2, 2]
    with pytest.raises(ConflictError, match="Version 2"):
        scheme.set_guidelines(project, "From an old tab.", replaces=1)
    with project.store.write() as db:
        seen = read_settings(db, project).model_dump()
        change_settings(db, project, seen, answers_per_book=5)
        with pytest.raises(ConflictError, match="answers per book was set to 5"):
            change_settings(db, project, seen, answers_per_book=2)
        assert change_settings(db, project, seen, lease_minutes=1).answers_per_book == 5
        assert scheme.current_scheme(db, project).guidelines == "Newer."


@pytest.mark.parametrize("encoding", ["LATIN1", "SQL_ASCII"])
def test_a_postgres_database_that_is_not_utf8_is_refused(needs, encoding):
    needs(POSTGRES, "PostgreSQL")
    with (
        postgres_database(f"ENCODING '{encoding}' LOCALE 'C' TEMPLATE template0") as url,
        pytest.raises(StoreError, match="encoding UTF8"),
    ):
        open_project(url=url)


@pytest.mark.parametrize("right", ["CREATE", "ALL"])
def test_a_postgres_user_without_rights_is_told_what_to_grant(needs, right):
    needs(POSTGRES, "PostgreSQL")
    with postgres_database() as url, psycopg.connect(url, autocommit=True) as admin:
        user = url.rpartition("/")[2]
        admin.execute(f"CREATE ROLE {user} LOGIN PASSWORD 'test'; REVOKE {right} ON SCHEMA public FROM PUBLIC")
        as_user = f"postgresql://{user}:test@{url.partition('@')[2]}"
        with pytest.raises(StoreError, match="GRANT ALL ON SCHEMA public"):
            open_project(url=as_user)
        admin.execute(f"GRANT ALL ON SCHEMA public TO {user}")
        open_project(url=as_user).store.close()
        admin.execute(f"DROP OWNED BY {user} CASCADE; DROP ROLE {user}")
