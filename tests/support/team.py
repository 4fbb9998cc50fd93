"""Simulated people, and books for them to label."""

import uuid

from sqlalchemy import select

from annotation.accounts import people, sessions
from annotation.exchange.importing import import_books
from annotation.labelling import rounds, screen
from annotation.projects.directory import enter
from annotation.projects.labels import StoredLabels, labels_id, with_labels
from annotation.projects.live_model import live_version
from annotation.projects.settings import change_settings
from annotation.store import schema
from imagine import Book
from imagine.books.rows import Row

PASSWORD = "correct horse battery"


def add_person(project, name, role="annotator"):
    """The person, and their session's secret."""
    secret = people.redeem(project.store, people.invite(project, name, role), PASSWORD)
    return enter(project.store, sessions.signed_in(project.store, secret), project.name)[1], secret


def add_people(project, count):
    return [add_person(project, f"simulated {number}")[0] for number in range(count)]


def add_books(project, books):
    """`books` are books, or how many to make up."""
    if isinstance(books, int):
        books = (Book(id=f"b{n}", title=f"Book {n}", blurb=f"About thing {n}.") for n in range(1, books + 1))
    return import_books(project, (Row(number, book) for number, book in enumerate(books, 1)), "test")


def configure(project, **changes):
    with project.store.write() as db:
        return change_settings(db, project, **changes)


def answer(book, *genres, category="fiction", **more):
    return {"key": uuid.uuid4().hex, "book": book, "category": category, "genres": list(genres), **more}


def held(project, person, ahead=6):
    return screen.sync(project, person.id, [], ahead=ahead)["held"]


def hand_in(project, person, *answers):
    """Saves the answers as a screen that is up to date would: each names the one that it replaces."""
    own = select(schema.answer.c.book_id, schema.answer.c.key).filter_by(person_id=person.id)
    keys = dict(
        rows(project, own.where(schema.answer.c.book_id.in_([a["book"] for a in answers])).order_by(schema.answer.c.id))
    )
    versioned = []
    for fields in answers:
        versioned.append({"replaces": keys.get(fields["book"], "")} | fields)
        keys[fields["book"]] = fields["key"]
    reply = screen.sync(project, person.id, versioned, ahead=0)
    assert reply["refused"] == {}
    return reply


def label_all(project, person, decide):
    """`decide(book_id)` gives an answer."""
    while books := held(project, person, 50):
        hand_in(project, person, *map(decide, books))


def rows(project, query):
    with project.store.read() as db:
        return db.execute(query).all()


def labelled_rows(project, table, *columns, **where):
    """The named columns of a table's rows in order, among them the `category` and `genres` of their labels."""
    found = rows(
        project, with_labels(table).where(*(table.c[k] == v for k, v in where.items())).order_by(*table.primary_key)
    )
    return [tuple(getattr(row, name) for name in columns) for row in found] if columns else found


def suggest(project, books, genres, category="fiction", **columns):
    with project.store.write() as db:
        row = {"project_id": project.id, "model": "m", "usefulness": 0} | columns
        row["labels_id"] = labels_id(db, project, StoredLabels(category, genres))
        db.execute(schema.suggestion.insert(), [row | {"book_id": book} for book in books])


def open_round(project, team, name="Pilot", answers_per_book=None, guideline=None, **selection):
    plan = {"people": [person.name for person in team], "answers_per_book": answers_per_book, "guideline": guideline}
    return rounds.create_round(project, rounds.RoundPlan(name=name, selection=selection, **plan))


def suggest_as_live_model(project, confidences, genres="teen", category="fiction", estimated=False):
    """`confidences` are by book id."""
    version = live_version(project)
    for book, confidence in confidences.items():
        suggest(project, [book], genres, category, model=version, confidence=confidence, estimated=estimated)
