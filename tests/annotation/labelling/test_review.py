import pytest
from sqlalchemy import select

from annotation.consensus import final
from annotation.errors import ConflictError
from annotation.labelling import review
from annotation.store import schema
from tests.support.team import add_books, add_people, add_person, answer, configure, hand_in, held, label_all, rows


@pytest.fixture
def reviewer(store):
    return add_person(store, "Rev", "reviewer")[0]


@pytest.fixture
def team(store):
    """Two people who agree on book 1, partly on book 2, and not at all on book 3."""
    add_books(store, 3)
    first, second = add_people(store, 2)
    label_all(store, first, lambda book: answer(book, "teen"))
    held(store, second)
    hand_in(store, second, answer(1, "teen"), answer(2, "teen", "arts"), answer(3, "food", category="non-fiction"))
    return first, second


def rule(store, reviewer, case, genre, **more):
    ruling = review.Ruling(book=case["book"]["id"], category="fiction", genres=[genre], **more)
    review.rule(store, reviewer, ruling, review.CaseVersion(**case["version"]))


def case_of(store, reviewer, **wanted):
    return review.next_case(store, reviewer, "disputed", **wanted)["case"]


def test_the_most_disputed_book_comes_first(store, team, reviewer):
    found = review.next_case(store, reviewer, "disputed")
    assert (found["waiting"]["disputed"], found["case"]["book"]["id"], len(found["case"]["answers"])) == (2, 3, 2)
    assert case_of(store, reviewer, passed=[3])["book"]["id"] == 2


def test_a_ruling_replaces_only_the_ruling_that_was_seen(store, team, reviewer):
    other, case = add_person(store, "Other", "reviewer")[0], case_of(store, reviewer)
    rule(store, reviewer, case, "teen", gold=True)
    with pytest.raises(ConflictError, match="Rev ruled"):
        rule(store, other, case, "arts")
    assert rows(store, select(schema.book.c.id).where(schema.book.c.gold)) == [(3,)]
    rule(store, other, case_of(store, other, book_id=3), "arts")
    assert rows(store, select(schema.final.c.genres).filter_by(book_id=3)) == [("arts",)]


def test_a_consensus_is_shown_and_ruled_on_only_while_it_holds(store, team, reviewer, monkeypatch):
    case = case_of(store, reviewer)
    hand_in(store, team[0], answer(3, "humor"))
    hand_in(store, team[1], answer(3, "humor", "meta"))
    with pytest.raises(ConflictError, match="answers on this book changed"):
        rule(store, reviewer, case, "teen")
    with monkeypatch.context() as slow_consensus:
        slow_consensus.setattr(final, "refresh", lambda _: None)
        assert case_of(store, reviewer, book_id=3)["final"] is None
    assert "humor" in case_of(store, reviewer, book_id=3)["final"]["genres"]


@pytest.mark.parametrize("gold", [False, True])
def test_a_ruled_book_leaves_peoples_queues_and_a_late_referral_reaches_review(store, reviewer, gold):
    add_books(store, 2)
    configure(store, gold_share=0)
    [person] = add_people(store, 1)
    assert held(store, person) == [1, 2]
    rule(store, reviewer, case_of(store, reviewer, book_id=1), "teen", gold=gold)
    assert held(store, person) == [2]
    hand_in(store, person, answer(1, kind="refer", note="odd"))
    case = case_of(store, reviewer)
    assert (case["book"]["id"], case["final"]["genres"], case["answers"][0]["note"]) == (1, "teen", "odd")
    rule(store, reviewer, case, "teen")
    assert case_of(store, reviewer) is None
