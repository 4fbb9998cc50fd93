"""Classify: one book or a table of books in, genres out. It needs no sign-in."""

import base64
import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import gradio as gr

from annotation.accounts.permissions import Permission
from annotation.exchange.importing import import_books
from annotation.labelling import exposure
from imagine import Book
from imagine.books import openlibrary
from imagine.books.audience import AUDIENCES
from imagine.books.book import Cover
from imagine.books.images import MODEL_SIDE, encode_image, open_cover
from imagine.books.rows import Row, typed_book
from imagine.books.samples import example_books
from imagine.errors import InputError, ModelError
from imagine.model.manifest import read_manifest
from imagine.model.registry import live_folder
from imagine_app.ui.pages import answer_options, classify_table
from imagine_app.ui.pages.answer import answer_of
from imagine_app.ui.pages.page import Call, Page, panel, tell
from imagine_app.ui.rendering import data_url, render

# Gradio neither decodes the cover nor writes it to disk.
_RAW: dict[str, Any] = {"preprocess": False, "postprocess": False}
_IN_BACKGROUND: dict[str, Any] = {"show_progress": "hidden", "trigger_mode": "always_last"}
_FIELDS = ("cover", "title", "blurb", "authors", "publisher")
_UNKNOWN = ("Not known", "")
_PRIVACY = "Uploads are used only for the answer, and their files are deleted within minutes after you leave."

CoverValue = dict[str, Any] | None  # of Gradio's image field


def _cover_value(cover: Cover) -> CoverValue:
    """A cover as the browser holds it between requests: upright, small, and in a format that it can show."""
    return {"url": data_url(encode_image(open_cover(cover, MODEL_SIDE), "PNG"), "image/png"), "path": None}


def _cover_of(value: CoverValue) -> bytes | None:
    if not value:
        return None
    kind, _, data = str(value.get("url")).partition(",")
    with suppress(ValueError):
        if kind.startswith("data:"):
            return base64.b64decode(data)
    raise InputError("The cover has not arrived whole. Try again, or upload it again.")


def _take_cover(call: Call, value: CoverValue) -> Any:
    """Sends an uploaded cover back to the browser, and deletes its file."""
    if not (value and value.get("path")):
        return gr.skip()
    with call.services.uploads.reading(Path(value["path"]).parent.name) as upload:
        call.services.uploads.remove(upload.id)
        return _cover_value(upload.path)


def _book(cover: bytes | None, *fields: str | None) -> Book:
    title, blurb, authors, publisher, category, audience, language = (str(field or "") for field in fields)
    known = {"known_category": category, "audience": audience, "language": language}
    return typed_book(cover, title, blurb, [authors], publisher, **known)


def _category_choices(call: Call | None = None) -> dict[str, Any]:
    """The live model's categories. They are read from its manifest, so the page need not wait for the model."""
    names: list[str] = []
    with suppress(ModelError):
        names = [
            name
            for name in read_manifest(live_folder(call.project.models_folder if call else None)).taxonomy.category_ids
            if name
        ]
    return gr.update(choices=[_UNKNOWN, *((name.capitalize(), name) for name in names)], visible=bool(names))


def _form_values(book: Book) -> list[Any]:
    cover = _cover_value(book.cover) if book.cover else None
    return [cover, book.title, book.blurb, "; ".join(book.authors), book.publisher]


def _fingerprints(values: Sequence[Any]) -> list[int]:
    return [hash(value.get("url") if isinstance(value, dict) else value or "") for value in values]


def _classify(call: Call, form_hash: str, value: CoverValue, *fields: str | None) -> str:
    """The browser compares `form_hash` with its form, to drop an answer that is about another book."""
    own = len(fields) - len(answer_options.NAMES)
    book, options = _book(_cover_of(value), *fields[:own]), answer_options.AnswerOptions.of(call, *fields[own:])
    answer = answer_of(book, options.model.score_one(book, options.read_all), options.min_score)
    return render("classify.html:answered", a=answer, form_hash=form_hash)


def _typography(_: Call, value: CoverValue) -> str:
    from imagine.recipes.attention_weights import weigh_words

    try:
        words = weigh_words(cover) if (cover := _cover_of(value)) else []
    except InputError:  # the answer above has said why
        return ""
    return render("typography.html:typography", cover=cover, words=words) if words else ""


def _example(call: Call) -> list[Any]:
    values = _form_values(example_books()[int(call.data.get("example", 0))])
    return [*values, "", "", "", _fingerprints(values), ""]


def _look_up(_: Call, isbn: str | None, filled: list[int] | None, *values: Any) -> list[Any]:
    """Where the record has nothing, the user's own entry stays, and one `filled` in for another book is emptied."""
    book = openlibrary.look_up(isbn or "")
    try:
        found = _form_values(book)
    except InputError:  # its cover is no image
        found = _form_values(replace(book, cover=None))
    fields = zip(_FIELDS, found, values, _fingerprints(values), filled or [0] * len(found), strict=True)
    kept = [name for name, new, old, now, before in fields if old and not new and now != before]
    note = render("classify.html:looked_up", title=book.title, kept=kept)
    updates = [
        gr.skip() if name in kept or not (new or old) else new
        for name, new, old in zip(_FIELDS, found, values, strict=True)
    ]
    return [*updates, _fingerprints(found), note]


def _send(call: Call, value: CoverValue, *fields: str | None) -> None:
    cover = _cover_of(value)
    book = replace(_book(cover, *fields), cover=cover)  # the store keeps the file, not its decoded pixels
    report = import_books(call.project, [Row(1, book, numbered=True)], "demo", first_in_queue=True)
    exposure.record(call.project, call.person, [report.last_book])  # the sender has seen the model's answer
    tell("The book is first in the labelling queue." if report.added else "The store has this book already.")


class _Form:
    """One book's fields and buttons."""

    def __init__(self) -> None:
        with gr.Row():
            self.cover = gr.Image(
                label="Cover",
                sources=["upload", "clipboard", "webcam"],
                height=264,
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
            label="Blurb", lines=3, max_lines=10, placeholder="The description from the back of the book"
        )
        with gr.Row():
            options: dict[str, Any] = {"value": "", "filterable": False, "min_width": 140}
            self.category = gr.Dropdown(_category_choices()["choices"], label="Category, if known", **options)
            audiences = [_UNKNOWN, *((name.capitalize(), name) for name in AUDIENCES)]
            audience = gr.Dropdown(audiences, label="Audience, if known", **options)
            language = gr.Textbox(label="Language", placeholder="If known", max_lines=1, min_width=140)
        with gr.Row(elem_classes="actions"):
            run = gr.Button("Find the genres", variant="primary", scale=3, elem_id="classify")
            self.clear = gr.Button("Clear", scale=1, min_width=80)
        self.send = gr.Button("Send to the labelling queue", visible=False, size="md")
        options_fields = answer_options.add_fields()
        with gr.Accordion("Fill in from an ISBN", open=False):
            info = "Sent to Open Library when you press Look up."
            self.isbn = gr.Textbox(label="ISBN", info=info, max_lines=1, submit_btn="Look up")
            self.looked_up = panel(elem_id="looked-up", min_height=20)
        self.content = [self.cover, title, blurb, authors, publisher]  # in the order of `_FIELDS`
        self.book = [*self.content, self.category, audience, language]
        self.fields = [*self.book, *options_fields]
        self.submits = [run.click, title.submit, authors.submit, publisher.submit]


def _filling_in(page: Page, form: _Form, examples: gr.HTML) -> None:
    """The listeners that put a cover, an example or an ISBN's record into the form, or empty it."""
    cover, filled = form.cover, gr.State()
    uploaded = cover.change(None, cover, js="(cover) => imagine.stopUnless(cover?.path)")
    taken = page.on([], _take_cover, [cover], [cover], work_queue="cover", after=[uploaded], **_RAW, **_IN_BACKGROUND)
    taken.failure(None, None, cover, js="() => [null]")
    picked = page.on([examples.click], _example, [], [*form.book, filled, form.looked_up], **_RAW)
    picked.success(None, js="() => imagine.press('classify')")
    found = page.on(
        [],
        _look_up,
        [form.isbn, filled, *form.content],
        [*form.content, filled, form.looked_up],
        work_queue="isbn",
        after=[page.after_uploads([form.isbn.submit])],
        shown_in=form.looked_up,
        **_RAW,
    )
    gr.on([examples.click, form.clear.click], None, cancels=[found, taken])
    texts = [*form.book[1:], form.isbn, form.looked_up]
    form.clear.click(None, None, [cover, *texts], js=f"() => {json.dumps([None] + [''] * len(texts))}")
    page.on([page.load], _category_choices, outputs=[form.category])


def _answering(page: Page, form: _Form, answer: gr.HTML, typography: gr.HTML) -> None:
    """The listeners that get the answer, and drop it once the form holds another book."""
    page.on(
        [],
        _classify,
        [answer, *form.fields],
        [answer],
        work_queue="book",
        after=[page.after_uploads(form.submits, answer)],
        shown_in=answer,
        js="(_, ...form) => [imagine.hash(form), ...form]",
        trigger_mode="always_last",
        **_RAW,
    )
    page.on(
        [answer.change],
        _typography,
        [form.cover],
        [typography],
        work_queue="explain",
        js="(cover) => [document.querySelector('#answer .answered') && cover]",
        **_RAW,
        **_IN_BACKGROUND,
    )
    waiting = json.dumps(render("classify.html:waiting"))
    check = f"(answer, ...form) => imagine.isAbout(answer, form) ? {{__type__: 'update'}} : {waiting}"
    gr.on([answer.change, *(field.change for field in form.fields)], None, [answer, *form.fields], answer, js=check)


def _one_book(page: Page) -> None:
    examples = panel(render("classify.html:examples", books=example_books()))
    with gr.Row(elem_classes="columns"):
        with gr.Column(scale=5, min_width=300):
            form = _Form()
        with gr.Column(scale=7, min_width=300):
            answer = panel(render("classify.html:waiting"), elem_id="answer", min_height=120)
            typography = panel(elem_id="typography")
    _filling_in(page, form, examples)
    # Listeners of one event run in turn, so the answer is saved before its typography is asked for.
    names = (*_FIELDS, "category", "audience", "language", *answer_options.NAMES)
    page.keep_on_reload(**dict(zip(names, form.fields, strict=True)), isbn=form.isbn, answer=answer)
    _answering(page, form, answer, typography)
    sent = page.after_uploads([form.send.click])
    page.on([], _send, form.book, may=Permission.LABEL, after=[sent], trigger_mode="once", **_RAW)
    page.only_for(Permission.LABEL, form.send)


def build(page: Page) -> None:
    page.heading("What kind of book is this?", f"Give whatever you have: a cover, a blurb, or both. {_PRIVACY}")
    with gr.Tab("One book"):
        _one_book(page)
    with gr.Tab("A table of books", render_children=True):  # so that its uploads are kept after a reload
        classify_table.build(page)
