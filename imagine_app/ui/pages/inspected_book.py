"""The inspector's view of one book: every branch against the truth, what moved the answer, and what-ifs."""

from collections.abc import Sequence
from typing import Any

import gradio as gr

from annotation.labelling import exposure
from imagine.model.branches import BRANCHES
from imagine_app.ui.inspections import Inspections
from imagine_app.ui.pages.answer import answer_of
from imagine_app.ui.pages.page import Call, Page, panel
from imagine_app.ui.rendering import render


def build(page: Page, inspections: Inspections, key: gr.State, clicks: Sequence[Any], reset: Any) -> None:
    row, details = gr.State(), panel(elem_id="details")
    with gr.Row(visible=False, elem_classes="columns") as what_if:
        with gr.Column(scale=5, min_width=300):
            moved = panel(min_height=160, elem_id="influences")
            blur = gr.Slider(0, 100, 0, step=5, label="Blur the cover, %", info="100 leaves it blank.")
            cut = gr.Slider(0, 100, 0, step=5, label="Cut the blurb, %", info="100 takes the title too.")
            blurb = gr.Textbox(
                label="Replace the title and blurb with", placeholder="Paperback, good condition", max_lines=4
            )
            drop_names = gr.Checkbox(label="Drop the author and publisher")
            branch = gr.Radio(
                [("The gate", ""), *((name.capitalize(), name) for name in BRANCHES)], value="", label="Route by"
            )
        with gr.Column(scale=7, min_width=300):
            outcome = panel(min_height=160, elem_id="what-if")
    controls = [blur, cut, blurb, drop_names, branch]

    def open_book(call: Call, opened_key: str | None) -> Any:
        if "book" not in call.data:
            return gr.skip()
        opened, index = inspections.get(opened_key, call.project, call.person), int(call.data["book"])
        inspection, similar = opened.inspection, opened.inspection.similar(index)
        exposure.record(
            call.project, call.person, [opened.book_ids[other] for other in (index, *similar) if opened.book_ids]
        )
        book = inspection.books[index]
        answer = answer_of(book, inspection.output[[index]])
        shown = render(
            "inspector.html:book",
            book=book,
            a=answer,
            f1=inspection.branch_f1[index],
            similar=[(other, inspection.books[other]) for other in similar],
        )
        return [(opened_key, index), shown, gr.Row(visible=True), 0, 0, "", False, ""]

    def close_book(_: Call) -> list[Any]:
        return [None, "", gr.Row(visible=False)]

    def chosen(call: Call, place: tuple[str, int]) -> Any:
        inspection = inspections.get(place[0], call.project, call.person).inspection
        return call.model(inspection.output.version), inspection.books[place[1]]

    def explain(call: Call, place: tuple[str, int] | None) -> str:
        from imagine.evaluation.what_if import COVER_GRID, influences

        if not place:
            return ""
        model, book = chosen(call, place)
        runs, cells = influences(model, book)
        return render("inspector.html:influences", book=book, runs=runs, cells=cells, columns=COVER_GRID[0])

    def try_change(
        call: Call,
        place: tuple[str, int] | None,
        blurred: float,
        shortened: float,
        text: str | None,
        unnamed: bool,
        forced: str,
    ) -> str:
        from imagine.evaluation.what_if import Change

        if not place:
            return ""
        model, book = chosen(call, place)
        book = Change(blurred / 100, shortened / 100, text or "", unnamed).apply(book)
        return render(
            "answer.html:answer",
            a=answer_of(book, model.score_one(book).forced(forced)),
        )

    page.on([*clicks, details.click], open_book, [key], [row, details, what_if, *controls])
    page.on([reset], close_book, outputs=[row, details, what_if])
    changes = [row.change, blur.change, cut.change, blurb.change, drop_names.change, branch.change]
    page.on(
        changes,
        try_change,
        [row, *controls],
        [outcome],
        work_queue="book",
        trigger_mode="always_last",
        show_progress="minimal",
    )
    page.on([row.change], explain, [row], [moved], work_queue="explain", trigger_mode="always_last")
