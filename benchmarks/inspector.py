"""A filter on 20,000 evaluated books: `python -m benchmarks.inspector`."""

from functools import partial
from types import SimpleNamespace

from annotation.policy import May
from benchmarks.common import seconds, spread
from imagine import load_model
from imagine.evaluation.inspection import Inspection
from imagine.samples import sample_books
from imagine_app.inspections import Opened
from imagine_app.pages.inspector import book_listing

if __name__ == "__main__":
    books, rows = sample_books(), [row % 24 for row in range(20_000)]
    inspection = Inspection([books[row] for row in rows], load_model().examine(books).take(rows))
    print(f"the charts' tables: {seconds(lambda: inspection.views):.2f} s")
    call = SimpleNamespace(services=SimpleNamespace(store=None), person=None)
    filters = [
        {},
        {"branch": "multimodal"},
        {"better branch": "any"},
        {"score from": 0.8},
        *({"genre": name} for name in inspection.genres),
    ]
    print(
        "filter, sort and render:",
        spread(
            [
                seconds(partial(book_listing, call, Opened("", inspection, May.VISIT, None), wanted))
                for wanted in filters
            ]
        ),
    )
