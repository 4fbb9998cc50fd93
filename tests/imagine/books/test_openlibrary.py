import pytest

from imagine.books.openlibrary import look_up
from imagine.errors import InputError, ServiceError
from tests.support.openlibrary import FOUND, LIMITED, MISSING, SLOW, mock_open_library


@pytest.fixture(autouse=True)
def mock(monkeypatch):
    with mock_open_library() as environment:
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        yield


def test_the_edition_is_completed_from_its_work_and_author():
    book = look_up(f"{FOUND[:3]}-{FOUND[3:]}")
    assert (book.title, book.authors, book.publisher) == ("One Pan Suppers", ("A. Cook",), "Example Press")
    assert book.blurb.startswith("Eighty") and book.cover.startswith(b"\xff\xd8")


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
