"""The model takes the books that it is sure of. A random share of them goes to people all the same, as an audit."""

import math
import random
import time
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Select, case, exists, func, literal, select

from annotation.errors import ConflictError
from annotation.labelling.ordering import rank_by_doubt
from annotation.labelling.settled_books import release
from annotation.labelling.suggestions import suggesting_model
from annotation.projects.changes import mark_changed
from annotation.projects.project import Project
from annotation.projects.settings import change_settings
from annotation.store.schema import IN_QUEUE, book, imported, label_set, settlement, suggestion
from imagine.config import FrozenModel
from imagine.errors import InputError

PRECISIONS = (0.8, 0.85, 0.9, 0.95, 0.98)
LOWEST_PRECISION = 0.5
AUDIT_SHARE = 0.1
ONLY_ESTIMATES = (
    "This model's scores for the project's taxonomy are only estimates, so it cannot settle books. "
    "Label some, and retrain first."
)


class Option(FrozenModel):
    precision: float
    books: int  # whose confidence reaches it
    expected: float | None  # their mean confidence


class Outlook(FrozenModel):
    model: str
    waiting: int  # books in the queue that nobody has begun, and that have no labels
    scored: int  # those of them that the model has read
    estimated: bool
    options: list[Option]


def _waiting(project: Project, model: str) -> Select[Any]:
    """With the model's suggestion where there is one."""
    own = (suggestion.c.book_id == book.c.id) & (suggestion.c.model == model) & suggestion.c.estimated.is_not(None)
    return (
        select()
        .select_from(book.outerjoin(suggestion, own).outerjoin(label_set, label_set.c.id == suggestion.c.labels_id))
        .where(book.c.project_id == project.id, IN_QUEUE, book.c.taken == 0)
        .where(*(~exists().where(table.c.book_id == book.c.id) for table in (imported, settlement)))
    )


def _reaches(precision: float) -> Any:
    if not LOWEST_PRECISION <= precision < 1:
        raise InputError(f"The precision must be at least {LOWEST_PRECISION} and below 1, not {precision}.")
    return (suggestion.c.confidence >= precision) & ~suggestion.c.estimated & (label_set.c.genres != "")


def outlook(project: Project, precisions: Sequence[float] = PRECISIONS) -> Outlook:
    """How many books the live model would take at each precision."""
    model = suggesting_model(project)
    confidences = [case((_reaches(precision), suggestion.c.confidence)) for precision in precisions]
    query = _waiting(project, model).add_columns(
        func.count(),
        func.count(suggestion.c.id),
        func.count(case((suggestion.c.estimated, 1))),
        *map(func.count, confidences),
        *map(func.avg, confidences),
    )
    with project.store.read() as db:
        waiting, scored, estimated, *sums = db.execute(query).one()
    options = [
        Option(precision=precision, books=books, expected=expected)
        for precision, books, expected in zip(precisions, sums, sums[len(precisions) :], strict=False)
    ]
    return Outlook(model=model, waiting=waiting, scored=scored, estimated=bool(estimated), options=options)


def audit_size(books: int, audit_share: float) -> int:
    if not 0 < audit_share <= 0.5:
        raise InputError(f"The audit's share must be above 0 and at most 0.5, not {audit_share}.")
    return math.ceil(round(books * audit_share, 6))


def settle(
    project: Project, precision: float, audit_share: float = AUDIT_SHARE, model: str | None = None
) -> dict[str, int]:
    """Settles the waiting books whose confidence reaches `precision`, and orders the rest, most doubtful first.

    Refused if `model`, the version that was on the screen, is no longer live. Returns the numbers `settled` and `audited`.
    """
    seen = outlook(project, [precision])
    if model not in {None, seen.model}:
        raise ConflictError(f"{seen.model} went live after this page was shown. Nothing was settled.")
    if seen.estimated:
        raise InputError(ONLY_ESTIMATES)
    if seen.waiting and not seen.scored:
        raise InputError(f"{seen.model} has not read the books yet. Let it make suggestions first.")
    sure = _waiting(project, seen.model).where(_reaches(precision))
    with project.store.read() as db:
        book_ids = list(db.scalars(sure.add_columns(book.c.id)))
    audits = set(random.sample(book_ids, audit_size(len(book_ids), audit_share)))
    counts = {"settled": 0, "audited": 0}

    def write(db: Connection, batch: Sequence[int]) -> None:
        """A book that someone has begun meanwhile is left out."""
        copied = suggestion.c["book_id", "project_id", "model", "labels_id", "confidence"]
        facts = literal(precision).label("precision"), literal(time.time()).label("created")
        rows = [
            row._asdict() | {"audit": row.book_id in audits}
            for row in db.execute(sure.add_columns(*copied, *facts).where(book.c.id.in_(batch)))
        ]
        if rows:
            db.execute(settlement.insert(), rows)
            settled = [row["book_id"] for row in rows if not row["audit"]]
            db.execute(book.update().where(book.c.id.in_(settled)).values(settled=True))
            mark_changed(db, project, settled)
            counts["settled"] += len(settled)
            counts["audited"] += len(rows) - len(settled)

    # The audit comes first, so that no book is left settled without one if this is interrupted.
    project.store.in_batches(sorted(book_ids, key=lambda key: key not in audits), write)
    with project.store.write() as db:
        change_settings(db, project, queue_order="doubtful")
    rank_by_doubt(project, seen.model)
    return counts


def unsettle(project: Project) -> int:
    """Returns all settled books to people, and gives their number. What the audit has found so far is kept."""
    answered = exists().where(book.c.id == settlement.c.book_id, (book.c.answers > 0) | book.c.ruled)
    with project.store.write() as db:
        return release(db, project, ~(settlement.c.audit & answered))
