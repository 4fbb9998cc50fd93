import csv
import json
import threading
from dataclasses import replace

import pymarc
import pytest
from sqlalchemy import select

from annotation.accounts import sessions
from annotation.books import catalogue
from annotation.books.covers import cover_path
from annotation.consensus import final
from annotation.exchange.backup import back_up, restore
from annotation.exchange.exporting import export
from annotation.exchange.importing import import_books
from annotation.labelling import review
from annotation.projects.directory import enter, open_project
from annotation.store import schema
from imagine import Book
from imagine.books.book_file import BookFile
from imagine.books.samples import sample_books
from imagine.errors import InputError
from tests.support.catalogues import zipped
from tests.support.team import (
    PASSWORD,
    add_books,
    add_people,
    add_person,
    answer,
    hand_in,
    held,
    label_all,
    labelled_rows,
    rows,
)

TRICKY = Book(
    id="=1+1",
    title='=HYPERLINK("x")',
    authors=["Smith & Jones", "A B, C D"],
    blurb="'-two\nlines, <b>é</b>",
    publisher="@home",
)


def import_text(project, tmp_path, text, name="books.csv"):
    (tmp_path / name).write_text(text)
    return import_books(project, BookFile(tmp_path / name), name)


@pytest.fixture
def worked(project):
    add_books(project, [*sample_books()[:3], TRICKY, Book(id="last", title="Unlabelled")])
    (reviewer, _), people = add_person(project, "Rev", "reviewer"), add_people(project, 2)
    for person in people:
        held(project, person)
        hand_in(
            project,
            person,
            answer(1, "romance", seconds=2.5),
            answer(1, "teen", note="=x", bad_text=True),
            answer(4, "humor"),
            answer(5, kind="refer"),
        )
    review.rule(project, reviewer, review.Ruling(book=2, category="fiction", genres=["mystery"], gold=True))
    return project


def exported(project, folder):
    export(project, "books", folder / "all.jsonl")
    return [json.loads(line) for line in (folder / "all.jsonl").read_text().splitlines()]


def test_importing_twice_adds_nothing(project, tmp_path):
    text = "title,author,category,genres\nEmma,Jane Austen,Fiction,romance\nWalden,Thoreau,,\n"
    first, second = import_text(project, tmp_path, text), import_text(project, tmp_path, text)
    assert (first.added, first.labels, second.added, second.known, second.labels) == (2, 1, 0, 2, 0)
    assert labelled_rows(project, schema.imported, "source", "genres") == [("books.csv", "romance")]
    export(project, "books", tmp_path / "out.csv")
    again = import_books(project, BookFile(tmp_path / "out.csv"), "out.csv")
    assert (again.added, again.labels, again.answers) == (0, 0, 0)


def test_different_books_are_never_merged(project, tmp_path):
    assert import_text(project, tmp_path, "id,title,isbn\n1,A,9.78E+12\n2,B,9.78E+12\n").added == 2
    assert import_text(project, tmp_path, "id,title\n1,Another catalogue's first\n").added == 1
    assert add_books(project, [Book(id="p.jpg", cover=book.cover) for book in sample_books()[:2]]).added == 2


def test_covers_that_come_later_join_their_books(project):
    book = sample_books()[0]
    add_books(project, [replace(book, cover=None)])
    assert add_books(project, [book]).changed == 1
    assert rows(project, select(schema.book.c.cover))[0].cover.endswith(".jpg")


def test_bad_rows_are_reported_and_bad_labels_do_not_cost_the_book(project, tmp_path):
    report = import_text(
        project, tmp_path, "title,cover,category,genres,note\nA,gone.jpg,,,\n,,,,x\nB,,fiction,Whodunnits,\n"
    )
    assert report.added == 2
    assert [row for row, _ in report.rejected] == [3]
    assert "gone.jpg" in report.problems()[0] and "Whodunnits" in report.problems()[2]


@pytest.mark.parametrize("suffix", [".jsonl", ".csv", ".tsv", ".parquet", ".json", ".zip"])
def test_export_then_import_loses_nothing(worked, tmp_path, suffix):
    export(worked, "books", tmp_path / f"out{suffix}")
    other = open_project(folder=tmp_path / "other")
    assert import_books(other, BookFile(tmp_path / f"out{suffix}"), "out").problems() == []
    assert exported(other, tmp_path / "b") == exported(worked, tmp_path / "a")
    again = import_books(other, BookFile(tmp_path / f"out{suffix}"), "out")
    assert (again.added, again.answers, again.labels) == (0, 0, 0)


@pytest.mark.parametrize("what", ["books", "answers", "labels"])
def test_csv_holds_no_formula(worked, tmp_path, what):
    export(worked, what, tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        cells = [cell for row in csv.reader(file) for cell in row]
    assert "'=1+1" in cells
    assert not [cell for cell in cells if cell.startswith(tuple("=+-@"))]


def test_marc_has_the_genres_in_655_and_tables_have_bisac(worked, tmp_path):
    export(worked, "books", tmp_path / "out.mrc")
    first = next(pymarc.MARCReader((tmp_path / "out.mrc").read_bytes()))
    assert first["001"].data == "sample-1"
    assert [field["a"] for field in first.get_fields("655")] == ["fiction", "Teen & Young Adult"]
    assert next(iter(BookFile(tmp_path / "out.mrc"))).book.genres == ("fiction", "Teen & Young Adult")
    assert exported(worked, tmp_path)[0]["bisac"] == ["YAF000000"]


def test_label_studio_annotations_become_answers(project, tmp_path):
    def choices(*values):
        return {"type": "choices", "value": {"choices": values}}

    annotations = [
        {
            "completed_by": {"id": 1, "email": "a@example.org"},
            "lead_time": 3,
            "result": [choices("Romance"), choices("Fiction"), choices("Cover is fine") | {"origin": "prediction"}],
        },
        {"completed_by": 2, "result": [{"value": {"taxonomy": [["fiction", "History"], ["fiction", "Romance"]]}}]},
        {"completed_by": 3, "was_cancelled": True, "result": []},
        {"completed_by": 4, "result": [choices("Yes")]},
    ]
    report = import_text(
        project, tmp_path, json.dumps([{"id": 7, "data": {"title": "Emma"}, "annotations": annotations}]), "ls.json"
    )
    assert (report.added, report.answers, len(report.warnings)) == (1, 2, 1)
    assert {(row.genres, row.blind) for row in labelled_rows(project, schema.answer)} == {
        ("romance", False),
        ("history|romance", True),
    }


def test_label_studio_gets_only_current_labels_and_its_edits_come_back(worked, tmp_path):
    export(worked, "books", tmp_path / "out.json")
    tasks = json.loads((tmp_path / "out.json").read_text())
    assert [[entry["ground_truth"] for entry in task["annotations"]] for task in tasks] == [
        [False] * 2,
        [True],
        [],
        [False] * 2,
        [],
    ]
    assert "completed_by" not in json.dumps(tasks)
    edited = tasks[0]["annotations"][0]
    edited["completed_by"], edited["result"][1]["value"]["choices"] = 9, ["History"]
    assert import_text(worked, tmp_path, json.dumps(tasks), "back.json").answers == 1


@pytest.mark.parametrize("suffix", [".zip", ".csv"])
def test_a_missing_cover_file_costs_only_that_cover(worked, tmp_path, suffix):
    cover_path(worked.store, rows(worked, select(schema.book.c.cover).where(schema.book.c.id == 1))[0].cover).unlink()
    out, said = tmp_path / f"out{suffix}", []
    assert export(worked, "books", out, report=said.append) == 5
    assert [bool(row.book.cover) for row in BookFile(out)] == [False, True, True, False, False]
    assert len(said) == 1 and "sample-1" in said[0]


def test_a_later_zip_attaches_its_covers_by_id_or_isbn(project, tmp_path):
    import_text(project, tmp_path, "id,title,isbn\nb1,A,\nb2,B,9780306406157\nb3,C,\n")
    names = ["b1.jpg", "scans/0306406152.jpg", "other.jpg"]
    (tmp_path / "c.zip").write_bytes(
        zipped({name: book.cover for name, book in zip(names, sample_books(), strict=False)})
    )
    first, second = (import_books(project, BookFile(tmp_path / "c.zip"), "c.zip") for _ in range(2))
    assert (first.attached, first.added, second.attached, second.added, second.known) == (2, 1, 0, 0, 3)
    assert "other.jpg" in first.problems()[0] and not second.problems()
    assert [bool(row.cover) for row in rows(project, select(schema.book).order_by(schema.book.c.id))] == [
        True,
        True,
        False,
        True,
    ]


def test_search_and_filters(worked):
    final.refresh(worked)

    def found(**wanted):
        with worked.store.read() as db:
            return [row.id for row in catalogue.browse(db, worked, catalogue.Filter(**wanted))[0]]

    assert found(search="PRIDE aus") == [1]
    assert found(search="%") == found(search="'; DROP TABLE book; --") == []
    assert (found(status="gold"), found(status="referred"), found(genre="humor")) == ([2], [5], [4])


def test_a_backup_taken_while_people_work_restores_into_the_other_database(worked, tmp_path):
    add_books(worked, 150)
    busy = threading.Thread(
        target=label_all, args=(worked, add_person(worked, "Busy")[0], lambda book: answer(book, "teen"))
    )
    busy.start()
    back_up(worked.store, tmp_path / "during.zip")
    busy.join()
    copy = open_project(folder=tmp_path / "copy")
    restore(copy.store, tmp_path / "during.zip")
    standing = rows(
        copy,
        select(schema.assignment).where(
            schema.assignment.c.state.in_(["label", "refer"]), ~schema.assignment.c.gold_check
        ),
    )
    assert sum(row.answers for row in rows(copy, select(schema.book))) == len(standing) >= 6
    assert (
        catalogue.cover_for(
            copy,
            enter(copy.store, sessions.signed_in(copy.store, sessions.sign_in(copy.store, "Rev", PASSWORD, "")))[1],
            1,
        ).read_bytes()
        == sample_books()[0].cover
    )
    with pytest.raises(InputError, match="in use"):
        restore(copy.store, tmp_path / "during.zip")


def test_work_goes_on_in_a_restored_store(project, tmp_path):
    original = open_project(folder=tmp_path / "original")
    add_books(original, 3)
    label_all(original, add_person(original, "Ann")[0], lambda book: answer(book, "teen"))
    back_up(original.store, tmp_path / "backup.zip")
    restore(project.store, tmp_path / "backup.zip")
    assert exported(project, tmp_path / "b") == exported(original, tmp_path / "a")
    label_all(project, add_person(project, "Bo")[0], lambda book: answer(book, "teen"))
    assert len(rows(project, select(schema.answer))) == 6
