import json
import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import select

from annotation import scheme
from annotation.accounts import people
from annotation.agreement.by_round import round_agreement
from annotation.agreement.methods import project_methods, round_methods
from annotation.agreement.study import Study
from annotation.consensus import final
from annotation.errors import ConflictError, NotFoundError
from annotation.labelling import exposure, review, rounds, screen
from annotation.labelling.round_books import Selection
from annotation.projects.directory import create_project
from annotation.projects.taxonomy_edits import Edit, edit_taxonomy
from annotation.store import schema
from imagine import Book
from imagine.errors import InputError
from tests.support.team import (
    add_books,
    add_people,
    add_person,
    answer,
    configure,
    hand_in,
    held,
    label_all,
    labelled_rows,
    open_round,
    rows,
    suggest,
)


def truth(book):
    return answer(book, "teen" if book % 2 else "arts")


def half_wrong(book):
    return answer(book, "food") if book <= 3 else truth(book)


def test_a_round_has_its_own_books_people_and_overlap(project):
    add_books(project, 20)
    *team, outsider = add_people(project, 4)
    pilot = open_round(project, team, answers_per_book=2, books=list(range(1, 9)))
    assert held(project, outsider) == [9, 10, 11, 12, 13, 14]
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda person: label_all(project, person, truth), team))
    assert Counter(labelled_rows(project, schema.answer, "book_id", "round_id")) == {
        (n, pilot.id): 2 for n in range(1, 9)
    }
    reply = screen.sync(project, team[0].id, [])
    assert (reply["status"], reply["round"]["name"], reply["held"]) == ("round done", "Pilot", [])
    closed = rounds.close_round(project, pilot.id)
    assert (closed.books, closed.complete, closed.answers) == (8, 8, 16)
    assert rounds.close_round(project, pilot.id) == closed
    assert set(held(project, outsider, 14)) == set(range(1, 15)) and held(project, team[0])


def test_a_pilot_is_issued_again_blind_and_keeps_its_figure(project):
    add_books(project, 8)
    configure(project, suggestion_share=1)
    suggest(project, range(1, 9), "teen")
    ann, bo = team = add_people(project, 2)
    pilot = open_round(project, team)
    label_all(project, ann, truth)
    label_all(project, bo, half_wrong)
    first = round_agreement(project, pilot.id)
    assert (first["books"], first["raw_agreement"], first["not_blind"]) == (8, 5 / 8, 0)

    hand_in(project, bo, truth(1), answer(2, kind="skip"))
    assert round_agreement(project, pilot.id) == first and Study(project).report["alpha"] > first["alpha"]
    review.rule(
        project, add_person(project, "Rev", "reviewer")[0], review.Ruling(book=3, category="fiction", genres=["teen"])
    )
    edit_taxonomy(project, Edit(action="merge", node="food", target="teen"))
    assert round_agreement(project, pilot.id) == first
    assert Study(project, round_id=pilot.id).books_behind("genre", "Cookbooks & Food & Wine")[1] != []

    scheme.set_guidelines(project, "Clearer.")
    again = rounds.issue_again(project, pilot.id)
    assert (again.name, again.guideline, again.books, again.people) == ("Pilot, again", 2, 8, pilot.people)
    cards = screen.sync(project, bo.id, [], ahead=8)["cards"]
    assert len(cards) == 8 and "teen" not in str(cards) and screen.my_labels(project, bo.id)["cards"] == []
    for person in team:
        label_all(project, person, truth)
    assert round_agreement(project, again.id)["alpha"] == 1
    assert round_agreement(project, pilot.id)["alpha"] == pytest.approx(first["alpha"])
    assert len(screen.my_labels(project, bo.id)["cards"]) == 8
    assert rows(project, select(schema.book.c.answers).distinct()) == [(2,)] and Study(project).report["answers"] == 16
    with pytest.raises(ConflictError, match="already"):
        rounds.issue_again(project, pilot.id)
    text = round_methods(project, rounds.find_round(project, "pilot"))
    for fact in (
        "8 books",
        "2 annotators gave 16 answers",
        "version 1",
        f"was {first['alpha']:.2f} (95% CI",
        f"{first['cohen_kappa']:.2f}",
    ):
        assert fact in text
    assert "labelled the book before" not in text and "For 16 answers" in round_methods(project, again)
    assert "was 1.00" in project_methods(project, Study(project).report)


def test_the_screen_shows_the_rounds_guidelines(project):
    add_books(project, 2)
    scheme.set_guidelines(project, "Second.")
    [ann] = add_people(project, 1)
    open_round(project, [ann], guideline=1)
    reply = screen.sync(project, ann.id, [])
    assert reply["versions"] == [1, 1]
    assert screen.setup(project, ann, 1)["guidelines"] == scheme.FIRST_GUIDELINES
    hand_in(project, ann, truth(1))
    assert labelled_rows(project, schema.answer, "guideline_id") == [(1,)]


def test_late_answers_and_those_that_were_not_blind_do_not_count(project):
    add_books(project, 4)
    ann, (rev, _) = *add_people(project, 1), add_person(project, "Rev", "reviewer")
    pilot = open_round(project, [ann, rev])
    label_all(project, ann, truth)
    exposure.record(project, rev, [1])
    held(project, rev)
    hand_in(project, rev, truth(1), truth(2), truth(3))
    rounds.close_round(project, pilot.id)
    hand_in(project, rev, truth(4))
    figures = round_agreement(project, pilot.id)
    assert (figures["books"], figures["not_blind"], Study(project, round_id=pilot.id).report["books"]) == (2, 1, 2)
    assert "left out 1 answer " in round_methods(project, pilot)


def test_a_stale_tab_cannot_replace_the_answer_of_a_later_round(project):
    add_books(project, 1)
    [ann] = add_people(project, 1)
    hand_in(project, ann, old := answer(*held(project, ann), "arts"))
    pilot = open_round(project, [ann])
    hand_in(project, ann, new := answer(*held(project, ann), "teen", round=pilot.id, replaces=""))
    reply = screen.sync(project, ann.id, [answer(1, "food", round=0, replaces=old["key"])])
    assert [(newer["key"], newer["round"]) for newer in reply["newer"].values()] == [(new["key"], pilot.id)]
    final.refresh(project)
    assert labelled_rows(project, schema.final, "genres") == [("teen",)]


def test_books_are_chosen_by_filter_import_and_sample(project):
    add_books(project, 30)
    add_books(
        project,
        [
            Book(id=f"x{n}", title=f"Dragon {n}", category="fiction", genres=["Epic Fantasy" if n else "teen"])
            for n in range(3)
        ],
    )

    def chosen(**conditions):
        return rounds.preview(project, Selection(**conditions))[0]

    assert chosen(import_id=2) == chosen(search="drag") == [31, 32, 33]
    assert chosen(genre="Epic Fantasy") == chosen(genre="fantasy", category="fiction") == [32, 33]
    sample = chosen(sample=5, seed=1, import_id=1)
    assert len(sample) == 5 and sample == chosen(sample=5, seed=1, import_id=1) != chosen(sample=5, seed=2, import_id=1)
    assert (
        "random sample of the 30 books"
        in open_round(project, add_people(project, 1), sample=5, import_id=1).selected_as
    )


@pytest.mark.parametrize(
    ("plan", "reason"),
    [
        ({"name": " "}, "needs a name"),
        ({"people": []}, "Choose the people"),
        ({"people": ["Res"]}, "not a member of this project who may label"),
        ({"answers_per_book": 2}, "at least 2 people"),
        ({"guideline": 2}, "no version 2"),
        ({"selection": {"search": "nothing"}}, "No book"),
        ({"selection": {"genre": "Nothing"}}, "not in the taxonomy"),
        ({"selection": {"status": "removed"}}, "status must be"),
    ],
)
def test_a_bad_plan_is_refused(sqlite_project, plan, reason):
    add_books(sqlite_project, 1)
    for name, role in (("Ann", "annotator"), ("Res", "researcher")):
        people.invite(sqlite_project, name, role)
    with pytest.raises(InputError, match=reason):
        rounds.create_round(sqlite_project, rounds.RoundPlan(**{"name": "Pilot", "people": ["ann"]} | plan))
    assert rounds.list_rounds(sqlite_project) == []


def test_people_change_and_only_an_unanswered_round_is_deleted(project):
    add_books(project, 2)
    ann, bo = add_people(project, 2)
    mistake = open_round(project, [ann], name="Mistake")
    held(project, ann)
    with pytest.raises(NotFoundError):
        rounds.delete_round(create_project(project.store, "Other"), mistake.id)
    rounds.delete_round(project, mistake.id)
    assert held(project, bo) == [1, 2]
    pilot = open_round(project, [ann])
    held(project, ann)
    assert rounds.set_people(project, pilot.id, [bo.name]).people == [bo.name]
    assert sorted(held(project, bo)) == [1, 2] and held(project, ann) == []
    hand_in(project, bo, truth(1))
    with pytest.raises(ConflictError, match="have answered"):
        rounds.delete_round(project, pilot.id)


def test_rounds_on_the_command_line_and_in_an_export(sqlite_project, cli, tmp_path):
    add_books(project := sqlite_project, 9)
    team = add_people(project, 2)
    chosen = [part for person in team for part in ("--person", person.name)]
    assert "with 6 books" in cli("rounds", "create", "Pilot", *chosen, "--sample", 6, "--seed", 1).stdout
    assert "at most 100 characters" in cli("rounds", "create", "x" * 101, *chosen, code=1).stderr
    for person, other in zip(team, ("Urban Fantasy", "Dragons"), strict=True):
        label_all(project, person, lambda book, other=other: answer(book, "Epic Fantasy" if book % 2 else other))
    cli("rounds", "again", "pilot", "Second")
    label_all(project, team[0], lambda book: answer(book, kind="skip") if book % 2 else answer(book, "teen"))
    cli("rounds", "close", "Second")
    first, second = json.loads(cli("rounds", "list", "--json").stdout)
    assert (first["complete"], second["name"], second["complete"]) == (6, "Second", 0) and second["closed"]
    assert json.loads(cli("agreement", "--round", "Pilot", "--json").stdout)["alpha"] == first["agreement"]["alpha"]
    assert f"{first['agreement']['alpha']:.2f}" in cli("agreement", "--round", "Pilot", "--methods").stdout
    assert "Second" in cli("rounds", "list").stdout and "level 3" in cli("agreement").stdout
    cli("books", "export", "--what", "answers", "--out", out := tmp_path / "answers.csv")
    exported, own = json.loads(cli("agreement", "--votes", out, "--json").stdout), Study(project).report
    assert (exported["answers"], exported["alpha"]) == (12, pytest.approx(own["alpha"]))


def test_the_counts_stay_true_through_any_sequence_of_events(project):
    add_books(project, 5)
    team, rng, cards, keys = add_people(project, 3), random.Random(3), [], {}
    for step in range(200):
        person, event = rng.choice(team), rng.random()
        if step % 40 == 20:
            opened = open_round(project, rng.sample(team, 2), name=str(step), sample=3, seed=step)
        elif step % 80 == 39:
            rounds.close_round(project, opened.id)
        elif event < 0.05:
            with project.store.write() as db:
                db.execute(schema.assignment.update().values(expires=0))
        elif event < 0.35 or not cards:
            cards += [
                (person.id, card["id"], card["round"]) for card in screen.sync(project, person.id, [], ahead=2)["cards"]
            ]
        else:
            author, book, round_id = place = rng.choice(cards[-12:] if event < 0.8 else cards)
            fields = answer(
                book, "teen", kind=rng.choice(["label", "skip", "refer"]), round=round_id, replaces=keys.get(place, "")
            )
            if screen.sync(project, author, [fields], ahead=0)["saved"]:
                keys[place] = fields["key"]
    given = rows(project, select(schema.assignment))
    assert any(row.superseded for row in given)
    current = [row for row in given if row.answer_id and not row.superseded]
    assert len({(row.book_id, row.person_id) for row in current}) == len(current)
    for book in rows(project, select(schema.book)):
        answers = sum(row.book_id == book.id and row.state != "skip" for row in current)
        leases = sum((row.book_id, row.round_id, row.state) == (book.id, 0, "leased") for row in given)
        assert (book.answers, book.taken) == (answers, answers + leases)
    for book in rows(project, select(schema.round_book)):
        own = Counter(row.state for row in given if (row.book_id, row.round_id) == (book.book_id, book.round_id))
        assert (book.answers, book.taken) == (own["label"] + own["refer"], book.answers + own["leased"])
