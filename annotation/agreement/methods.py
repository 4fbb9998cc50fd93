"""A paragraph for a paper's methods section: how a round's or a project's books were labelled, and how far people agreed."""

from importlib.metadata import version
from typing import Any

from annotation.agreement.alpha import RESAMPLES
from annotation.agreement.by_round import round_agreement, taxonomy_size
from annotation.labelling.rounds import Round
from annotation.projects.project import Project
from annotation.scheme import current_taxonomy

_DISTANCES = {
    "hierarchy": "the MASI distance (Passonneau, 2006) between label sets that include the category",
    "masi": "the MASI distance (Passonneau, 2006) between label sets",
    "nominal": "the nominal distance",
}


def methods_paragraph(project: Project, report: dict[str, Any], found: Round | None = None) -> str:
    """For a `Study` of the round, or of the whole project."""
    return round_methods(project, found) if found else project_methods(project, report)


def round_methods(project: Project, found: Round) -> str:
    """Empty until two people have answered the same book."""
    figures = round_agreement(project, found.id)
    if not figures["books"]:
        return ""
    left_out, repeated = figures["not_blind"], figures["repeated"]
    again = (
        f"For {_count(repeated, 'answer')}, the annotator had labelled the book before; that earlier answer was hidden."
    )
    return " ".join(
        [
            f"The round “{found.name}” had {_count(found.books, 'book')} ({found.selected_as}), each to be labelled by",
            f"{_count(found.answers_per_book, 'annotator')} under version {found.guideline} of the guidelines.",
            _task(figures["people"], figures["answers"], figures["taxonomy"]),
            "Each annotator's first answer on a book was counted, and later corrections were not.",
            *[again] * bool(repeated),
            *[f"We left out {_count(left_out, 'answer')} given after other labels had been seen."] * bool(left_out),
            _agreement(figures),
        ]
    )


def project_methods(project: Project, report: dict[str, Any]) -> str:
    """From the report of the whole project's `Study`. Empty until two people have answered the same book."""
    if not report["books"]:
        return ""
    with project.store.read() as db:
        size = taxonomy_size(current_taxonomy(db, project))
    return " ".join(
        [
            _task(report["people"], report["answers"], size),
            "Each annotator's last such answer on a book was counted.",
            _agreement(report),
            "Final labels were a reviewer's ruling where there was one, and otherwise the annotators' consensus under",
            "the model of Dawid and Skene (1979).",
        ]
    )


def _count(number: int, one: str, several: str = "") -> str:
    return f"{number:,} {one if number == 1 else several or one + 's'}"


def _task(people: int, answers: int, size: dict[str, int]) -> str:
    choices = f"{'one' if size['max_genres'] == 1 else 'up to ' + str(size['max_genres'])} of {size['genres']:,} genres"
    if size["categories"]:
        choices = f"one of {_count(size['categories'], 'category', 'categories')} and {choices}"
    if size["subgenres"]:
        choices += f", with any of their {_count(size['subgenres'], 'sub-genre')}"
    return (
        f"Working in IMAGINE {version('imagine')}, {_count(people, 'annotator')} gave {_count(answers, 'answer')} "
        f"without being shown each other's labels or a model's. An answer was {choices}."
    )


def _alpha(entry: dict[str, Any]) -> str:
    interval = " (95% CI {:.2f} to {:.2f})".format(*entry["interval"]) if entry["interval"] else ""
    return f"{entry['alpha']:.2f}{interval}"


def _agreement(figures: dict[str, Any]) -> str:
    books = f"On the {_count(figures['books'], 'book')} with two or more answers,"
    if figures["alpha"] is None:
        return f"{books} all answers were the same, so chance-corrected agreement is undefined."
    text = f"{books} Krippendorff's α with {_DISTANCES[figures['distance']]} was {_alpha(figures)}."
    if len(levels := [level for level in figures["levels"] if level["alpha"] is not None]) > 1:
        by_level = "; ".join(
            f"{level['name']}, {_alpha(level)} on {_count(level['books'], 'book')}" for level in levels
        )
        text += f" With the answers cut off at each level of the taxonomy, α was: {by_level}."
    if figures["fleiss_kappa"] is not None:
        text += f" Counting only identical answers as agreement, Fleiss's κ was {figures['fleiss_kappa']:.2f}"
        if figures["cohen_kappa"] is not None:
            text += f", and the mean pairwise Cohen's κ, weighted by shared books, was {figures['cohen_kappa']:.2f}"
        text += "."
    if figures["interval"]:
        text += (
            f" Intervals are from {RESAMPLES:,} bootstrap samples of books, widened to the exact binomial bound where"
            " few books were informative."
        )
    return text
