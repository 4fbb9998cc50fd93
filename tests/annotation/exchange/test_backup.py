"""Backups, and exports, from a store that is damaged or cannot be written to."""

import os
import shutil
import subprocess
import sys
import zipfile

import pytest
from sqlalchemy import select

from annotation.exchange.backup import restore
from annotation.projects.directory import open_project
from annotation.store import schema
from annotation.store.scratch import scratch_folder
from imagine.books.samples import sample_books
from tests.support.team import add_books, add_people, answer, label_all, rows


def test_a_missing_cover_is_a_warning_and_the_rest_is_saved(sqlite_project, home, cli, tmp_path):
    add_books(sqlite_project, sample_books()[:3])
    [(record_id, cover)] = rows(sqlite_project, select(schema.book.c.record_id, schema.book.c.cover).filter_by(id=2))
    next(home.rglob(cover)).unlink()
    assert f"cover of book {record_id} is left out" in cli("backup", "--out", tmp_path / "backup.zip").stderr
    restore((copy := open_project(folder=tmp_path / "copy")).store, tmp_path / "backup.zip")
    assert (len(rows(copy, select(schema.book))), len(list(copy.store.folder.glob("covers/*/*")))) == (3, 2)


@pytest.mark.parametrize("command", ["backup", "restore"])
def test_what_a_killed_run_left_is_deleted_by_the_next(cli, home, tmp_path, command):
    (folder := tmp_path / "disk").mkdir()
    cli("backup", "--out", earlier := tmp_path / "earlier.zip")
    arguments = ["backup", "--out", str(folder / "new.zip")] if command == "backup" else ["restore", str(earlier)]
    program = f"""
import os, shutil, zipfile
from imagine_app.cli import main
zipfile.ZipFile.write = shutil.rmtree = lambda *_, **__: os.kill(os.getpid(), 9)
main({arguments})
"""
    assert subprocess.run([sys.executable, "-c", program]).returncode == -9
    assert list(tmp_path.glob("*/.*/labels.db"))
    with scratch_folder(tmp_path) as in_use:
        cli(*arguments)
        cli("backup", "--out", tmp_path / "beside.zip")
        assert in_use.is_dir()
    assert list(tmp_path.rglob(".*")) == []


# Root may write anywhere, so the command gives up that capability (CAP_DAC_OVERRIDE) where it has it.
AS_USER = ["setpriv", "--bounding-set=-dac_override"] if os.getuid() == 0 else []


@pytest.mark.parametrize("left", [[""], ["", "-wal"], ["", "-wal", "-shm"]])
def test_a_read_only_home_is_exported_and_backed_up_whole(sqlite_project, home, tmp_path, needs, left):
    needs(not AS_USER or shutil.which("setpriv"), "setpriv")
    add_books(sqlite_project, 2)
    label_all(sqlite_project, *add_people(sqlite_project, 1), lambda book: answer(book, "teen"))
    if left == [""]:
        sqlite_project.store.close()  # otherwise the answers are only in the write-ahead log, as after a crash
    (locked := tmp_path / "locked").mkdir()
    for ending in left:
        shutil.copy(home / f"labels.db{ending}", locked)
    for path in (*locked.iterdir(), locked):
        path.chmod(0o500)
    program = f"""
from imagine_app.cli import main
main(["books", "export", "--what", "labels", "--out", "{tmp_path}/labels.jsonl"], standalone_mode=False)
main(["backup", "--out", "{tmp_path}/backup.zip"], standalone_mode=False)
main(["users", "invite", "Ann"])
"""
    environment = os.environ | {"IMAGINE_HOME": str(locked)}
    run = subprocess.run([*AS_USER, sys.executable, "-c", program], env=environment, capture_output=True, text=True)
    locked.chmod(0o700)
    assert run.stderr == f"Error: {locked}/labels.db cannot be written to: Permission denied.\n"
    assert (tmp_path / "labels.jsonl").read_text().count("Teen & Young Adult") == 2
    assert zipfile.ZipFile(tmp_path / "backup.zip").namelist() == ["labels.db"]
    restore((copy := open_project(folder=tmp_path / "copy")).store, tmp_path / "backup.zip")
    assert len(rows(copy, select(schema.answer))) == 2


def test_a_home_with_no_room_for_sqlites_index_is_exported(sqlite_project, tmp_path):
    add_books(sqlite_project, 2)
    label_all(sqlite_project, *add_people(sqlite_project, 1), lambda book: answer(book, "teen"))
    sqlite_project.store.close()
    program = f"""
import resource, signal
from imagine_app.cli import main
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))
main(["books", "export", "--what", "labels", "--out", "{tmp_path}/labels.csv"])
"""
    subprocess.run([sys.executable, "-Bc", program], check=True, capture_output=True)
    assert (tmp_path / "labels.csv").read_text().count("Teen") == 2
