"""How far the team agrees, and the books behind each figure."""

from functools import lru_cache
from typing import Any

import gradio as gr

from annotation.agreement.distance import Distance
from annotation.agreement.study import Study
from annotation.books.catalogue import PAGE, Filter
from annotation.consensus import final
from annotation.store import Store
from imagine_app.ui.charts.agreement import agreement_charts
from imagine_app.ui.pages.book_lists import book_details, book_list
from imagine_app.ui.pages.page import Call, Page, panel
from imagine_app.ui.rendering import render


@lru_cache(maxsize=2)
def _study(store: Store, distance: Distance, *_: Any) -> Study:
    """The last arguments are only the cache's key: the store's latest ids."""
    return Study(store, distance)


def _show(call: Call, distance: Distance) -> list[Any]:
    store = call.services.store
    with store.read() as db:
        state = final.latest_ids(db)
    study = _study(store, distance, *state)
    return [
        render("agreement.html:summary", report=study.report, charts=agreement_charts(study)),
        (distance, *state),
        "",
        "",
    ]


def _books(call: Call, distance: Distance, shown: tuple[Any, ...] | None) -> list[Any]:
    if "book" in call.data:
        return [gr.skip(), book_details(call)]
    if "view" not in call.data:
        return [gr.skip(), gr.skip()]
    query: dict[str, Any] = {key: call.data[key] for key in ("view", "first", "second") if key in call.data}
    page = int(call.data.get("page", 0))
    heading, ids = _study(call.services.store, *(shown or [distance])).books_behind(**query)
    final.refresh_for_viewing(call.services.store)
    wanted = Filter(ids=ids[page * PAGE : (page + 1) * PAGE])
    return [
        book_list(
            call,
            wanted,
            page,
            f"{heading}: {len(ids):,} book{'s' * (len(ids) != 1)}",
            query,
            len(ids) > (page + 1) * PAGE,
        ),
        "",
    ]


def build(page: Page) -> None:
    page.heading(
        "Agreement",
        "Krippendorff's alpha on blind answers: 1 is perfect, 0 is chance. Click any chart for the books behind it.",
    )
    choices = [("Hierarchical distance", "hierarchy"), ("Plain MASI", "masi")]
    distance, shown = (
        gr.Radio(choices, value="hierarchy", label="Distance", show_label=False, container=False),
        gr.State(),
    )
    summary, details, listing = (
        panel(min_height=200, elem_id="agreement"),
        panel(elem_id="details"),
        panel(elem_id="listing"),
    )
    page.on(
        [page.load, distance.input],
        _show,
        [distance],
        [summary, shown, listing, details],
        work_queue="agreement",
        trigger_mode="always_last",
        show_progress_on=[summary],
    )
    page.on([summary.click, listing.click], _books, [distance, shown], [listing, details])
