"""Renaming and deleting the project, on Team's Settings tab."""

from typing import Any

import gradio as gr

from annotation.accounts.people import name_key
from annotation.accounts.permissions import Permission
from annotation.projects.deleting import delete_project
from annotation.projects.directory import rename_project
from imagine.errors import InputError
from imagine_app.api.access import page_address
from imagine_app.ui.pages.page import Call, Page


def _offer_renaming(call: Call) -> list[Any]:
    return [gr.update(visible=call.may(Permission.MANAGE) and not call.project.is_first), call.project.name]


def _rename_project(call: Call, name: str | None) -> str:
    return page_address("team", rename_project(call.project, name or ""))


def _delete_project(call: Call, typed: str | None) -> str:
    if name_key(typed or "") != name_key(call.project.name):
        raise InputError(f"To delete the project, type its name first: {call.project.name}")
    delete_project(call.project)
    return "projects"


def build(page: Page) -> None:
    with gr.Accordion("Rename or delete this project", open=False, visible=False) as section:
        with gr.Row(elem_classes="field-and-button"):
            info = "Links and scripts with the old name stop working."
            name = gr.Textbox(label="The project's name", info=info, scale=3, max_lines=1)
            rename = gr.Button("Rename")
        with gr.Row(elem_classes="field-and-button"):
            info = "Its books, labels and models go for good. Export them first if you may need them."
            typed = gr.Textbox(label="To delete it, type its name", info=info, scale=3, max_lines=1)
            delete = gr.Button("Delete the project", variant="stop")
    address = gr.Textbox(visible=False)
    page.on([page.load], _offer_renaming, outputs=[section, name])
    for button, handler, field in ((rename, _rename_project, name), (delete, _delete_project, typed)):
        done = page.on([button.click], handler, [field], [address], may=Permission.MANAGE, work_queue="import")
        done.success(None, address, js="(address) => location.assign(address)")
