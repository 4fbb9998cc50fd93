"""How far the team agrees, and the books behind each figure."""

from functools import lru_cache
from typing import Any

import gradio as gr

from annotation.agreement.distance import Distance
from annotation.agreement.study import Study
from annotation.books.catalogue import PAGE, Filter
from annotation.consensus import final
from annotation.projects.changes import change_count
from annotation.projects.project import Project
from imagine_app.ui.charts.agreement import agreement_charts
from imagine_app.ui.pages.book_lists import book_details, book_list
from imagine_app.ui.pages.page import Call, Page, panel
from imagine_app.ui.rendering import render


@lru_cache(maxsize=2)
def _study(project: Project, distance: Distance, *_: Any) -> Study:
    """The last arguments are only the cache's key: the project's count of changes."""
    return Study(project, distance)


def _show(call: Call, distance: Distance) -> list[Any]:
    with call.services.store.read() as db:
        state = [change_count(db, call.project)]
    study = _study(call.project, distance, *state)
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
    heading, ids = _study(call.project, *(shown or [distance])).books_behind(**query)
    final.refresh_for_viewing(call.project)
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
