"""A large project with simulated answers, made by SQL from a small imported one. SQLite only."""

import json
import random
from itertools import product

from annotation.consensus import final
from annotation.exchange.importing import import_books
from annotation.store import schema
from imagine import Book
from imagine.books.rows import Row
from tests.support.team import add_people

WORDS = ["".join(parts) for parts in product("ba ce di fo gu ha ke li mo nu pa re si to vu".split(), repeat=4)]
GENRES = ["Romance", "Travel", "Humor & Entertainment", "History", "Teen & Young Adult"]


def made_up_records(count, answered=True, start=0):
    """Each of three simulated people gives a book's genre nine times in ten."""
    rng = random.Random(start)
    for number in range(start, start + count):
        first, second, given, family = rng.choices(WORDS, k=4)
        genre = rng.choice(GENRES)
        answers = [
            {"annotator": f"simulated {person}", "category": "fiction", "created": "2024-05-01T12:00:00+00:00"}
            | {"genres": [genre if rng.random() < 0.9 else rng.choice(GENRES)], "seconds": 5.0}
            for person in range(3)
        ]
        book = {"id": f"x{number}", "title": f"The {first} {second}", "authors": [f"{given} {family}"]}
        yield book | {"publisher": "Press", "blurb": f"A tale of {first}. " * 10, "answers": answers * answered}


def write_records(path, count):
    path.write_text("".join(json.dumps(record) + "\n" for record in made_up_records(count)))


def _add(project, records):
    rows = (Row(n, Book(**{k: v for k, v in r.items() if k != "answers"}), extras=r) for n, r in enumerate(records, 1))
    import_books(project, rows, "made up")


def fill(project, seed_books, copies, waiting):
    """`seed_books` times `copies` books with three answers each, then `waiting` books with none. Returns the people."""
    people = add_people(project, 4)
    _add(project, made_up_records(seed_books))
    final.refresh(project)
    by_book, by_answer = f" + n * {seed_books}", f" + n * {3 * seed_books}"
    shifted = {"book.id": by_book, "book_id": by_book, "book.record_id": " || '-' || n", "answer.id": by_answer}
    shifted |= {"answer_id": by_answer, "blind_answer_id": by_answer}
    with project.store.write() as db:
        db.exec_driver_sql("CREATE TEMP TABLE copy (n INTEGER PRIMARY KEY)")
        db.exec_driver_sql("INSERT INTO copy VALUES (?)", [(n,) for n in range(copies)])
        for table in (schema.book, schema.answer, schema.assignment, schema.final, schema.word):
            values = (f'"{c.name}"' + shifted.get(str(c), shifted.get(c.name, "")) for c in table.c)
            source = f"{table.name} CROSS JOIN copy" if table is schema.word else f"copy CROSS JOIN {table.name}"
            db.exec_driver_sql(f"INSERT INTO {table.name} SELECT {', '.join(values)} FROM {source} WHERE n > 0")
        db.exec_driver_sql("DROP TABLE copy")
    _add(project, made_up_records(waiting, answered=False, start=seed_books))
    return people
