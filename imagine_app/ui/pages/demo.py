"""The demo: one book or a table of books in, genres out. It needs no sign-in and never touches the store."""

import base64
import binascii
from dataclasses import replace
from html import escape
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import gradio as gr
from gradio.processing_utils import save_file_to_cache
from gradio.utils import get_upload_folder

from annotation.accounts.permissions import Permission
from annotation.exchange.importing import import_books
from annotation.labelling import exposure
from imagine import Book
from imagine.books import openlibrary
from imagine.books.book import Cover
from imagine.books.images import MODEL_SIDE, cover_bytes, encode_image, open_cover
from imagine.books.rows import Row, typed_book
from imagine.books.samples import example_books
from imagine.errors import InputError
from imagine_app.ui.inspections import MAX_UPLOADED_BOOKS
from imagine_app.ui.pages.answer import answer_of
from imagine_app.ui.pages.page import Call, Page, consumed, panel, tell, upload_fields, uploaded_books
from imagine_app.ui.rendering import data_url, render

_RAW: dict[str, Any] = {
    "preprocess": False,
    "postprocess": False,
}  # Gradio neither decodes the cover nor writes it to disk


def _held(cover: Cover) -> dict[str, Any]:
    """A cover as the browser holds it between requests: upright, small, and in a format that it can show."""
    return {"url": data_url(encode_image(open_cover(cover, MODEL_SIDE), "PNG"), "image/png"), "path": None}


def _cover_of(value: dict[str, Any] | None) -> bytes | None:
    """The bytes of a held cover, or of a fresh upload, which is deleted."""
    if not value:
        return None
    if (value.get("url") or "").startswith("data:"):
        try:
            return base64.b64decode(value["url"].partition(",")[2])
        except binascii.Error as error:
            raise InputError("The cover did not arrive whole. Upload it again.") from error
    path = Path(value.get("path") or "").resolve()
    if not (path.is_file() and path.is_relative_to(Path(get_upload_folder()).resolve())):
        raise InputError("The cover is still uploading, or has gone. Try again.")
    with consumed(str(path)):
        return cover_bytes(path)


def _take_cover(_: Call, value: dict[str, Any] | None) -> dict[str, Any] | None:
    try:
        cover = _cover_of(value)
        return None if cover is None else _held(cover)
    except InputError as error:
        gr.Warning(escape(str(error)), title="That cover cannot be used")
        return None


def _book(cover: bytes | None, *fields: str | None) -> Book:
    title, blurb, authors, publisher = (str(field or "") for field in fields)
    return typed_book(cover, title, blurb, [authors], publisher)


def _form(book: Book) -> list[Any]:
    return [_held(book.cover) if book.cover else None, book.title, book.blurb, "; ".join(book.authors), book.publisher]


def _answer(call: Call, book: Book) -> str:
    model = call.services.model()
    return render("answer.html:answer", a=answer_of(book, model.score_one(book), model.bundle.manifest.figures))


def _classify(call: Call, value: dict[str, Any] | None, *fields: str | None) -> str:
    try:
        return _answer(call, _book(_cover_of(value), *fields))
    except InputError as error:
        return render("parts.html:notice", text=str(error), kind="problem")


def _typography(_: Call, value: dict[str, Any] | None) -> str:
    from imagine.recipes.design_weights import weigh_words

    try:
        words = weigh_words(cover) if (cover := _cover_of(value)) else []
    except InputError:  # the answer above has said why
        return ""
    return render("typography.html:typography", cover=cover, words=words) if words else ""


def _example(call: Call) -> list[Any]:
    book = example_books()[int(call.data["example"])]
    return [*_form(book), _answer(call, book)]


def _look_up(_: Call, isbn: str | None) -> list[Any]:
    book = openlibrary.look_up(isbn or "")
    try:
        return _form(book)
    except InputError:  # its cover is no image
        return _form(replace(book, cover=None))


def _send(call: Call, value: dict[str, Any] | None, *fields: str | None) -> None:
    cover = _cover_of(value)
    book = replace(_book(cover, *fields), cover=cover)  # the store keeps the file, not its decoded pixels
    report = import_books(call.services.store, [Row(1, book, numbered=True)], "demo", first_in_queue=True)
    exposure.record(call.services.store, call.person, [report.last_book])  # the sender has seen the model's answer
    tell("The book is first in the labelling queue." if report.added else "The store has this book already.")


def _classify_table(call: Call, table: str | None, covers: str | None, suffix: str) -> list[Any]:
    from imagine.inference.tables import Tally, classify, write_predictions

    problems: list[str] = []
    with consumed(table, covers):
        try:
            source, tally = uploaded_books(table, covers), Tally(problems.append)
            total, model = source.at_most(MAX_UPLOADED_BOOKS), call.services.model()
            answers = list(classify(model.stream, model.taxonomy, source, total, tally))
        except InputError as error:
            return [render("parts.html:notice", text=str(error), kind="problem"), gr.File(visible=False), None, None]
    with TemporaryDirectory() as folder:
        write_predictions(out := Path(folder, f"predictions{suffix}"), answers)
        cached = save_file_to_cache(out, get_upload_folder())
    summary = render(
        "classify.html:table_result", summary=str(tally), rows=[row for row, _ in answers[:15]], problems=problems
    )
    return [summary, gr.File(cached, visible=True), None, None]


def _one_book(page: Page) -> None:
    examples = panel(render("classify.html:examples", books=example_books()))
    with gr.Row(elem_classes="columns"):
        with gr.Column(scale=5, min_width=300):
            with gr.Row():
                cover = gr.Image(
                    label="Cover",
                    sources=["upload", "clipboard", "webcam"],
                    height=280,
                    min_width=170,
                    scale=2,
                    buttons=[],
                    elem_id="cover",
                    webcam_options=gr.WebcamOptions(mirror=False),
                )
                with gr.Column(scale=3, min_width=200):
                    title = gr.Textbox(label="Title", max_lines=1)
                    authors = gr.Textbox(label="Authors", placeholder="Separated by semicolons", max_lines=1)
                    publisher = gr.Textbox(label="Publisher", max_lines=1)
            blurb = gr.Textbox(
                label="Blurb", lines=5, max_lines=10, placeholder="The description from the back of the book"
            )
            with gr.Row():
                run = gr.Button("Find the genres", variant="primary", scale=3)
                clear = gr.ClearButton(scale=1, min_width=80)
            send = gr.Button("Send to the labelling queue", visible=False, size="md")
            with gr.Accordion("Fill in from an ISBN", open=False):
                isbn = gr.Textbox(
                    label="ISBN", info="Sent to Open Library when you press Look up.", max_lines=1, submit_btn="Look up"
                )
        with gr.Column(scale=7, min_width=300):
            answer = panel(render("classify.html:waiting"), elem_id="answer", min_height=120)
            typography = panel(elem_id="typography")
    form = [cover, title, blurb, authors, publisher]
    clear.add([*form, answer, typography, isbn])
    page.on([cover.input], _take_cover, [cover], [cover], **_RAW)
    typed = page.on(
        [run.click, title.submit, authors.submit, publisher.submit],
        _classify,
        form,
        [answer],
        lane="book",
        scroll_to_output=True,
        **_RAW,
    )
    picked = page.on([examples.click], _example, [], [*form, answer], lane="book", show_progress_on=[answer], **_RAW)
    page.on(
        [], _typography, [cover], [typography], lane="explain", after=[typed, picked], show_progress="hidden", **_RAW
    )
    page.on([isbn.submit], _look_up, [isbn], form, lane="isbn", **_RAW)
    page.on([send.click], _send, form, may=Permission.LABEL, **_RAW)
    page.only_for(Permission.LABEL, send)


def _many_books(page: Page) -> None:
    with gr.Row(elem_classes="columns"):
        with gr.Column(scale=5, min_width=300):
            table, covers = upload_fields()
            suffix = gr.Radio(
                [("CSV", ".csv"), ("JSON Lines", ".jsonl"), ("Parquet", ".parquet")], value=".csv", label="Results as"
            )
            run = gr.Button("Classify the table", variant="primary")
        with gr.Column(scale=7, min_width=300):
            result = gr.File(label="Predictions", visible=False, interactive=False)
            summary = panel(
                render("classify.html:table_waiting", most=MAX_UPLOADED_BOOKS), min_height=120, elem_id="table-result"
            )
    page.on(
        [run.click],
        _classify_table,
        [table, covers, suffix],
        [summary, result, table, covers],
        lane="table",
        show_progress_on=[summary],
    )


def build(page: Page) -> None:
    page.heading(
        "What kind of book is this?",
        "Give whatever you have: a cover, a blurb, or both. Nothing that you upload is kept.",
    )
    with gr.Tab("One book"):
        _one_book(page)
    with gr.Tab("A table of books"):
        _many_books(page)
