import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import select

from annotation.books import catalogue
from annotation.labelling import review, screen
from annotation.store import schema
from tests.support.team import add_books, add_people, add_person, answer, configure, hand_in, held, label_all, rows


def expire(store):
    with store.write() as db:
        db.execute(schema.assignment.update().values(expires=0))


def test_each_book_goes_to_exactly_n_people_working_at_once(store):
    add_books(store, 40)
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda p: label_all(store, p, lambda book: answer(book, "romance")), add_people(store, 6)))
    given = rows(store, select(schema.answer.c.book_id, schema.answer.c.person_id))
    assert len(set(given)) == len(given)
    assert Counter(book for book, _ in given) == dict.fromkeys(range(1, 41), 3)


def test_started_books_come_first(store):
    add_books(store, 10)
    first, second = add_people(store, 2)
    books = held(store, first)
    hand_in(store, first, answer(books[4], "romance"))
    expire(store)
    assert held(store, second, 1) == [books[4]]


def test_an_empty_queue_tells_leased_from_done_and_a_late_answer_is_kept(store):
    add_books(store, 1)
    configure(store, answers_per_book=1)
    slow, quick, third = add_people(store, 3)
    assert held(store, slow) == [1]
    assert screen.sync(store, quick.id, [])["status"] == "waiting"
    expire(store)
    hand_in(store, quick, answer(*held(store, quick), "romance"))
    hand_in(store, slow, answer(1, "history"))
    assert len(rows(store, select(schema.answer))) == 2
    assert screen.sync(store, third.id, [])["status"] == "done"


def test_a_repeated_save_is_stored_once_and_an_edit_is_a_revision(store):
    add_books(store, 1)
    [person] = add_people(store, 1)
    first = answer(*held(store, person), "romance", seconds=4.5, note="n\0te", bad_cover=True)
    hand_in(store, person, first, answer(1, "history", "teen"), first)
    stored = rows(store, select(schema.answer).order_by(schema.answer.c.id))
    assert [(row.genres, row.seconds, row.bad_cover) for row in stored] == [
        ("romance", 4.5, True),
        ("history|teen", 0, False),
    ]
    assert [card["answer"]["genres"] for card in screen.my_labels(store, person.id, "boo")["cards"]] == [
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
def test_a_bad_answer_is_refused_and_the_next_one_is_saved(sqlite_store, bad, reason):
    add_books(sqlite_store, 2)
    [person] = add_people(sqlite_store, 1)
    good = answer(*held(sqlite_store, person, 1), "romance")
    reply = screen.sync(sqlite_store, person.id, [bad, good])
    assert reason in reply["refused"][bad["key"]]
    assert reply["saved"] == [good["key"]]


def test_gold_is_mixed_in_unseen_outside_n_and_never_to_its_ruler(store):
    add_books(store, 3)
    configure(store, gold_share=1)
    (reviewer, _), [annotator] = add_person(store, "Rev", "reviewer"), add_people(store, 1)
    review.rule(store, reviewer, review.Ruling(book=2, category="fiction", genres=["romance"], gold=True))
    assert held(store, reviewer) == [1, 3]
    cards = screen.sync(store, annotator.id, [])["cards"]
    assert sorted(card["id"] for card in cards) == [1, 2, 3]
    assert "romance" not in str(cards) and "gold" not in str(cards)
    hand_in(store, annotator, answer(2, "romance"))
    assert rows(store, select(schema.book.c.answers).where(schema.book.c.id == 2)) == [(0,)]


def test_suggestions_are_off_by_default_and_recorded_when_shown(store):
    add_books(store, 1)
    with store.write() as db:
        db.execute(
            schema.suggestion.insert().values(book_id=1, model="m", category="fiction", genres="teen", usefulness=0)
        )
    blind, helped = add_people(store, 2)
    assert screen.sync(store, blind.id, [])["cards"][0]["suggestion"] is None
    configure(store, suggestion_share=1)
    assert screen.sync(store, helped.id, [])["cards"][0]["suggestion"]["genres"] == ["teen"]
    for person in (blind, helped):
        hand_in(store, person, answer(1, "teen"))
    flags = select(schema.answer.c.suggestion_shown, schema.answer.c.blind).order_by(schema.answer.c.id)
    assert rows(store, flags) == [(False, True), (True, False)]


def test_the_counts_stay_true_through_any_sequence_of_events(store):
    add_books(store, 8)
    people, rng, seen = add_people(store, 5), random.Random(1), set()
    for _ in range(120):
        person, event = rng.choice(people), rng.random()
        if event < 0.1:
            expire(store)
        elif event < 0.5 or not seen:
            before = set(
                rows(store, select(schema.assignment.c.book_id).filter_by(person_id=person.id, state="leased"))
            )
            books = held(store, person, 2)
            seen |= {(person, book) for book in books}
            assert all(
                taken <= 3
                for book, taken in rows(store, select(schema.book.c.id, schema.book.c.taken))
                if book in books and (book,) not in before
            )
        else:
            author, book = rng.choice(sorted(seen, key=str))
            hand_in(store, author, answer(book, "teen", kind=rng.choice(["label", "skip", "refer"])))
    states = rows(store, select(schema.assignment.c.book_id, schema.assignment.c.state))
    for book in rows(store, select(schema.book)):
        own = Counter(state for book_id, state in states if book_id == book.id)
        assert (book.answers, book.taken) == (own["label"] + own["refer"], book.answers + own["leased"])
    with store.read() as db:
        assert catalogue.progress(db)["answers"] == sum(state in {"label", "refer"} for _, state in states)


def test_an_answer_replaces_only_the_answer_that_was_seen(store):
    add_books(store, 1)
    [person] = add_people(store, 1)
    first = answer(*held(store, person), "romance")
    second, from_a_tab_that_saw_none = answer(1, "teen", replaces=first["key"]), answer(1, kind="skip")
    from_a_tab_that_saw_the_first = answer(1, "arts", replaces=first["key"])
    reply = screen.sync(store, person.id, [first, second, from_a_tab_that_saw_none, from_a_tab_that_saw_the_first])
    assert reply["saved"] == [first["key"], second["key"]]
    assert [(newer["key"], newer["genres"]) for newer in reply["newer"].values()] == [(second["key"], ["teen"])] * 2
    assert len(rows(store, select(schema.answer))) == 2


def test_the_status_filters_list_what_the_counters_count(store):
    add_books(store, 6)
    configure(store, answers_per_book=2)
    (reviewer, _), people = add_person(store, "Rev", "reviewer"), add_people(store, 2)
    for person, books in zip(people, ([1, 2, 3, 4], [1, 2]), strict=True):
        held(store, person)
        hand_in(store, person, *(answer(book, "teen") for book in books))
    for book in (2, 4, 6):
        review.rule(store, reviewer, review.Ruling(book=book, category="fiction", genres=["teen"]))
    with store.read() as db:
        for status, books in {"complete": [1, 2, 4, 6], "started": [3], "not started": [5]}.items():
            assert [row.id for row in catalogue.browse(db, catalogue.Filter(status=status))[0]] == books
            assert catalogue.progress(db)[status] == len(books)
