"""A person's projects, the wizard that starts one, and their API tokens."""

from typing import Any

import gradio as gr

from annotation.accounts import api_tokens
from annotation.projects import members
from imagine.errors import InputError
from imagine_app.api.access import home_page
from imagine_app.ui.pages import new_project
from imagine_app.ui.pages.page import Call, Page, panel, tell
from imagine_app.ui.pages.screens import ignore_second_clicks
from imagine_app.ui.rendering import render


def _projects(call: Call) -> list[Any]:
    store = call.services.store
    listed = [
        {"project": project, "role": role, "page": home_page(role), "counts": members.visible_progress(project, role)}
        for project, role in members.memberships(store, call.member.id)
    ]
    return [
        render("projects.html:cards", projects=listed),
        gr.update(visible=members.may_create_projects(store, call.member)),
    ]


def _tokens(call: Call) -> str:
    return render("projects.html:tokens", tokens=api_tokens.list_tokens(call.services.store, call.member.id))


def _create_token(call: Call, name: str | None, shown: str | None) -> list[Any]:
    if name and name.strip():
        secret = api_tokens.create_token(call.services.store, call.member.id, name)
        return [render("projects.html:new_token", name=name, secret=secret), ""]
    if not shown:
        raise InputError("Say first what the token is for.")
    return [gr.skip(), gr.skip()]  # a second press, after the first has emptied the field


def _revoke_token(call: Call) -> str:
    api_tokens.revoke_token(call.services.store, call.member.id, str(call.data.get("revoke", "")))
    tell("The token is revoked.")
    return ""


def build(page: Page) -> None:
    page.heading("Projects", "Each has its own taxonomy, guidelines, books, members and model. You see only yours.")
    ignore_second_clicks()
    with gr.Tab("Your projects"):
        cards = panel(elem_id="projects", min_height=120)
    with gr.Tab("New project", visible=False) as creating:
        created = new_project.build(page)
    with gr.Tab("API tokens"):
        panel(render("projects.html:about_tokens"))
        with gr.Row(equal_height=True):
            name = gr.Textbox(label="What the token is for", placeholder="Nightly import", scale=3, max_lines=1)
            create = gr.Button("Create a token", variant="primary")
        secret, tokens = panel(elem_id="new-token"), panel(elem_id="tokens")
    made = page.on([create.click, name.submit], _create_token, [name, secret], [secret, name])
    revoked = page.on([tokens.click], _revoke_token, outputs=[secret])
    page.on([page.load], _tokens, outputs=[tokens], after=[made, revoked])
    page.on([page.load], _projects, outputs=[cards, creating], after=[created])
