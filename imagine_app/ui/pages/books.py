"""A project's books: progress, the browser, duplicates, import and export."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import gradio as gr

from annotation.accounts.permissions import Permission
from annotation.books import catalogue
from annotation.books.filters import STATUSES
from annotation.books.merging import find_duplicates
from annotation.consensus import final
from annotation.errors import NotFoundError
from annotation.exchange.exporting import SUFFIXES
from annotation.exchange.importing import import_file, import_samples
from annotation.exchange.imports import list_imports
from annotation.projects.labels import KEY_SEPARATOR, names_by_key
from annotation.scheme import current_taxonomy
from imagine.books.book_file import BookFile
from imagine_app.ui.pages.book_changes import change
from imagine_app.ui.pages.book_editor import BookEditor
from imagine_app.ui.pages.book_lists import book_details, book_list
from imagine_app.ui.pages.page import Call, Page, panel
from imagine_app.ui.pages.table_upload import TableUpload, uploaded_books
from imagine_app.ui.rendering import render
from imagine_app.uploads import IMPORT_LIMITS

_ANY = ("Any", "")
_MOST_NODES, _MOST_IMPORTS = 500, 200  # that a list offers


def _overview(call: Call) -> list[Any]:
    with call.services.store.read() as db:
        taxonomy, progress = current_taxonomy(db, call.project), catalogue.progress(db, call.project)
    nodes = sorted(names_by_key(taxonomy.tree).items(), key=lambda node: node[0].count(KEY_SEPARATOR))
    imports = list_imports(call.project)[-_MOST_IMPORTS:]
    files = ((f"{entry['file']} ({entry['created'][:10]})", str(entry["id"])) for entry in reversed(imports))
    return [
        render("books.html:progress", counts=progress),
        gr.Dropdown(
            choices=[_ANY, *((name, name) for name in taxonomy.category_ids if name)], visible=taxonomy.has_categories
        ),
        gr.Dropdown(choices=[_ANY, *((name, key) for key, name in nodes[: max(_MOST_NODES, len(taxonomy.genres))])]),
        gr.Dropdown(choices=[_ANY, *files]),
        gr.Button(visible=call.may(Permission.MANAGE) and not progress["books"]),
        render("books.html:imports", found=imports),
        render(
            "books.html:exports", suffixes=SUFFIXES, originals=[entry for entry in imports if entry["has_original"]]
        ),
    ]


def _listing(call: Call, page: int, filters: Sequence[str | None]) -> str:
    final.refresh_for_viewing(call.project)
    search, status, category, genre, imported = (value or "" for value in filters)
    import_id = int(imported) if imported.isdecimal() and len(imported) < 10 else None
    wanted = catalogue.Filter(search, status, category, genre, import_id=import_id)
    return book_list(call, wanted, page, editable=call.may(Permission.MANAGE))


def _browse(call: Call, view: dict[str, int], *filters: str | None) -> list[Any]:
    """`view` is the page of the list, and the book that is open."""
    if "book" in call.data:
        opened = book_details(call, editable=call.may(Permission.MANAGE))
        return [view | {"book": int(call.data["book"])}, gr.skip(), opened]
    page = int(call.data.get("page", 0))
    return [{"page": page}, _listing(call, page, filters), ""]


def _show_changes(call: Call, view: dict[str, int], *filters: str | None) -> list[Any]:
    listing, opened = _listing(call, view.get("page", 0), filters), ""
    with suppress(NotFoundError):  # it was removed
        opened = book_details(call, view["book"], call.may(Permission.MANAGE)) if "book" in view else ""
    return [listing, opened.replace(" data-reveal", "", 1)]


def _duplicates(call: Call) -> str:
    return render("books.html:duplicates", groups=find_duplicates(call.project))


def _duplicates_left(call: Call, shown: str | None) -> Any:
    return _duplicates(call) if shown else gr.skip()


def _findings(call: Call, source: BookFile) -> str:
    return render("books.html:findings", report=import_file(call.project, source, call.person, preview=True))


def _import(call: Call, table: str | None, covers: str | None, choices: str | None) -> Any:
    """A finished import empties the fields, so a second press finds nothing to do and leaves the report."""
    if not (table or covers):
        return gr.skip()
    with uploaded_books(call, table, covers, choices, IMPORT_LIMITS) as books:
        report = import_file(call.project, books.source, call.person, progress=True)
    for upload in books.uploads:
        call.services.uploads.remove(upload.id)
    return [render("books.html:report", summary=str(report), notes=report.notes, problems=report.problems()), "", ""]


def _add_samples(call: Call) -> None:
    import_samples(call.project)


def build(page: Page) -> None:
    page.heading("Books", "What is in the project, and how far the labelling has come.")
    progress = panel()
    samples = gr.Button("Add 24 sample books to try labelling on", variant="primary", visible=False)
    question, view = panel(elem_id="question"), gr.State({})
    with gr.Tab("Browse"):
        with gr.Row():
            search = gr.Textbox(
                label="Search", placeholder="Title, author, publisher, ISBN or id", scale=2, max_lines=1
            )
            status = gr.Dropdown([_ANY, *((name.capitalize(), name) for name in STATUSES)], value="", label="Status")
            category, genre, imported = (
                gr.Dropdown([_ANY], value="", label=label, allow_custom_value=True)
                for label in ("Category", "Genre", "From the file")
            )
        details, editor, listing = panel(elem_id="details"), BookEditor(), panel(elem_id="listing")
    with gr.Tab("Duplicates", visible=False) as merging:
        duplicates = panel(elem_id="duplicates", min_height=120)
    upload = TableUpload(page, labelled=True, may=Permission.MANAGE, limits=IMPORT_LIMITS)
    with gr.Tab("Import", visible=False) as importing:
        with gr.Row(elem_classes="columns"):
            with gr.Column(scale=1, min_width=300):
                upload.add_fields()
                run = gr.Button("Import", variant="primary", elem_id="import")
            with gr.Column(scale=2, elem_id="outcome"):
                upload.add_result("import-result")
                upload.add_preview(render("books.html:import_help"), _findings)
        imports = panel(elem_id="imports")
    with gr.Tab("Export"):
        exports = panel()

    filters, admins = [search, status, category, genre, imported], Permission.MANAGE
    buttons = [part.submit for part in (question, details, listing, duplicates, imports)]
    changed = page.on(buttons, change, outputs=[question], may=admins, work_queue="import", show_progress="minimal")
    changes = [
        changed,
        editor.connect(page, details.select, [listing.click, details.submit]),
        upload.on_press(run, _import, [], upload.fields, "import"),
        page.on([samples.click], _add_samples, may=admins, trigger_mode="once"),
    ]
    page.on(
        [page.load], _overview, outputs=[progress, category, genre, imported, samples, imports, exports], after=changes
    )
    browsing = [page.load, listing.click, *(field.change for field in filters)]
    page.on(browsing, _browse, [view, *filters], [view, listing, details])
    page.on([], _show_changes, [view, *filters], [listing, details], after=changes)
    page.on([merging.select], _duplicates, outputs=[duplicates], may=admins, work_queue="preview")
    page.on([], _duplicates_left, [duplicates], [duplicates], may=admins, after=[changed])
    page.only_for(admins, merging, importing)
