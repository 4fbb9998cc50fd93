import base64
from dataclasses import replace

import pytest

from imagine.books.images import MAX_COVER_BYTES
from imagine.books.samples import example_books
from imagine_app.api.v1.predictions import MAX_BOOKS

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
        *(({"data": {"title": "Emma", "min_score": bad}}, 400, "0 to 1") for bad in ("90", "-1", "nan", "high")),
        ({"data": {"title": "Emma", "audience": "cats"}}, 400, "cats"),
        ({"data": {"title": "Emma", "known_category": "poems"}}, 400, "poems"),
        ({"data": {"blurb": "x" * 60_000}}, 413, "50,000"),
    ],
)
def test_bad_input_gets_a_plain_message(app, request_, status, message):
    response = app.client().post("/api/predict", **request_)
    assert response.status_code == status and message in response.json()["error"]


def test_known_facts_and_a_minimum_score_change_the_answer(app, model):
    known = {"known_category": "fiction", "audience": "children", "language": "de"}
    found = app.client().post("/api/predict", data={"blurb": BOOK.blurb, "min_score": 0, **known}).json()
    [expected] = model.predict([replace(BOOK, cover=None, title="", **known)])
    assert (found["category"], found["language"]) == ("fiction", "de")
    assert [subject["path"] for subject in found["subjects"]] == [subject["path"] for subject in expected["subjects"]]
    assert app.client().post("/api/predict", data={"title": "Emma", "min_score": 1}).json()["subjects"] == []


def test_several_books_get_the_python_apis_predictions_or_their_own_errors(app, model, tmp_path):
    (path := tmp_path / "cover.jpg").write_bytes(BOOK.cover)
    books = [
        {"id": 7, "title": BOOK.title, "blurb": BOOK.blurb, "cover": base64.encodebytes(BOOK.cover).decode()},
        {"title": "Emma", "authors": ["Jane Austen"], "summary": "Matchmaking.", "genres": ["Romance"]},
        {"id": "path", "cover": str(path)},
        {"id": "address", "cover": f"{app.url}/ui/icon.svg"},
        {},
    ]
    response = app.client().post("/api/v1/predictions", json={"books": books, "min_score": 0.5})
    whole, unused, *failed = response.json()["predictions"]
    [expected] = model.predict([BOOK], min_score=0.5)
    assert whole["id"] == "7" and whole["scores"] == pytest.approx(expected["scores"], abs=1e-3)
    assert [subject["path"] for subject in whole["subjects"]] == [subject["path"] for subject in expected["subjects"]]
    assert (unused["id"], unused["warning"]) == ("2", "Fields not used: summary.")
    assert [(entry["id"], "base64" in entry["error"]) for entry in failed] == [
        ("path", True),
        ("address", True),
        ("5", False),
    ]


@pytest.mark.parametrize(
    ("body", "status", "message"),
    [
        ({"books": [{"title": "Emma"}] * (MAX_BOOKS + 1)}, 413, str(MAX_BOOKS)),
        ({"books": [{"cover": "A" * 2**23}]}, 413, "8 MB"),
        ({"books": [], "min_score": 2}, 400, "0 to 1"),
        ({"books": [], "minscore": 0.9}, 422, "minscore"),
        ({"books": [{"title": ["Emma"]}]}, 422, "books.0.title"),
    ],
)
def test_a_bad_request_for_several_books_gets_a_plain_message(app, body, status, message):
    response = app.client().post("/api/v1/predictions", json=body)
    assert response.status_code == status and message in response.json()["error"]


def test_a_body_without_a_stated_length_is_cut_off(app):
    response = app.client(app.secrets["admin"]).post("/api/work", content=(bytes(2**20) for _ in range(5)))
    assert response.status_code == 413


def test_a_port_in_use_is_one_line(app, cli):
    assert "already in use" in cli("serve", "--port", app.port, code=1).output


def test_the_first_start_prints_the_admin_link(app):
    assert f"{app.url}/join?token=" in app.log.read_text()
