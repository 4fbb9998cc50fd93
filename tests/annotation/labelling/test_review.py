import pytest
from sqlalchemy import select

from annotation.consensus import final
from annotation.errors import ConflictError
from annotation.labelling import review
from annotation.store import schema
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
    rows,
)


@pytest.fixture
def reviewer(project):
    return add_person(project, "Rev", "reviewer")[0]


@pytest.fixture
def team(project):
    """Two people who agree on book 1, partly on book 2, and not at all on book 3."""
    add_books(project, 3)
    first, second = add_people(project, 2)
    label_all(project, first, lambda book: answer(book, "teen"))
    held(project, second)
    hand_in(project, second, answer(1, "teen"), answer(2, "teen", "arts"), answer(3, "food", category="non-fiction"))
    return first, second


def rule(project, reviewer, case, genre, **more):
    ruling = review.Ruling(book=case["book"]["id"], category="fiction", genres=[genre], **more)
    review.rule(project, reviewer, ruling, review.CaseVersion(**case["version"]))


def case_of(project, reviewer, **wanted):
    return review.next_case(project, reviewer, "disputed", **wanted)["case"]


def test_the_most_disputed_book_comes_first(project, team, reviewer):
    found = review.next_case(project, reviewer, "disputed")
    assert (found["waiting"]["disputed"], found["case"]["book"]["id"], len(found["case"]["answers"])) == (2, 3, 2)
    assert case_of(project, reviewer, passed=[3])["book"]["id"] == 2


def test_a_ruling_replaces_only_the_ruling_that_was_seen(project, team, reviewer):
    other, case = add_person(project, "Other", "reviewer")[0], case_of(project, reviewer)
    rule(project, reviewer, case, "teen", gold=True)
    with pytest.raises(ConflictError, match="Rev ruled"):
        rule(project, other, case, "arts")
    assert rows(project, select(schema.book.c.id).where(schema.book.c.gold)) == [(3,)]
    rule(project, other, case_of(project, other, book_id=3), "arts")
    assert labelled_rows(project, schema.final, "genres", book_id=3) == [("arts",)]


def test_a_consensus_is_shown_and_ruled_on_only_while_it_holds(project, team, reviewer, monkeypatch):
    case = case_of(project, reviewer)
    hand_in(project, team[0], answer(3, "humor"))
    hand_in(project, team[1], answer(3, "humor", "meta"))
    with pytest.raises(ConflictError, match="answers on this book changed"):
        rule(project, reviewer, case, "teen")
    with monkeypatch.context() as slow_consensus:
        slow_consensus.setattr(final, "_refresh_changed", lambda _: None)
        assert case_of(project, reviewer, book_id=3)["final"] is None
    assert "humor" in case_of(project, reviewer, book_id=3)["final"]["genres"]


@pytest.mark.parametrize("gold", [False, True])
def test_a_ruled_book_leaves_peoples_queues_and_a_late_referral_reaches_review(project, reviewer, gold):
    add_books(project, 2)
    configure(project, gold_share=0)
    [person] = add_people(project, 1)
    assert held(project, person) == [1, 2]
    rule(project, reviewer, case_of(project, reviewer, book_id=1), "teen", gold=gold)
    assert held(project, person) == [2]
    hand_in(project, person, answer(1, kind="refer", note="odd"))
    case = case_of(project, reviewer)
    assert (case["book"]["id"], case["final"]["genres"], case["answers"][0]["note"]) == (1, "teen", "odd")
    rule(project, reviewer, case, "teen")
    assert case_of(project, reviewer) is None
