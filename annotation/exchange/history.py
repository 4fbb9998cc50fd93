"""A book's history in an exported or imported file: its answers, rulings and imported labels."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, Literal

from pydantic import BaseModel, Field, TypeAdapter, ValidationError
from sqlalchemy import Connection

from annotation.projects.labels import (
    genre_names,
    subgenre_names,
    with_labels,
)
from annotation.store.schema import answer, imported, person, ruling
from imagine.books.writers import Columns
from imagine.errors import InputError, first_problem
from imagine.taxonomies.taxonomy import Taxonomy

ENTRY_FIELDS: Columns = {
    "kind": str,
    "annotator": str,
    "category": str,
    "genres": list,
    "subgenres": list,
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
    "round": int,
}


class HistoryEntry(BaseModel):
    """`annotator` is the source of imported labels. `gold` marks a gold check, or a ruling that made the book gold."""

    kind: Literal["label", "refer", "skip", "ruling", "imported"] = "label"
    annotator: str
    category: str = ""
    genres: tuple[str, ...] = ()
    subgenres: tuple[str, ...] = ()
    controls: tuple[list[str], ...] = ()  # in place of the three above: the choices of each of Label Studio's controls
    note: str = ""
    created: datetime | None = None
    seconds: float = Field(default=0, ge=0, allow_inf_nan=False)
    bad_cover: bool = False
    bad_text: bool = False
    suggestion_shown: bool = False
    blind: bool = True
    gold: bool = False
    key: str = ""
    round: int | None = None


_ENTRIES = TypeAdapter(list[HistoryEntry])


def parse_history(value: Any) -> list[HistoryEntry]:
    try:
        return _ENTRIES.validate_json(value) if isinstance(value, str) else _ENTRIES.validate_python(value)
    except ValidationError as error:
        raise InputError(f"Its answers cannot be read: {first_problem(error.errors())}.") from error


def labels_among(controls: Sequence[Sequence[str]], taxonomy: Taxonomy) -> tuple[str, ...]:
    """The choices of the controls that name any label. Another control, such as "Cover is readable", is ignored."""
    with_any = [choices for choices in controls if any(map(taxonomy.tree.find, choices))]
    return tuple(choice for choices in with_any or controls for choice in choices)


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
            if not row["genres"] and fields["kind"] != "skip":  # a referral, or its genres were all retired
                if kind:
                    continue
                fields["kind"] = "refer"
            fields |= {
                "genres": genre_names(taxonomy, row["genres"]),
                "subgenres": subgenre_names(taxonomy, row["genres"]) or None,
                "round": row.get("round_id") or None,
                "created": datetime.fromtimestamp(row["created"], UTC).isoformat(),
            }
            histories[row["book_id"]].append(
                {name: fields[name] for name in ENTRY_FIELDS if fields.get(name) is not None}
            )
    return histories
