"""A project's taxonomy and guidelines. Each edit is a new version."""

from typing import Annotated

from fastapi import Query
from pydantic import BaseModel, Field

from annotation import scheme
from annotation.projects import taxonomy_edits
from annotation.store import schema
from imagine.taxonomies.reading import parse_taxonomy
from imagine_app.api.v1.common import AsAdmin, AsMember, Given, new_router

router = new_router("taxonomy and guidelines")
Version = Annotated[int | None, Query(ge=1, lt=2**31, description="by default the latest")]
Replaces = Annotated[int | None, Field(description="the version that was edited; 409 if it is no longer the latest")]


class Text(BaseModel):
    version: int
    text: str


class Node(BaseModel):
    path: list[str] = Field(description="the names from the root")
    ids: list[str]
    codes: dict[str, str]


class TaxonomyText(Text):
    nodes: list[Node]


class NodeEdit(taxonomy_edits.Edit):
    replaces: Replaces = None


class NewText(Given):
    text: str
    replaces: Replaces = None


@router.get("/taxonomy")
def get_taxonomy(member: AsMember, version: Version = None) -> TaxonomyText:
    """`text` is TOML."""
    version, text = scheme.read_version(member.project, schema.taxonomy, version)
    nodes = [
        Node(path=node.path, ids=list(filter(None, node.ids)), codes=dict(node.codes))
        for node in parse_taxonomy(text, check=False).tree.nodes
        if any(node.ids)
    ]
    return TaxonomyText(version=version, text=text, nodes=nodes)


@router.put("/taxonomy")
def set_taxonomy(admin: AsAdmin, body: NewText) -> TaxonomyText:
    """Refused if people's labels would be left without their node."""
    return get_taxonomy(admin, scheme.set_taxonomy(admin.project, body.text, body.replaces))


@router.post("/taxonomy/edits")
def edit_taxonomy(admin: AsAdmin, body: NodeEdit) -> TaxonomyText:
    """Adds, renames, moves, merges or retires one node. Answers follow."""
    return get_taxonomy(admin, taxonomy_edits.edit_taxonomy(admin.project, body, body.replaces))


@router.get("/guidelines")
def get_guidelines(member: AsMember, version: Version = None) -> Text:
    version, text = scheme.read_version(member.project, schema.guideline, version)
    return Text(version=version, text=text)


@router.put("/guidelines")
def set_guidelines(admin: AsAdmin, body: NewText) -> Text:
    return get_guidelines(admin, scheme.set_guidelines(admin.project, body.text, body.replaces))
