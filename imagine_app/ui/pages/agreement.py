"""How far the team agrees, and the books behind each figure."""

from functools import lru_cache
from typing import Any

import gradio as gr

from annotation.agreement.by_round import round_agreement
from annotation.agreement.distance import Distance
from annotation.agreement.methods import methods_paragraph
from annotation.agreement.study import Study
from annotation.books.catalogue import PAGE, Filter
from annotation.consensus import final
from annotation.labelling.rounds import list_rounds
from annotation.projects.changes import change_count
from annotation.projects.project import Project
from imagine_app.ui.charts.agreement import agreement_charts
from imagine_app.ui.pages.book_lists import book_details, book_list
from imagine_app.ui.pages.page import Call, Page, panel
from imagine_app.ui.rendering import render


@lru_cache(maxsize=3)
def _study(project: Project, distance: Distance, round_id: int = 0, *_: Any) -> Study:
    """The last arguments are only the cache's key: the project's count of changes."""
    return Study(project, distance, round_id)


def _show(call: Call, distance: Distance, shown: tuple[Any, ...] | None) -> list[Any]:
    """Of the round that was clicked, or else the one that is shown, or else the one in the address."""
    rounds = list_rounds(call.project)
    wanted = call.data.get("round", shown[1] if shown else dict(call.request.query_params).get("round"))
    chosen = next((own for own in rounds if str(own.id) == str(wanted)), None)
    with call.services.store.read() as db:
        state = (distance, chosen.id if chosen else 0, change_count(db, call.project))
    study, listed = (
        _study(call.project, *state),
        [{"round": own, "figures": round_agreement(call.project, own.id)} for own in rounds],
    )
    methods = methods_paragraph(call.project, study.report, chosen)
    return [
        render("agreement.html:by_round", rounds=listed, chosen=state[1]) if rounds else "",
        render(
            "agreement.html:summary",
            report=study.report,
            charts=agreement_charts(study),
            paragraph=methods,
            round=chosen,
        ),
        state,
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
    by_round, summary, details, listing = (
        panel(elem_id="by-round"),
        panel(min_height=200, elem_id="agreement"),
        panel(elem_id="details"),
        panel(elem_id="listing"),
    )
    page.on(
        [page.load, distance.input, by_round.click],
        _show,
        [distance, shown],
        [by_round, summary, shown, listing, details],
        work_queue="agreement",
        trigger_mode="always_last",
        show_progress_on=[summary],
    )
    page.on([summary.click, listing.click], _books, [distance, shown], [listing, details])
