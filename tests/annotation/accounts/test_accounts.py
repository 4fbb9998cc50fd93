import pytest
from sqlalchemy import select

from annotation.accounts import people, sessions, tokens
from annotation.errors import ConflictError, NotFoundError, NotSignedInError, ThrottledError
from annotation.scheme import open_store
from annotation.store import schema
from imagine.errors import InputError
from tests.support.team import PASSWORD, add_person, rows


def test_the_setup_link_makes_one_admin_once(store):
    first, second = people.setup_link(store), people.setup_link(store)
    assert sessions.signed_in(store, people.redeem(store, first, PASSWORD, "Root")).role == "admin"
    for link in (first, second):
        with pytest.raises(NotFoundError):
            people.redeem(store, link, PASSWORD, "Other")
    assert people.setup_link(store) is None


def test_a_session_outlasts_a_restart_and_ends_with_sign_out(store, database):
    person, _ = add_person(store, "Ann")
    secret = sessions.sign_in(store, " aNN ", PASSWORD, "here")
    reopened = open_store(database)
    assert sessions.signed_in(reopened, secret) == person
    reopened.close()
    sessions.sign_out(store, secret)
    assert sessions.signed_in(store, secret) is None


def test_no_secret_is_stored_in_the_clear(store):
    _, secret = add_person(store, "Ann")
    stored = str(rows(store, select(schema.person)) + rows(store, select(schema.token)))
    assert "$argon2id$" in stored
    assert PASSWORD not in stored and secret not in stored


def test_links_and_sessions_do_not_stand_in_for_each_other(store):
    _, secret = add_person(store, "Ann")
    assert sessions.signed_in(store, people.reset_link(store, "Ann")) is None
    with store.write() as db:
        of_another_kind = tokens.issue(db, "api", 1, 1)
    for token in (secret, of_another_kind):
        with pytest.raises(NotFoundError):
            people.redeem(store, token, PASSWORD)


def test_failures_are_throttled_at_one_address_until_the_password_is_reset(store):
    add_person(store, "Ann")
    for _ in range(sessions.MAX_FOR_NAME_AT_ADDRESS):
        with pytest.raises(NotSignedInError):
            sessions.sign_in(store, "Ann", "wrong", "there")
    with pytest.raises(ThrottledError):
        sessions.sign_in(store, "Ann", PASSWORD, "there")
    assert sessions.signed_in(store, sessions.sign_in(store, "Ann", PASSWORD, "here")).name == "Ann"
    people.redeem(store, people.reset_link(store, "Ann"), "a new long password")
    assert sessions.signed_in(store, sessions.sign_in(store, "Ann", "a new long password", "there")).name == "Ann"


def test_an_invited_person_has_no_password(store):
    people.invite(store, "Ann", "admin")
    for password in ("", "decoy"):
        with pytest.raises(NotSignedInError):
            sessions.sign_in(store, "Ann", password, "here")


def test_a_reset_ends_old_sessions_and_a_short_password_keeps_the_link(store):
    _, old = add_person(store, "Ann")
    link = people.reset_link(store, "Ann")
    with pytest.raises(InputError, match="10"):
        people.redeem(store, link, "short")
    people.redeem(store, link, "another long password")
    assert sessions.signed_in(store, old) is None


def test_deactivation_is_immediate_but_spares_the_last_admin(store):
    add_person(store, "Root", "admin")
    _, secret = add_person(store, "Ann")
    people.set_active(store, "Ann", False)
    assert sessions.signed_in(store, secret) is None
    with pytest.raises(NotSignedInError):
        sessions.sign_in(store, "Ann", PASSWORD, "here")
    with pytest.raises(InputError, match="only admin"):
        people.set_role(store, "Root", "annotator")


def test_a_role_change_from_an_old_view_is_refused(store):
    add_person(store, "Ann")
    for _ in range(2):
        people.set_role(store, "Ann", "reviewer", replaces="annotator")
    with pytest.raises(ConflictError, match="changed to reviewer"):
        people.set_role(store, "Ann", "researcher", replaces="annotator")
    assert [row.role for row in people.list_people(store)] == ["reviewer"]
