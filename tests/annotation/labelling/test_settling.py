import json

import pytest
from sqlalchemy import select

from annotation.agreement.audit import audits
from annotation.agreement.study import Study
from annotation.books import catalogue
from annotation.books.editing import edit_book
from annotation.consensus import final
from annotation.errors import ConflictError
from annotation.jobs import scoring
from annotation.jobs.snapshot import Snapshot
from annotation.labelling import rounds, screen, settling
from annotation.projects.taxonomy_edits import Edit, edit_taxonomy
from annotation.store import schema
from imagine import Book
from imagine.books.samples import sample_books
from imagine.errors import InputError
from tests.support.team import (
    add_books,
    add_people,
    answer,
    configure,
    hand_in,
    held,
    label_all,
    labelled_rows,
    open_round,
    rows,
    suggest_as_live_model,
)


@pytest.fixture
def scored(project):
    """The model is sure of books 1 to 20, and less so of each of the next ten."""
    add_books(project, 30)
    configure(project, answers_per_book=1)
    suggest_as_live_model(project, {book: 0.96 if book <= 20 else 1.1 - book / 100 for book in range(1, 31)})
    return project


def sources(project):
    final.refresh(project)
    return dict(labelled_rows(project, schema.final, "book_id", "source"))


def audited(project):
    return {book for (book,) in labelled_rows(project, schema.settlement, "book_id", audit=True)}


def test_the_sure_books_are_settled_and_the_rest_go_out_most_doubtful_first(scored):
    options = settling.outlook(scored, [0.845, 0.9, 0.99]).options
    assert [(option.books, option.expected) for option in options[1:]] == [(20, pytest.approx(0.96)), (0, None)]
    assert options[0].books == 25
    assert settling.settle(scored, 0.9, 0.2) == {"settled": 16, "audited": 4}
    assert settling.settle(scored, 0.9, 0.2) == {"settled": 0, "audited": 0}
    assert sources(scored) == dict.fromkeys(set(range(1, 21)) - audited(scored), "model")
    assert Snapshot.take(scored).entries == [] and Study(scored).report["answers"] == 0
    configure(scored, suggestion_share=1)
    cards = screen.sync(scored, add_people(scored, 1)[0].id, [], ahead=30)["cards"]
    assert [card["id"] for card in cards if card["suggestion"]] == list(range(30, 20, -1))
    assert {card["id"] for card in cards if not card["suggestion"]} == audited(scored)


def test_the_audit_shows_the_precision_that_was_reached(scored):
    settling.settle(scored, 0.95, 0.5)
    assert [(audit.settled, audit.audited, audit.precision) for audit in audits(scored)] == [(10, 10, None)]
    wrong = sorted(audited(scored))[:4]
    label_all(scored, *add_people(scored, 1), lambda book: answer(book, "arts", *["teen"] * (book not in wrong)))
    [audit] = audits(scored)
    assert (audit.checked, audit.precision, audit.recall, audit.falls_short) == (10, 0.6, 6 / 16, True)
    assert audit.interval == pytest.approx((0.262, 0.878), abs=0.001)
    assert settling.unsettle(scored) == 10 and settling.unsettle(scored) == 0
    assert "model" not in sources(scored).values()
    assert audits(scored) == [audit.model_copy(update={"settled": 0})]


def test_a_corrected_book_returns_to_people_and_is_not_settled_by_its_old_text(scored):
    settling.settle(scored, 0.9, 0.05)
    replaced, stated, filled, *_ = before = sorted(sources(scored))
    edit_book(scored, replaced, {"title": "Quite another book"})
    edit_book(scored, stated, {"known_category": "nonfiction"})
    edit_book(scored, filled, {"publisher": "Tor", "isbn": "0812550706"})
    assert sorted(sources(scored)) == before[2:]
    assert settling.settle(scored, 0.9, 0.05) == {"settled": 0, "audited": 0}
    assert {replaced, stated} <= set(held(scored, *add_people(scored, 1), 30))


def test_a_settled_book_yields_to_any_answer(scored):
    configure(scored, answers_per_book=2)
    settling.settle(scored, 0.9)
    book = min(sources(scored))
    ann, bo = add_people(scored, 2)
    pilot = open_round(scored, [ann], books=[book])
    hand_in(scored, ann, answer(*held(scored, ann), "arts"))
    final.refresh(scored)
    assert labelled_rows(scored, schema.final, "genres", "source", book_id=book) == [("arts", "consensus")]
    with scored.store.read() as db:
        assert catalogue.progress(db, scored)["settled by the model"] == 17
    rounds.close_round(scored, pilot.id)
    assert held(scored, bo, 1) == [book]


def test_settling_on_the_command_line_and_an_imported_answer(sqlite_project, cli, tmp_path):
    add_books(project := sqlite_project, 10)
    suggest_as_live_model(project, dict.fromkeys(range(1, 11), 0.92))
    assert ["0.9", "10"] in [line.split() for line in cli("settle").stdout.splitlines()]
    assert "Settled: 8. To the audit: 2." in cli("settle", "--precision", 0.9, "--audit", 0.2).stdout
    book = min(sources(project))
    given = {"annotator": "simulated", "category": "fiction", "genres": ["arts"]}
    (tmp_path / "answer.jsonl").write_text(json.dumps({"id": f"b{book}", "title": f"Book {book}", "answers": [given]}))
    cli("books", "import", tmp_path / "answer.jsonl")
    assert sources(project)[book] == "consensus" and "0 of 2" in cli("settle").stdout
    assert "queue: 7" in cli("settle", "--undo").stdout


def test_books_with_labels_or_leases_are_left_to_people(project):
    add_books(project, [Book(title="One"), Book(title="Two", category="fiction", genres=["arts"]), Book(title="Three")])
    suggest_as_live_model(project, dict.fromkeys((1, 2, 3), 0.99))
    held(project, *add_people(project, 1), 1)
    settling.settle(project, 0.9)
    assert labelled_rows(project, schema.settlement, "book_id") == [(3,)]


def test_nothing_is_settled_from_estimates_or_from_another_model(project):
    add_books(project, 4)
    with pytest.raises(InputError, match="has not read"):
        settling.settle(project, 0.9)
    suggest_as_live_model(project, dict.fromkeys(range(1, 5), 0.99), estimated=True)
    assert {option.books for option in settling.outlook(project).options} == {0}
    with pytest.raises(InputError, match="only estimates"):
        settling.settle(project, 0.9)
    with pytest.raises(ConflictError, match="went live"):
        settling.settle(project, 0.9, model="another")
    assert rows(project, select(schema.settlement)) == []


@pytest.mark.parametrize(("precision", "share"), [(90, 0.1), (float("nan"), 0.1), (0.9, 0), (0.9, 10)])
def test_a_precision_or_share_out_of_range_is_refused(sqlite_project, precision, share):
    with pytest.raises(InputError, match="must be"):
        settling.settle(sqlite_project, precision, share)


def test_books_whose_only_genre_is_retired_return_to_people(scored):
    settling.settle(scored, 0.9)
    edit_taxonomy(scored, Edit(action="retire", node="teen"))
    assert sources(scored) == {} and len(held(scored, *add_people(scored, 1), 30)) == 30


def test_the_shipped_model_settles_the_books_that_it_is_sure_of(sqlite_project):
    add_books(
        sqlite_project, [Book(title=book.title, authors=book.authors, blurb=book.blurb) for book in sample_books()[:10]]
    )
    for _ in range(2):
        scoring.suggest(sqlite_project)
    suggested = labelled_rows(sqlite_project, schema.suggestion)
    assert len(suggested) == 10
    sure = {row.book_id: row.genres for row in suggested if row.confidence >= 0.6}
    settling.settle(sqlite_project, 0.6)
    assert dict(labelled_rows(sqlite_project, schema.settlement, "book_id", "genres")) == sure != {}


def test_a_settled_book_yields_to_imported_labels(scored):
    settled = settling.settle(scored, 0.95)["settled"]
    book = min(key for key, source in sources(scored).items() if source == "model")
    add_books(scored, [Book(id=f"b{book}", category="fiction", genres=["romance"])])
    with scored.store.read() as db:
        assert catalogue.progress(db, scored)["settled by the model"] == settled - 1
    assert sources(scored)[book] == "imported"
