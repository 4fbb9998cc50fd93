import json

import krippendorff
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nltk.metrics import masi_distance
from nltk.metrics.agreement import AnnotationTask

from annotation.agreement.measure import measure
from annotation.agreement.study import Study
from annotation.consensus.votes import Votes
from annotation.labelling import exposure, review
from imagine.taxonomies.taxonomy import load_taxonomy
from tests.support.team import add_books, add_people, add_person, answer, configure, hand_in, held, label_all

TAXONOMY = load_taxonomy()
ANSWERS = st.tuples(
    st.sampled_from(TAXONOMY.category_ids), st.frozensets(st.sampled_from(["arts", "food", "meta", "teen"]), min_size=1)
)
TEAMS = st.dictionaries(st.tuples(st.integers(0, 7), st.integers(0, 3)), ANSWERS, min_size=12)


def votes_of(answers):
    texts = ["|".join([category, *sorted(genres)]) for category, genres in answers.values()]
    return Votes.of(*zip(*answers, strict=True), texts, TAXONOMY)


@given(TEAMS, st.sampled_from(["hierarchy", "masi"]))
def test_the_set_alpha_equals_nltk(answers, distance):
    def nodes(category, genres):
        return genres if distance == "masi" else frozenset({category, *((category, genre) for genre in genres)})

    alpha = measure(votes_of(answers), distance)["alpha"]
    shared = {key: nodes(*value) for key, value in answers.items() if sum(key[0] == other[0] for other in answers) > 1}
    if len(set(shared.values())) < 2:
        assert alpha is None
    else:
        task = AnnotationTask([(coder, item, value) for (item, coder), value in shared.items()], masi_distance)
        assert alpha == pytest.approx(task.alpha())


@given(TEAMS)
def test_an_unlabelled_book_is_missing_and_not_a_no(answers):
    matrix = np.full((4, 8), np.nan)
    for (item, coder), (_, genres) in answers.items():
        matrix[coder, item] = "arts" in genres
    shared = matrix[:, (~np.isnan(matrix)).sum(0) > 1]
    found = measure(votes_of(answers))["per_label"]["arts"]
    assert found["books"] == shared.shape[1]
    assert found["prevalence"] == pytest.approx(np.nanmean(shared))
    varied = 0 < np.nanmean(shared) < 1
    assert found["alpha"] == (
        pytest.approx(krippendorff.alpha(matrix, level_of_measurement="nominal")) if varied else None
    )


def test_the_interval_covers_the_true_alpha_about_95_times_in_100():
    rng, covered = np.random.default_rng(0), 0
    for _ in range(100):  # each answer copies the truth four times in five, so alpha is 0.8 squared
        said = np.where(rng.random((120, 3)) < 0.8, rng.integers(4, size=(120, 1)), rng.integers(4, size=(120, 3)))
        low, high = measure(Votes.of(*np.indices(said.shape).reshape(2, -1), [f"|{value}" for value in said.flat]))[
            "interval"
        ]
        covered += low <= 0.64 <= high
    assert 88 <= covered <= 99


def test_an_undefined_alpha_says_why(store):
    assert "two people" in Study(store).report["undefined"]
    add_books(store, 3)
    for person in add_people(store, 2):
        label_all(store, person, lambda book: answer(book, "teen"))
    report = Study(store).report
    assert (report["alpha"], report["raw_agreement"], report["level1"]["alpha"]) == (None, 1, None)
    assert "the same" in report["undefined"]


def test_a_revision_after_seeing_others_is_not_blind(store):
    add_books(store, 4)
    (reviewer, _), [other] = add_person(store, "Rev", "reviewer"), add_people(store, 1)
    label_all(store, other, lambda book: answer(book, "teen" if book % 2 else "arts"))
    label_all(store, reviewer, lambda book: answer(book, "teen" if book < 4 else "arts"))
    before = Study(store)
    assert before.books_behind("people", 0, 1)[1] == [2]
    assert before.books_behind("confused", *before.report["confused"][0]["places"])[1] == [2]
    exposure.record(store, reviewer, [2])
    hand_in(store, reviewer, answer(2, "arts"))
    assert Study(store).report["alpha"] == before.report["alpha"] < 1
    hand_in(store, other, answer(2, "teen"))
    assert Study(store).report["alpha"] == 1


def test_accuracy_on_gold(store):
    add_books(store, 1)
    configure(store, gold_share=1)
    review.rule(
        store,
        add_person(store, "Rev", "reviewer")[0],
        review.Ruling(book=1, category="fiction", genres=["teen"], gold=True),
    )
    [person] = add_people(store, 1)
    hand_in(store, person, answer(*held(store, person), "teen", "arts"))
    [listed] = Study(store).report["annotators"]
    assert (listed["gold_books"], listed["gold_category"], listed["gold_f1"]) == (1, 1, pytest.approx(2 / 3))


def test_a_votes_file_on_the_command_line(cli, tmp_path):
    (tmp_path / "votes.csv").write_text(
        "Votes\nItem;Annotator;Labels\n1;a;x\n1;b;X\n2;a;y\n2;b;y\n\n3;a;x\n3;b;y\n3;c;y\n4;a;\n"
    )
    result = cli("agreement", "--votes", tmp_path / "votes.csv", "--json")
    report = json.loads(result.stdout)
    assert (report["distance"], report["alpha"], list(report["per_label"])) == (
        "nominal",
        pytest.approx(0.5),
        ["x", "y"],
    )
    assert "Row 11" in result.stderr
    cli("consensus", "--votes", tmp_path / "votes.csv", "--out", tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().split() == ["item,labels", "1,x", "2,y", "3,y"]
