"""The gate inspector: charts, the books behind them, one book in depth, and what-ifs."""

from typing import Any

import gradio as gr

from annotation.accounts.people import has_admin
from annotation.accounts.permissions import Permission
from annotation.books.catalogue import PAGE
from annotation.errors import NotFoundError
from annotation.labelling import exposure
from imagine.errors import InputError
from imagine.evaluation.comparison import compare
from imagine.model.branches import BRANCHES
from imagine.model.manifest import read_manifest
from imagine.model.registry import SHIPPED, versions
from imagine.recipes import results
from imagine_app.ui.charts.common import Chart
from imagine_app.ui.charts.quality import side_by_side
from imagine_app.ui.charts.report import damage_charts, sections
from imagine_app.ui.inspections import Inspections, Opened
from imagine_app.ui.pages import inspected_book
from imagine_app.ui.pages.page import Call, Page, panel, problem_notice
from imagine_app.ui.pages.table_upload import TableUpload, uploaded_books
from imagine_app.ui.rendering import render

_SOURCES = {
    "recorded": "The shipped model's recorded test",
    "samples": "The sample books",
    "held-out": "The store: held-out books",
    "store": "The store: all labelled books",
    "upload": "A labelled table",
}
_DAMAGE_BOOKS = 24


def _recorded() -> str:
    evaluation = read_manifest(SHIPPED).figures.get("evaluation")
    if not evaluation:
        return render("parts.html:notice", text="The shipped model has no recorded evaluation.")
    title = f"{evaluation['model']} on {evaluation['table']}, as recorded"
    return render(
        "inspector.html:overview", title=title, summary=evaluation["summary"], sections=sections(evaluation["views"])
    )


def book_listing(call: Call, opened: Opened, wanted: dict[str, Any], page: int = 0) -> str:
    inspection, nodes = opened.inspection, opened.inspection.output.tree.nodes
    rows = inspection.select(wanted).tolist()
    shown = rows[page * PAGE : (page + 1) * PAGE]
    exposure.record(call.project, call.person, [opened.book_ids[row] for row in shown if opened.book_ids])
    books = [
        {
            "row": row,
            "book": inspection.books[row],
            "branch": BRANCHES[route],
            "said": [
                nodes[node].name for node in inspection.output.best_first(row, route, inspection.output.tree.level > 0)
            ],
            "f1": inspection.f1[row],
            "regret": inspection.regret[row],
            "category": inspection.facets["category"][row],
        }
        for row, route in zip(shown, inspection.output.route[shown], strict=True)
    ]
    return render(
        "inspector.html:listing",
        books=books,
        total=len(rows),
        wanted=wanted,
        page=page,
        more=len(rows) > (page + 1) * PAGE,
    )


def _comparison(inspections: Inspections, opened: Opened, other: str) -> Chart:
    own = opened.inspection
    theirs = inspections.score(opened.project, own.books, other, opened.uploads).in_taxonomy(own.taxonomy)
    found = compare(own.labels, theirs, own.output)
    low, high = found["interval"]
    caption = (
        f"Micro-F1 {found['second']:.1f} for {own.output.version} against {found['first']:.1f} for {other}: "
        f"{found['gain']:+.1f} points, 95% interval {low:+.1f} to {high:+.1f}."
    )
    return side_by_side(found["per_genre"], other, own.output.version, caption)


def _overview(inspections: Inspections, opened: Opened, other: str) -> str:
    inspection = opened.inspection
    compared = {"Versions": [_comparison(inspections, opened, other)]} if other else {}
    return render(
        "inspector.html:overview",
        title=f"{inspection.output.version} on {opened.title}",
        summary=inspection.summary,
        sections=compared | sections(inspection.views, inspection.points()),
        problems=opened.problems,
    )


def _recipes(call: Call) -> str:
    known = results.known_results(
        own=(call.may(Permission.READ) and call.project.is_first) or not has_admin(call.services.store)
    )
    shown = {
        title: found
        | {"shown": list(map(results.cells, found["rows"])), "rows": list(map(results.numbers, found["rows"]))}
        for title, found in known.items()
    }
    return render("inspector.html:recipes", comparisons=shown)


def build(page: Page) -> None:
    page.heading(
        "Inspector",
        "Where the gate sends books, what that is worth, and where the model errs. Click a chart for its books.",
    )
    with gr.Tab("The gate"):
        _gate(page)
    with gr.Tab("Recipes compared"):
        page.on([page.load], _recipes, outputs=[panel(min_height=200, elem_id="recipes")])


def _gate(page: Page) -> None:
    inspections = Inspections(page.services)
    with gr.Row(equal_height=True):
        source = gr.Dropdown(
            [(name, key) for key, name in _SOURCES.items()], value="recorded", label="Books", scale=3, filterable=False
        )
        version = gr.Dropdown([("The live one", "")], value="", label="Model", scale=2, allow_custom_value=True)
        other = gr.Dropdown([("None", "")], value="", label="Compare with", scale=2, allow_custom_value=True)
        run = gr.Button("Inspect", variant="primary", elem_id="inspect")
    upload = TableUpload(page, labelled=True)
    with gr.Row(visible=False) as upload_fields:
        upload.add_fields()
    upload.add_result("inspected")
    with gr.Column(visible=False) as upload_preview:
        upload.add_preview("")
    key, overview, curves = gr.State(), panel(min_height=200, elem_id="overview"), panel(elem_id="curves")
    offer, listing = panel(elem_id="offer"), panel(elem_id="listing")

    def show(call: Call) -> list[Any]:
        needs = {"samples": inspections.samples_need(), "held-out": Permission.READ, "store": Permission.READ}
        known = [(name, name) for name in versions(call.project.models_folder)]
        return [
            gr.Dropdown(
                choices=[(name, key) for key, name in _SOURCES.items() if call.may(needs.get(key, Permission.VISIT))]
            ),
            gr.Dropdown(choices=[("The live one", ""), *known]),
            gr.Dropdown(choices=[("None", ""), *known]),
            _recorded(),
        ]

    def choose_source(_: Call, chosen: str) -> list[Any]:
        return [gr.update(visible=chosen == "upload"), gr.update(visible=chosen == "upload")]

    def inspect(call: Call, table: str, covers: str, choices: str, chosen: str, model: str, against: str) -> list[Any]:
        if chosen == "recorded":
            return ["", None, _recorded(), "", "", ""]
        result = ""
        if chosen == "upload":
            with uploaded_books(call, table, covers, choices) as books:
                opened = inspections.of_upload(call.project, books.source, books.uploads, model)
            result = render("inspector.html:read", notes=books.source.notes(), books=len(opened.inspection.books))
        elif chosen == "samples":
            opened = inspections.of_samples(call.project, call.person, model)
        else:
            opened = inspections.of_store(call.project, call.person, model, chosen == "held-out")
        shown, complete = _overview(inspections, opened, against), opened.inspection.complete_books(_DAMAGE_BOOKS)
        damage = render("inspector.html:offer_curves", books=len(complete)) if complete else ""
        return [result, inspections.keep(call.client, opened), shown, damage, "", book_listing(call, opened, {})]

    def filter_books(call: Call, opened: str | None) -> Any:
        if "book" in call.data:
            return gr.skip()
        if not opened:
            samples = call.may(inspections.samples_need())
            return {offer: render("inspector.html:figures_only", samples=samples, clicked=call.data)}
        wanted = {facet: value for facet, value in call.data.items() if facet != "page"}
        try:
            found = inspections.get(opened, call.project, call.person)
        except NotFoundError as closed:
            return {listing: f"<div data-reveal>{problem_notice(closed)}</div>"}
        return {listing: book_listing(call, found, wanted, int(call.data.get("page", 0)))}

    def draw_curves(call: Call, opened: str | None) -> str:
        from imagine.evaluation.what_if import damage_curves

        inspection = inspections.get(opened, call.project, call.person).inspection
        if not (books := inspection.complete_books(_DAMAGE_BOOKS)):
            raise InputError("No book here has both a cover and a blurb.")
        rows = damage_curves(call.model(inspection.output.version), books, inspection.taxonomy)
        return render("parts.html:sections", groups={"Damage": damage_charts(rows)})

    page.on([page.load], show, outputs=[source, version, other, overview])
    page.on([source.change], choose_source, [source], [upload_fields, upload_preview])
    upload.on_press(run, inspect, [source, version, other], [key, overview, curves, offer, listing], "table")
    page.on([overview.click, listing.click], filter_books, [key], [listing, offer])
    offer.click(None, None, source, js="() => 'samples'").then(None, js="() => imagine.press('inspect')")
    page.on([curves.click], draw_curves, [key], [curves], work_queue="table")
    inspected_book.build(page, inspections, key, [overview.click, listing.click], key.change)
