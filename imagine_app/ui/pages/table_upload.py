"""Uploading a table of books with its covers: the two fields, a preview with the choice of columns, and the result."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import gradio as gr

from annotation.accounts.permissions import Permission
from annotation.errors import NotFoundError
from imagine.books.book_file import BookFile
from imagine.books.limits import UPLOADED, Limits
from imagine.errors import InputError
from imagine.files import read_text
from imagine.progress import listening
from imagine_app.api.errors import public_message
from imagine_app.ui.column_choices import FIELDS, LABEL_FIELDS, ColumnChoices
from imagine_app.ui.pages.page import Call, Page, panel
from imagine_app.ui.rendering import STATIC, render
from imagine_app.uploads import Upload

_SCRIPT = read_text(STATIC / "upload.js")
_WITH_CHOICES = "(table, covers, _, ...others) => [table, covers, localStorage.columns ?? '', ...others]"


@dataclass(frozen=True)
class UploadedBooks:
    source: BookFile
    choices: ColumnChoices
    uploads: Sequence[Upload]  # the first is the one that `source` reads


@contextmanager
def uploaded_books(
    call: Call,
    table: str | None,
    covers: str | None,
    choices: str | None,
    limits: Limits = UPLOADED,
    is_preview: bool = False,
) -> Iterator[UploadedBooks]:
    """From the first three inputs of a handler of `TableUpload.on_press`."""
    with ExitStack() as stack:
        keys = (str(value).partition("/")[0] for value in (table, covers) if value)
        uploads = [stack.enter_context(call.services.uploads.reading(key, is_preview)) for key in keys]
        if not uploads:
            raise NotFoundError("Upload a table, or a zip of covers.")
        source = BookFile(uploads[0].path, uploads[1].path if uploads[1:] else None, uploaded=True)
        source.limits = limits
        columns = ColumnChoices.of(source, choices)
        source.columns = columns.mapping()
        try:
            yield UploadedBooks(source, columns, uploads)
        except InputError as error:
            raise type(error)(_for_page(error)) from error


def _for_page(error: InputError) -> str:
    return re.sub(r"Name the columns with --column.*", "Choose the columns below.", public_message(error))


class _OvertakenError(Exception):
    pass


def _unless_overtaken(books: UploadedBooks, examine: Callable[[BookFile], Any]) -> Any:
    """Gives up, with "", if the upload is removed or the real work on it runs, which it would only slow down."""
    upload = books.uploads[0]

    def check(*_: object) -> None:
        if upload.removed or upload.workers:
            raise _OvertakenError

    with suppress(_OvertakenError), listening(check):
        return examine(books.source)
    return ""


def upload_field(label: str, hint: str) -> gr.HTML:
    """Its value is "ID/NAME" of an upload, or empty."""
    template = render("table_upload.html:field", label=label, hint=hint)
    return gr.HTML("", html_template=template, js_on_load=_SCRIPT, apply_default_css=False)


class TableUpload:
    """Each `add_` method places its part where it is called."""

    def __init__(self, page: Page, labelled: bool, may: Permission | None = None, limits: Limits = UPLOADED) -> None:
        self._page, self._may, self._limits = page, may, limits
        self._mapped = FIELDS + LABEL_FIELDS * labelled

    def add_fields(self, label: str = "Table") -> None:
        self.fields = [
            upload_field(label, "CSV, Excel, ONIX, MARC, EPUB, ..."),
            upload_field("Covers", "As a zip; optional"),
        ]

    def add_result(self, elem_id: str) -> None:
        self.result = panel(elem_id=elem_id, elem_classes="result")

    def add_preview(self, introduction: str, examine: Callable[[Call, BookFile], Any] = lambda *_: "") -> None:
        """The `introduction` shows while nothing is uploaded. `examine` reads the whole file, and gives HTML about it."""

        def preview(call: Call, table: str | None, covers: str | None, choices: str | None) -> str:
            with (
                suppress(NotFoundError),
                uploaded_books(call, table, covers, choices, self._limits, is_preview=True) as books,
            ):
                try:
                    findings, rows, problem = (
                        _unless_overtaken(books, partial(examine, call)),
                        books.source.preview(),
                        "",
                    )
                except InputError as error:
                    findings, rows, problem = "", [], _for_page(error)
                shown = {
                    "findings": findings,
                    "rows": rows,
                    "problem": problem,
                    "source": books.source,
                    "choices": books.choices,
                }
                return render("table_upload.html:preview", fields=self._mapped, **shown)
            return introduction

        self._preview = panel(introduction, elem_classes="table-preview")
        self._page.on(
            [self._preview.click, *(field.change for field in self.fields)],
            preview,
            [*self.fields, self._preview],
            [self._preview],
            may=self._may,
            work_queue="preview",
            js=_WITH_CHOICES,
            trigger_mode="always_last",
            show_progress="minimal",
        )

    def on_press(
        self, button: gr.Button, handler: Callable[..., Any], inputs: Sequence[Any], outputs: Sequence[Any], queue: str
    ) -> Any:
        """`handler(call, table, covers, choices, *inputs)` gives the result's HTML, then the `outputs`."""
        gr.on([self._preview.click, *(field.input for field in self.fields)], None, None, self.result, js="() => ''")
        return self._page.on(
            [],
            handler,
            [*self.fields, self._preview, *inputs],
            [self.result, *outputs],
            may=self._may,
            work_queue=queue,
            after=[self._page.after_uploads([button.click], self.result)],
            shown_in=self.result,
            js=_WITH_CHOICES,
        )
