"""Work at 10,000 and at 1,000,000 books with three answers each, and an import: `python -m benchmarks.scale [FOLDER]`.

On SQLite. With a FOLDER the stores are kept there, and are made only once.
"""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from annotation.accounts.permissions import Person
from annotation.books import catalogue
from annotation.books.filters import STATUSES, Filter
from annotation.consensus import final
from annotation.labelling import review, screen
from annotation.projects.directory import open_project
from annotation.projects.project import Project
from benchmarks.common import scratch_home, seconds
from imagine_app.cli import main as command
from tests.support.large_project import fill, made_up_records, write_records
from tests.support.team import answer

SMALL, COPIES, WAITING, IMPORTED, REPEATS = 10_000, 100, 1000, 50_000, 21
WORKER = Person(4, "simulated 3", "reviewer")
RARE = next(made_up_records(1))["title"].split()[1]
SEARCHES = {
    "an id": "x9999",
    "a rare word": RARE,
    "a common word": "the",
    "one letter": "b",
    "a common and a rare word": f"the {RARE}",
    "two common words": "the press",
    "no match": "the zzz",
}


def filled(folder: Path, copies: int) -> Project:
    fresh, project = not folder.exists(), open_project(folder=folder)
    if fresh:
        fill(project, SMALL, copies, WAITING)
    return project


def work(project: Project) -> dict[str, Callable[[], object]]:
    def save() -> None:
        screen.sync(project, WORKER.id, [answer(leased.pop(0), "romance")], leased, ahead=0)

    def lease() -> None:
        leased[:] = screen.sync(project, WORKER.id, [], leased, ahead=len(leased) + 3)["held"]

    def browse(wanted: Filter) -> None:
        with project.store.read() as db:
            catalogue.list_books(db, project, wanted)

    def progress() -> None:
        with project.store.read() as db:
            catalogue.progress(db, project)

    def books_page() -> None:
        save()
        final.refresh_for_viewing(project)
        progress()
        browse(Filter())

    def next_review() -> None:
        book = review.next_case(project, WORKER, "disputed")["case"]["book"]["id"]
        review.rule(project, WORKER, review.Ruling(book=book, category="fiction", genres=["romance"]))

    leased: list[int] = []
    return (
        {"leasing": lease, "saving": save, "progress": progress, "an answer, then the Books page": books_page}
        | {"the next review, and a ruling": next_review}
        | {f"search, {name}": partial(browse, Filter(search)) for name, search in SEARCHES.items()}
        | {f"status {status}": partial(browse, Filter(status=status)) for status in STATUSES}
        | {"genre": partial(browse, Filter(genre="travel"))}
    )


def import_speed(folder: Path) -> str:
    write_records(path := folder / "books.jsonl", IMPORTED)
    took = seconds(lambda: command(["books", "import", str(path)], standalone_mode=False))
    return f"import of {IMPORTED:,} books with three answers each: {IMPORTED / took:,.0f} books a second"


def main(kept: str = "") -> None:
    with scratch_home() as home:
        print(import_speed(home), flush=True)
        small, large = [work(filled(Path(kept or home) / str(SMALL * copies), copies)) for copies in (1, COPIES)]
        for name in small:
            few, many = 1000 * np.median(
                [[seconds(tasks[name]) for tasks in (small, large)] for _ in range(REPEATS)], 0
            )
            print(f"{name}: {few:.1f} ms and {many:.1f} ms, {many / few:.1f}x", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
