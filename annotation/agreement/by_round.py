"""Each round's own agreement. It rests on people's first answers, and is stored when the round is closed."""

from functools import lru_cache
from typing import Any

import pandas as pd
from sqlalchemy import Connection, Row, select

from annotation.agreement.measure import summarise
from annotation.consensus.stored_votes import blind_votes, first_answers
from annotation.errors import NotFoundError
from annotation.projects.changes import change_count
from annotation.projects.project import Project
from annotation.scheme import current_scheme, taxonomy_version
from annotation.store.schema import labelling_round
from imagine.taxonomies.taxonomy import Taxonomy


def round_row(db: Connection, project: Project, round_id: int) -> Row[Any]:
    query = select(labelling_round).filter_by(project_id=project.id, id=round_id)
    if not (found := db.execute(query).first() if 0 < round_id < 2**31 else None):
        raise NotFoundError(f"There is no round {round_id}.")
    return found


def round_answers(db: Connection, project: Project, round_id: int) -> tuple[pd.DataFrame, Taxonomy]:
    """The round's `first_answers`, and the taxonomy as it was at the last of them."""
    answers = first_answers(db, round_id, round_row(db, project, round_id).closed)
    version = int(answers.taxonomy_id.max()) if len(answers) else current_scheme(db, project).taxonomy_id
    return answers, taxonomy_version(db, project, version)


def compute_figures(project: Project, round_id: int) -> dict[str, Any]:
    """What `summarise` gives, with the numbers of answers that were `repeated` and `not_blind`, and the `taxonomy`'s size."""
    with project.store.read() as db:
        answers, taxonomy = round_answers(db, project, round_id)
    votes = blind_votes(answers, taxonomy)[0]
    return summarise(votes) | {
        "not_blind": len(answers) - len(votes),
        "repeated": int((answers.blind & answers.repeated).sum()),
        "taxonomy": taxonomy_size(taxonomy),
    }


def taxonomy_size(taxonomy: Taxonomy) -> dict[str, int]:
    return {
        "categories": len(taxonomy.categories) * taxonomy.has_categories,
        "genres": len(taxonomy.genres),
        "subgenres": len(taxonomy.subgenres),
        "max_genres": taxonomy.max_genres,
    }


def round_agreement(project: Project, round_id: int) -> dict[str, Any]:
    with project.store.read() as db:
        found, changes = round_row(db, project, round_id), change_count(db, project)
    return found.figures or _cached_figures(project, round_id, found.created, changes)


@lru_cache(maxsize=64)
def _cached_figures(project: Project, round_id: int, *_: float) -> dict[str, Any]:
    """The last arguments are only the cache's key."""
    return compute_figures(project, round_id)
