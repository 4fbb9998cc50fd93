"""Retraining the shipped weights."""

import json
from dataclasses import replace

import numpy as np
import psutil
import pytest
from sqlalchemy import select

from annotation import scheme
from annotation.books.editing import edit_book
from annotation.errors import ThrottledError
from annotation.jobs import candidate, runner, scoring
from annotation.jobs.snapshot import Snapshot
from annotation.labelling import review
from annotation.labelling.ordering import usefulness
from annotation.projects.taxonomy_edits import Edit, edit_taxonomy
from annotation.store import schema
from imagine import Book, load_model
from imagine.books.samples import example_books, sample_books
from imagine.evaluation.comparison import compare
from imagine.model import registry
from imagine.taxonomies.taxonomy import Labels
from tests.support.corpus import PHRASES, made_up_books
from tests.support.server import wait_for
from tests.support.team import add_books, add_people, add_person, answer, configure, label_all, labelled_rows, rows

SAMPLE_TEXTS = [Book(title=book.title, blurb=book.blurb) for book in sample_books()]


def test_a_house_rule_is_learned_goes_live_and_is_rolled_back(sqlite_project, cli, model, home):
    add_books(sqlite_project, made_up_books(240, house_rule=True))
    result = json.loads(cli("retrain", "--json").stdout)
    assert (result["parent"], result["live"]) == (model.version, True)
    unseen = made_up_books(36, seed=1, house_rule=True)
    predictions = load_model().predict(unseen)
    assert {p["model"] for p in predictions} == {result["version"]}
    assert ["Travel" in p["genres"] for p in predictions] == ["travel" in book.genres for book in unseen]
    assert load_model().score_one(unseen[0]).inputs.known_author[0]
    snapshot = (home / "models" / result["version"] / "labels.jsonl").read_text()
    assert len(snapshot.splitlines()) == 240 and "detective" not in snapshot
    assert result["version"] in cli("models", "list").stdout
    cli("models", "use", model.version)
    assert registry.live_folder() == registry.SHIPPED


@pytest.mark.parametrize("full", [False, True])
def test_two_genres_do_not_wipe_out_the_others(sqlite_project, model, full):
    add_books(sqlite_project, made_up_books(60, kinds=tuple(PHRASES)[2:4]))
    snapshot, before = Snapshot.take(sqlite_project), model.score(SAMPLE_TEXTS)
    retrained = candidate.retrained(model, snapshot.entries, snapshot.taxonomy, full)
    after = retrained.score(SAMPLE_TEXTS)
    changed = before.predicted != after.predicted
    assert changed[:, model.taxonomy.tree.genres].sum() <= 4 and changed.sum() <= 0.1 * before.predicted.sum()
    assert (retrained.bundle.encoders.text.identity != model.bundle.encoders.text.identity) == full
    assert (model.score(SAMPLE_TEXTS).scores == before.scores).all()


def test_a_genre_that_the_team_adds_is_learned(sqlite_project, model):
    with sqlite_project.store.read() as db:
        source = scheme.current_scheme(db, sqlite_project).taxonomy_text
    scheme.set_taxonomy(
        sqlite_project, source.replace("[[genres]]", '[[genres]]\nid = "cosy"\nname = "Cosy"\n\n[[genres]]', 1)
    )
    books = made_up_books(90)
    add_books(
        sqlite_project,
        [Book(**vars(book) | {"genres": [*book.genres, *["cosy"] * ("food" in book.genres)]}) for book in books],
    )
    snapshot, unseen = Snapshot.take(sqlite_project), made_up_books(12, seed=1)
    predictions = candidate.retrained(model, snapshot.entries, snapshot.taxonomy).predict(unseen)
    assert ["Cosy" in p["genres"] for p in predictions] == ["food" in book.genres for book in unseen]


def test_a_node_that_is_added_at_the_fourth_level_and_moved_is_learned_in_its_place(sqlite_project, model):
    project, books = sqlite_project, made_up_books(90)
    edit_taxonomy(project, Edit(action="add", node="business", name="Kitchen"))
    edit_taxonomy(project, Edit(action="add", node="Kitchen", name="Bread"))
    add_books(project, [replace(book, genres=["Bread"]) if "food" in book.genres else book for book in books])
    edit_taxonomy(project, Edit(action="move", node="Kitchen", target="food"))
    snapshot, unseen = Snapshot.take(project), made_up_books(12, seed=1)
    predictions = candidate.retrained(model, snapshot.entries, snapshot.taxonomy).predict(unseen)
    path = ["non-fiction", "Cookbooks & Food & Wine", "Kitchen", "Bread"]
    assert [path in [s["path"] for s in p["subjects"]] for p in predictions] == ["food" in b.genres for b in unseen]


def test_the_most_useful_book_is_the_one_that_the_model_is_unsure_of(model):
    clear, vague, junk = usefulness(
        model.score([example_books()[2], Book(title="The Long Road"), Book(blurb="Paperback, good condition")])
    )
    assert vague > clear > junk == 0


def test_with_too_little_evidence_it_says_how_many_more_books():
    assert candidate.judge(None)["more_books"] == 150
    unsure = candidate.judge({"books": 50, "gain": 2.0, "interval": [-2.0, 6.0]})
    assert (unsure["better"], unsure["more_books"]) == (False, 750)
    assert candidate.judge({"books": 50, "gain": -1.0, "interval": [-3.0, 1.0]})["verdict"].startswith("Not better")
    assert candidate.judge({"books": 50, "gain": 2.0, "interval": [0, 5.0]})["more_books"] == 250
    tiny = candidate.judge({"books": 400, "gain": 0.02, "interval": [-1.0, 1.0]})
    assert tiny["verdict"].startswith("No clear difference") and "more labelled" not in tiny["verdict"]


@pytest.mark.parametrize("ending", ["cancelled", "failed"])
def test_a_cancelled_or_killed_job_leaves_the_live_model_alone(project, ending):
    add_books(project, made_up_books(60))
    job = runner.start(project, "quick")
    with pytest.raises(ThrottledError):
        runner.start(project, "quick")
    [worker] = [child for child in psutil.Process().children() if "annotation.jobs.worker" in child.cmdline()]
    runner.cancel(project) if ending == "cancelled" else worker.kill()
    wait_for(lambda: not worker.is_running() and runner.status_of(project, job).status == ending)
    assert list(registry.versions()) == [registry.verified(registry.live_folder()).version]


def test_a_job_whose_starter_died_is_marked_failed(project):
    with project.store.write() as db:
        db.execute(schema.job.insert().values(project_id=1, kind="quick", status="running", created=0))
    assert runner.recent(project)[0].status == "failed"


def test_retraining_starts_after_every_n_new_books(sqlite_project):
    add_books(sqlite_project, 3)
    configure(sqlite_project, retrain_every=3)
    runner.start_what_is_due(sqlite_project)
    assert not runner.recent(sqlite_project)
    label_all(sqlite_project, *add_people(sqlite_project, 1), lambda book: answer(book, "teen"))
    runner.start_what_is_due(sqlite_project)
    wait_for(lambda: runner.recent(sqlite_project)[0].status != "running")
    runner.start_what_is_due(sqlite_project)
    [job] = runner.recent(sqlite_project)
    assert "needs 5 labelled books" in job.result["error"]


def test_suggestions_the_model_order_and_doubts(project):
    wrong = Book(id="wrong", blurb=example_books()[2].blurb, category="fiction", genres=["romance"])
    add_books(project, [*made_up_books(11), wrong])
    configure(project, queue_order="model")
    scoring.suggest(project)
    assert "mystery" in labelled_rows(project, schema.suggestion, book_id=1)[0].genres
    ranked = rows(
        project, select(schema.suggestion.c.usefulness, schema.book.c.id).join(schema.book).order_by(schema.book.c.rank)
    )
    held_out = {entry.book_id for entry in Snapshot.take(project).entries if entry.held_out}
    worth = [value for value, book_id in ranked if book_id not in held_out]
    assert len(set(worth)) > 6 and worth == sorted(worth, reverse=True)
    scoring.check_labels(project)
    case = review.next_case(project, add_person(project, "Rev", "reviewer")[0], "doubted")["case"]
    assert case["book"]["record_id"] == "wrong" and "non-fiction" in case["doubt"]


def test_imported_labels_make_retraining_due_and_an_edit_makes_suggestions_due(project, monkeypatch):
    started = []
    monkeypatch.setattr(runner, "_supervise", lambda own, job, process, lock: (started.append(job), lock.release()))
    monkeypatch.setattr(runner.subprocess, "Popen", lambda *_, **__: None)

    def due():
        before = len(started)
        runner.start_what_is_due(project)
        jobs = runner.recent(project, 100)
        wait_for(lambda: len(started) == len(jobs))
        with project.store.write() as db:
            db.execute(schema.job.update().values(status="done"))
        return jobs[0].kind if len(started) > before else None

    configure(project, retrain_every=6, suggestion_share=1)
    add_books(project, made_up_books(6))
    assert [due(), due(), due()] == ["quick", "suggest", None]
    edit_book(project, 1, {"blurb": "Soups and stews."})
    assert [due(), due()] == ["suggest", None]


def test_sub_genres_are_doubted_and_count_in_a_comparison(model):
    output = model.score([example_books()[1]])
    [path, *_] = (subject["path"] for subject in model.predict([example_books()[1]])[0]["subjects"])
    tree, scores = model.taxonomy.tree, output.scores[0, output.route[0]]
    siblings = [k for k, node in enumerate(tree.nodes) if node.level == 2 and node.path[:2] == path[:2]]
    true = output.predicted.copy()
    true[0, unlikely := min(siblings, key=scores.__getitem__)] = True
    labels = Labels(true, np.ones_like(true))
    assert tree.nodes[unlikely].name in scoring.contradictions(output, labels)[0][2]
    assert compare(labels, output, output, all_levels=True)["first"] < compare(labels, output, output)["first"] == 100
