"""The model's labels for a project's books, each with the model's confidence in them."""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from typing import Any

from sqlalchemy import Connection, bindparam, select

from annotation.projects.labels import StoredLabels, labels_id, labels_of
from annotation.projects.live_model import live_version
from annotation.projects.project import Project
from annotation.projects.settings import get_value, set_value
from annotation.store.schema import suggestion
from imagine.inference.batch_output import BatchOutput

_SUGGESTING = "suggesting model"


def suggested_labels(output: BatchOutput) -> Iterator[tuple[int, StoredLabels, float]]:
    """For each book with an answer: its row, its labels at every depth, and the share of them that should be right.

    That share is the mean score of the genres and sub-genres, or 0 where the model calls its answer uncertain.
    """
    tree, scores, uncertain = output.tree, output.path_scores, output.uncertain
    for row in range(len(output)):
        named = output.best_first(row, output.route[row], tree.level > 0)
        genres = [node for node in named if tree.level[node] == 1][: output.taxonomy.max_genres]
        if nodes := [node for node in named if tree.ancestry(node)[1] in genres]:
            yield row, labels_of(tree, nodes), 0.0 if uncertain[row] else float(scores[row, nodes].mean())


def store_suggestions(project: Project, output: BatchOutput, book_ids: Sequence[int], worth: Sequence[float]) -> int:
    """Returns their number. One by the same model is replaced, as the book or the taxonomy may have been edited since."""
    update = suggestion.update().where(suggestion.c.id == bindparam("known"))

    def write(db: Connection, batch: Sequence[tuple[int, StoredLabels, float]]) -> None:
        find = cache(partial(labels_id, db, project))
        rows: dict[int, dict[str, Any]] = {
            book_ids[row]: {"labels_id": find(labels), "confidence": confidence, "usefulness": float(worth[row])}
            | {"estimated": output.estimated}
            for row, labels, confidence in batch
        }
        stored = select(suggestion.c.book_id, suggestion.c.id).filter_by(model=output.version)
        if known := db.execute(stored.where(suggestion.c.book_id.in_(rows))).all():
            db.execute(update, [rows.pop(book_id) | {"known": key} for book_id, key in known])
        if rows:
            source = {"project_id": project.id, "model": output.version}
            db.execute(suggestion.insert(), [row | source | {"book_id": book_id} for book_id, row in rows.items()])

    found = list(suggested_labels(output))
    project.store.in_batches(found, write)
    with project.store.write() as db:
        set_value(db, project, _SUGGESTING, {live_version(project): output.version})
    return len(found)


def suggesting_model(project: Project) -> str:
    """The `model` of the live version's suggestions. With a project's own scheme, it is not that version's name."""
    with project.store.read() as db:
        live = live_version(project)
        return get_value(db, project, _SUGGESTING, {}).get(live, live)
