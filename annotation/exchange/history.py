"""A book's history in an exported or imported file: its answers, rulings and imported labels."""

import time
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, Literal

from pydantic import BaseModel, TypeAdapter, ValidationError
from sqlalchemy import Connection, select

from annotation.accounts.people import find_or_add, name_key
from annotation.labelling import answers
from annotation.labelling.review import Ruling, record_ruling
from annotation.projects.changes import mark_changed
from annotation.projects.labels import (
    NO_LABELS,
    StoredLabels,
    genre_names,
    labels_id,
    validate_labels,
    with_labels,
)
from annotation.projects.project import Project
from annotation.scheme import AnnotationScheme
from annotation.store.schema import answer, imported, person, ruling
from imagine.books import text
from imagine.books.book import storable
from imagine.books.writers import Columns
from imagine.errors import InputError, first_problem
from imagine.features.cache import digest
from imagine.taxonomies.taxonomy import Taxonomy

ENTRY_FIELDS: Columns = {
    "kind": str,
    "annotator": str,
    "category": str,
    "genres": list,
    "note": str,
    "created": str,
    "seconds": float,
    "bad_cover": bool,
    "bad_text": bool,
    "suggestion_shown": bool,
    "blind": bool,
    "gold": bool,
    "taxonomy_version": int,
    "guideline_version": int,
    "key": str,
}


class HistoryEntry(BaseModel):
    """`annotator` is the source of imported labels. `gold` marks a gold check, or a ruling that made the book gold."""

    kind: Literal["label", "refer", "skip", "ruling", "imported"] = "label"
    annotator: str
    category: str = ""
    genres: list[str] = []
    subgenres: list[str] = []
    controls: list[list[str]] = []  # in place of the two above: the choices of each of Label Studio's controls
    note: str = ""
    created: datetime | None = None
    seconds: float = 0
    bad_cover: bool = False
    bad_text: bool = False
    suggestion_shown: bool = False
    blind: bool = True
    gold: bool = False
    key: str = ""


_ENTRIES = TypeAdapter(list[HistoryEntry])


def parse_history(value: Any) -> list[HistoryEntry]:
    try:
        return _ENTRIES.validate_json(value) if isinstance(value, str) else _ENTRIES.validate_python(value)
    except ValidationError as error:
        raise InputError(f"Its answers cannot be read: {first_problem(error.errors())}.") from error


def _labels_among(controls: list[list[str]], taxonomy: Taxonomy) -> list[str]:
    """The choices of the controls that name any label. Another control, such as "Cover is readable", is ignored."""
    genres = [name for genre in taxonomy.genres for name in (genre.id, genre.name)]
    known = set(map(text.name_key, [*taxonomy.category_ids, *genres]))
    with_labels = [choices for choices in controls if known.intersection(map(text.name_key, choices))]
    return [choice for choices in with_labels or controls for choice in choices]


def write_entry(
    db: Connection, project: Project, import_id: int, book_id: int, entry: HistoryEntry, scheme: AnnotationScheme
) -> bool:
    """Whether it was new."""
    if entry.controls:
        entry = entry.model_copy(update={"genres": _labels_among(entry.controls, scheme.taxonomy)})
    if entry.subgenres:
        entry = entry.model_copy(update={"genres": entry.genres + entry.subgenres})
    created = entry.created.replace(tzinfo=entry.created.tzinfo or UTC).timestamp() if entry.created else time.time()
    if entry.kind == "imported":
        return add_imported(
            db,
            project,
            import_id,
            book_id,
            validate_labels(scheme.taxonomy, entry.category, entry.genres, any_number=True),
            entry.annotator,
            created,
        )
    try:
        if entry.kind == "ruling":
            verdict = Ruling(book=book_id, **entry.model_dump())
            validate_labels(scheme.taxonomy, entry.category, entry.genres)
            if is_new := not db.scalar(
                select(ruling.c.id).where(ruling.c.book_id == book_id, ruling.c.created >= created - 1e-5).limit(1)
            ):
                record_ruling(db, project, find_or_add(db, entry.annotator), verdict, created, import_id)
            return is_new
        columns = answers.AnswerFields(**entry.model_dump()).columns(db, project, scheme)
    except ValidationError as error:
        raise InputError(first_problem(error.errors())) from error
    person_id = find_or_add(db, entry.annotator)
    labels = validate_labels(scheme.taxonomy, entry.category, entry.genres) if entry.kind == "label" else NO_LABELS
    key = storable(entry.key)[:64] or digest(
        str(book_id), name_key(entry.annotator), str(entry.created), labels.genres, labels.category
    )
    before = answers.assignment_of(db, project, person_id, book_id)
    if answers.is_saved(db, person_id, book_id, key):
        return False
    if (
        before
        and before.answer_id
        and db.execute(select(answer.c.created).where(answer.c.id == before.answer_id)).scalar_one() > created
    ):
        raise InputError("The store has a later answer by this person.")
    facts = {
        "key": key,
        "import_id": import_id,
        "created": created,
        "suggestion_shown": entry.suggestion_shown,
        "blind": entry.blind,
        "gold_check": before.gold_check if before else entry.gold,
    }
    answers.append(db, project, person_id, book_id, columns | facts, before)
    return True


def add_imported(
    db: Connection, project: Project, import_id: int, book_id: int, labels: StoredLabels, source: str, created: float
) -> bool:
    """Whether the labels were new to the book."""
    known = db.execute(with_labels(imported).where(imported.c.book_id == book_id))
    if labels in [(row.category, row.genres) for row in known]:
        return False
    row = {"book_id": book_id, "source": storable(source), "created": created, "import_id": import_id}
    db.execute(imported.insert().values(labels_id=labels_id(db, project, labels), **row))
    mark_changed(db, project, [book_id])
    return True


def read_histories(db: Connection, taxonomy: Taxonomy, book_ids: Sequence[int]) -> dict[int, list[dict[str, Any]]]:
    histories = defaultdict(list)
    queries = {
        "imported": (imported, with_labels(imported).add_columns(imported.c.source.label("annotator"))),
        "": (
            answer,
            with_labels(answer)
            .add_columns(person.c.name.label("annotator"), answer.c.gold_check.label("gold"))
            .join_from(answer, person),
        ),
        "ruling": (ruling, with_labels(ruling).add_columns(person.c.name.label("annotator")).join_from(ruling, person)),
    }
    for kind, (table, query) in queries.items():
        for row in db.execute(query.where(table.c.book_id.in_(book_ids)).order_by(table.c.id)).mappings():
            fields = {
                "kind": kind,
                "seconds": 0.0,
                **row,
                "taxonomy_version": row.get("taxonomy_id"),
                "guideline_version": row.get("guideline_id"),
            }
            fields |= {
                "genres": genre_names(taxonomy, row["genres"]),
                "created": datetime.fromtimestamp(row["created"], UTC).isoformat(),
            }
            histories[row["book_id"]].append(
                {name: fields[name] for name in ENTRY_FIELDS if fields.get(name) is not None}
            )
    return histories
