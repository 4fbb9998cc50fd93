"""The precision that the model really reached on the books that it settled, measured on those that people labelled blind."""

from collections import defaultdict
from typing import Any

from pydantic import Field
from scipy.special import betaincinv
from sqlalchemy import case, func, select

from annotation.consensus.final import refresh_for_viewing
from annotation.projects.labels import KEY_SEPARATOR, StoredLabels, node_keys
from annotation.projects.project import Project
from annotation.store.schema import book, final, label_set, settlement
from imagine.config import FrozenModel


class Audit(FrozenModel):
    """Of the books that one model took at one precision."""

    model: str
    asked: float | None = Field(description="the precision that was asked for; none for books from an export")
    settled: int
    audited: int = Field(description="books that went to people")
    checked: int = Field(description="those of them that people have labelled")
    precision: float | None = Field(default=None, description="the share of the model's labels that people gave too")
    interval: tuple[float, float] | None = Field(default=None, description="95%")
    recall: float | None = Field(default=None, description="the share of people's labels that the model gave too")

    @property
    def falls_short(self) -> bool:
        return bool(self.interval and self.asked and self.interval[1] < self.asked)


def audits(project: Project) -> list[Audit]:
    """Oldest first."""
    refresh_for_viewing(project)
    group, by_people = (settlement.c.model, settlement.c.precision), label_set.alias("by_people")
    own = select(*group).join_from(settlement, book).where(settlement.c.project_id == project.id, ~book.c.removed)
    sizes = own.add_columns(
        func.count(case((book.c.settled & ~book.c.ruled, 1))), func.count(case((settlement.c.audit, 1)))
    )
    checked = (
        own.add_columns(*label_set.c["category", "genres"], *by_people.c["category", "genres"])
        .join(label_set, label_set.c.id == settlement.c.labels_id)
        .join(final, final.c.book_id == settlement.c.book_id)
        .join(by_people, by_people.c.id == final.c.labels_id)
        .where(settlement.c.audit == True, final.c.source.in_(("consensus", "ruling")))
    )
    counts = defaultdict(list)
    with project.store.read() as db:
        for row in db.execute(checked):
            counts[row[:2]].append(compare(StoredLabels(*row[2:4]), StoredLabels(*row[4:])))
        groups = db.execute(sizes.group_by(*group).order_by(func.min(settlement.c.created))).all()
    return [
        Audit(model=model, asked=asked, settled=settled, audited=audited, **_figures(counts[model, asked]))
        for model, asked, settled, audited in groups
    ]


def compare(model: StoredLabels, people: StoredLabels) -> tuple[int, int, int]:
    """The numbers of shared labels, of the model's and of people's.

    Where people gave no sub-genre at all, those under their genres are not judged.
    """
    given, true = set(node_keys(model.genres)), set(node_keys(people.genres))
    if model.category != people.category:
        return 0, len(given), len(true)
    if KEY_SEPARATOR not in people.genres:
        given = {key for key in given if key in true or key.partition(KEY_SEPARATOR)[0] not in true}
    return len(given & true), len(given), len(true)


def _figures(counts: list[tuple[int, int, int]]) -> dict[str, Any]:
    """The interval is Clopper and Pearson's with each book as one trial, since a book's labels tend to fail together."""
    if not (books := len(counts)):
        return {"checked": 0}
    shared, given, true = map(sum, zip(*counts, strict=True))
    right = books * shared / given
    low = betaincinv(right, books - right + 1, 0.025) if shared else 0
    high = betaincinv(right + 1, books - right, 0.975) if shared < given else 1
    return {"checked": books, "precision": shared / given, "interval": (low, high), "recall": shared / true}
