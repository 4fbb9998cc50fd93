"""The part of Models for a project with its own scheme: the learning curve, the nodes that need examples, and the mapping."""

from typing import Any

import gradio as gr

from annotation.accounts.permissions import Permission
from annotation.jobs.runner import NODE_REPORT
from annotation.projects.node_mappings import SEPARATOR, OwnScheme, choose_labels, own_scheme
from annotation.projects.settings import get_value
from imagine.environment import SHIPPED
from imagine.errors import InputError
from imagine.model.manifest import read_manifest
from imagine.model.registry import live_folder, versions
from imagine.taxonomies.tree import PATH_SEPARATOR, LabelTree
from imagine_app.ui.charts.quality import learning_curve
from imagine_app.ui.pages.page import Call, Page, panel, tell
from imagine_app.ui.rendering import render

ENOUGH_EXAMPLES = 8
_SHOWN_NODES = 40


def _paths(tree: LabelTree) -> dict[str, str]:
    """By each node's ids as text."""
    return {SEPARATOR.join(node.ids): PATH_SEPARATOR.join(node.path) for node in tree.nodes if node.path}


def _state(call: Call) -> tuple[OwnScheme | None, dict[str, dict[str, Any]]]:
    """The scheme, and what the last reading of the books found of each node, with the admin's choices on top."""
    with call.project.store.read() as db:
        scheme = own_scheme(db, call.project, read_manifest(live_folder(call.project.models_folder)))
        report = {row["node"]: row for row in get_value(db, call.project, NODE_REPORT, [])}
    for node, labels in scheme.chosen if scheme else ():
        if row := report.get(SEPARATOR.join(node)):
            row.update(labels=list(map(SEPARATOR.join, labels)), chosen=True)
    return scheme, report


def overview(call: Call) -> str:
    scheme, report = _state(call)
    if not scheme:
        return ""
    paths, shipped = _paths(scheme.taxonomy.tree), _paths(read_manifest(SHIPPED).taxonomy.tree)
    rows: list[dict[str, Any]] = [
        row | {"name": paths[node], "labels": [shipped[label] for label in row["labels"] if label in shipped]}
        for node, row in report.items()
        if node in paths
    ]
    rows.sort(key=lambda row: (row["examples"] >= ENOUGH_EXAMPLES, -row["expected"], row["examples"]))
    curves = [
        curve for _, each in versions(call.project.models_folder).values() if (curve := each.figures.get("curve"))
    ]
    return render(
        "models.html:own_scheme",
        rows=rows,
        shown=_SHOWN_NODES,
        enough=ENOUGH_EXAMPLES,
        curve=curves and learning_curve(curves[-1]),
        may_manage=call.may(Permission.MANAGE),
    )


def _offer_editor(call: Call) -> list[Any]:
    scheme, _ = _state(call)
    if not (scheme and call.may(Permission.MANAGE)):
        return [gr.skip()] * 3
    trees = (scheme.taxonomy.tree, read_manifest(SHIPPED).taxonomy.tree)
    return [
        gr.update(visible=True),
        *(gr.update(choices=[(path, key) for key, path in _paths(t).items()]) for t in trees),
    ]


def _open_node(call: Call, node: str | None) -> list[Any]:
    scheme, report = _state(call)
    chosen = dict(scheme.chosen if scheme else ()).get(tuple((node or "").split(SEPARATOR)))
    labels = report.get(node or "", {}).get("labels", []) if chosen is None else list(map(SEPARATOR.join, chosen))
    seen = {"node": node, "scheme": scheme.identity if scheme else ""}
    return [gr.update(value=labels, interactive=bool(node)), seen]


def _save_labels(call: Call, node: str | None, seen: dict[str, str] | None, labels: list[str] | None) -> list[Any]:
    if not node:
        raise InputError("Choose one of your nodes first.")
    if not seen or seen.get("node") != node:
        raise InputError("Nothing was saved, because this node's labels were not shown yet.")
    chosen = None if call.data.get("automatic") else [tuple(label.split(SEPARATOR)) for label in labels or ()]
    choose_labels(call.project, tuple(node.split(SEPARATOR)), chosen, seen.get("scheme", ""))
    tell("Saved. The next suggestions use it.")
    return _open_node(call, node)


def build(page: Page) -> tuple[gr.HTML, Any]:
    """Returns the panel for `overview`, and the listener after which it is out of date."""
    shown = panel(elem_id="own-scheme")
    with gr.Accordion("Correct the shipped labels that stand for a node", open=False, visible=False) as editor:
        with gr.Row():
            node = gr.Dropdown(label="Your node", elem_id="own-node", scale=2)
            labels = gr.Dropdown(
                label="Shipped labels", multiselect=True, interactive=False, elem_id="shipped-labels", scale=3
            )
        actions = panel(render("models.html:mapping_actions"))
    seen = gr.JSON(visible=False)
    page.on([page.load], _offer_editor, outputs=[editor, node, labels])
    saved = page.on([actions.click], _save_labels, [node, seen, labels], [labels, seen], may=Permission.MANAGE)
    node.change(None, None, labels, js="() => ({__type__: 'update', value: [], interactive: false})")
    page.on([node.change], _open_node, [node], [labels, seen], after=[saved])  # after a refusal too
    return shown, saved
