"""Every route, page and Gradio handler, as each role and as nobody. The expected table is written out here on purpose."""

import json
import uuid

import pytest
from sqlalchemy import select

from annotation.store import schema
from imagine_app.server import ROUTERS
from tests.support.team import PASSWORD, add_person, rows

ANYONE = {"nobody", "annotator", "reviewer", "researcher", "admin"}
MEMBERS, LABELLERS, READERS = (
    ANYONE - {"nobody"},
    {"annotator", "reviewer", "admin"},
    {"reviewer", "researcher", "admin"},
)
ROUTES = {
    **dict.fromkeys(["/api/predict", "/api/health", "/sign-in", "/sign-out", "/join"], ANYONE),
    **dict.fromkeys(["/api/scheme", "/api/covers/{book}"], MEMBERS),
    **dict.fromkeys(["/api/work", "/api/my-labels"], LABELLERS),
    **dict.fromkeys(["/api/review/next", "/api/export", "/api/models/{version}"], READERS),
    "/api/review/ruling": {"reviewer", "admin"},
}
PAGES = {
    "": ANYONE,
    "inspector": ANYONE,
    "label": LABELLERS,
    **dict.fromkeys(["review", "books", "agreement", "models", "team"], READERS),
}
ADMINS_HANDLERS = "books_import books_add_samples books_preview models_act team_invite team_manage team_store_settings team_save_guidelines team_save_taxonomy"
HANDLERS = {"demo_send": LABELLERS, **dict.fromkeys(ADMINS_HANDLERS.split(), {"admin"})}


def call_handler(client, dependency, data=None, event=None):
    session = uuid.uuid4().hex
    body = {
        "fn_index": dependency["id"],
        "data": data or dependency["defaults"],
        "event_data": event,
        "session_hash": session,
    }
    client.post("/gradio_api/queue/join", json=body).raise_for_status()
    with client.stream("GET", "/gradio_api/queue/data", params={"session_hash": session}) as stream:
        messages = (json.loads(line[5:]) for line in stream.iter_lines() if line.startswith("data:"))
        return next(message["output"] for message in messages if message["msg"] == "process_completed")


def refused(output):
    return any(words in str(output.get("error")) for words in ("Sign in to do this", "This needs the role"))


@pytest.fixture(scope="module")
def handlers(app):
    config = app.client().get("/config").json()
    values = {component["id"]: component["props"].get("value") for component in config["components"]}
    return {
        dependency["api_name"]: dependency | {"defaults": [values[key] for key in dependency["inputs"]]}
        for dependency in config["dependencies"]
        if dependency["backend_fn"]
    }


@pytest.mark.parametrize("role", sorted(ANYONE))
def test_every_route_and_page(app, role):
    routes = [(method, route.path) for router in ROUTERS for route in router.routes for method in route.methods]
    assert {path for _, path in routes} == set(ROUTES)
    assert set(app.client().get("/api/openapi.json").json()["paths"]) <= set(ROUTES)
    for method, path in routes:
        client = app.client(None if path in {"/sign-in", "/sign-out"} else app.secrets[role])
        status = client.request(method, path.format(book=99, version="none")).status_code
        assert (status not in {401, 403} or (method, path) == ("POST", "/sign-in")) == (role in ROUTES[path]), (
            method,
            path,
        )
    assert set(app.client().get("/config").json()["page"]) == set(PAGES)
    for page, allowed in PAGES.items():
        assert app.client(app.secrets[role]).get(f"/{page}").status_code == (
            200 if role in allowed else 303 if role == "nobody" else 403
        )


@pytest.mark.parametrize("role", sorted(ANYONE))
def test_every_gradio_handler(app, handlers, role):
    assert set(HANDLERS) <= set(handlers) and len(handlers) > 35
    for name, dependency in handlers.items():
        page = name.partition("_")[0].replace("demo", "")
        allowed = ANYONE if name.endswith("_menu") else HANDLERS.get(name, PAGES[page])
        assert refused(call_handler(app.client(app.secrets[role]), dependency)) == (role not in allowed), name


@pytest.mark.parametrize("role", ["nobody", "annotator"])
def test_the_stores_books_stay_closed(app, handlers, role):
    client = app.client(app.secrets[role])
    for source in ("store", "held-out"):
        assert call_handler(client, handlers["inspector_inspect"], [source, "", "", None, None]).get("data") is None
    cover = next((app.home / "covers").glob("*/*.jpg"))
    for path in ("/api/covers/1", f"/gradio_api/file={cover}", f"/gradio_api/file={app.home}/labels.db"):
        assert client.get(path).status_code in {401, 403, 404}
    stolen = {"path": str(cover), "meta": {"_type": "gradio.FileData"}}
    assert "data:image" not in str(call_handler(client, handlers["demo_take_cover"], [stolen]))
    assert cover.exists() and "Prejudice" not in client.get("/config").text


@pytest.mark.parametrize(
    "headers", [{"Origin": "http://127.0.0.1:1"}, {"Origin": "null"}, {"Sec-Fetch-Site": "same-site"}]
)
def test_cross_site_writes_are_refused(app, headers):
    client = app.client(app.secrets["admin"])
    for path in ("/api/review/ruling", "/gradio_api/queue/join", "/sign-out"):
        assert (
            client.post(path, json={"book": 1, "category": "fiction", "genres": ["teen"]}, headers=headers).status_code
            == 403
        )
    assert rows(app.store, select(schema.ruling)) == []


def test_signing_in_sets_a_guarded_cookie_and_stays_on_the_site(app):
    add_person(app.store, "Ann")
    response = app.client().post("/sign-in?next=//elsewhere", data={"name": "ann", "password": PASSWORD})
    assert response.headers["location"] == "label"
    assert "HttpOnly" in response.headers["set-cookie"] and "SameSite=lax" in response.headers["set-cookie"]
    assert "<b>" not in app.client().post("/sign-in", data={"name": '"><b>', "password": "wrong"}).text
