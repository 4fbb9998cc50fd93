"""The Books page's form for correcting one book."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

import gradio as gr

from annotation.accounts.permissions import Permission
from annotation.books.editing import edit_book, stored_book
from imagine.books.audience import AUDIENCES
from imagine_app.ui.pages.page import Call, Page, panel, tell
from imagine_app.ui.pages.table_upload import upload_field

_TEXTS = ("title", "authors", "publisher", "isbn", "language", "known_category", "audience", "blurb")


def _form_values(stored: Any) -> dict[str, str]:
    return {name: getattr(stored, name) for name in _TEXTS} | {"authors": "; ".join(stored.authors)}


class BookEditor:
    """Places the form, which is hidden until a book is opened in it."""

    def __init__(self) -> None:
        with gr.Column(visible=False, elem_id="editor") as self._form:
            with gr.Row():
                title = gr.Textbox(label="Title", max_lines=1, min_width=260)
                authors = gr.Textbox(label="Authors", placeholder="Separated by semicolons", max_lines=1, min_width=260)
            with gr.Row():
                labels = ("Publisher", "ISBN", "Language", "Known category")
                others = [gr.Textbox(label=label, max_lines=1) for label in labels]
                audiences = [("Not known", ""), *((name.capitalize(), name) for name in AUDIENCES)]
                audience = gr.Dropdown(audiences, value="", label="Audience")
            self._fields = [title, authors, *others, audience, gr.Textbox(label="Blurb", lines=4, max_lines=10)]
            self._cover = upload_field("New cover", "An image; optional")
            self._no_cover = gr.Checkbox(label="Remove the cover", container=False)
            self._problem = panel(elem_id="editor-problem")
            with gr.Row():
                self._save, self._cancel = gr.Button("Save the book", variant="primary"), gr.Button("Cancel")
        self._opened = gr.JSON(visible=False)  # the book's number and revision, and the form as it was filled

    def connect(self, page: Page, open_on: Any, close_on: Sequence[Any]) -> Any:
        """`open_on` is an event whose data names the book. Returns the listener that saves."""

        def open_editor(call: Call) -> list[Any]:
            with call.services.store.read() as db:
                stored = stored_book(db, call.project, int(call.data.get("edit", 0)))
            values = _form_values(stored)
            opened = {"id": stored.id, "revision": stored.revision, "values": values}
            return [
                gr.Column(visible=True),
                "",
                opened,
                "",
                gr.Checkbox(False, visible=bool(stored.cover)),
                *values.values(),
            ]

        def save_book(call: Call, opened: Any, cover: str | None, no_cover: bool, *values: str | None) -> Any:
            if not opened:  # a second press
                return gr.skip()
            typed = dict(zip(_TEXTS, (value or "" for value in values), strict=True))
            changes: dict[str, Any] = {name: text for name, text in typed.items() if text != opened["values"][name]}
            with ExitStack() as stack:
                upload = cover and stack.enter_context(call.services.uploads.reading(cover.partition("/")[0]))
                if upload or no_cover:
                    changes["cover"] = upload.path if upload else None
                edit_book(
                    call.project,
                    int(opened["id"]),
                    changes,
                    call.member.id,
                    int(opened["revision"]),
                )
            if upload:
                call.services.uploads.remove(upload.id)
            tell("The book is saved.")
            return [gr.Column(visible=False), "", None, ""]

        shown = [self._form, self._problem, self._opened, self._cover]
        opening = page.on(
            [open_on], open_editor, outputs=[*shown, self._no_cover, *self._fields], may=Permission.MANAGE
        )
        opening.then(None, js="() => setTimeout(() => imagine.scrollTo('editor'), 100)")
        gr.on(
            [self._cancel.click, *close_on], None, None, self._form, js="() => ({__type__: 'update', visible: false})"
        )
        return page.on(
            [],
            save_book,
            [self._opened, self._cover, self._no_cover, *self._fields],
            shown,
            may=Permission.MANAGE,
            after=[page.after_uploads([self._save.click])],
            shown_in=self._problem,
        )
