"""The store's books: progress, the browser, import and export."""

from typing import Any

import gradio as gr

from annotation.accounts.permissions import Permission
from annotation.books import catalogue
from annotation.books.filters import STATUSES
from annotation.consensus import final
from annotation.exchange.exporting import SUFFIXES
from annotation.exchange.importing import import_books, import_samples
from annotation.scheme import current_taxonomy
from imagine.progress import track
from imagine_app.ui.pages.book_lists import book_details, book_list
from imagine_app.ui.pages.page import Call, Page, panel
from imagine_app.ui.pages.table_upload import TableUpload, uploaded_books
from imagine_app.ui.rendering import render
from imagine_app.uploads import IMPORT_LIMITS


def _overview(call: Call) -> list[Any]:
    with call.services.store.read() as db:
        taxonomy, progress = current_taxonomy(db, call.project), catalogue.progress(db, call.project)
    return [
        render("books.html:progress", counts=progress),
        gr.Dropdown(choices=[("Any", ""), *((name, name) for name in taxonomy.category_ids if name)]),
        gr.Dropdown(choices=[("Any", ""), *((genre.name, genre.id) for genre in taxonomy.genres)]),
        gr.Button(visible=call.may(Permission.MANAGE) and not progress["books"]),
    ]


def _browse(call: Call, *filters: str | None) -> list[Any]:
    if "book" in call.data:
        return [gr.skip(), book_details(call)]
    final.refresh_for_viewing(call.project)
    search, status, category, genre = (value or "" for value in filters)
    return [book_list(call, catalogue.Filter(search, status, category, genre), int(call.data.get("page", 0))), ""]


def _import(call: Call, table: str | None, covers: str | None, choices: str | None) -> Any:
    """A finished import empties the fields, so a second press finds nothing to do and leaves the report."""
    if not (table or covers):
        return gr.skip()
    with uploaded_books(call, table, covers, choices, IMPORT_LIMITS) as books:
        source = books.source
        rows = track(source, "Importing", sum(1 for _ in source))
        report = import_books(call.project, rows, source.path.name)
    for upload in books.uploads:
        call.services.uploads.remove(upload.id)
    return [render("books.html:report", summary=str(report), notes=source.notes(), problems=report.problems()), "", ""]


def _add_samples(call: Call) -> None:
    import_samples(call.project)


def build(page: Page) -> None:
    page.heading("Books", "What is in the store, and how far the labelling has come.")
    progress = panel()
    samples = gr.Button("Add 24 sample books to try labelling on", variant="primary", visible=False)
    with gr.Tab("Browse"):
        with gr.Row():
            search = gr.Textbox(
                label="Search", placeholder="Title, author, publisher, ISBN or id", scale=3, max_lines=1
            )
            status = gr.Dropdown(
                [("Any", ""), *((name.capitalize(), name) for name in STATUSES)], value="", label="Status"
            )
            category, genre = (
                gr.Dropdown([("Any", "")], value="", label=label, allow_custom_value=True)
                for label in ("Category", "Genre")
            )
        details, listing = panel(elem_id="details"), panel(elem_id="listing")
    upload = TableUpload(page, labelled=True, may=Permission.MANAGE, limits=IMPORT_LIMITS)
    with gr.Tab("Import", visible=False) as importing, gr.Row(elem_classes="columns"):
        with gr.Column(scale=1, min_width=300):
            upload.add_fields()
            run = gr.Button("Import", variant="primary", elem_id="import")
        with gr.Column(scale=2, elem_id="outcome"):
            upload.add_result("import-result")
            upload.add_preview(render("books.html:import_help"))
    with gr.Tab("Export"):
        panel(render("books.html:exports", suffixes=SUFFIXES))

    filters = [search, status, category, genre]
    imported = upload.on_press(run, _import, [], upload.fields, "import")
    sampled = page.on([samples.click], _add_samples, may=Permission.MANAGE, trigger_mode="once")
    changes = [imported, sampled]
    page.on([page.load], _overview, outputs=[progress, category, genre, samples], after=changes)
    page.on(
        [page.load, listing.click, *(field.change for field in filters)],
        _browse,
        filters,
        [listing, details],
        after=changes,
    )
    page.only_for(Permission.MANAGE, importing)
