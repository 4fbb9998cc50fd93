import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import select

from annotation.books import catalogue
from annotation.labelling import review, screen
from annotation.store import schema
from tests.support.team import (
    add_books,
    add_people,
    add_person,
    answer,
    configure,
    hand_in,
    held,
    label_all,
    labelled_rows,
    rows,
    suggest,
)


def expire(project):
    with project.store.write() as db:
        db.execute(schema.assignment.update().values(expires=0))


def test_each_book_goes_to_exactly_n_people_working_at_once(project):
    add_books(project, 40)
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda p: label_all(project, p, lambda book: answer(book, "romance")), add_people(project, 6)))
    given = rows(project, select(schema.answer.c.book_id, schema.answer.c.person_id))
    assert len(set(given)) == len(given)
    assert Counter(book for book, _ in given) == dict.fromkeys(range(1, 41), 3)


def test_started_books_come_first(project):
    add_books(project, 10)
    first, second = add_people(project, 2)
    books = held(project, first)
    hand_in(project, first, answer(books[4], "romance"))
    expire(project)
    assert held(project, second, 1) == [books[4]]


def test_an_empty_queue_tells_leased_from_done_and_a_late_answer_is_kept(project):
    add_books(project, 1)
    configure(project, answers_per_book=1)
    slow, quick, third = add_people(project, 3)
    assert held(project, slow) == [1]
    assert screen.sync(project, quick.id, [])["status"] == "waiting"
    expire(project)
    hand_in(project, quick, answer(*held(project, quick), "romance"))
    hand_in(project, slow, answer(1, "history"))
    assert len(rows(project, select(schema.answer))) == 2
    assert screen.sync(project, third.id, [])["status"] == "done"


def test_a_repeated_save_is_stored_once_and_an_edit_is_a_revision(project):
    add_books(project, 1)
    [person] = add_people(project, 1)
    first = answer(*held(project, person), "romance", seconds=4.5, note="n\0te", bad_cover=True)
    hand_in(project, person, first, answer(1, "history", "teen"), first)
    stored = labelled_rows(project, schema.answer)
    assert [(row.genres, row.seconds, row.bad_cover) for row in stored] == [
        ("romance", 4.5, True),
        ("history|teen", 0, False),
    ]
    assert [card["answer"]["genres"] for card in screen.my_labels(project, person.id, "boo")["cards"]] == [
        ["history", "teen"]
    ]


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        (answer(1, "biography"), "not a fiction genre"),
        (answer(1), "At least one"),
        (answer(1, "arts", "food", "humor", "meta", "teen", "travel", "sports"), "at most 6"),
        (answer(1, "romance", category="poetry"), "fiction or non-fiction"),
        (answer(2, "romance"), "not given to you"),
        (answer(1, "romance", note="x" * 3000), "note"),
    ],
)
def test_a_bad_answer_is_refused_and_the_next_one_is_saved(sqlite_project, bad, reason):
    add_books(sqlite_project, 2)
    [person] = add_people(sqlite_project, 1)
    good = answer(*held(sqlite_project, person, 1), "romance")
    reply = screen.sync(sqlite_project, person.id, [bad, good])
    assert reason in reply["refused"][bad["key"]]
    assert reply["saved"] == [good["key"]]


def test_gold_is_mixed_in_unseen_outside_n_and_never_to_its_ruler(project):
    add_books(project, 3)
    configure(project, gold_share=1)
    (reviewer, _), [annotator] = add_person(project, "Rev", "reviewer"), add_people(project, 1)
    review.rule(project, reviewer, review.Ruling(book=2, category="fiction", genres=["romance"], gold=True))
    assert held(project, reviewer) == [1, 3]
    cards = screen.sync(project, annotator.id, [])["cards"]
    assert sorted(card["id"] for card in cards) == [1, 2, 3]
    assert "romance" not in str(cards) and "gold" not in str(cards)
    hand_in(project, annotator, answer(2, "romance"))
    assert rows(project, select(schema.book.c.answers).where(schema.book.c.id == 2)) == [(0,)]


def test_suggestions_are_off_by_default_and_recorded_when_shown(project):
    add_books(project, 1)
    suggest(project, [1], "teen")
    blind, helped = add_people(project, 2)
    assert screen.sync(project, blind.id, [])["cards"][0]["suggestion"] is None
    configure(project, suggestion_share=1)
    assert screen.sync(project, helped.id, [])["cards"][0]["suggestion"]["genres"] == ["teen"]
    for person in (blind, helped):
        hand_in(project, person, answer(1, "teen"))
    flags = select(schema.answer.c.suggestion_shown, schema.answer.c.blind).order_by(schema.answer.c.id)
    assert rows(project, flags) == [(False, True), (True, False)]


def test_the_counts_stay_true_through_any_sequence_of_events(project):
    add_books(project, 8)
    people, rng, seen = add_people(project, 5), random.Random(1), set()
    for _ in range(120):
        person, event = rng.choice(people), rng.random()
        if event < 0.1:
            expire(project)
        elif event < 0.5 or not seen:
            before = set(
                rows(project, select(schema.assignment.c.book_id).filter_by(person_id=person.id, state="leased"))
            )
            books = held(project, person, 2)
            seen |= {(person, book) for book in books}
            assert all(
                taken <= 3
                for book, taken in rows(project, select(schema.book.c.id, schema.book.c.taken))
                if book in books and (book,) not in before
            )
        else:
            author, book = rng.choice(sorted(seen, key=str))
            hand_in(project, author, answer(book, "teen", kind=rng.choice(["label", "skip", "refer"])))
    states = rows(project, select(schema.assignment.c.book_id, schema.assignment.c.state))
    for book in rows(project, select(schema.book)):
        own = Counter(state for book_id, state in states if book_id == book.id)
        assert (book.answers, book.taken) == (own["label"] + own["refer"], book.answers + own["leased"])
    with project.store.read() as db:
        assert catalogue.progress(db, project)["answers"] == sum(state in {"label", "refer"} for _, state in states)


def test_an_answer_replaces_only_the_answer_that_was_seen(project):
    add_books(project, 1)
    [person] = add_people(project, 1)
    first = answer(*held(project, person), "romance")
    second, from_a_tab_that_saw_none = answer(1, "teen", replaces=first["key"]), answer(1, kind="skip")
    from_a_tab_that_saw_the_first = answer(1, "arts", replaces=first["key"])
    reply = screen.sync(project, person.id, [first, second, from_a_tab_that_saw_none, from_a_tab_that_saw_the_first])
    assert reply["saved"] == [first["key"], second["key"]]
    assert [(newer["key"], newer["genres"]) for newer in reply["newer"].values()] == [(second["key"], ["teen"])] * 2
    assert len(rows(project, select(schema.answer))) == 2


def test_the_status_filters_list_what_the_counters_count(project):
    add_books(project, 6)
    configure(project, answers_per_book=2)
    (reviewer, _), people = add_person(project, "Rev", "reviewer"), add_people(project, 2)
    for person, books in zip(people, ([1, 2, 3, 4], [1, 2]), strict=True):
        held(project, person)
        hand_in(project, person, *(answer(book, "teen") for book in books))
    for book in (2, 4, 6):
        review.rule(project, reviewer, review.Ruling(book=book, category="fiction", genres=["teen"]))
    with project.store.read() as db:
        for status, books in {"complete": [1, 2, 4, 6], "started": [3], "not started": [5]}.items():
            assert [row.id for row in catalogue.browse(db, project, catalogue.Filter(status=status))[0]] == books
            assert catalogue.progress(db, project)[status] == len(books)
