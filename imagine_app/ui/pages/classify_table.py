"""Classify's second tab: a table of books in; the same file with subjects added, or a table of predictions, out."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import gradio as gr

from imagine.books.enrich import enrich, output_suffixes
from imagine.books.formats import known_suffix
from imagine.books.rows import Record, Row
from imagine.taxonomies.codes import code_table
from imagine_app.ui.batches import MAX_UPLOADED_BOOKS, growing_batches
from imagine_app.ui.pages import answer_options
from imagine_app.ui.pages.page import Call, Page
from imagine_app.ui.pages.table_upload import TableUpload, uploaded_books
from imagine_app.ui.rendering import render
from imagine_app.uploads import stop_if_removed

_OWN_FILE = "own"
_RESULTS = {_OWN_FILE: "My file, with subjects added", ".csv": "CSV", ".jsonl": "JSON Lines", ".parquet": "Parquet"}
_SHOWN_ROWS = 15


def _classify_table(
    call: Call, table: str | None, covers: str | None, choices: str | None, kind: str, *given: Any
) -> str:
    from imagine.inference.tables import Tally, classify, write_predictions

    first: list[tuple[str, Record]] = []
    uncertain: list[bool] = []
    lines: list[str] = []

    def predict(rows: Iterable[Row]) -> Iterator[Record]:
        for batch in growing_batches(rows):
            stop_if_removed(books.uploads)
            for row, answer in zip(batch, model.stream(batch, None, options.min_score, options.read_all), strict=True):
                uncertain.append(bool(answer.get("uncertain")))
                if len(first) < _SHOWN_ROWS:
                    first.append((row.book.title or row.book.id, answer))
                yield answer

    with uploaded_books(call, table, covers, choices) as books:
        source, upload = books.source, books.uploads[0]
        total, options = source.at_most(MAX_UPLOADED_BOOKS), answer_options.AnswerOptions.of(call, *given)
        model, notes = options.model, source.notes()
        name = _enriched_name(source.path, output_suffixes(source)) if kind == _OWN_FILE else f"predictions{kind}"
        with call.services.uploads.new_result(upload, name) as path:
            if kind == _OWN_FILE:
                summary = str(enrich(source, path, predict, lines.append, code_table(model.taxonomy).schemes))
            else:
                write_predictions(path, classify(predict, source, total, tally := Tally(lines.append)))
                summary = str(tally)
    return render(
        "classify.html:table_result",
        summary=summary,
        rows=first,
        total=total,
        uncertain=sum(uncertain),
        notes=notes,
        problems=[line for line in lines if line not in notes],
        upload=upload.id,
        name=path.name,
    )


def _enriched_name(path: Path, suffixes: list[str]) -> str:
    return f"{path.name[: -len(known_suffix(path.name) or path.suffix)]}-with-subjects{suffixes[0]}"


def build(page: Page) -> None:
    upload = TableUpload(page, labelled=False)
    with gr.Row(elem_classes="columns"):
        with gr.Column(scale=5, min_width=300):
            upload.add_fields()
            kind = gr.Radio([(name, key) for key, name in _RESULTS.items()], value=_OWN_FILE, label="Results as")
            options = answer_options.add_fields()
            run = gr.Button("Classify the table", variant="primary")
        with gr.Column(scale=7, min_width=300):
            upload.add_result("table-result")
            upload.add_preview(render("classify.html:table_waiting", most=MAX_UPLOADED_BOOKS))
    classified = upload.on_press(run, _classify_table, [kind, *options], [], "table")
    gr.on([field.input for field in upload.fields], None, cancels=classified)
    kept = {f"table_{name}": field for name, field in zip(answer_options.NAMES, options, strict=True)}
    page.keep_on_reload(table=upload.fields[0], covers=upload.fields[1], kind=kind, result=upload.result, **kept)
