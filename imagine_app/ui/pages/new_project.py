"""The wizard: from a name, a taxonomy and a file of books to a project that is ready for labelling."""

from contextlib import ExitStack
from typing import Any

import gradio as gr

from annotation import scheme
from annotation.exchange.importing import import_file, import_samples
from annotation.projects import directory, members
from annotation.projects.configuring import update_settings
from imagine.errors import InputError
from imagine.taxonomies.reading import parse_taxonomy
from imagine_app.ui.pages.page import Call, Page, panel, problem_notice
from imagine_app.ui.pages.table_upload import TableUpload, upload_field, uploaded_books
from imagine_app.ui.rendering import render
from imagine_app.uploads import IMPORT_LIMITS

_OWN = "own"
_TAXONOMIES = {"books": "Book genres", "bookcover30": "BookCover30", "movies": "Movie genres", _OWN: "My own file"}
_OVERLAPS = ("1", "2", "3", "5")


def _taxonomy_text(call: Call, chosen: str, uploaded: str | None) -> str | None:
    """None stands for the taxonomy that a project has by default."""
    members.check_may_create_projects(call.services.store, call.member)
    if chosen != _OWN:
        return scheme.taxonomy_text(chosen) if chosen in _TAXONOMIES.keys() - {"books"} else None
    if not uploaded:
        raise InputError("Upload the taxonomy's file, or choose an included taxonomy.")
    with call.services.uploads.reading(uploaded.partition("/")[0]) as upload:
        return scheme.taxonomy_text(upload.path)


def _show_taxonomy(call: Call, chosen: str, uploaded: str | None) -> list[Any]:
    if chosen == _OWN and not uploaded:
        return [render("projects.html:about_taxonomies"), gr.update(visible=True)]
    try:
        text = _taxonomy_text(call, chosen, uploaded)
        shown = render("projects.html:taxonomy", taxonomy=parse_taxonomy(text, check=False)) if text else ""
    except InputError as error:
        shown = problem_notice(error)
    return [shown or render("projects.html:about_book_genres"), gr.update(visible=chosen == _OWN)]


def _create(
    call: Call,
    table: str | None,
    covers: str | None,
    choices: str | None,
    name: str | None,
    chosen: str,
    uploaded: str | None,
    overlap: str,
    samples: bool,
    shown: str | None,
) -> Any:
    """Everything is read before the project is made, so a bad file leaves nothing behind."""
    if not name and "data-created" in (shown or ""):
        return gr.skip()  # a second press, after the first has emptied the form
    taxonomy, report = _taxonomy_text(call, chosen, uploaded), None
    if not (name and name.strip()):
        raise InputError("Give the project a name.")
    with ExitStack() as stack:
        books = (
            stack.enter_context(uploaded_books(call, table, covers, choices, IMPORT_LIMITS))
            if table or covers
            else None
        )
        for _ in books.source if books else ():
            pass
        project = directory.create_project(call.services.store, name, taxonomy, call.member.id)
        update_settings(project, {"answers_per_book": overlap})
        if books:
            report = import_file(project, books.source, call.person, progress=True)
        elif samples:
            report = import_samples(project)
    for upload in books.uploads if books else ():
        call.services.uploads.remove(upload.id)
    return [render("projects.html:created", project=project, report=report), "", "", ""]


def build(page: Page) -> Any:
    """Returns the listener that creates a project."""
    upload = TableUpload(page, labelled=True, limits=IMPORT_LIMITS)
    with gr.Row(elem_classes="columns"):
        with gr.Column(scale=5, min_width=300):
            name = gr.Textbox(label="1. Name", placeholder="Spring backlist", max_lines=1)
            chosen = gr.Radio([(text, key) for key, text in _TAXONOMIES.items()], value="books", label="2. Taxonomy")
            with gr.Column(visible=False) as own_taxonomy:
                file = upload_field("Taxonomy", "A table or TOML")
            summary = panel(render("projects.html:about_book_genres"), elem_id="chosen-taxonomy")
            upload.add_fields("3. Books")
            samples = gr.Checkbox(label="Without a file, add the 24 sample books", container=False)
            info = "Two or more lets agreement be measured."
            overlap = gr.Radio(_OVERLAPS, value="3", label="4. People for each book", info=info)
            run = gr.Button("Create the project", variant="primary")
        with gr.Column(scale=7, min_width=300):
            upload.add_result("created")
            upload.add_preview(render("projects.html:about_wizard"))
    page.on(
        [chosen.change, file.change],
        _show_taxonomy,
        [chosen, file],
        [summary, own_taxonomy],
        work_queue="preview",
        trigger_mode="always_last",
        show_progress="minimal",
    )
    inputs = [name, chosen, file, overlap, samples, upload.result]
    return upload.on_press(run, _create, inputs, [name, *upload.fields], "import")
