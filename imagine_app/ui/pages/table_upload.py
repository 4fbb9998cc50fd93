"""The two fields for a table of books and a zip of its covers, and reading what was uploaded in them."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import gradio as gr

from imagine.books.book_file import BookFile
from imagine.errors import InputError
from imagine.files import read_text
from imagine_app.ui.pages.page import Call
from imagine_app.ui.rendering import STATIC, render
from imagine_app.uploads import Upload

_SCRIPT = read_text(STATIC / "upload.js")


def upload_fields() -> list[gr.HTML]:
    kinds = (("Table", "CSV, Excel, JSON Lines, ONIX, MARC, ..."), ("Covers", "As a zip; optional"))
    return [
        gr.HTML(
            "",
            html_template=render("parts.html:upload", label=label, hint=hint),
            js_on_load=_SCRIPT,
            apply_default_css=False,
        )
        for label, hint in kinds
    ]


def upload_id(value: str | None) -> str:
    return str(value or "").partition("/")[0]


@contextmanager
def uploaded_books(call: Call, table: str | None, covers: str | None) -> Iterator[tuple[BookFile, Upload]]:
    """From the fields' values: the books, and the upload that they are read from."""
    with ExitStack() as stack:
        keys = map(upload_id, filter(None, (table, covers)))
        uploads = [stack.enter_context(call.services.uploads.reading(key)) for key in keys]
        if not uploads:
            raise InputError("Upload a table, or a zip of covers.")
        yield BookFile(uploads[0].path, uploads[1].path if uploads[1:] else None, uploaded=True), uploads[0]
