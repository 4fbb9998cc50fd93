"""Processes that are killed, a database that goes away, and two servers on one database."""

import json
import os
import resource
import shutil
import subprocess
import sys

import psycopg
import pytest
from sqlalchemy import func, select

from annotation.projects.directory import open_project
from annotation.store import schema
from imagine.model import registry
from imagine.model.manifest import MANIFEST, write_manifest
from tests.support.databases import POSTGRES, postgres_database
from tests.support.server import Server, wait_for
from tests.support.team import add_books, add_person, answer, configure, rows


def test_an_import_that_is_killed_is_finished_by_the_next(project, database, cli, tmp_path, monkeypatch):
    def books():
        return rows(project, select(func.count()).select_from(schema.book))[0][0]

    monkeypatch.setenv("IMAGINE_DATABASE_URL", database)
    (table := tmp_path / "books.csv").write_text("title\n" + "".join(f"Book {n}\n" for n in range(8000)))
    with subprocess.Popen([sys.executable, "-m", "imagine_app", "books", "import", table]) as process:
        wait_for(books)
        process.kill()
    assert books() < 8000
    cli("books", "import", table)
    assert books() == 8000


def test_a_migration_that_is_killed_leaves_nothing_behind(database):
    program = """
import os
import json
import shutil
from sqlalchemy import Table, event
from annotation.store import Store
event.listen(Table, "after_create", lambda table, *_, **__: table.name == "answer" and os.kill(os.getpid(), 9))
Store()
"""
    assert (
        subprocess.run([sys.executable, "-c", program], env=os.environ | {"IMAGINE_DATABASE_URL": database}).returncode
        == -9
    )
    project = open_project(url=database)
    assert add_books(project, 1).added == 1
    project.store.close()


def test_a_full_disk_is_told_and_spares_the_earlier_file(cli, tmp_path):
    cli("books", "samples")
    cli("books", "export", "--out", out := tmp_path / "books.csv")
    out.write_text("earlier")
    program = f"""
import resource, signal
from annotation.projects.directory import open_project
from imagine_app.cli import main
kept_open = open_project()
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))
main(["books", "export", "--out", "{out}"])
"""
    assert (
        subprocess.run([sys.executable, "-Bc", program], capture_output=True, text=True).stderr
        == "Error: File too large.\n"
    )
    assert out.read_text() == "earlier" and not list(tmp_path.glob(".*"))


def test_an_answer_that_meets_a_full_disk_is_not_acknowledged_and_is_saved_later(sqlite_project, home):
    add_books(sqlite_project, 3)
    with Server(home) as server:
        ann = server.client(add_person(sqlite_project, "Ann")[1])
        body = {"answers": [answer(ann.post("/api/work", json={}).json()["held"][0], "teen")]}
        limits = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (2000, limits[1]))
        during = ann.post("/api/work", json=body)
        assert during.status_code == 503 and "disk" in during.json()["error"]
        assert rows(sqlite_project, select(schema.answer.c.id)) == []
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, limits)
        assert len(ann.post("/api/work", json=body).json()["saved"]) == 1
    assert len(rows(sqlite_project, select(schema.answer.c.id))) == 1


@pytest.fixture
def shared_database(needs):
    needs(POSTGRES, "PostgreSQL")
    with postgres_database() as url:
        yield url


def test_two_servers_serve_one_team_through_an_outage_and_a_new_model(shared_database, home, tmp_path):
    project, name = open_project(url=shared_database), shared_database.rpartition("/")[2]
    add_books(project, 9)
    configure(project, answers_per_book=1)
    with Server(home, shared_database) as one, Server(home, shared_database) as other:
        ann, bo = one.client(add_person(project, "Ann")[1]), other.client(add_person(project, "Bo")[1])
        first, second = (client.post("/api/work", json={}).json()["held"] for client in (ann, bo))
        assert sorted(first + second) == list(range(1, 10))

        body = {"answers": [answer(first[0], "teen")]}
        with psycopg.connect(POSTGRES, autocommit=True) as admin:
            admin.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
            admin.execute("SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = %s", [name])
            during = ann.post("/api/work", json=body)
            admin.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
        assert during.status_code == 503 and "database" in during.json()["error"]
        assert len(ann.post("/api/work", json=body).json()["saved"]) == 1

        folder = shutil.copytree(registry.SHIPPED, tmp_path / "next")
        write_manifest(folder, json.loads((folder / MANIFEST).read_bytes()) | {"version": "next"})
        registry.make_live(registry.add_bundle(folder))
        assert [client.post("/api/predict", data={"title": "Emma"}).json()["model"] for client in (ann, bo)] == [
            "next"
        ] * 2
    project.store.close()


@pytest.mark.parametrize("moment", ["fsync", "replace"])
def test_a_model_switch_that_is_killed_leaves_the_earlier_model_live(moment, cli, pytestconfig):
    version = registry.add_bundle(pytestconfig.rootpath / "tests" / "fixtures" / "bundle-format-1")
    program = f"""
import os
from imagine_app.cli import main
os.{moment} = lambda *_: os.kill(os.getpid(), 9)
main(["models", "use", "{version}"])
"""
    assert subprocess.run([sys.executable, "-c", program]).returncode == -9
    assert registry.live_folder() == registry.SHIPPED
    cli("models", "use", version)
    assert registry.live_folder().name == version
