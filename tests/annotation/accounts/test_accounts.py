import pytest
from sqlalchemy import select

from annotation.accounts import people, sessions, tokens
from annotation.errors import ConflictError, NotFoundError, NotSignedInError, ThrottledError
from annotation.projects.directory import enter, open_project
from annotation.store import schema
from imagine.errors import InputError
from tests.support.team import PASSWORD, add_person, rows


def test_the_setup_link_makes_one_admin_once(project):
    first, second = people.setup_link(project.store), people.setup_link(project.store)
    assert (
        enter(project.store, sessions.signed_in(project.store, people.redeem(project.store, first, PASSWORD, "Root")))[
            1
        ].role
        == "admin"
    )
    for link in (first, second):
        with pytest.raises(NotFoundError):
            people.redeem(project.store, link, PASSWORD, "Other")
    assert people.setup_link(project.store) is None


def test_a_session_outlasts_a_restart_and_ends_with_sign_out(project, database):
    person, _ = add_person(project, "Ann")
    secret = sessions.sign_in(project.store, " aNN ", PASSWORD, "here")
    reopened = open_project(url=database)
    assert sessions.signed_in(reopened.store, secret).id == person.id
    reopened.store.close()
    sessions.sign_out(project.store, secret)
    assert sessions.signed_in(project.store, secret) is None


def test_no_secret_is_stored_in_the_clear(project):
    _, secret = add_person(project, "Ann")
    stored = str(rows(project, select(schema.person)) + rows(project, select(schema.token)))
    assert "$argon2id$" in stored
    assert PASSWORD not in stored and secret not in stored


def test_links_and_sessions_do_not_stand_in_for_each_other(project):
    _, secret = add_person(project, "Ann")
    assert sessions.signed_in(project.store, people.reset_link(project.store, "Ann")) is None
    with project.store.write() as db:
        of_another_kind = tokens.issue(db, "api", 1, 1)
    for token in (secret, of_another_kind):
        with pytest.raises(NotFoundError):
            people.redeem(project.store, token, PASSWORD)


def test_failures_are_throttled_at_one_address_until_the_password_is_reset(project):
    add_person(project, "Ann")
    for _ in range(sessions.MAX_FOR_NAME_AT_ADDRESS):
        with pytest.raises(NotSignedInError):
            sessions.sign_in(project.store, "Ann", "wrong", "there")
    with pytest.raises(ThrottledError):
        sessions.sign_in(project.store, "Ann", PASSWORD, "there")
    assert sessions.signed_in(project.store, sessions.sign_in(project.store, "Ann", PASSWORD, "here")).name == "Ann"
    people.redeem(project.store, people.reset_link(project.store, "Ann"), "a new long password")
    assert (
        sessions.signed_in(project.store, sessions.sign_in(project.store, "Ann", "a new long password", "there")).name
        == "Ann"
    )


def test_an_invited_person_has_no_password(project):
    people.invite(project, "Ann", "admin")
    for password in ("", "decoy"):
        with pytest.raises(NotSignedInError):
            sessions.sign_in(project.store, "Ann", password, "here")


def test_a_reset_ends_old_sessions_and_a_short_password_keeps_the_link(project):
    _, old = add_person(project, "Ann")
    link = people.reset_link(project.store, "Ann")
    with pytest.raises(InputError, match="10"):
        people.redeem(project.store, link, "short")
    people.redeem(project.store, link, "another long password")
    assert sessions.signed_in(project.store, old) is None


def test_deactivation_is_immediate_but_spares_the_last_admin(project):
    add_person(project, "Root", "admin")
    _, secret = add_person(project, "Ann")
    people.set_active(project.store, "Ann", False)
    assert sessions.signed_in(project.store, secret) is None
    with pytest.raises(NotSignedInError):
        sessions.sign_in(project.store, "Ann", PASSWORD, "here")
    with pytest.raises(InputError, match="only admin"):
        people.set_role(project, "Root", "annotator")


def test_a_role_change_from_an_old_view_is_refused(project):
    add_person(project, "Ann")
    for _ in range(2):
        people.set_role(project, "Ann", "reviewer", replaces="annotator")
    with pytest.raises(ConflictError, match="changed to reviewer"):
        people.set_role(project, "Ann", "researcher", replaces="annotator")
    assert [row.role for row in people.list_people(project)] == ["reviewer"]
