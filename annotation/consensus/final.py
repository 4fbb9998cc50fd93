"""Each book's final labels: its latest ruling, else the consensus of people's answers, else its imported labels."""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from sqlalchemy import Connection, case, func, select

from annotation.agreement.alpha import SetAgreement
from annotation.consensus.dawid_skene import decide
from annotation.consensus.stored_votes import StoredVotes
from annotation.consensus.votes import numbered
from annotation.errors import StoreError
from annotation.labelling.answers import ANSWERED
from annotation.projects.settings import get_value, set_value
from annotation.scheme import current_taxonomy
from annotation.store import Store
from annotation.store.database import upsert
from annotation.store.schema import answer, assignment, book, final, imported, ruling

Final = tuple[str, str, str, float, float, bool, bool]  # the columns of `final` after the book's id

_viewers = threading.Lock()
_PATIENCE = 3  # seconds
_REST = 20  # a view does not recompute until this many times the last computation's length has passed


def latest_ids(db: Connection) -> list[int]:
    """Changes whenever a label of any kind is added."""
    return [db.scalar(select(func.max(table.c.id))) or 0 for table in (answer, imported, ruling)]


def refresh_for_viewing(store: Store) -> None:
    """A page waits only a little. On a large store it shows the earlier final labels while the new ones are computed."""

    def when_rested() -> None:
        with _viewers, suppress(StoreError):  # the page's own query will report it
            with store.read() as db:
                last = get_value(db, "final", {})
            if last.get("seconds", 0) <= 1 or time.time() >= last["at"] + _REST * last["seconds"]:
                refresh(store)

    (thread := threading.Thread(target=when_rested, daemon=True)).start()
    thread.join(_PATIENCE)


def refresh(store: Store) -> None:
    """Bring the `final` table up to date."""
    with store.read() as db:
        state, started = latest_ids(db), time.time()
        if get_value(db, "final", {}).get("stamp") == state:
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

    store.in_batches([key for key in wanted.keys() | stored.keys() if wanted.get(key) != stored.get(key)], write)
    with store.write() as db:
        set_value(db, "final", {"stamp": state, "at": time.time(), "seconds": time.time() - started})


def _compute(db: Connection) -> Iterator[tuple[int, Final]]:
    labels: dict[int, tuple[str, str, str, float, float]] = {}
    for row in db.execute(select(imported).order_by(imported.c.id)):
        labels[row.book_id] = (row.category, row.genres, "imported", 1.0, 0.0)
    labels.update(_consensus(db))
    for book_id in db.scalars(
        select(assignment.c.book_id).where(assignment.c.state == "refer", ~assignment.c.gold_check).distinct()
    ):
        *rest, dispute = labels.get(book_id, ("", "", "referred", 0.0, 0.0))
        labels[book_id] = (*rest, dispute + 1)  # type: ignore[assignment]
    for row in db.execute(select(ruling).order_by(ruling.c.id)):
        labels[row.book_id] = (row.category, row.genres, "ruling", 1.0, 0.0)
    flagged = (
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
    flags = {
        book_id: (bool(cover), bool(text)) for book_id, cover, text in db.execute(flagged)
    }  # by at least half of its people
    return ((book_id, (*entry, *flags.get(book_id, (False, False)))) for book_id, entry in labels.items())


def _consensus(db: Connection) -> Iterator[tuple[int, Any]]:
    taxonomy = current_taxonomy(db)
    votes = StoredVotes.read(db, taxonomy, "current").votes
    if not len(votes):
        return
    consensus = decide(votes, taxonomy.max_genres)
    dispute = SetAgreement(votes, "hierarchy").apart / votes.per_item
    kind, kinds = numbered(map(bytes, consensus.labels))
    names = [
        "|".join(sorted(votes.labels[column] for column in np.flatnonzero(np.frombuffer(bits, bool)).tolist()))
        for bits in kinds
    ]
    columns = (consensus.category, kind, consensus.confidence.astype(float).round(2).clip(max=0.99), dispute.round(3))
    for book_id, category, genres, confidence, apart in zip(
        votes.items, *(column.tolist() for column in columns), strict=True
    ):
        yield book_id, (votes.categories[category], names[genres], "consensus", confidence, apart)
