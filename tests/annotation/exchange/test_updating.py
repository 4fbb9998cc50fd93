"""Files that meet books which the project has already, and undoing them."""

import csv
import json
import random

import pymarc
import pytest
from sqlalchemy import select

from annotation.books.editing import edit_book, remove_books
from annotation.books.merging import merge_books
from annotation.errors import NotFoundError
from annotation.exchange import importing
from annotation.exchange.enriching import enrich_import, enriched_name
from annotation.exchange.exporting import SUFFIXES, export
from annotation.exchange.importing import import_file
from annotation.exchange.imports import AnsweredError, list_imports, undo_import
from annotation.jobs.snapshot import Snapshot
from annotation.labelling import review
from annotation.projects.directory import create_project
from annotation.store import schema
from imagine import Book
from imagine.books.book_file import BookFile
from imagine.books.rows import Row
from imagine.books.samples import sample_books
from imagine.inference.tables import Tally, classify, write_predictions
from tests.support.team import add_books, add_person, answer, hand_in, held, labelled_rows, rows

BOOKS = "id,title,author,blurb\n1,Prde and Prejudice,Jane Austen,Five sisters.\n2,Walden,Henry Thoreau,A pond.\n"


@pytest.fixture
def bring(project, tmp_path):
    def run(text, name="books.csv", into=project, columns=None, **options):
        (tmp_path / name).write_text(text)
        return import_file(into, BookFile(tmp_path / name, columns=columns), **options)

    return run


@pytest.fixture
def books(project, tmp_path):
    def read(*names, of=project):
        export(of, "books", tmp_path / "state.jsonl", covers=False)
        found = [json.loads(line) for line in (tmp_path / "state.jsonl").read_text().splitlines()]
        return [tuple(book[name] for name in names) for book in found] if names else found

    return read


def label(project, name, *answers):
    held(project, person := add_person(project, name)[0], 50)
    hand_in(project, person, *answers)
    return person


def edit_table(path, record_id, **cells):
    with path.open(encoding="utf-8-sig", newline="") as file:
        found = [row | (cells if row["id"] == record_id else {}) for row in csv.DictReader(file)]
    with path.open("w", newline="") as file:
        (writer := csv.DictWriter(file, found[0])).writeheader()
        writer.writerows(found)


def test_a_known_id_updates_its_book_and_an_empty_cell_erases_nothing(project, bring, books):
    bring(BOOKS)
    label(project, "Ann", answer(1, "romance"))
    held_out = rows(project, select(schema.book.c.held_out).order_by(schema.book.c.id))
    report = bring("id,title,blurb,publisher\n1,Pride and Prejudice,,Egerton\n2,,,\n")
    assert (report.added, report.changed, report.known, report.problems()) == (0, 1, 1, [])
    assert books("title", "authors", "blurb", "publisher", "genres")[0] == (
        *("Pride and Prejudice", ["Jane Austen"], "Five sisters.", "Egerton", ["Romance"]),
    )
    assert rows(project, select(schema.book.c.held_out).order_by(schema.book.c.id)) == held_out


@pytest.mark.parametrize(
    "other", ["Dune,Frank Herbert", "Emma,Jane Austen", "Walden 2,Henry Thoreau", "Walden,B. Skinner"]
)
def test_the_same_id_on_another_book_overwrites_nothing(bring, books, other):
    bring(BOOKS)
    text = f"id,title,author\n{1 + other.startswith('Walden')},{other}\n"
    first, second = bring(text), bring(text)
    assert (first.added, first.changed, second.added, second.known) == (1, 0, 0, 1)
    assert "Both are kept" in first.problems()[0]
    assert books("title")[:2] == [("Prde and Prejudice",), ("Walden",)]


def test_a_blurb_that_only_lost_its_markup_is_a_change(bring):
    assert [bring(f"id,title,blurb\n1,Emma,{blurb}\n").changed for blurb in ("<p>One.</p>", "One.")] == [0, 1]


def test_without_ids_an_isbn_finds_its_book_unless_the_title_is_another(bring):
    bring("title,isbn\nEmma,9780306406157\n")
    assert bring("isbn,category,genres\n0306406152,fiction,Romance\n").labels == 1
    assert bring("title,isbn,blurb\nEmmma,0306406152,One.\nDune,0306406152,Two.\n").counts() == {
        "added": 1,
        "changed": 1,
    }


def test_conflicting_rows_are_reported_and_the_first_holds(bring, books):
    text = "id,title,blurb,category,genres\n1,Emma,One.,fiction,Romance\n1,Emma,Two.,fiction,Travel\n"
    assert [line[:20] for line in bring(text).problems()] == ["Row 3: An earlier ro"] * 2
    assert not bring(text).has_effect
    assert books("blurb", "genres") == [("One.", ["Romance"])]


def test_the_latest_labels_win_and_undo_brings_back_the_earlier(project, bring, books):
    bring(BOOKS)
    reports = [bring(f"id,category,genres\n1,fiction,{genre}\n") for genre in ("Romance", "Travel", "Romance")]
    assert books("genres")[0] == (["Romance"],)
    undo_import(project, reports[2].import_id)
    assert books("genres")[0] == (["Travel"],)


@pytest.fixture
def worked(project):
    marked_up = Book(
        id="x",
        title="<i>A</i> & B",
        authors=["Le Guin, Ursula K.", "Ann Bo"],
        blurb="One.\n<p>Two.</p>",
        publisher="Tor, Inc.",
    )
    add_books(project, [*sample_books()[:3], marked_up, Book(id="cover", cover=sample_books()[4].cover)])
    for name in ("Ann", "Bo"):
        label(project, name, answer(1, "romance\tcontemporary-romance"), answer(4, "humor"), answer(5, kind="refer"))
    ruling = review.Ruling(book=2, category="fiction", genres=["romance\tcontemporary-romance"])
    review.rule(project, add_person(project, "Rev", "reviewer")[0], ruling)
    return project


def test_own_exports_change_nothing_even_when_they_are_old(worked, books, tmp_path):
    paths = [tmp_path / f"{what}{suffix}" for what in SUFFIXES for suffix in SUFFIXES[what]]
    for path in paths:
        export(worked, path.stem, path)
    for path in paths:
        report = import_file(worked, BookFile(path))
        assert (path.name, report.problems(), list(report.counts())) == (path.name, [], ["known"])
    label(worked, "Cy", answer(3, "travel"))
    before = books()
    assert not any(import_file(worked, BookFile(path)).has_effect for path in paths if path.suffix != ".mrc")
    assert books() == before and len(list_imports(worked)) == 1


@pytest.mark.parametrize("what", ["books", "labels"])
def test_a_label_changed_in_an_export_takes_effect(worked, books, tmp_path, what):
    export(worked, what, out := tmp_path / "out.csv")
    before = books()
    for number in (1, 2, 3):
        edit_table(out, f"sample-{number}", category="fiction", genres="Travel")
    report = import_file(worked, BookFile(out))
    assert books("genres", "subgenres", "label_source")[:3] == [
        (["Travel"], None, source) for source in ("ruling", "ruling", "imported")
    ]
    assert not import_file(worked, BookFile(out)).has_effect
    undo_import(worked, report.import_id)
    assert books() == before


def test_exports_have_every_level_with_its_codes(worked, books):
    assert books("genres", "subgenres", "bisac", "thema")[1] == (
        ["Romance"],
        ["Contemporary Romance"],
        ["FIC027020"],
        ["FRD"],
    )
    assert books("answers")[0][0][-1]["subgenres"] == ["Contemporary Romance"]


@pytest.mark.parametrize("suffix", [".csv", ".jsonl"])
def test_predictions_arrive_as_suggestions(project, bring, books, suffix, tmp_path):
    bring(BOOKS)
    subjects = [{"path": ["fiction", "Romance", "Contemporary Romance"], "score": 0.8, "codes": {}}]
    prediction = {"id": "1", "category": "fiction", "category_score": 0.9, "genres": ["Romance"], "model": "m1"}
    prediction |= {"scores": {"Romance": 0.9}, "subjects": subjects, "confidence": 0.8}
    answers = classify(lambda _: [prediction], [Row(1, Book(title="Prde and Prejudice"))], 1, Tally(print))
    write_predictions(out := tmp_path / f"predicted{suffix}", answers)
    assert [import_file(project, BookFile(out)).counts() for _ in range(2)] == [
        {"known": 1, "suggestions": 1},
        {"known": 1},
    ]
    assert labelled_rows(project, schema.suggestion, "book_id", "model", "genres", "confidence") == [
        (1, "m1", "romance|romance\tcontemporary-romance", 0.8)
    ]
    assert books("genres") == [([],), ([],)]


def test_the_models_books_stay_the_models_in_every_export(project, bring, books, tmp_path):
    report = bring("id,title,category,genres,label_source,confidence\n1,Emma,fiction,Romance,model,0.97\n")
    other = create_project(project.store, "Other")
    export(project, "labels", out := tmp_path / "labels.csv")
    import_file(other, BookFile(out))
    assert books("label_source", "confidence") == books("label_source", "confidence", of=other) == [("model", 0.97)]
    assert not Snapshot.take(other).entries and not held(other, add_person(other, "Ann")[0])
    export(project, "books", out := tmp_path / "books.mrc")
    record = next(pymarc.MARCReader(out.read_bytes()))
    assert (record["883"]["c"], record["655"]["8"], record["072"]["8"]) == ("0.97", "1\\p", "1\\p")
    enrich_import(project, report.import_id, out := tmp_path / "enriched.csv")
    assert "IMAGINE model" in out.read_text()


def test_undo_takes_back_books_and_changes_but_not_later_edits(project, bring, books):
    bring(BOOKS)
    before = books()
    second = bring("id,title,blurb\n1,Pride and Prejudice,Better.\n3,Dune,Sand.\n").import_id
    third = bring("id,blurb\n1,Best.\n").import_id
    edit_book(project, 2, {"publisher": "By hand"})
    assert str(undo_import(project, second)) == "1 book removed; 1 changed back."
    assert books("title", "blurb")[0] == ("Prde and Prejudice", "Best.")
    undo_import(project, third)
    assert books() == [before[0], before[1] | {"publisher": "By hand"}]
    assert [entry["id"] for entry in list_imports(project)] == [1]
    assert len(list(project.store.folder.glob("originals/*"))) == 1
    with pytest.raises(NotFoundError):
        undo_import(project, second)
    assert bring("id,title\n3,Dune\n").added == 1 and books("blurb")[2] == ("",)


def test_undo_asks_if_people_have_answered_and_their_answers_come_back_with_the_book(project, bring, books):
    first = bring(BOOKS).import_id
    ann = label(project, "Ann", answer(1, "romance"))
    with pytest.raises(AnsweredError, match="1 of the 2"):
        undo_import(project, first)
    assert undo_import(project, first, with_answers=True).removed == 2
    assert books() == held(project, ann) == []
    assert bring(BOOKS).counts() == {"added": 1, "restored": 1}
    assert books("genres") == [(["Romance"],), ([],)]


def test_undo_leaves_a_book_that_a_later_import_has_too(project, bring, books):
    first, second = bring(BOOKS).import_id, bring("id,title\n2,Walden\n3,Dune\n").import_id
    undo_import(project, first)
    assert books("id") == [("2",), ("3",)]
    undo_import(project, second)
    assert books() == []


def test_an_old_export_takes_back_no_edit_or_removal_and_keeps_no_book_from_an_undo(project, bring, books, tmp_path):
    first = bring(BOOKS).import_id
    export(project, "books", out := tmp_path / "out.csv")
    edit_book(project, 1, {"title": "Emma", "blurb": "A matchmaker."})
    remove_books(project, [2])
    edit_table(out, "1", publisher="Murray")
    assert len(import_file(project, BookFile(out)).problems()) == 2
    assert books("title", "blurb", "publisher") == [("Emma", "A matchmaker.", "Murray")]
    undo_import(project, first)
    assert books() == []


def test_undo_takes_imported_answers_off_known_books(project, bring, books):
    bring(BOOKS)
    label(project, "Ann", answer(1, "romance"))
    before = books()
    given = [{"annotator": name, "category": "fiction", "genres": ["Travel"]} for name in ("Ann", "Bo")]
    report = bring(json.dumps({"id": "1", "answers": given}), "answers.jsonl")
    assert (books("genres")[0], rows(project, select(schema.book.c.answers).filter_by(id=1))) == ((["Travel"],), [(2,)])
    undo_import(project, report.import_id)
    assert (books(), rows(project, select(schema.book.c.answers).filter_by(id=1))) == (before, [(1,)])


def test_a_preview_reports_what_the_import_does_and_undo_reverses_it(project, bring, books, monkeypatch):
    monkeypatch.setattr(importing, "_BATCH", 3)
    rng, states = random.Random(0), []
    cells = (
        ["", *"1234"],
        ["", "Emma", "Emmma", "Dune"],
        ["", "A B", "Cy Dee"],
        ["", "x", "y"],
        [",", "fiction,Travel", "fiction,Romance", "fiction,No"],
    )
    for _ in range(8):
        text = "id,title,author,blurb,category,genres\n" + "".join(
            ",".join(map(rng.choice, cells)) + "\n" for _ in range(8)
        )
        before, preview = books(), bring(text, preview=True)
        assert books() == before
        report = bring(text)
        assert (preview.counts(), preview.problems()) == (report.counts(), report.problems())
        states.append((report.import_id, before))
    for import_id, before in reversed([state for state in states if state[0]]):
        undo_import(project, import_id)
        assert books() == before


def test_chosen_columns_are_remembered_for_the_same_header(bring, books):
    bring("Lager;Werk;Wer\nA1;Emma;Jane Austen\n", columns={"title": "Werk", "authors": "Wer"})
    assert "earlier import" in bring("Lager;Werk;Wer\nA2;Dune;Frank Herbert\n").notes[0]
    assert books("title", "authors")[1] == ("Dune", ["Frank Herbert"])


def test_the_original_comes_back_with_final_labels_through_edits_and_merges(project, bring, tmp_path):
    report = bring("Titel;Preis\nEmma;9,90\nDune;5\nEmma (Classics);1\nGone;2\n", "liste.csv")
    label(project, "Ann", answer(3, "romance"), answer(4, "travel"))
    edit_book(project, 1, {"title": "Quite another title"})
    merge_books(project, 1, [3])
    remove_books(project, [4])
    enrich_import(project, report.import_id, out := tmp_path / enriched_name(project, report.import_id))
    found = list(csv.DictReader(out.read_text().splitlines(), delimiter=";"))
    assert out.name == "liste-enriched.csv"
    assert [(row["Preis"], row["imagine_bisac"], row["imagine_decided_by"]) for row in found] == [
        ("9,90", "FIC027000", "IMAGINE annotators"),
        ("5", "", ""),
        ("1", "FIC027000", "IMAGINE annotators"),
        ("2", "", ""),
    ]


def test_the_commands(sqlite_project, cli, tmp_path):
    (file := tmp_path / "books.csv").write_text(BOOKS)
    assert "2 new, 0 changed" in cli("books", "import", file, "--preview").stdout
    cli("books", "import", file)
    label(sqlite_project, "Ann", answer(1, "romance"))
    cli("enrich", file, "--out", out := tmp_path / "out.csv", "--project", "main")
    assert out.read_text().splitlines()[1].startswith(BOOKS.splitlines()[1] + ",fiction > Romance,FIC027000")
    assert "no book with the id '9'" in cli("books", "remove", "2", "9", code=1).output
    assert [cli("books", "remove", "2", *more).stdout for more in ([], ["--undo"])] == [
        "1 book removed.\n",
        "1 book restored.\n",
    ]
    [listed] = json.loads(cli("imports", "list", "--json").stdout)
    assert listed["file"] == "books.csv"
    assert "People have answered 1" in cli("imports", "undo", listed["id"], code=1).output
    assert cli("imports", "undo", listed["id"], "--yes").stdout.startswith("2 books removed")
