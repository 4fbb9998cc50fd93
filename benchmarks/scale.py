"""The next book, search and the progress page at 10,000 and at 1,000,000 books: `python -m benchmarks.scale [FOLDER]`.

Both stores hold the same 3,000 answers. With a FOLDER the stores are kept there, and are made only once.
"""

import random
import sys
from collections.abc import Callable, Iterator
from itertools import product
from pathlib import Path

import numpy as np

from annotation.books import catalogue
from annotation.books.filters import STATUSES
from annotation.consensus import final
from annotation.labelling import screen
from annotation.projects.directory import open_project
from annotation.store import Store
from benchmarks.common import scratch_home, seconds
from imagine import Book
from tests.support.team import add_books, add_people, answer, hand_in, held

SIZES, REPEATS = (10_000, 1_000_000), 40
WORDS = ["".join(parts) for parts in product("ba ce di fo gu ha ke li mo nu pa re si to vu".split(), repeat=4)]
SEARCHES = {
    "a rare word": WORDS[7],
    "a common word": "the",
    "one letter": "b",
    "a common and a rare word": f"the {WORDS[7]}",
    "two common words": "the press",
    "no match": "the zzz",
}


def made_up(count: int) -> Iterator[Book]:
    rng = random.Random(0)
    for number in range(count):
        first, second, author = rng.choices(WORDS, k=3)
        yield Book(id=f"x{number}", title=f"The {first} {second}", authors=[author], publisher="Press", blurb="A tale.")


def filled(folder: Path, size: int) -> Store:
    fresh, project = not folder.exists(), open_project(folder=folder)
    if fresh:
        print(f"import of {size:,} books: {seconds(lambda: add_books(project, made_up(size))):.0f} s", flush=True)
        for person, _ in product(add_people(project, 3), range(20)):
            hand_in(project, person, *(answer(book, "romance") for book in held(project, person, 50)))
    return project


def work(project: Store) -> dict[str, Callable[[], object]]:
    holding = screen.sync(project, 1, [])["held"]

    def next_book() -> None:
        holding[:] = screen.sync(project, 1, [answer(holding[0], "romance")], holding[1:])["held"]

    def browse(**wanted: str) -> None:
        with project.store.read() as db:
            catalogue.browse(db, project, catalogue.Filter(**wanted))

    def progress_page() -> None:
        final.refresh_for_viewing(project)
        with project.store.read() as db:
            catalogue.progress(db, project)
        browse()

    return (
        {"next book": next_book, "progress page": progress_page}
        | {f"search, {name}": lambda search=search: browse(search=search) for name, search in SEARCHES.items()}
        | {f"status {status}": lambda status=status: browse(status=status) for status in STATUSES}
        | {"genre": lambda: browse(genre="travel")}
    )


def main(kept: str = "") -> None:
    with scratch_home() as home:
        small, large = [work(filled(Path(kept or home) / str(size), size)) for size in SIZES]
        for name in small:
            few, many = (1000 * np.median([seconds(tasks[name]) for _ in range(REPEATS)]) for tasks in (small, large))
            print(f"{name}: {few:.1f} ms and {many:.1f} ms, {many / few:.1f}x", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
