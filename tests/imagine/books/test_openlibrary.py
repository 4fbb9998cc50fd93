import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from imagine.books import openlibrary
from imagine.books.openlibrary import look_up
from imagine.errors import InputError, ServiceError
from tests.support.openlibrary import FOUND, LIMITED, MERGED, MISSING, SLOW, mock_open_library


@pytest.fixture(autouse=True)
def mock(monkeypatch):
    monkeypatch.setattr(openlibrary, "SECONDS_BETWEEN_REQUESTS", 0.05)
    with mock_open_library() as environment:
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        yield


def test_the_edition_is_completed_from_its_work_and_author():
    book = look_up(f"{FOUND[:3]}-{FOUND[3:]}")
    assert (book.title, book.authors, book.publisher) == ("One Pan Suppers", ("A. Cook",), "Example Press")
    assert book.blurb.startswith("Eighty") and book.cover.startswith(b"\xff\xd8")


def test_redirect_records_are_followed_and_a_failing_author_costs_only_that_name():
    book = look_up(MERGED)
    assert (book.title, book.authors, book.blurb[:6]) == ("Merged", ("A. Cook",), "Eighty")


def test_the_requests_of_all_threads_are_spaced():
    start = time.monotonic()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(look_up, [FOUND] * 4))
    assert time.monotonic() - start >= (4 * 4 - 1) * openlibrary.SECONDS_BETWEEN_REQUESTS


@pytest.mark.parametrize(
    ("isbn", "kind", "message"),
    [
        ("123", InputError, "not a valid ISBN"),
        (MISSING, InputError, "no book"),
        (LIMITED, ServiceError, "limiting"),
        (SLOW, ServiceError, "in time"),
    ],
)
def test_each_failure_has_its_message(isbn, kind, message):
    with pytest.raises(kind, match=message):
        look_up(isbn, timeout=1)
