import pytest

from imagine.books.images import MAX_COVER_BYTES
from imagine.books.samples import example_books

BOOK = example_books()[2]


def test_a_prediction_equals_the_python_apis(app, model):
    found = (
        app.client()
        .post("/api/predict", data={"title": BOOK.title, "blurb": BOOK.blurb}, files={"cover": BOOK.cover})
        .json()
    )
    [expected] = model.predict([BOOK])
    assert (found["genres"], found["branch"]) == (expected["genres"], expected["branch"])
    assert found["scores"] == pytest.approx(expected["scores"], abs=1e-3)


@pytest.mark.parametrize(
    ("request_", "status", "message"),
    [
        ({}, 400, "at least one"),
        ({"files": {"cover": b"text"}, "data": {"title": "Emma"}}, 400, "not a readable image"),
        ({"files": {"cover": bytes(MAX_COVER_BYTES + 1)}}, 413, "25 MB"),
        ({"data": {"blurb": "x" * 60_000}}, 413, "50,000"),
    ],
)
def test_bad_input_gets_a_plain_message(app, request_, status, message):
    response = app.client().post("/api/predict", **request_)
    assert response.status_code == status and message in response.json()["error"]


def test_a_body_without_a_stated_length_is_cut_off(app):
    response = app.client(app.secrets["admin"]).post("/api/work", content=(bytes(2**20) for _ in range(5)))
    assert response.status_code == 413


def test_a_port_in_use_is_one_line(app, cli):
    assert "already in use" in cli("serve", "--port", app.port, code=1).output


def test_the_first_start_prints_the_admin_link(app):
    assert f"{app.url}/join?token=" in app.log.read_text()
