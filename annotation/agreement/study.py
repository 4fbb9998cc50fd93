"""A project's agreement study: alpha overall and by genre, annotator and period, and the books behind each figure."""

from dataclasses import asdict
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csc_array, triu
from sqlalchemy import select

from annotation.agreement.accuracy import NO_GOLD, gold_accuracy, suggestion_acceptance
from annotation.agreement.alpha import SetAgreement
from annotation.agreement.by_round import round_answers
from annotation.agreement.distance import Distance
from annotation.agreement.kappa import cohen_kappas
from annotation.agreement.measure import measure, plain_name
from annotation.consensus.stored_votes import blind_votes, read_stored_votes
from annotation.projects.labels import names_by_key
from annotation.projects.project import Project
from annotation.scheme import current_taxonomy
from annotation.store.schema import person

_MAX_PERIODS = 12
_MAX_CONFUSED_PAIRS = 12
_DAY = 86400


def with_nulls(frame: pd.DataFrame) -> pd.DataFrame:
    """None in place of NaN, for JSON."""
    return frame.astype(object).where(frame.notna(), None)


class Study:
    """All figures but those on suggestions and gold use blind answers: for each person and book, the last revision
    made before they saw a suggestion or anyone else's labels. With a `round_id`, their first answer in that round."""

    def __init__(self, project: Project, distance: Distance = "hierarchy", round_id: int | None = None) -> None:
        with project.store.read() as db:
            self._names = pd.read_sql(select(person.c.id, person.c.name), db, index_col="id")["name"]
            if round_id:
                answers, taxonomy = round_answers(db, project, round_id)
                self.votes, self._blind = blind_votes(answers, taxonomy)
                self._suggested_votes, self._suggested = blind_votes(answers[:0], taxonomy)
                self._gold, self._acceptance = NO_GOLD, pd.DataFrame()  # a round has no gold checks or suggestions
            else:
                taxonomy = current_taxonomy(db, project)
                self.votes, self._blind = read_stored_votes(db, project, taxonomy, "blind")
                self._suggested_votes, self._suggested = read_stored_votes(db, project, taxonomy, "suggested")
                self._gold, self._acceptance = gold_accuracy(db, project), suggestion_acceptance(db, project)
        self.distance, self.sets = distance, SetAgreement(self.votes, distance)
        names = names_by_key(taxonomy.tree)
        self.genres = [names.get(key) or plain_name(key) for key in self.votes.labels]  # at every depth

    @cached_property
    def report(self) -> dict[str, Any]:
        shown = asdict(SetAgreement(self._suggested_votes, self.distance).alpha()) | {"answers": len(self._suggested)}
        pairs = self.pairwise.drop(columns="total").reset_index().query("first < second")
        return measure(self.votes, self.distance, self.genres, self.sets) | {
            "over_time": self._over_time(),
            "confused": self._confused(),
            "annotators": with_nulls(self._annotators()).to_dict("records"),
            "pairs": with_nulls(pairs).to_dict("records"),
            "suggestions": {"shown": shown, "acceptance": with_nulls(self._acceptance).to_dict("index")},
        }

    @cached_property
    def _answer_pairs(self) -> pd.DataFrame:
        """Every two answers on one book: the item, the two people's ids, and the answers' similarity."""
        votes, (first, second) = self.sets.votes, self.sets.votes.pairs
        people = np.array(votes.annotators, np.int32)[votes.annotator]
        columns = {"item": votes.item[first], "first": people[first], "second": people[second]}
        return pd.DataFrame(columns | {"similarity": 1 - self.sets.distances})

    @cached_property
    def pairwise(self) -> pd.DataFrame:
        """For every two names, in both orders: their shared `books`, their answers' mean similarity, `agreement`,
        and `cohen_kappa`."""
        sums = self._answer_pairs.groupby(["first", "second"]).similarity.agg(books="size", total="sum")
        sums = pd.concat([sums, sums.swaplevel()]).groupby(level=[0, 1]).sum()
        kappas = cohen_kappas(self.votes, self.votes.choice).kappa.rename(self.votes.annotators.__getitem__)
        kappas = pd.concat([kappas, kappas.swaplevel()]).reindex(sums.index)
        table = sums.assign(agreement=sums.total / sums.books, cohen_kappa=kappas)
        return table.rename(self._names).rename_axis(["first", "second"])

    def _annotators(self) -> pd.DataFrame:
        answers = pd.concat([self._blind, self._suggested])
        timed = answers.seconds.where(answers.seconds > 0).groupby(answers.person)
        table = timed.agg(answers="size", median_seconds="median").join(self._gold, how="outer").rename(self._names)
        shared = self.pairwise.groupby("first").sum()
        table = table.assign(comparisons=shared.books, agreement=shared.total / shared.books)
        counts = ["answers", "comparisons", "gold_books"]
        table[counts] = table[counts].astype(float).fillna(0).astype(int)
        return table.sort_index(key=lambda names: names.map(str.casefold)).reset_index(names="name")

    @cached_property
    def _period(self) -> np.ndarray:
        """For each item, the first day of the period in which its last answer came."""
        days = self._blind.created.groupby(self.votes.item).max() // _DAY
        length = (days.max() - days.min()) // _MAX_PERIODS + 1
        return (days - (days - days.min()) % length).to_numpy(np.int64).astype("datetime64[D]")

    def _over_time(self) -> list[dict[str, Any]]:
        return [
            {"start": int(day.astype(int)) * _DAY, "from": str(day)} | asdict(self.sets.alpha(self._period == day))
            for day in np.unique(self._period[self.votes.per_item >= 2])
        ]

    @cached_property
    def _differences(self) -> tuple[np.ndarray, csc_array, csc_array]:
        """For each pair of differing answers: the item, and the genres that only the first, and only the second, has."""
        votes, differ = self.sets.votes, self.sets.distances > 0
        first, second = (rows[differ] for rows in votes.pairs)
        one, other = votes.choice_labels[votes.choice[first]], votes.choice_labels[votes.choice[second]]
        both = one * other
        return votes.item[first], (one - both).tocsc(), (other - both).tocsc()

    def _confused_items(self, a: int, b: int) -> np.ndarray:
        item, one, other = self._differences
        return np.unique(item[(one[:, [a]] * other[:, [b]] + one[:, [b]] * other[:, [a]]).nonzero()[0]])

    def _confused(self) -> list[dict[str, Any]]:
        """Among genres, and among the children of one node."""
        _, one, other = self._differences
        counts, parent = triu(one.T @ other + other.T @ one, 1).tocoo(), self.votes.label_parent
        times = pd.Series(counts.data.astype(int), [counts.row, counts.col])
        times = times[parent[counts.row] == parent[counts.col]].sort_index()
        return [
            {"genres": [self.genres[a], self.genres[b]], "times": count, "books": len(self._confused_items(a, b))}
            for (a, b), count in times[times > 0].nlargest(_MAX_CONFUSED_PAIRS).items()
        ]

    def books_behind(self, view: str, first: str, second: str = "") -> tuple[str, list[int]]:
        """A heading and book ids, most disputed first, for a "genre", two "people", a "period" or two "confused" genres.

        `first` and `second` are their names, or the period's first day.
        """
        votes, genres = self.sets.votes, [place for place, name in enumerate(self.genres) if name in {first, second}]
        if view == "genre":
            given = self.votes.label_counts[:, genres].sum(1)
            heading, items = f"People differ on {first}", np.flatnonzero((given > 0) & (given < votes.per_item))
        elif view == "people":
            pairs, people = self._answer_pairs, self._names.index[self._names.isin([first, second])]
            theirs = pairs["first"].isin(people) & pairs["second"].isin(people)
            heading, items = f"{first} and {second} differ", pairs["item"][theirs & (pairs.similarity < 1)].to_numpy()
        elif view == "period":
            heading = f"Finished in the period from {first}"
            items = np.flatnonzero((self._period == np.datetime64(first)) & (votes.per_item > 0))
        else:
            heading = f"One chose {first}, another {second}"
            items = self._confused_items(*genres) if len(genres) == 2 else np.zeros(0, int)
        ranked = items[np.argsort(-self.sets.disagreement[items] / votes.per_item[items], kind="stable")]
        return heading, [votes.items[item] for item in ranked]
