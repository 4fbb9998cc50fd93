"""Rounds: their progress and agreement, and the form that opens one."""

from typing import Any

import gradio as gr

from annotation import scheme
from annotation.accounts.permissions import Permission
from annotation.agreement.by_round import round_agreement
from annotation.agreement.methods import round_methods
from annotation.exchange.imports import list_imports
from annotation.labelling import rounds
from annotation.labelling.round_books import ROUND_STATUSES, Selection
from annotation.store import schema
from imagine.errors import InputError, validated
from imagine_app.ui.pages.page import Call, Page, panel, tell
from imagine_app.ui.pages.screens import ignore_second_clicks
from imagine_app.ui.rendering import render

_ALL_BOOKS = ("All books", "")


def _labellers(call: Call) -> list[str]:
    with call.project.store.read() as db:
        return [row.name for row in rounds.labellers(db, call.project)]


def _show(call: Call) -> str:
    listed = [
        {"round": own, "figures": round_agreement(call.project, own.id), "methods": round_methods(call.project, own)}
        for own in rounds.list_rounds(call.project)
    ]
    return render(
        "rounds.html:listing", rounds=listed, labellers=_labellers(call), may_manage=call.may(Permission.MANAGE)
    )


def _act(call: Call) -> None:
    action, round_id = call.data.get("action"), int(call.data.get("round", 0))
    if action == "close":
        tell(f"“{rounds.close_round(call.project, round_id).name}” is closed.")
    elif action == "again":
        tell(f"“{rounds.issue_again(call.project, round_id).name}” is open.")
    elif action == "delete":
        rounds.delete_round(call.project, round_id)
    elif name := call.data.get("value"):
        people = set(rounds.find_round(call.project, round_id).people) & set(_labellers(call))
        rounds.set_people(call.project, round_id, sorted(people | {name} if action == "add" else people - {name}))


def _offer_choices(call: Call) -> list[Any]:
    with call.project.store.read() as db:
        versions = [(f"Version {row.id}", row.id) for row in scheme.history(db, call.project, schema.guideline)]
    sources = [
        _ALL_BOOKS,
        *((f"Round: {own.name}", f"round_id:{own.id}") for own in rounds.list_rounds(call.project)),
        *((f"Import {own['id']}: {own['file']}", f"import_id:{own['id']}") for own in list_imports(call.project)),
    ]
    return [gr.update(choices=choices) for choices in (_labellers(call), [("The latest", 0), *versions], sources)]


def _selection(
    source: str | None, search: str | None, status: str | None, genre: str | None, sample: int | None
) -> Selection:
    kind, _, key = (source or "").partition(":")
    fields = {"search": search, "status": status, "genre": (genre or "").strip(), "sample": sample, kind: key}
    return validated(Selection, {name: value for name, value in fields.items() if value}, "The choice of books")


def _count(call: Call, *conditions: Any) -> str:
    try:
        books, words = rounds.preview(call.project, _selection(*conditions))
    except InputError as error:
        return render("parts.html:notice", text=str(error), kind="warning")
    return render("rounds.html:count", books=len(books), words=words)


def _create(
    call: Call, name: str | None, people: list[str] | None, overlap: int | None, guideline: int | None, *conditions: Any
) -> str:
    fields = {
        "name": name or "",
        "people": people or [],
        "answers_per_book": overlap or None,
        "guideline": guideline or None,
    }
    plan = validated(rounds.RoundPlan, fields | {"selection": _selection(*conditions)}, "The round", in_words=True)
    created = rounds.create_round(call.project, plan)
    tell(f"“{created.name}” is open.")
    return ""


def build(page: Page) -> None:
    page.heading("Rounds", "A round is a set of books, the people who label it, its overlap and its guidelines.")
    ignore_second_clicks()
    with gr.Accordion("New round", open=False, visible=False) as form:
        with gr.Row():
            name = gr.Textbox(label="Name", placeholder="Pilot", max_lines=1, scale=2)
            people = gr.Dropdown(label="People", multiselect=True, scale=4)
            overlap = gr.Number(0, label="People for each book (0: all)", precision=0, scale=2)
            guideline = gr.Dropdown([("The latest", 0)], value=0, label="Guidelines", scale=2)
        with gr.Row():
            source = gr.Dropdown([_ALL_BOOKS], value="", label="Books from", scale=2)
            search = gr.Textbox(label="Search", max_lines=1, scale=2)
            status = gr.Dropdown([("Any", ""), *ROUND_STATUSES], value="", label="Status", scale=2)
            genre = gr.Textbox(label="Labelled with", placeholder="A genre or sub-genre", max_lines=1, scale=2)
            sample = gr.Number(50, label="Random sample (0: all)", precision=0, scale=2)
        count, create = panel(elem_id="round-count"), gr.Button("Open the round", variant="primary")
    listing, conditions = panel(elem_id="rounds", min_height=100), [source, search, status, genre, sample]
    manage: dict[str, Any] = {"may": Permission.MANAGE}
    page.on([form.expand, *(field.change for field in conditions)], _count, conditions, [count], **manage)
    created = page.on([create.click], _create, [name, people, overlap, guideline, *conditions], [name], **manage)
    acted = page.on([listing.click], _act, **manage)
    page.on([page.load], _show, outputs=[listing], after=[created, acted])
    page.on([page.load], _offer_choices, outputs=[people, guideline, source], after=[created, acted])
    page.only_for(Permission.MANAGE, form)
