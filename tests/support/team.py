"""Simulated people, and books for them to label."""

import uuid

from sqlalchemy import select

from annotation.accounts import people, sessions
from annotation.exchange.importing import import_books
from annotation.labelling import screen
from annotation.projects.settings import change_settings
from annotation.store import schema
from imagine import Book
from imagine.books.rows import Row

PASSWORD = "correct horse battery"


def add_person(store, name, role="annotator"):
    """The person, and their session's secret."""
    secret = people.redeem(store, people.invite(store, name, role), PASSWORD)
    return sessions.signed_in(store, secret), secret


def add_people(store, count):
    return [add_person(store, f"simulated {number}")[0] for number in range(count)]


def add_books(store, books):
    """`books` are books, or how many to make up."""
    if isinstance(books, int):
        books = (Book(id=f"b{n}", title=f"Book {n}", blurb=f"About thing {n}.") for n in range(1, books + 1))
    return import_books(store, (Row(number, book) for number, book in enumerate(books, 1)), "test")


def configure(store, **changes):
    with store.write() as db:
        return change_settings(db, **changes)


def answer(book, *genres, category="fiction", **more):
    return {"key": uuid.uuid4().hex, "book": book, "category": category, "genres": list(genres), **more}


def held(store, person, ahead=6):
    return screen.sync(store, person.id, [], ahead=ahead)["held"]


def hand_in(store, person, *answers):
    """Saves the answers as a screen that is up to date would: each names the one that it replaces."""
    own = select(schema.answer.c.book_id, schema.answer.c.key).filter_by(person_id=person.id)
    keys = dict(
        rows(store, own.where(schema.answer.c.book_id.in_([a["book"] for a in answers])).order_by(schema.answer.c.id))
    )
    versioned = []
    for fields in answers:
        versioned.append({"replaces": keys.get(fields["book"], "")} | fields)
        keys[fields["book"]] = fields["key"]
    reply = screen.sync(store, person.id, versioned, ahead=0)
    assert reply["refused"] == {}
    return reply


def label_all(store, person, decide):
    """`decide(book_id)` gives an answer."""
    while books := held(store, person, 50):
        hand_in(store, person, *map(decide, books))


def rows(store, query):
    with store.read() as db:
        return db.execute(query).all()
