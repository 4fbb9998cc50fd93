"""Alpha beside NLTK's, and the agreement page on a million simulated answers: `python -m benchmarks.agreement`."""

import random
import resource
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from itertools import islice
from multiprocessing import get_context

from annotation.agreement.alpha import SetAgreement
from annotation.agreement.study import Study
from annotation.consensus import final
from annotation.consensus.votes import Votes
from annotation.projects.changes import mark_changed
from annotation.projects.directory import open_project
from annotation.projects.labels import StoredLabels, labels_id
from annotation.store import schema
from benchmarks.common import scratch_home, seconds
from imagine.taxonomies.reading import load_taxonomy
from imagine_app.ui.charts.agreement import agreement_charts
from imagine_app.ui.rendering import render
from tests.support.team import add_books, add_people

TAXONOMY, PEOPLE = load_taxonomy(), 50


def simulated(books: int, genres: int) -> Iterator[tuple[int, int, str, list[str]]]:
    """Three answers a book. Genres have Zipf's frequencies; a person drops one in five and sometimes adds one."""
    rng, ids = random.Random(0), [genre.id for genre in TAXONOMY.genres[:genres]]
    weights = [1 / rank for rank in range(1, genres + 1)]
    for book in range(1, books + 1):
        category, truth = rng.choice(TAXONOMY.category_ids), rng.choices(ids, weights, k=rng.randint(1, 5))
        for person in rng.sample(range(1, PEOPLE + 1), 3):
            said = {genre for genre in truth if rng.random() < 0.8} | set(
                rng.choices(ids, weights, k=rng.random() < 0.2)
            )
            yield book, person, category, sorted(said or truth[:1])


def beside_nltk() -> None:
    from nltk.metrics import masi_distance
    from nltk.metrics.agreement import AnnotationTask

    votes, found = list(simulated(16_667, 28)), []

    def ours() -> None:
        table = Votes.of(
            (v[0] for v in votes), (v[1] for v in votes), ("|".join([v[2], *v[3]]) for v in votes), TAXONOMY
        )
        found.append(SetAgreement(table, "masi").alpha().alpha)

    own = seconds(ours)
    peer = seconds(
        lambda: found.append(AnnotationTask([(v[1], v[0], frozenset(v[3])) for v in votes], masi_distance).alpha())
    )
    print(
        f"alpha on {len(votes):,} votes: {own:.2f} s with its interval, NLTK {peer:.1f} s, {peer / own:.0f}x; {found[0]:.6f} and {found[1]:.6f}"
    )


def page() -> str:
    start, study = time.perf_counter(), Study(project := open_project())
    render("agreement.html:summary", report=study.report, charts=agreement_charts(study), paragraph="", round=None)
    took, peak = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    return f"page on {len(study.votes):,} answers: {took:.1f} s, {peak:.2f} GB; first consensus {seconds(lambda: final.refresh(project)):.0f} s"


def fill(books: int) -> None:
    add_books(project := open_project(), books)
    add_people(project, PEOPLE)
    answers = enumerate(simulated(books, 28), 1)
    while batch := list(islice(answers, 50_000)):
        shared = {"kind": "label", "note": "", "blind": True, "seconds": 5, "taxonomy_id": 1, "guideline_id": 1}
        with project.store.write() as db:
            find = cache(partial(labels_id, db, project))
            mark_changed(db, project, ())
            db.execute(
                schema.answer.insert().values(shared),
                [
                    {
                        "id": n,
                        "key": str(n),
                        "book_id": book,
                        "person_id": person,
                        "labels_id": find(StoredLabels(category, "|".join(genres))),
                        "created": 1.7e9 + 9 * n,
                    }
                    for n, (book, person, category, genres) in batch
                ],
            )
            db.execute(
                schema.assignment.insert().values(project_id=project.id, state="label", expires=0),
                [
                    {"book_id": book, "person_id": person, "answer_id": n, "blind_answer_id": n}
                    for n, (book, person, _, _) in batch
                ],
            )


if __name__ == "__main__":
    with scratch_home():
        fill(333_334)
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:  # so that the peak memory is the page's alone
            print(fresh.submit(page).result())
    beside_nltk()
