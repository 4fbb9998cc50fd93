"""The order of books that nobody has started: as added, at random, or by the model's doubt or what it would learn."""

import random
from collections.abc import Sequence

import numpy as np
from sqlalchemy import bindparam, select

from annotation.labelling.suggestions import suggesting_model
from annotation.projects.project import Project
from annotation.projects.settings import WorkSettings
from annotation.store.schema import book, settlement, suggestion
from imagine.books.book import Book, work_fraction
from imagine.inference.batch_output import BatchOutput

HELD_OUT_SHARE = 0.2
_BOOKS_PER_AUDIT = 4  # at the head of the queue


def is_held_out(entry: Book) -> bool:
    """A held-out work is never trained on: versions are compared on it. A stored book keeps its first value."""
    return work_fraction(entry, "held-out") < HELD_OUT_SHARE


def first_rank(settings: WorkSettings) -> float:
    """Ranks lie in [0, 1); ties go by the order added. A book that someone sent from the demo has -1."""
    return 0.0 if settings.queue_order == "added" else random.random()


def usefulness(output: BatchOutput) -> np.ndarray:
    """The uncertainty of a book's genre scores, counting more for genres that are rare among these books."""
    tree, in_category = output.tree, output.tree.category == output.category[:, None]
    scores = tree.by_column(output.routed(output.scores) * in_category)[:, tree.column_level == 1].astype(float)
    rarity = (scores.mean(0) + 0.002) ** -0.75
    doubt = (scores * (1 - scores)) @ (rarity / rarity.mean()) + 0.25 * (1 - output.category_scores.max(1))
    return doubt * output.inputs.informative.any(1)  # people cannot label an empty book either


def model_ranks(worth: np.ndarray, held_out: Sequence[bool], rng: np.random.Generator) -> np.ndarray:
    """Most useful first. Held-out books get random places, so that they stay a fair sample."""
    ranks = rng.random(len(worth))
    trainable = ~np.array(held_out, bool)
    ranks[trainable] = np.argsort(np.argsort(-worth[trainable], kind="stable")) / max(trainable.sum(), 1)
    return ranks


def rank_by_doubt(project: Project, model: str) -> None:
    """Least confident first. The audit of settled books is mixed into the first books, so that its result comes early."""
    doubtful = select(suggestion.c.book_id).filter_by(project_id=project.id, model=model)
    with project.store.read() as db:
        taken = dict(
            db.execute(select(settlement.c.book_id, settlement.c.audit).filter_by(project_id=project.id)).all()
        )
        ordered = db.scalars(doubtful.where(suggestion.c.confidence.is_not(None)).order_by(suggestion.c.confidence))
        rest, audits = [key for key in ordered if key not in taken], [key for key, audit in taken.items() if audit]
    reach = min((_BOOKS_PER_AUDIT - 1) * len(audits) / max(len(rest), 1), 1)
    ranks = [(key, place / len(rest)) for place, key in enumerate(rest)]
    set_ranks(project, ranks + [(key, random.random() * reach) for key in audits])


def set_ranks(project: Project, ranks: Sequence[tuple[int, float]]) -> None:
    update = book.update().where(book.c.id == bindparam("book"), book.c.rank >= 0).values(rank=bindparam("place"))
    project.store.in_batches(
        ranks, lambda db, batch: db.execute(update, [{"book": key, "place": place} for key, place in batch])
    )


def reorder(project: Project, settings: WorkSettings) -> None:
    if settings.queue_order == "doubtful":
        return rank_by_doubt(project, suggesting_model(project))
    with project.store.read() as db:
        book_ids = db.scalars(select(book.c.id).filter_by(project_id=project.id)).all()
    set_ranks(project, [(book_id, first_rank(settings)) for book_id in book_ids])
