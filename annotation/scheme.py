"""A project's annotation scheme: the taxonomy and the guidelines that people label by. Each edit is a new version."""

import json
import time
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, Table, bindparam, select, union

from annotation.errors import ConflictError, NodesInUseError, NotFoundError
from annotation.labelling.settled_books import release
from annotation.projects.changes import mark_all_changed, mark_changed
from annotation.projects.labels import KEY_SEPARATOR, NO_LABELS, StoredLabels, node_keys, rewrite_labels
from annotation.projects.project import Project
from annotation.store import schema
from imagine.books.book import storable
from imagine.errors import TooLargeError
from imagine.files import read_text
from imagine.taxonomies.reading import INCLUDED, load_taxonomy, parse_taxonomy
from imagine.taxonomies.taxonomy import Taxonomy

MAX_CHARS = {schema.guideline: 200_000, schema.taxonomy: 20_000_000}
FIRST_GUIDELINES = """\
1. Judge the book, not its marketing. Use the cover, the title and the blurb together.
2. Choose the category first, then every genre under which a reader would look for this book. Two or three is usual.
3. Audience (children, teens) and form (comics) count as genres. Add them to the subject.
4. If the cover or the blurb tells nothing about the book, flag it, and label from the rest.
5. Skip a book that you cannot judge. If you can judge it but no genre fits, refer it to a reviewer."""

_parsed = lru_cache(maxsize=16)(partial(parse_taxonomy, check=False))
_LATEST = {
    table: select(table.c.id, table.c.created)
    .where(table.c.project_id == bindparam("project"))
    .order_by(table.c.id.desc())
    .limit(1)
    for table in MAX_CHARS
}
_latest_texts: dict[tuple[Any, ...], tuple[Any, str]] = {}  # a large taxonomy is too long to read at every save


class AnnotationScheme(NamedTuple):
    taxonomy_id: int
    taxonomy_text: str
    guideline_id: int
    guidelines: str

    @property
    def taxonomy(self) -> Taxonomy:
        return _parsed(self.taxonomy_text)

    @property
    def versions(self) -> list[int]:
        return [self.taxonomy_id, self.guideline_id]


def start_scheme(db: Connection, project: Project, taxonomy: str | None) -> None:
    """The first versions of a new project. `taxonomy` is TOML, by default the included one."""
    if taxonomy is not None:
        parse_taxonomy(taxonomy)
    _add(db, project, schema.taxonomy, taxonomy or read_text(INCLUDED / "books.toml"))
    _add(db, project, schema.guideline, FIRST_GUIDELINES)


def current_scheme(db: Connection, project: Project) -> AnnotationScheme:
    return AnnotationScheme(*_latest(db, project, schema.taxonomy), *_latest(db, project, schema.guideline))


def current_taxonomy(db: Connection, project: Project) -> Taxonomy:
    return _parsed(_latest(db, project, schema.taxonomy)[1])


def taxonomy_version(db: Connection, project: Project, version: int) -> Taxonomy:
    return _parsed(text_of(db, project, schema.taxonomy, version))


def _latest(db: Connection, project: Project, table: Table) -> tuple[int, str]:
    """The version and its text; 0 if there is none."""
    if not (version := db.execute(_LATEST[table], {"project": project.id}).first()):
        return 0, ""
    key = (project.store.url, project.id, table.name)
    cached = _latest_texts.get(key)
    if not cached or cached[0] != version:
        cached = _latest_texts[key] = version, text_of(db, project, table, version.id)
    return version.id, cached[1]


def history(db: Connection, project: Project, table: Table) -> Sequence[Row[Any, Any]]:
    """The id and time of each version of the taxonomy or the guidelines, newest first."""
    return db.execute(_LATEST[table].limit(None), {"project": project.id}).all()


def text_of(db: Connection, project: Project, table: Table, version: int) -> str:
    return db.scalar(select(table.c.text).filter_by(project_id=project.id, id=version)) or ""


def read_version(project: Project, table: Table, version: int | None = None) -> tuple[int, str]:
    """A version of the taxonomy or the guidelines, by default the latest, with its text."""
    with project.store.read() as db:
        latest = _latest(db, project, table)
        if version and version > latest[0]:
            raise NotFoundError(f"There is no version {version}; the latest is {latest[0]}.")
        return (version, text_of(db, project, table, version)) if version else latest


def taxonomy_toml(taxonomy: Taxonomy) -> str:
    def toml(value: Any) -> str:
        if isinstance(value, dict):
            return "{ " + ", ".join(f"{toml(key)} = {toml(entry)}" for key, entry in value.items()) + " }"
        return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")

    fields = taxonomy.model_dump(exclude_defaults=True)
    lines = [f"name = {toml(taxonomy.name)}", f"max_genres = {taxonomy.max_genres}"]
    for kind in ("categories", "genres", "subgenres"):
        for entry in fields.get(kind, ()):
            lines += ["", f"[[{kind}]]", *(f"{name} = {toml(value)}" for name, value in entry.items())]
    return "\n".join(lines)


def taxonomy_text(source: str | Path) -> str:
    """As TOML, the taxonomy in a file of any kind, or an included one by its name. A TOML file keeps its comments."""
    taxonomy = load_taxonomy(source)
    return read_text(Path(source)) if Path(source).suffix.lower() == ".toml" else taxonomy_toml(taxonomy)


def set_guidelines(project: Project, text: str, replaces: int | None = None) -> int:
    """Returns the new version. Refused if `replaces`, the version that was edited, is no longer the latest."""
    with project.store.write() as db:
        return _add(db, project, schema.guideline, text, replaces)


def set_taxonomy(
    project: Project,
    text: str,
    replaces: int | None = None,
    follow: Callable[[StoredLabels], StoredLabels] | None = None,
) -> int:
    """Like `set_guidelines`. `follow` gives each stored set of labels its place in the new tree.

    Refuses an edit that would leave people's or imported labels without their node. The model's labels are emptied.
    """
    new = parse_taxonomy(text)

    def lacking(category: str, genres: str) -> set[tuple[str, ...]]:
        return {(category, *key.split(KEY_SEPARATOR)) for key in node_keys(genres)} - new.tree.index.keys()

    with project.store.write() as db:
        before, old = _latest(db, project, schema.taxonomy)[0], current_taxonomy(db, project)
        if (version := _add(db, project, schema.taxonomy, text, replaces)) == before:
            return version
        followed = follow is not None and rewrite_labels(db, project, follow)
        sets = db.execute(select(schema.label_set).filter_by(project_id=project.id))
        if broken := {row.id: nodes for row in sets if (nodes := lacking(row.category, row.genres))}:
            used = union(*(select(table.c.labels_id) for table in (schema.answer, schema.ruling, schema.imported)))
            if orphans := sorted({node for key in db.scalars(used) for node in broken.get(key, ())}):
                listed = ", ".join("/".join(node).lstrip("/") for node in orphans[:8])
                raise NodesInUseError(
                    f"Books are labelled with {listed}, which this taxonomy lacks. "
                    "Keep those ids, or move, merge or retire the nodes in the editor."
                )
            rewrite_labels(db, project, lambda labels: NO_LABELS if lacking(*labels) else labels)
        emptied = select(schema.label_set.c.id).filter_by(project_id=project.id, genres="")
        release(db, project, schema.settlement.c.labels_id.in_(emptied))
        if followed or broken or (new.max_genres, new.category_ids) != (old.max_genres, old.category_ids):
            mark_all_changed(db, project)
        else:
            mark_changed(db, project, ())  # no final label changes, but figures that name nodes are out of date
    return version


def _add(db: Connection, project: Project, table: Table, text: str, replaces: int | None = None) -> int:
    if len(text) > MAX_CHARS[table]:
        raise TooLargeError(f"The {table.name} has {len(text):,} characters; the limit is {MAX_CHARS[table]:,}.")
    version, latest = _latest(db, project, table)
    if version and latest == storable(text):
        return version
    if replaces not in {None, version}:
        raise ConflictError(f"Version {version} was saved while you were editing.")
    db.execute(table.insert().values(project_id=project.id, id=version + 1, text=storable(text), created=time.time()))
    return version + 1
