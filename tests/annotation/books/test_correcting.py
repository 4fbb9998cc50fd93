"""Editing, removing, merging and erasing books."""

import pytest
from sqlalchemy import select

from annotation.books import catalogue
from annotation.books.editing import edit_book, ids_named, remove_books
from annotation.books.erasing import erase_books
from annotation.books.merging import find_duplicates, keep_apart, merge_books
from annotation.consensus import final
from annotation.errors import ConflictError, NotFoundError
from annotation.exchange.importing import import_file
from annotation.labelling import review
from annotation.projects.directory import create_project
from annotation.store import schema
from imagine import Book
from imagine.books.book_file import BookFile
from imagine.books.samples import sample_books
from imagine.errors import InputError
from tests.support.team import add_books, add_people, add_person, answer, hand_in, held, labelled_rows, rows


def found(project, search="", **wanted):
    with project.store.read() as db:
        return [row.id for row in catalogue.browse(db, project, catalogue.Filter(search, **wanted))[0]]


def progress(project):
    with project.store.read() as db:
        return catalogue.progress(db, project)


def test_an_edit_is_searched_recorded_and_refused_from_an_old_view(project):
    add_books(project, 20)
    held_out = rows(project, select(schema.book.c.held_out).order_by(schema.book.c.id))
    for book_id in range(1, 21):
        edit_book(project, book_id, {"title": f"Other {book_id}"})
    assert rows(project, select(schema.book.c.held_out).order_by(schema.book.c.id)) == held_out
    change = {"authors": "Ann Bo; Cy Dee", "isbn": "0-306-40615-2", "blurb": "", "cover": sample_books()[0].cover}
    assert [edit_book(project, 1, change, replaces=2) for _ in range(2)] == [3, 3]
    assert (found(project, "book"), found(project, "dee 9780306406157"), found(project, status="no cover")[0]) == (
        [],
        [1],
        2,
    )
    with pytest.raises(ConflictError):
        edit_book(project, 1, {"title": "From an old tab"}, replaces=2)


@pytest.mark.parametrize(
    "change",
    [{"isbn": "123"}, {"cover": b"no image"}, {"title": "", "blurb": ""}, {"held_out": True}, {"language": "?!"}],
)
def test_a_bad_edit_changes_nothing(sqlite_project, change):
    add_books(sqlite_project, 1)
    with pytest.raises(InputError):
        edit_book(sqlite_project, 1, change)
    assert rows(sqlite_project, select(schema.book.c.revision)) == [(1,)]


def test_another_projects_books_are_out_of_reach(project):
    add_books(project, 2)
    other = create_project(project.store, "Other")
    assert (
        remove_books(other, [1]) == erase_books(other, [1]) == 0
        and found(other, import_id=1) == found(other, ids=[1]) == []
    )
    for change in (lambda: edit_book(other, 1, {"title": "x"}), lambda: merge_books(other, 1, [2])):
        with pytest.raises(NotFoundError):
            change()


def test_a_removed_book_leaves_queues_and_counts_and_returns_with_its_answers(project):
    add_books(project, 3)
    (ann, bo), reviewer = add_people(project, 2), add_person(project, "Rev", "reviewer")[0]
    for person, genre in ((ann, "teen"), (bo, "arts")):
        hand_in(project, person, answer(held(project, person)[0], genre))
    before = progress(project), review.next_case(project, reviewer, "disputed")["waiting"]
    assert [remove_books(project, [1, 2]) for _ in range(2)] == [2, 0]
    assert (held(project, ann), found(project), found(project, status="removed")) == ([3], [3], [1, 2])
    assert (progress(project)["answers"], review.next_case(project, reviewer, "disputed")["case"]) == (0, None)
    remove_books(project, [1, 2], undo=True)
    assert (progress(project), review.next_case(project, reviewer, "disputed")["waiting"]) == before


def test_duplicates_are_found_and_merged_with_one_answer_a_person(project):
    books = [
        Book(id="a", title="Ender's Game", authors=["Orson Scott Card"]),
        Book(id="b", title="ENDERS GAME (Saga, #1)", authors=["Card, Orson"], blurb="School."),
        Book(id="c", title="Poems", authors=["Ann Bo"]),
        Book(id="d", title="Poems", authors=["Cyril Dee"]),
        *(Book(id=title, title=title, isbn="9780306406157") for title in ("One", "Uno")),
    ]
    add_books(project, books)
    assert [[row.id for row in group] for group in find_duplicates(project)] == [[1, 2], [5, 6]]
    ann, bo = add_people(project, 2)
    held(project, ann), held(project, bo)
    hand_in(project, ann, answer(1, "arts"), answer(2, "teen"))
    hand_in(project, bo, answer(2, "teen"))
    merge_books(project, 1, [2])
    keep_apart(project, [5, 6])
    final.refresh(project)
    assert labelled_rows(project, schema.final, "book_id", "genres", "dispute") == [(1, "teen", 0)]
    assert (progress(project)["answers"], find_duplicates(project), found(project, status="removed")) == (2, [], [])
    assert rows(project, select(schema.book.c.blurb, schema.book.c.taken).filter_by(id=1)) == [("School.", 2)]
    assert not add_books(project, books).has_effect


def test_erasing_leaves_no_text_or_cover_on_the_disk(sqlite_project, home, tmp_path):
    for name, book in zip("ab", sample_books(), strict=False):
        (tmp_path / f"{name}.jpg").write_bytes(book.cover)
    (tmp_path / "books.csv").write_text("id,title,blurb,cover\n1,Zanzibar,Quixotic.,a.jpg\n2,Other,,b.jpg\n")
    import_file(sqlite_project, BookFile(tmp_path / "books.csv"))
    edit_book(sqlite_project, 1, {"blurb": "Xylophone.", "cover": tmp_path / "b.jpg"})
    assert erase_books(sqlite_project, [1]) == 0
    remove_books(sqlite_project, [1])
    assert erase_books(sqlite_project, [1]) == 1
    on_disk = b"".join(path.read_bytes().lower() for path in home.rglob("*") if path.is_file())
    assert [word for word in (b"zanzibar", b"quixotic", b"xylophone", b"other") if word in on_disk] == [b"other"]
    assert [path.read_bytes() for path in home.glob("covers/*/*")] == [sample_books()[1].cover]
    assert remove_books(sqlite_project, [1], undo=True) == 0


def test_an_id_that_two_books_have_is_refused(sqlite_project):
    add_books(sqlite_project, [Book(id="1", title="Emma"), Book(id="1", title="Dune")])
    with pytest.raises(InputError, match=r"#2 \(Dune\)"):
        ids_named(sqlite_project, ["1"])
    assert ids_named(sqlite_project, ["#2"]) == [2]


def test_a_known_category_must_be_one_of_the_taxonomys(sqlite_project):
    add_books(sqlite_project, 1)
    with pytest.raises(InputError, match="novel"):
        edit_book(sqlite_project, 1, {"known_category": "novel"})
    assert [edit_book(sqlite_project, 1, {"known_category": text}) for text in ("Fiction", "")] == [2, 3]
