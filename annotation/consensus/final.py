"""Each book's final labels: its latest ruling, else the consensus of people's answers, else its imported labels."""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from sqlalchemy import Connection, case, exists, func, select

from annotation.agreement.alpha import SetAgreement
from annotation.consensus.dawid_skene import decide
from annotation.consensus.stored_votes import read_stored_votes
from annotation.consensus.votes import numbered
from annotation.errors import StoreError
from annotation.labelling.answers import ANSWERED
from annotation.projects.settings import get_value, set_value
from annotation.scheme import current_taxonomy
from annotation.store import Store
from annotation.store.database import upsert
from annotation.store.schema import answer, assignment, book, final, imported, ruling, taxonomy

Final = tuple[str, str, str, float, float, bool, bool]  # the columns of `final` after the book's id

_refreshing = threading.Lock()
_MAX_WAIT_SECONDS = 3
_PAUSE_FACTOR = 20  # after a slow computation, pages start no other for this many times its duration


def latest_ids(db: Connection) -> list[int]:
    """The latest id in each table that final labels depend on."""
    return [db.scalar(select(func.max(table.c.id))) or 0 for table in (answer, imported, ruling, taxonomy)]


def is_up_to_date(db: Connection, book_id: int) -> bool:
    """Whether the book's row in `final` was computed from all its answers, and with the current taxonomy."""
    last_answer, *_, last_taxonomy = get_value(db, "final", {}).get("inputs", [0, 0])
    newer = exists().where(answer.c.book_id == book_id, answer.c.id > last_answer)
    return last_taxonomy == latest_ids(db)[-1] and not db.scalar(select(newer))


def refresh_for_viewing(store: Store) -> None:
    """`refresh` with a time limit. On a large store a page shows the earlier final labels while new ones are computed."""

    def refresh_if_due() -> None:
        with _refreshing, suppress(StoreError):  # the page's own query will report it
            with store.read() as db:
                last = get_value(db, "final", {})
            if last.get("seconds", 0) <= 1 or time.time() >= last["at"] + _PAUSE_FACTOR * last["seconds"]:
                refresh(store)

    (thread := threading.Thread(target=refresh_if_due, daemon=True)).start()
    thread.join(_MAX_WAIT_SECONDS)


def refresh(store: Store) -> None:
    """Bring the `final` table up to date."""
    with store.read() as db:
        state, started = latest_ids(db), time.time()
        if get_value(db, "final", {}).get("inputs") == state:
            return
        wanted = dict(_compute(db))
        stored = {row[0]: tuple(row[1:]) for row in db.execute(select(final))}

    def write(db: Connection, book_ids: Sequence[int]) -> None:
        ruled_meanwhile = db.scalars(select(ruling.c.book_id).where(ruling.c.id > state[2]))
        batch = set(book_ids) - set(ruled_meanwhile)
        upsert(
            db, final, [dict(zip(final.c.keys(), (key, *wanted[key]), strict=True)) for key in batch if key in wanted]
        )
        db.execute(final.delete().where(final.c.book_id.in_([key for key in batch if key not in wanted])))

    store.in_batches(
        [key for key in wanted.keys() | stored.keys() if wanted.get(key) != stored.get(key)], write, derived=True
    )
    with store.write(derived=True) as db:
        set_value(db, "final", {"inputs": state, "at": time.time(), "seconds": time.time() - started})


def _compute(db: Connection) -> Iterator[tuple[int, Final]]:
    labels: dict[int, tuple[str, str, str, float, float]] = {}
    for row in db.execute(select(imported).order_by(imported.c.id)):
        labels[row.book_id] = (row.category, row.genres, "imported", 1.0, 0.0)
    labels.update(_consensus(db))
    for row in db.execute(select(ruling).order_by(ruling.c.id)):
        labels[row.book_id] = (row.category, row.genres, "ruling", 1.0, 0.0)
    ruled_since = exists().where(ruling.c.book_id == answer.c.book_id, ruling.c.created >= answer.c.created)
    referrals = select(answer.c.book_id).join(assignment, assignment.c.answer_id == answer.c.id)
    for book_id in db.scalars(referrals.where(assignment.c.state == "refer", ~ruled_since).distinct()):
        *rest, dispute = labels.get(book_id, ("", "", "referred", 0.0, 0.0))
        labels[book_id] = (*rest, dispute + 1)  # type: ignore[assignment]
    flagged = (  # by at least half of the book's annotators
        select(
            answer.c.book_id,
            *(
                2 * func.sum(case((flag, 1), else_=0)) >= book.c.answers
                for flag in (answer.c.bad_cover, answer.c.bad_text)
            ),
        )
        .join(assignment, (assignment.c.book_id == answer.c.book_id) & (assignment.c.answer_id == answer.c.id))
        .join(book, book.c.id == answer.c.book_id)
        .where(answer.c.bad_cover | answer.c.bad_text, answer.c.kind.in_(ANSWERED), ~answer.c.gold_check)
        .group_by(answer.c.book_id, book.c.answers)
    )
    flags = {book_id: (bool(cover), bool(text)) for book_id, cover, text in db.execute(flagged)}
    return ((book_id, (*entry, *flags.get(book_id, (False, False)))) for book_id, entry in labels.items())


def _consensus(db: Connection) -> Iterator[tuple[int, Any]]:
    current = current_taxonomy(db)
    votes = read_stored_votes(db, current, "current")[0]
    if not len(votes):
        return
    consensus = decide(votes, current.max_genres)
    dispute = SetAgreement(votes, "hierarchy").disagreement / votes.per_item
    kind, kinds = numbered(map(bytes, consensus.labels))
    names = [
        "|".join(sorted(votes.labels[column] for column in np.flatnonzero(np.frombuffer(bits, bool)).tolist()))
        for bits in kinds
    ]
    columns = (consensus.category, kind, consensus.confidence.astype(float).round(2).clip(max=0.99), dispute.round(3))
    for book_id, category, genres, confidence, distance in zip(
        votes.items, *(column.tolist() for column in columns), strict=True
    ):
        yield book_id, (votes.categories[category], names[genres], "consensus", confidence, distance)
