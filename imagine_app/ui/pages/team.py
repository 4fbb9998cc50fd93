"""People, settings, guidelines and the taxonomy. Readers see them; admins change them."""

from typing import Any

import gradio as gr

from annotation.accounts import people
from annotation.accounts.permissions import ROLES, Permission
from annotation.errors import ForbiddenError
from annotation.projects.configuring import update_settings
from annotation.projects.members import other_accounts
from annotation.projects.settings import read_settings
from imagine.errors import InputError
from imagine_app.links import join_link
from imagine_app.ui.pages import project_name
from imagine_app.ui.pages.page import Call, Page, panel, tell
from imagine_app.ui.pages.scheme_editor import scheme_editor
from imagine_app.ui.pages.screens import ignore_second_clicks
from imagine_app.ui.pages.taxonomy_editor import taxonomy_editor
from imagine_app.ui.rendering import render

_PERCENTS = {"suggestion_share", "gold_share"}
_ORDERS = [
    ("As added", "added"),
    ("At random", "random"),
    ("Most useful to the model first", "model"),
    ("Most doubtful first", "doubtful"),
]


def _people(call: Call) -> str:
    """The first project's admins manage every account, so they also see the people of other projects."""
    may_manage = call.may(Permission.MANAGE)
    accounts = may_manage and call.project.is_first
    rows = [*people.list_people(call.project), *(other_accounts(call.project) if accounts else ())]
    listed = [row._asdict() | {"status": people.account_status(row)} for row in rows]
    return render("team.html:people", people=listed, roles=ROLES, may_manage=may_manage, accounts=accounts)


def _link(call: Call, name: str, token: str) -> str:
    site = call.services.public_url or call.request.headers.get("origin") or f"http://{call.request.headers['host']}"
    return render("team.html:link", name=name, url=join_link(site, token), days=people.LINK_DAYS)


def _invite(call: Call, name: str | None, role: str, shown_link: str | None) -> list[Any]:
    if name and name.strip():
        token = people.invite(call.project, name, role)
        return [_link(call, name, token) if token else render("team.html:added", name=name), ""]
    if not shown_link:
        raise InputError("Type the person's name first.")
    return [gr.skip(), gr.skip()]  # a second press, after the first has emptied the field


def _manage(call: Call) -> Any:
    store, name = call.services.store, str(call.data.get("name", ""))
    if "remove" in call.data:
        people.remove_member(call.project, name)
        return ""
    if "value" not in call.data and not call.project.is_first:
        raise ForbiddenError("Accounts are shared by all projects, so only the first project's admins manage them.")
    if "active" in call.data:
        people.set_active(store, name, bool(call.data["active"]))
    elif "value" in call.data:
        people.set_role(call.project, name, call.data["value"], call.data.get("replaces"))
    else:
        return _link(call, name, people.reset_link(store, name))
    return "" if call.data.get("active") is False else gr.skip()  # deactivating ends the person's links


def _in_form_units(key: str, value: Any) -> Any:
    return round(100 * value) if key in _PERCENTS else value


def _settings_fields() -> dict[str, Any]:
    with gr.Row():
        fields = {
            "answers_per_book": gr.Number(
                label="People for each book", precision=0, info="Two or more lets agreement be measured."
            ),
            "lease_minutes": gr.Number(label="Lease, in minutes", info="An idle person's books then go to others."),
            "retrain_every": gr.Number(
                label="Retrain after this many new books", precision=0, info="0 never retrains by itself."
            ),
        }
    with gr.Row():
        fields["suggestion_share"] = gr.Slider(
            0,
            100,
            step=1,
            label="Show the model's suggestion, % of books",
            info="Suggestions inflate agreement, so these answers are not blind.",
        )
        fields["gold_share"] = gr.Slider(
            0,
            100,
            step=1,
            label="Gold checks, % of books",
            info="Books that a reviewer made gold, mixed in with the others.",
        )
    return fields | {"queue_order": gr.Radio(_ORDERS, label="Order of the queue")}


def build(page: Page) -> None:
    page.heading("Team", "People, settings, guidelines and the taxonomy.")
    ignore_second_clicks()
    with gr.Tab("People"):
        with gr.Row(visible=False, equal_height=True) as inviting:
            name, role = (
                gr.Textbox(label="Name", scale=3, max_lines=1),
                gr.Dropdown(ROLES, value="annotator", label="Role", scale=2),
            )
            invite = gr.Button("Invite", variant="primary")
        link, people_table = panel(elem_id="link"), panel(elem_id="people")
    with gr.Tab("Settings"):
        fields, seen = _settings_fields(), gr.JSON(visible=False)
        save_settings = gr.Button("Save the settings", variant="primary", visible=False)
        project_name.build(page)
    with gr.Tab("Guidelines"):
        info = "Annotators open these from the labelling screen. Each answer records the version."
        save_guidelines, _ = scheme_editor(page, "guidelines", gr.Textbox(label="Guidelines", lines=14, info=info))
    with gr.Tab("Taxonomy"):
        save_taxonomy = taxonomy_editor(page)

    def show(call: Call) -> list[Any]:
        with call.services.store.read() as db:
            settings, editable = read_settings(db, call.project).model_dump(), call.may(Permission.MANAGE)
        return [
            settings,
            *(gr.update(value=_in_form_units(key, settings[key]), interactive=editable) for key in fields),
        ]

    def store_settings(call: Call, loaded: dict[str, Any] | None, *values: Any) -> list[Any]:
        """Saves only the fields that were edited, so that an old tab does not undo someone else's changes."""
        changes = {
            key: value / 100 if key in _PERCENTS and value else value
            for key, value in zip(fields, values, strict=True)
            if loaded and value != _in_form_units(key, loaded[key])
        }
        after = update_settings(call.project, changes, loaded)
        tell("The settings are saved." + " The model is reading the books in the background." * after.needs_suggestions)
        return show(call)

    invited = page.on([invite.click, name.submit], _invite, [name, role, link], [link, name], may=Permission.MANAGE)
    managed = page.on([people_table.click], _manage, outputs=[link], may=Permission.MANAGE)
    page.on([page.load], _people, outputs=[people_table], after=[invited, managed])
    form = [seen, *fields.values()]
    page.on([page.load], show, outputs=form)
    page.on([save_settings.click], store_settings, form, form, may=Permission.MANAGE)
    page.only_for(Permission.MANAGE, inviting, save_settings, save_guidelines, save_taxonomy)
