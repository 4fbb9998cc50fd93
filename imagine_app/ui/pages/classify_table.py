"""Classify's second tab: a table of books in, a table of predictions out."""

import json
from collections.abc import Iterable, Iterator
from itertools import chain, islice, repeat

import gradio as gr

from imagine.books.rows import Record, Row
from imagine.errors import InputError
from imagine_app.ui.inspections import MAX_UPLOADED_BOOKS
from imagine_app.ui.pages.page import Call, Page, panel
from imagine_app.ui.pages.table_upload import upload_fields, uploaded_books
from imagine_app.ui.rendering import render

_FORMATS = {".csv": "CSV", ".jsonl": "JSON Lines", ".parquet": "Parquet"}
_SHOWN_ROWS = 15


def _classify_table(call: Call, table: str | None, covers: str | None, suffix: str) -> str:
    from imagine.inference.tables import Tally, classify, write_predictions

    def in_small_batches(rows: Iterable[Row]) -> Iterator[Record]:
        """So that the progress moves from the first book on, and the work ends soon after its upload has gone."""
        rows = iter(rows)
        for size in chain((1, 1, 2, 4), repeat(8)):
            if upload.removed:
                raise InputError("The table was removed, so the work has stopped.")
            if not (batch := list(islice(rows, size))):
                return
            yield from model.stream(batch)

    problems: list[str] = []
    with uploaded_books(call, table, covers) as (source, upload):
        total, model, tally = source.at_most(MAX_UPLOADED_BOOKS), call.services.model(), Tally(problems.append)
        answers = list(classify(in_small_batches, source, total, tally))
        result = call.services.uploads.write_result(
            upload, f"predictions{suffix}", lambda path: write_predictions(path, answers)
        )
    return render(
        "classify.html:table_result",
        summary=str(tally),
        rows=[row for row, _ in answers[:_SHOWN_ROWS]],
        total=total,
        uncertain=sum(bool(answer.get("uncertain")) for _, answer in answers),
        problems=problems,
        upload=upload.id,
        name=result.name,
    )


def build(page: Page) -> None:
    waiting = render("classify.html:table_waiting", most=MAX_UPLOADED_BOOKS)
    with gr.Row(elem_classes="columns"):
        with gr.Column(scale=5, min_width=300):
            table, covers = upload_fields()
            suffix = gr.Radio([(name, suffix) for suffix, name in _FORMATS.items()], value=".csv", label="Results as")
            run = gr.Button("Classify the table", variant="primary")
        with gr.Column(scale=7, min_width=300):
            result = panel(waiting, min_height=120, elem_id="table-result")
    classified = page.on(
        [],
        _classify_table,
        [table, covers, suffix],
        [result],
        work_queue="table",
        after=[page.after_uploads([run.click], result)],
        shown_in=result,
    )
    gr.on([table.input, covers.input], None, None, result, js=f"() => {json.dumps(waiting)}", cancels=classified)
    page.keep_on_reload(table=table, covers=covers, suffix=suffix, result=result)
