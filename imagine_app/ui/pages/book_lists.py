"""Lists of the store's books, and one book's history, for the pages that show them."""

from dataclasses import asdict
from typing import Any

from annotation.books import catalogue
from annotation.labelling import exposure
from annotation.projects.labels import node_names
from annotation.scheme import current_taxonomy
from imagine_app.ui.pages.page import Call
from imagine_app.ui.rendering import render


def book_list(
    call: Call,
    wanted: catalogue.Filter,
    page: int,
    heading: str = "",
    query: dict[str, Any] | None = None,
    more: bool = False,
    editable: bool = False,
) -> str:
    """With `wanted.ids`, those are the page, in their order. `query` comes back with a click on the pager."""
    with call.services.store.read() as db:
        taxonomy = current_taxonomy(db, call.project)
        rows, follows, total = catalogue.list_books(db, call.project, wanted, 0 if wanted.ids is not None else page)
    if wanted.ids is not None:
        rows = sorted(rows, key=lambda row: list(wanted.ids or ()).index(row.id))
    exposure.record(call.project, call.person, [row.id for row in rows if row.genres])
    books = [row._asdict() | {"names": node_names(taxonomy, row.genres)} for row in rows]
    shown = {"page": page, "more": more or follows, "heading": heading, "query": query or {}, "total": total}
    return render("books.html:listing", books=books, wanted=asdict(wanted), editable=editable, **shown)


def book_details(call: Call, book_id: int | None = None, editable: bool = False) -> str:
    with call.services.store.read() as db:
        history = catalogue.book_history(db, call.project, book_id or int(call.data["book"]))
    if history["answers"] or history["final"]["genres"]:
        exposure.record(call.project, call.person, [history["book"]["id"]])
    return render("books.html:details", editable=editable, **history)
