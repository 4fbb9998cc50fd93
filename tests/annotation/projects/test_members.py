"""What the Projects page and the API read, on both databases."""

import pytest

from annotation.accounts import api_tokens, people
from annotation.books.filters import Filter, ids_after
from annotation.errors import ForbiddenError, NotFoundError
from annotation.labelling.answer_list import answers_after
from annotation.projects import members
from annotation.projects.directory import create_project, project_name_of_book
from tests.support.team import add_books, add_person, answer, label_all


def test_a_person_has_only_their_own_projects_and_tokens(project):
    store, other = project.store, create_project(project.store, "other")
    ada, ben = add_person(project, "Ada", "admin")[0], add_person(other, "Ben")[0]
    assert members.memberships(store, ben.id) == [(other, "annotator")]
    members.check_may_create_projects(store, ada)
    with pytest.raises(ForbiddenError):
        members.check_may_create_projects(store, ben)
    secret = api_tokens.create_token(store, ben.id, "script")
    people.remove_member(other, "ben")
    assert [row.name for row in members.other_accounts(project)] == [api_tokens.token_owner(store, secret).name]
    [token] = api_tokens.list_tokens(store, ben.id)
    with pytest.raises(NotFoundError):
        api_tokens.revoke_token(store, ada.id, token.key)
    api_tokens.revoke_token(store, ben.id, token.key)
    assert token.last_used and api_tokens.token_owner(store, secret) is None


def test_books_and_answers_are_paged_within_their_project(project):
    other = create_project(project.store, "other")
    for own, name in ((other, "Ben"), (project, "Ada")):
        added = add_books(own, 3)
        label_all(own, add_person(own, name)[0], lambda book: answer(book, "romance"))
    assert [project_name_of_book(project.store, book) for book in (1, 4, 7)] == ["other", "main", None]
    with project.store.read() as db:
        for wanted in (Filter(), Filter(search="book"), Filter(status="started"), Filter(import_id=added.import_id)):
            assert [ids_after(db, project, wanted, after, 2) for after in (0, 5)] == [[4, 5], [6]]
        first = answers_after(db, project, 0, 2)
        rest = answers_after(db, project, first[-1]["id"], 2, annotator="ADA")
    assert sorted(row["book_id"] for row in first + rest) == [4, 5, 6] and len(first) == 2
