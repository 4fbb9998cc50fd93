"""The model's view of the store's books: suggestions, the queue's order, and doubts about final labels."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sqlalchemy import Connection, Table, select

from annotation.books.catalogue import books_of
from annotation.jobs.candidate import retrained
from annotation.jobs.project_model import project_model
from annotation.jobs.runner import NODE_REPORT
from annotation.jobs.scheme_report import node_report
from annotation.jobs.snapshot import Snapshot
from annotation.labelling.ordering import model_ranks, rank_by_doubt, set_ranks, usefulness
from annotation.labelling.suggestions import store_suggestions
from annotation.projects.changes import mark_changed
from annotation.projects.labels import labels_id, validate_labels
from annotation.projects.project import Project
from annotation.projects.settings import read_settings, set_value
from annotation.store import schema
from annotation.store.database import upsert
from imagine.books.book import work_fraction
from imagine.features.cache import FeatureCache
from imagine.inference.batch_output import BatchOutput
from imagine.model.registry import first_ancestor, live_folder
from imagine.own_scheme.model import OwnSchemeModel
from imagine.taxonomies.taxonomy import Labels

_FOLDS = 3
_MIN_TO_RETRAIN = 60  # books
_SURE_OF_CATEGORY, _SURE_YES, _SURE_NO = 0.95, 0.9, 0.02


def _store(db: Connection, project: Project, table: Table, rows: Sequence[dict[str, Any]]) -> None:
    """Each row's `labels` become its `labels_id`."""
    for row in rows:
        row.update(project_id=project.id, labels_id=labels_id(db, project, row.pop("labels")))
    upsert(db, table, rows, replace=False)


def suggest(project: Project) -> dict[str, Any]:
    snapshot, model = Snapshot.take(project, labelled_only=False), project_model(project)
    output = model.score(snapshot.books, FeatureCache()).in_taxonomy(snapshot.taxonomy)
    worth, book_ids = usefulness(output), [entry.book_id for entry in snapshot.entries]
    count = store_suggestions(project, output, book_ids, worth.tolist())
    report = node_report(model, snapshot, output) if isinstance(model, OwnSchemeModel) else []
    with project.store.write() as db:
        set_value(db, project, NODE_REPORT, report)
        order = read_settings(db, project).queue_order
    if order == "model":
        ranks = model_ranks(worth, [entry.held_out for entry in snapshot.entries], np.random.default_rng()).tolist()
        set_ranks(project, list(zip(book_ids, ranks, strict=True)))
    elif order == "doubtful":
        rank_by_doubt(project, output.version)
    return {"verdict": f"{count:,} books have suggestions from {model.version}."}


def check_labels(project: Project) -> dict[str, Any]:
    """Each book is judged by a model that was retrained on the other books, and never saw this one's labels."""
    snapshot, root = (
        Snapshot.take(project),
        project_model(project, first_ancestor(live_folder(project.models_folder), project.models_folder)),
    )
    taxonomy, doubts = snapshot.taxonomy, list[dict[str, Any]]()
    fold = [int(work_fraction(entry.book, "doubt") * _FOLDS) for entry in snapshot.entries]
    for index in set(fold):
        judged = [entry for entry, own in zip(snapshot.entries, fold, strict=True) if own == index]
        others = [entry for entry, own in zip(snapshot.entries, fold, strict=True) if own != index]
        model, books = (
            retrained(root, others, taxonomy) if len(others) >= _MIN_TO_RETRAIN else root,
            [entry.book for entry in judged],
        )
        output = model.score(books, FeatureCache()).in_taxonomy(taxonomy)
        for row, strength, reason in contradictions(output, Labels.of(books, taxonomy)):
            labels = validate_labels(
                taxonomy, books[row].category, books[row].genres, books[row].subgenres, any_number=True
            )
            doubts.append({"book_id": judged[row].book_id, "strength": strength, "reason": reason, "labels": labels})
    with project.store.write() as db:
        db.execute(schema.doubt.delete().filter_by(project_id=project.id))
        open_to_doubt = set(db.scalars(select(schema.book.c.id).where(books_of(project), ~schema.book.c.ruled)))
        _store(db, project, schema.doubt, [row for row in doubts if row["book_id"] in open_to_doubt])
        mark_changed(db, project, (row["book_id"] for row in doubts))  # drops a doubt whose labels changed meanwhile
    return {"verdict": f"The model confidently contradicts the final labels of {len(doubts):,} of {len(fold):,} books."}


def contradictions(output: BatchOutput, labels: Labels) -> list[tuple[int, float, str]]:
    """The rows that the model contradicts, each with its confidence and its strongest objection."""
    found, tree = [], output.tree
    for row in np.flatnonzero(~output.uncertain).tolist():
        category, true, scores = output.category[row], labels.true[row], output.scores[row, output.route[row]]
        if not true[category]:
            if (sure := float(output.category_scores[row, category])) >= _SURE_OF_CATEGORY:
                found.append((row, 1 + sure, f"The model is {sure:.0%} sure that this is {tree.nodes[category].name}."))
            continue
        judged = (tree.level > 0) & true[tree.parent] & labels.known[row]
        wrong = judged & np.where(true, (scores > 0) & (scores <= _SURE_NO), scores >= _SURE_YES)
        if (gaps := np.abs(scores - true) * wrong).any():
            node = gaps.argmax()
            fact = f"{tree.nodes[node].name} is {'among the labels' if true[node] else 'missing'}"
            found.append((row, float(gaps[node]), f"{fact}, but the model gives it {scores[node]:.0%}."))
    return found
