"""A filter on 20,000 evaluated books: `python -m benchmarks.inspector`."""

from functools import partial
from types import SimpleNamespace

from annotation.accounts.permissions import Permission
from benchmarks.common import seconds, spread
from imagine import load_model
from imagine.books.samples import sample_books
from imagine.evaluation.inspection import Inspection
from imagine_app.ui.inspections import Opened
from imagine_app.ui.pages.inspector import book_listing

if __name__ == "__main__":
    books, rows = sample_books(), [row % 24 for row in range(20_000)]
    inspection = Inspection([books[row] for row in rows], load_model().score(books)[rows])
    print(f"the charts' tables: {seconds(lambda: inspection.views):.2f} s")
    call = SimpleNamespace(project=None, person=None)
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
                seconds(partial(book_listing, call, Opened("", inspection, Permission.VISIT, None), wanted))
                for wanted in filters
            ]
        ),
    )
