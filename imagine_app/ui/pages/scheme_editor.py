"""The Team page's editor for the guidelines or the taxonomy, with their earlier versions."""

from difflib import unified_diff
from typing import Any

import gradio as gr

from annotation import scheme
from annotation.accounts.permissions import Permission
from annotation.errors import ConflictError
from annotation.store import schema
from imagine_app.ui.pages.page import Call, Page, panel, tell
from imagine_app.ui.rendering import render

_EDITED = {
    "guidelines": (schema.guideline, scheme.set_guidelines),
    "taxonomy": (schema.taxonomy, scheme.set_taxonomy),
}


def scheme_editor(page: Page, name: str, field: gr.Textbox, *edited: Any) -> tuple[gr.Button, Any]:
    """Adds what belongs under the `field`. Returns its Save button, which is hidden, and that button's listener.

    After the listeners that have `edited` the same thing elsewhere, the field shows the new version, unless it was typed in.
    """
    table, set_text = _EDITED[name]
    button = gr.Button(f"Save the {name}", variant="primary", visible=False)
    conflict, versions = panel(elem_id=f"{name}-conflict"), panel(elem_id=f"{name}-versions")
    edited_version = gr.Number(0, precision=0, visible=False)

    def latest(call: Call) -> tuple[str, int]:
        with call.services.store.read() as db:
            version = scheme.history(db, call.project, table)[0].id
            return scheme.text_of(db, call.project, table, version), version

    def load(call: Call) -> list[Any]:
        text, version = latest(call)
        return [gr.update(value=text, interactive=call.may(Permission.MANAGE)), version]

    def follow(call: Call, text: str | None, version: int | None) -> list[Any]:
        with call.services.store.read() as db:
            untouched = text == scheme.text_of(db, call.project, table, version or 0)
        return load(call) if untouched else [gr.skip(), gr.skip()]

    def save(call: Call, text: str | None, version: int | None) -> list[Any]:
        try:
            saved = set_text(call.project, text or "", int(call.data.get("replaces", version or 0)))
        except ConflictError as error:
            theirs, newest = latest(call)
            lines = list(unified_diff(theirs.splitlines(), (text or "").splitlines(), n=0))[2:]  # after the header
            differences = [line for line in lines if not line.startswith("@@")]
            return [gr.skip(), render("team.html:conflict", reason=error, version=newest, differences=differences)]
        tell(f"Saved as version {saved}.")
        return [saved, ""]

    def history(call: Call) -> str:
        chosen = int(call.data.get("version", 0))
        with call.services.store.read() as db:
            listed, text = scheme.history(db, call.project, table), scheme.text_of(db, call.project, table, chosen)
        return render("team.html:history", versions=listed, chosen=chosen, text=text)

    for handler in (load, follow, save, history):
        handler.__name__ += f"_{name}"  # `Page.on` names the endpoint after it
    page.on([page.load], load, outputs=[field, edited_version])
    saved = page.on(
        [button.click, conflict.click], save, [field, edited_version], [edited_version, conflict], may=Permission.MANAGE
    )
    page.on([page.load, versions.click], history, outputs=[versions], after=[saved, *edited])
    if edited:
        page.on([], follow, [field, edited_version], [field, edited_version], after=edited)
    return button, saved
