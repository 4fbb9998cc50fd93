import json
import random

import krippendorff
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nltk.metrics import masi_distance
from nltk.metrics.agreement import AnnotationTask
from sklearn.metrics import cohen_kappa_score

from annotation.agreement.measure import measure
from annotation.agreement.study import Study
from annotation.consensus.votes import Votes
from annotation.labelling import exposure, review
from imagine import Book
from imagine.taxonomies.reading import load_taxonomy
from tests.support.team import add_books, add_people, add_person, answer, configure, hand_in, held, label_all, suggest

TAXONOMY = load_taxonomy()
ANSWERS = st.tuples(
    st.sampled_from(TAXONOMY.category_ids),
    st.frozensets(st.sampled_from(["arts", "food", "teen", "teen\ta", "teen\ta\tb", "teen\tc"]), min_size=1).map(
        lambda keys: frozenset(
            key[: end + 1].strip() for key in keys for end in range(len(key)) if key[end + 1 : end + 2] in "\t"
        )
    ),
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
def test_each_level_is_measured_on_the_answers_cut_off_there(answers):
    levels = measure(votes_of(answers))["levels"]
    assert [level["name"] for level in levels] == ["category", "genres", "sub-genres", "level 4"][: len(levels)]
    for tabs, level in enumerate(levels[1:]):
        reached = {item for (item, _), (_, keys) in answers.items() if any(key.count("\t") == tabs for key in keys)}
        cut = {
            key: (category, {own for own in keys if own.count("\t") <= tabs})
            for key, (category, keys) in answers.items()
            if key[0] in reached
        }
        expected = measure(votes_of(cut))
        for figure in ("alpha", "books", "fleiss_kappa", "cohen_kappa"):
            assert level[figure] == pytest.approx(expected[figure])


def test_the_kappas_equal_nltk_and_scikit_learn():
    rng = np.random.default_rng(0)
    said = np.where(
        rng.random((60, 3)) < 0.6, rng.integers(4, size=(60, 1)), rng.integers(4, size=(60, 3)) // [1, 2, 1]
    )
    votes = [(item, coder, said[item, coder]) for item in range(60) for coder in rng.permutation(3)]
    items, coders, values = zip(*votes, strict=True)
    found = measure(Votes.of(items, coders, [f"|{value}" for value in values]))
    assert found["fleiss_kappa"] == pytest.approx(AnnotationTask([(c, i, v) for i, c, v in votes]).pi())
    pairs = [cohen_kappa_score(said[:, a], said[:, b]) for a, b in ((0, 1), (0, 2), (1, 2))]
    assert found["cohen_kappa"] == pytest.approx(np.mean(pairs))
    binary = AnnotationTask([(c, i, v == 1) for i, c, v in votes])
    assert found["per_label"]["1"]["fleiss_kappa"] == pytest.approx(binary.pi())


def test_sub_genres_have_their_own_figures_and_books(project):
    add_books(project, 4)
    ann, bo = add_people(project, 2)
    label_all(project, ann, lambda book: answer(book, "Epic Fantasy" if book < 4 else "teen"))
    label_all(project, bo, lambda book: answer(book, {3: "Urban Fantasy", 4: "teen"}.get(book, "Epic Fantasy")))
    study = Study(project)
    genres, subgenres = study.report["levels"][1:]
    assert (genres["alpha"], genres["books"], subgenres["books"], subgenres["raw_agreement"]) == (
        1,
        4,
        3,
        pytest.approx(2 / 3),
    )
    assert [name for name, entry in study.report["per_label"].items() if entry["subgenre"]] == [
        "Epic Fantasy",
        "Urban Fantasy",
    ]
    assert study.report["confused"] == [{"genres": ["Epic Fantasy", "Urban Fantasy"], "times": 1, "books": 1}]
    assert study.books_behind("genre", "Urban Fantasy")[1] == [3]
    [pair] = study.report["pairs"]
    assert pair["cohen_kappa"] == pytest.approx(cohen_kappa_score(list("eeet"), list("eeut")))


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


def test_an_undefined_alpha_says_why(project):
    assert "two people" in Study(project).report["undefined"]
    add_books(project, 3)
    for person in add_people(project, 2):
        label_all(project, person, lambda book: answer(book, "teen"))
    report = Study(project).report
    assert (report["alpha"], report["raw_agreement"], report["level1"]["alpha"]) == (None, 1, None)
    assert "the same" in report["undefined"]


def test_a_revision_after_seeing_others_is_not_blind(project):
    add_books(project, 4)
    (reviewer, _), [other] = add_person(project, "Rev", "reviewer"), add_people(project, 1)
    label_all(project, other, lambda book: answer(book, "teen" if book % 2 else "arts"))
    label_all(project, reviewer, lambda book: answer(book, "teen" if book < 4 else "arts"))
    before = Study(project)
    assert before.books_behind("people", "Rev", other.name)[1] == [2]
    assert before.books_behind("confused", *before.report["confused"][0]["genres"])[1] == [2]
    exposure.record(project, reviewer, [2])
    hand_in(project, reviewer, answer(2, "arts"))
    assert Study(project).report["alpha"] == before.report["alpha"] < 1
    hand_in(project, other, answer(2, "teen"))
    assert Study(project).report["alpha"] == 1


def test_accuracy_on_gold(project):
    add_books(project, 1)
    configure(project, gold_share=1)
    review.rule(
        project,
        add_person(project, "Rev", "reviewer")[0],
        review.Ruling(book=1, category="fiction", genres=["teen"], gold=True),
    )
    [person] = add_people(project, 1)
    hand_in(project, person, answer(*held(project, person), "teen", "arts"))
    [listed] = Study(project).report["annotators"]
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


@pytest.mark.parametrize(("books", "lowest"), [(1, None), (2, 0.16), (10, 0.69), (100, 0.96)])
def test_full_agreement_on_a_genre_is_only_as_sure_as_its_books_are_many(books, lowest):
    said = {(item, coder): ("fiction", {"arts" if item < books else "teen"}) for item in range(300) for coder in (0, 1)}
    found = measure(votes_of(said))["per_label"]["arts"]
    assert found["interval"] == (lowest and (pytest.approx(lowest, abs=0.01), 1))
    assert ("Too few books" in str(found["warning"])) == (books == 1)


def test_a_genre_of_one_book_shows_no_alpha_on_the_command_line(cli, tmp_path):
    votes = (f"{item},{coder},{'rare' if item == 0 else item % 2}\n" for item in range(9) for coder in "ab")
    (tmp_path / "votes.csv").write_text("item,annotator,labels\n" + "".join(votes))
    output = cli("agreement", "--votes", tmp_path / "votes.csv").stdout
    assert next(line for line in output.splitlines() if line.startswith("rare")).split()[1:3] == ["-", "-"]
    assert "Too few books" in output


def test_the_figures_by_person_period_and_suggestion(project):
    add_books(project, 3)
    ann, bo, cy = add_people(project, 3)
    label_all(project, ann, lambda book: answer(book, "teen", seconds=book))
    label_all(project, bo, lambda book: answer(book, "teen" if book == 1 else "arts"))
    suggest(project, (1, 2, 3), "teen")
    configure(project, suggestion_share=1)
    label_all(project, cy, lambda book: answer(book, "teen", *["food"] * (book == 3), seconds=9))
    study = Study(project, "masi")
    report = json.loads(json.dumps(study.report, allow_nan=False))
    no_gold = {"gold_books": 0, "gold_f1": None, "gold_category": None}
    third = pytest.approx(1 / 3)
    assert report["annotators"] == [
        {"name": ann.name, "answers": 3, "median_seconds": 2, "comparisons": 3, "agreement": third} | no_gold,
        {"name": bo.name, "answers": 3, "median_seconds": None, "comparisons": 3, "agreement": third} | no_gold,
        {"name": cy.name, "answers": 3, "median_seconds": 9, "comparisons": 0, "agreement": None} | no_gold,
    ]
    assert report["suggestions"]["acceptance"] == {
        "shown": {"answers": 3, "identical": pytest.approx(2 / 3), "f1": pytest.approx(6 / 7)},
        "hidden": {"answers": 6, "identical": pytest.approx(2 / 3), "f1": pytest.approx(2 / 3)},
    }
    assert report["confused"] == [{"genres": ["Arts & Photography", "Teen & Young Adult"], "times": 2, "books": 2}]
    [period] = report["over_time"]
    assert study.books_behind("period", period["from"])[1] == [2, 3, 1]
    assert study.books_behind("genre", "Arts & Photography")[1] == [2, 3]
    assert study.books_behind("genre", "Renamed since")[1] == study.books_behind("people", ann.name, "Gone")[1] == []


@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".parquet"])
def test_the_stores_own_export_gives_the_stores_agreement(sqlite_project, cli, tmp_path, suffix):
    project, rng = sqlite_project, random.Random(0)
    add_books(
        project, [Book(id=str(n % 11), title=f"Book {n}", category="fiction", genres=["meta"]) for n in range(12)]
    )
    reviewer, (*team, late) = add_person(project, "Rev", "reviewer")[0], add_people(project, 3)

    def any_answer(book):
        kind, category = rng.choice(["label"] * 6 + ["skip", "refer"]), rng.choice(TAXONOMY.category_ids)
        return answer(book, *rng.sample(["arts", "food", "teen"], rng.randint(1, 2)), kind=kind, category=category)

    for person in (*team, reviewer):
        label_all(project, person, any_answer)
        exposure.record(project, person, range(1, 5))
        hand_in(project, person, *map(any_answer, range(1, 9)))
    for book in (1, 2, 9):
        review.rule(project, reviewer, review.Ruling(book=book, category="fiction", genres=["humor"], gold=True))
    configure(project, gold_share=1)
    hand_in(project, late, *map(any_answer, held(project, late)))
    cli("books", "export", "--what", "answers", "--out", out := tmp_path / f"answers{suffix}")
    result, own = cli("agreement", "--votes", out, "--json"), Study(project).report
    found = json.loads(result.stdout)
    assert (found["answers"], found["books"], found["alpha"]) == (
        own["answers"],
        own["books"],
        pytest.approx(own["alpha"]),
    )
    assert found["level1"]["alpha"] == pytest.approx(own["level1"]["alpha"])
    assert len(found["per_label"]) == 3 and "rows are not votes" in result.stderr


def test_a_votes_file_with_its_own_headers(cli, tmp_path):
    (votes := tmp_path / "votes.csv").write_text("Werk,Wer,Urteil\na,x,yes\na,y,yes\nb,x,no\nb,y,no\n")
    chosen = [f"--column={pair}" for pair in ("item=Werk", "annotator=2", "labels=Urteil")]
    assert json.loads(cli("agreement", "--votes", votes, *chosen, "--json").stdout)["alpha"] == 1
    assert "2 items" in cli("consensus", "--votes", votes, *chosen, "--out", tmp_path / "out.csv").stdout
