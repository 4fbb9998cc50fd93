"""Votes from a table of `item, annotator, labels`, or from an export of the store's answers."""

from collections.abc import Mapping
from pathlib import Path

from annotation.consensus.votes import Votes
from annotation.projects.labels import KEY_SEPARATOR
from imagine.books.book_file import records
from imagine.books.rows import cell_list, cell_text
from imagine.books.tables import Table
from imagine.errors import InputError

_COLUMNS = {
    "item": "item itemid task taskid book bookid question unit id",
    "annotator": "annotator annotatorid worker workerid coder rater user",
    "labels": "labels label genres genre answer",
}
_EXPORT_COLUMNS = {name: name for name in ("kind", "category", "blind", "gold", "title", "subgenres", "round")}
_ANSWER_KINDS, _OTHER_KINDS = {"label", "refer", "skip"}, {"ruling", "imported"}
_TRUE, _FALSE = {"true", "1"}, {"false", "0"}


def read_votes(
    path: Path, blind_only: bool = False, columns: Mapping[str, str] | None = None
) -> tuple[Votes, list[str]]:
    """The votes, and notes on the rows that were left out. Of an annotator's votes on an item, the last counts.

    An export's rows count as they do in the store: rulings, imported labels, gold checks and withdrawn answers do not.
    """
    table = Table(path, _COLUMNS | _EXPORT_COLUMNS, frozenset(_COLUMNS), columns=columns or {})
    votes: dict[tuple[str, str], str] = {}
    last_kind: dict[tuple[str, str], str] = {}
    last_round: dict[tuple[str, str], str] = {}
    spellings: dict[str, str] = {}
    titles: dict[str, str] = {}
    problems, exported_rows = [], 0
    for number, record in records(table):
        try:
            if isinstance(record, InputError):
                raise record
            item, annotator, kind = (cell_text(record.get(name)) for name in ("item", "annotator", "kind"))
            labels = {
                spellings.setdefault(label.casefold(), label.replace("|", "/").replace(KEY_SEPARATOR, " "))
                for label in cell_list(record.get("labels"))
            }
            category = ""
            if kind in _ANSWER_KINDS | _OTHER_KINDS:
                exported_rows += 1
                category, blind, gold, title = (
                    cell_text(record.get(name)) for name in ("category", "blind", "gold", "title")
                )
                if kind in _OTHER_KINDS or gold.lower() in _TRUE:
                    continue
                if titles.setdefault(item, title) != title:  # two catalogues used the same id
                    item = f"{item} ({title})"
                own_round = cell_text(record.get("round"))
                if kind == "skip" and last_round.get((item, annotator), own_round) != own_round:
                    continue  # it withdraws no answer of another round
                last_kind[item, annotator], last_round[item, annotator] = kind, own_round
                if blind_only and blind.lower() in _FALSE:
                    continue
                if labels:  # a file does not name a sub-genre's parent
                    labels |= {KEY_SEPARATOR + name for name in cell_list(record.get("subgenres"))}
                votes.pop((item, annotator), None)
                if kind != "label":
                    continue
            if not (item and annotator and labels):
                raise InputError("The item, the annotator or the labels are missing.")
            if (item, annotator) in votes:
                problems.append(f"Row {number}: it replaces {annotator}'s earlier vote on {item}.")
            votes[item, annotator] = "|".join([category, *sorted(labels)])
        except InputError as error:
            problems.append(f"Row {number}: {error}")
    votes = {key: vote for key, vote in votes.items() if last_kind.get(key) != "skip"}
    if exported_rows > len(votes):
        problems.append(
            f"{exported_rows - len(votes):,} of {exported_rows:,} rows are not votes: rulings, imported labels, skips, "
            f"referrals, gold checks{', answers that were not blind' * blind_only} and earlier revisions."
        )
    if missing := [name for name in _COLUMNS if name not in table.mapping]:
        raise InputError(f"{path.name} has no rows with the column {missing[0]}.")
    if not votes:
        raise InputError(f"{path.name} holds no usable vote. {' '.join(problems[:1])}")
    items, annotators = zip(*votes, strict=True)
    return Votes.of(items, annotators, votes.values()), problems
