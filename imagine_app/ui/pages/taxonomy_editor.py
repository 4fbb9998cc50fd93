"""The Team page's Taxonomy tab: browse and search the tree, and add, rename, move, merge or retire its nodes."""

from collections import Counter
from functools import lru_cache
from typing import Any, NamedTuple

import gradio as gr

from annotation.accounts.permissions import Permission
from annotation.errors import ConflictError
from annotation.projects import taxonomy_edits
from annotation.projects.changes import change_count
from annotation.projects.labels import KEY_SEPARATOR, names_by_key
from annotation.projects.project import Project
from annotation.scheme import current_scheme
from imagine.errors import InputError, validated
from imagine.taxonomies.tree import exact_key
from imagine_app.ui.pages.page import Call, Page, panel, tell
from imagine_app.ui.pages.scheme_editor import scheme_editor
from imagine_app.ui.rendering import render

_MOST_LISTED = 100


class View(NamedTuple):
    """While a node is being moved or merged, it is the `source`, and the `node` is where it would go."""

    node: str = ""  # a key; "" is the top
    action: str = ""
    source: str = ""


@lru_cache(maxsize=4)
def _usage(project: Project, _: int) -> Counter[str]:
    """The last argument is only the cache's key."""
    return taxonomy_edits.node_usage(project)


class _Tree:
    """The current taxonomy's nodes by key."""

    def __init__(self, project: Project) -> None:
        with project.store.read() as db:
            scheme, changes = current_scheme(db, project), change_count(db, project)
        self.taxonomy, self.version, self.usage = scheme.taxonomy, scheme.taxonomy_id, _usage(project, changes)
        declared = taxonomy_edits.declared(self.taxonomy)
        self.entries = {
            key: declared[taxonomy_edits.place_of(tuple(key.split(KEY_SEPARATOR)))]
            for key in names_by_key(self.taxonomy.tree)
        }
        self.child_count = Counter(map(_parent, self.entries))

    def nearest(self, key: str) -> str:
        """The node, or else its deepest ancestor that is still there."""
        while key and key not in self.entries:
            key = _parent(key)
        return key

    def describe(self, key: str) -> dict[str, Any] | None:
        if not key:
            return None
        facts = {"books": self.usage[key], "children": self.child_count[key], "parent": self.describe(_parent(key))}
        return self.entries[key].model_dump() | facts | {"key": key}

    def search(self, text: str) -> list[str]:
        """By code, then by name, then by definition."""
        wanted = exact_key(text)

        def rank(entry: Any) -> int:
            name = entry.name.casefold()
            found = (
                wanted in (name, entry.id.casefold(), *(code.casefold() for code in entry.codes.values())),
                all(word in name for word in wanted.split()),
                entry.id.casefold().startswith(wanted) or wanted in entry.definition.casefold(),
            )
            return found.index(True) + 1 if any(found) else 0

        ranks = {key: own for key, entry in self.entries.items() if (own := rank(entry))}
        return sorted(ranks, key=ranks.__getitem__)

    def listing(self, node: str, search: str = "") -> str:
        """The search's results, or else the node's children, or its siblings if it has none."""
        opened = node if self.child_count[node] else _parent(node)
        keys = self.search(search) if search else [key for key in self.entries if _parent(key) == opened]
        nodes, more = [self.describe(key) for key in keys[:_MOST_LISTED]], max(len(keys) - _MOST_LISTED, 0)
        shown = {"opened": self.describe(opened), "chosen": node, "searched": bool(search)}
        return render("taxonomy.html:listing", nodes=nodes, more=more, **shown)


def _parent(key: str) -> str:
    return key.rpartition(KEY_SEPARATOR)[0]


def _everything(call: Call, view: View, problem: str = "") -> list[Any]:
    """The values of all outputs. With a `problem`, what was typed stays."""
    tree, may_manage = _Tree(call.project), call.may(Permission.MANAGE)
    if (needed := view.source or view.node) != tree.nearest(needed):
        view = View(view.node)
    view = view._replace(node=tree.nearest(view.node))
    node, source = tree.describe(view.node), tree.describe(view.source)
    typed = node if node and view.action != "add" else {"name": "", "definition": ""}
    included = taxonomy_edits.included_subgenres(tree.taxonomy) if may_manage and view == View() else []
    shown = {"node": node, "source": source, "action": view.action}
    actions = {"version": tree.version, "included": len(included), "problem": problem}
    return [
        view,
        "",
        tree.listing(view.node),
        render("taxonomy.html:about", taxonomy=tree.taxonomy, editable=may_manage, **shown),
        render("taxonomy.html:actions", **shown, **actions) if may_manage else "",
        gr.update(visible=may_manage and (view.action == "add" or bool(node and not view.action))),
        *(gr.skip() if problem else typed[name] for name in ("name", "definition")),
    ]


def _open_node(call: Call, view: View) -> list[Any]:
    if "node" in call.data:
        node = str(call.data["node"])
        view = view._replace(node=node) if view.source else View(node)
    return _everything(call, view)


def _search_nodes(call: Call, view: View, search: str | None) -> str:
    tree = _Tree(call.project)
    return tree.listing(tree.nearest(view.node), (search or "").strip())


def _edit_node(call: Call, view: View, name: str | None, definition: str | None) -> list[Any]:
    """A button either begins or cancels an action, or names the edit and the version that were on the page."""
    if "begin" in call.data:
        action, node = str(call.data["begin"]), view.source or view.node
        return _everything(call, View(node, action, node if action in {"move", "merge"} else ""))
    try:
        if "edit" not in call.data:
            taxonomy_edits.add_included_subgenres(call.project, int(call.data.get("version", 0)))
            tell("The sub-genres are added.")
            return _everything(call, View())
        edit = validated(
            taxonomy_edits.Edit, call.data["edit"] | {"name": name or "", "definition": definition or ""}, "The node"
        )
        tell(f"Saved as version {taxonomy_edits.edit_taxonomy(call.project, edit, int(call.data['version']))}.")
    except InputError as error:
        return _everything(
            call, view, f"{error} Check it, and try again." if isinstance(error, ConflictError) else str(error)
        )
    return _everything(call, View(edit.target if edit.action in {"move", "merge"} else edit.node))


def taxonomy_editor(page: Page) -> gr.Button:
    """Returns the button that saves the TOML, which is hidden."""
    with gr.Row(elem_classes="columns"):
        with gr.Column():
            search = gr.Textbox(
                label="Find a node", placeholder="Search names, codes and definitions", container=False, max_lines=1
            )
            listing = panel(elem_id="nodes", min_height=200)
        with gr.Column():
            about = panel(elem_id="node")
            with gr.Group(visible=False) as form:
                name, definition = gr.Textbox(label="Node's name", max_lines=1), gr.Textbox(label="Definition", lines=3)
            actions = panel(elem_id="node-actions")
    view = gr.State(View())
    outputs = [view, search, listing, about, actions, form, name, definition]
    edited = page.on([actions.click], _edit_node, [view, name, definition], outputs, may=Permission.MANAGE)
    with gr.Accordion("As TOML, and earlier versions", open=False):
        info = "Categories, codes and the most genres a book may have are set here. An id that is in use must stay."
        text = gr.Textbox(
            label="Taxonomy, as TOML", lines=20, max_lines=20, autoscroll=False, elem_classes="code", info=info
        )
        button, saved = scheme_editor(page, "taxonomy", text, edited)
    page.on([page.load, listing.click], _open_node, [view], outputs, after=[saved])
    page.on([search.change], _search_nodes, [view, search], [listing])
    return button
