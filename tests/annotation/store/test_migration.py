"""Stores of the released formats become the first project."""

import json
import sqlite3
import subprocess
import sys
import zipfile
from contextlib import closing
from pathlib import Path

import pytest
from alembic import command
from sqlalchemy import MetaData, create_engine, select, text

from annotation.accounts import people, sessions
from annotation.agreement.study import Study
from annotation.books import catalogue
from annotation.exchange.backup import restore
from annotation.exchange.exporting import export
from annotation.labelling import review
from annotation.projects.directory import create_project, enter, open_project
from annotation.projects.settings import read_settings
from annotation.scheme import current_taxonomy
from annotation.store import engines, schema
from annotation.store.database import alembic_config
from tests.support.team import PASSWORD, add_books, add_person, answer, hand_in, held, rows

FIXTURES = Path(__file__).parents[2] / "fixtures"


def write_old_file(path, number):
    path.parent.mkdir(exist_ok=True)
    with closing(sqlite3.connect(path)) as db:
        db.executescript((FIXTURES / f"labels-format-{number}.sql").read_text())


def write_old_store(home, database, number):
    """On PostgreSQL, that format's own migrations make the tables, and the fixture's rows are copied in."""
    write_old_file(home / "labels.db", number)
    if database:
        source, target = (create_engine(engines.parse_url(url, home)) for url in ("", database))
        with source.connect() as old, target.begin() as new:
            (config := alembic_config()).attributes["connection"] = new
            command.upgrade(config, str(number))
            (tables := MetaData()).reflect(old, only=lambda name, _: name != "alembic_version")
            for table in tables.sorted_tables:
                if found := old.execute(select(table)).mappings().all():
                    new.execute(table.insert(), found)
            new.execute(text("SELECT setval('person_id_seq', 10)"))
        source.dispose(), target.dispose()


def assert_same_exports(project, number, folder):
    """As the release that wrote the fixture gave them, but for the `bisac` column, which then held headings."""
    released = json.loads((FIXTURES / f"labels-format-{number}-exports.json").read_text())
    for what, expected in released.items():
        export(project, what, folder / "out.jsonl", covers=False)
        found = [json.loads(line) for line in (folder / "out.jsonl").read_text().splitlines()]
        assert [{name: row[name] for name in old} for row, old in zip(found, expected, strict=True)] == expected != []


@pytest.mark.parametrize("number", [1, 2])
def test_an_old_store_gives_the_same_exports_and_work_goes_on(home, database, tmp_path, number):
    write_old_store(home, database, number)
    with closing((project := open_project(url=database)).store):
        assert_same_exports(project, number, tmp_path)
        with project.store.read() as db:
            assert not current_taxonomy(db, project).subgenres
            assert [row.record_id for row in catalogue.browse(db, project, catalogue.Filter("b"))[0]][:1] != []
            before = catalogue.progress(db, project)
        add_books(project, 1)
        newcomer = add_person(project, "New")[0]
        hand_in(project, newcomer, answer(held(project, newcomer)[0], "teen"))
        with project.store.read() as db:
            assert catalogue.progress(db, project)["books"] == before["books"] + 1
        assert create_project(project.store, "Second").id == 2


def test_format_2_keeps_its_people_settings_and_queues(home, database):
    write_old_store(home, database, 2)
    with closing(store := (project := open_project(url=database)).store):
        _, reviewer = enter(
            store, sessions.signed_in(store, sessions.sign_in(store, "simulated reviewer", PASSWORD, ""))
        )
        doubted = review.next_case(project, reviewer, "doubted")
        assert (doubted["waiting"], doubted["versions"]) == ({"disputed": 2, "doubted": 1}, [3, 2])
        report = Study(project).report
        assert (report["answers"], report["suggestions"]["shown"]["answers"]) == (6, 1)
        assert [person["gold_f1"] for person in report["annotators"]] == [None, None, pytest.approx(2 / 3)]
        assert [row.role for row in people.list_people(project)] == ["annotator"] * 3 + [
            "admin",
            "researcher",
            "reviewer",
        ]
        with store.read() as db:
            assert read_settings(db, project).lease_minutes == 45
        assert len(rows(project, select(schema.job))) == 1


@pytest.mark.parametrize("number", [1, 2])
def test_an_old_backup_is_restored(project, tmp_path, number):
    write_old_file(tmp_path / "old" / "labels.db", number)
    with zipfile.ZipFile(tmp_path / "backup.zip", "w") as archive:
        archive.write(tmp_path / "old" / "labels.db", "labels.db")
    restore(project.store, tmp_path / "backup.zip")
    assert_same_exports(project, number, tmp_path)


def test_a_migration_that_is_killed_loses_nothing(home, database, tmp_path):
    write_old_store(home, database, 2)
    program = f"""
import os
from sqlalchemy import Engine, event
from annotation.store import Store

@event.listens_for(Engine, "after_cursor_execute")
def die(_, __, statement, *rest):
    if "DROP TABLE old_book" in statement:
        os.kill(os.getpid(), 9)

Store({database!r})
"""
    assert subprocess.run([sys.executable, "-c", program]).returncode == -9
    with closing((project := open_project(url=database)).store):
        assert_same_exports(project, 2, tmp_path)
