import random
from collections import Counter
from itertools import permutations
from types import SimpleNamespace

import pytest

from annotation.agreement.measure import measure
from annotation.consensus.votes import Votes
from imagine import Book, load_model
from imagine.evaluation.inspection import Inspection
from imagine.taxonomies.reading import taxonomy_of_names
from imagine_app.ui.charts.agreement import per_genre
from imagine_app.ui.charts.report import sections

NAMES = [f"shelf{number}" for number in range(150)]


def drawn(chart):
    return chart.figure["layout"]["yaxis"]["ticktext"]


@pytest.mark.parametrize("used", [30, 150])
def test_an_evaluation_draws_the_most_used_labels_says_so_and_keeps_all_in_the_csv(used, tmp_path):
    (shelves := tmp_path / "shelves.csv").write_text("\n".join(["name", *NAMES]))
    names, rng = NAMES[:used], random.Random(used)
    truth = [[name] for name in names] + [rng.sample(names[-20:], 3) for _ in range(40)]
    truth += [names[at : at + 2] for at in range(0, used, 2)]
    books = [Book(title="A book", genres=genres) for genres in truth]
    views = Inspection(books, load_model(taxonomy=shelves).score(books)).views
    charts = {chart.title: chart for group in sections(views).values() for chart in group}

    for title, most in {"F1 by genre": 120, "Branches by genre": 120, "Genres that go together": 30}.items():
        chart = charts[title]
        assert len(drawn(chart)) == min(most, used) and set(names[-20:]) <= set(drawn(chart))
        assert (f"{most} of {used}" in chart.caption) == (used > most)
        assert {row["genre"] for row in chart.rows} == set(names)
    together = {(row["genre"], row["also"]): row["books"] for row in charts["Genres that go together"].rows}
    assert together == Counter(pair for genres in truth for pair in permutations(genres, 2))


def test_agreement_draws_the_most_used_labels_says_so_and_keeps_all_in_the_csv():
    given = NAMES * 6 + NAMES[-30:]
    answers = [(book, person, f"|{name}") for book, name in enumerate(given) for person in range(2)]
    votes = Votes.of(*zip(*answers, strict=True), taxonomy_of_names(";".join(NAMES)))
    chart = per_genre(SimpleNamespace(report=measure(votes)))
    assert set(drawn(chart)) == set(NAMES[-30:]) and "30 of 150" in chart.caption
    assert {row["genre"] for row in chart.rows} == set(NAMES)
