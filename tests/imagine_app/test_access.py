"""Every route, page and Gradio handler, as each role and as nobody. The expected table is written out here on purpose."""

import pytest
from sqlalchemy import select

from annotation.store import schema
from imagine_app.server import ROUTERS
from tests.support.handlers import call_handler, handlers_of, start_call
from tests.support.team import PASSWORD, add_person, rows

ANYONE = {"nobody", "annotator", "reviewer", "researcher", "admin"}
MEMBERS, LABELLERS, READERS = (
    ANYONE - {"nobody"},
    {"annotator", "reviewer", "admin"},
    {"reviewer", "researcher", "admin"},
)
# Who may use each route, and the status that they get for a request with no body, about book 99 or the key "none".
ROUTES = {
    "POST /api/predict": (ANYONE, 400),
    "POST /api/v1/predictions": (ANYONE, 422),
    "GET /api/v1/openapi.json": (ANYONE, 200),
    "GET /api/health": (ANYONE, 200),
    "GET /sign-in": (ANYONE, 200),
    "POST /sign-in": (ANYONE, 401),
    "POST /sign-out": (ANYONE, 303),
    **dict.fromkeys(["GET /join", "POST /join"], (ANYONE, 404)),
    **dict.fromkeys(["GET /api/uploads", "POST /api/uploads", "POST /gradio_api/upload"], (ANYONE, 422)),
    **dict.fromkeys(["PUT /api/uploads/{key}", "GET /api/uploads/{key}/result"], (ANYONE, 404)),
    "DELETE /api/uploads/{key}": (ANYONE, 200),
    "GET /api/scheme": (MEMBERS, 200),
    "GET /api/covers/{book}": (MEMBERS, 404),
    "POST /api/work": (LABELLERS, 422),
    "GET /api/my-labels": (LABELLERS, 200),
    "POST /api/review/next": (READERS, 422),
    "GET /api/export": (READERS, 200),
    "GET /api/models/{version}": (READERS, 404),
    "POST /api/review/ruling": ({"reviewer", "admin"}, 422),
}
PAGES = {
    "": ANYONE,
    "inspector": ANYONE,
    "label": LABELLERS,
    **dict.fromkeys(["review", "books", "agreement", "models", "team"], READERS),
}
ADMINS_HANDLERS = "books_import books_add_samples books_preview models_act team_invite team_manage team_store_settings team_save_guidelines team_save_taxonomy"
HANDLERS = {"demo_send": LABELLERS, **dict.fromkeys(ADMINS_HANDLERS.split(), {"admin"})}


def outcome(output):
    """An error that names the input's fault, such as an empty form, shows that the handler ran."""
    if "data" in output:
        return "ran"
    if output.get("title") != "That did not work":
        return f"crashed: {output}"
    return "refused" if output["error"].startswith(("Sign in to do this", "This needs the role")) else "ran"


@pytest.fixture(scope="module")
def handlers(app):
    return handlers_of(app)


@pytest.mark.parametrize("role", sorted(ANYONE))
def test_every_route_and_page(app, role):
    routes = {f"{method} {route.path}" for router in ROUTERS for route in router.routes for method in route.methods}
    assert routes == set(ROUTES)
    assert set(app.client().get("/api/openapi.json").json()["paths"]) <= {route.split()[1] for route in ROUTES}
    for route, (allowed, status) in ROUTES.items():
        method, path = route.format(book=99, version="none", key="none").split()
        client = app.client(None if path in {"/sign-in", "/sign-out"} else app.secrets[role])
        expected = status if role in allowed else 401 if role == "nobody" else 403
        assert client.request(method, path).status_code == expected, route
    assert set(app.client().get("/config").json()["page"]) == set(PAGES)
    for page, allowed in PAGES.items():
        assert app.client(app.secrets[role]).get(f"/{page}").status_code == (
            200 if role in allowed else 303 if role == "nobody" else 403
        )


@pytest.mark.parametrize("role", sorted(ANYONE))
def test_every_gradio_handler(app, handlers, role):
    assert set(HANDLERS) <= set(handlers) and len(handlers) > 35
    client, found, expected = app.client(app.secrets[role]), {}, {}
    for name, handler in handlers.items():
        page = name.partition("_")[0].replace("demo", "")
        allowed = ANYONE if name.endswith("_menu") else HANDLERS.get(name, PAGES[page])
        found[name] = outcome(call_handler(client, handler))
        expected[name] = "ran" if role in allowed else "refused"
    assert found == expected


def test_a_handler_cannot_be_called_past_the_queue(app):
    for path in ("call", "call/v2", "run", "api"):
        assert app.client().post(f"/gradio_api/{path}/demo_menu", json={"data": []}).status_code == 404


@pytest.mark.parametrize("role", ["nobody", "annotator"])
def test_the_stores_books_stay_closed(app, handlers, role):
    client = app.client(app.secrets[role])
    inspect = handlers["inspector_inspect"]
    for source in ("store", "held-out"):
        assert outcome(call_handler(client, inspect, ["", "", "", source, "", ""])) == "refused"
    cover = next((app.home / "covers").glob("*/*.jpg"))
    assert app.client(app.secrets["researcher"]).get("/api/covers/1").status_code == 200
    assert client.get("/api/covers/1").status_code == (401 if role == "nobody" else 404)
    for path in (cover, app.home / "labels.db"):
        assert client.get(f"/gradio_api/file={path}").status_code == 403
    stolen = {"path": str(cover), "meta": {"_type": "gradio.FileData"}}
    assert start_call(client, handlers["demo_take_cover"], [stolen]).status_code == 400
    assert (
        "no longer on the server" in call_handler(client, handlers["demo_take_cover"], [{"path": str(cover)}])["error"]
    )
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
    assert rows(app.project, select(schema.ruling)) == []


def test_signing_in_sets_a_guarded_cookie_and_stays_on_the_site(app):
    add_person(app.project, "Ann")
    response = app.client().post("/sign-in?next=//elsewhere", data={"name": "ann", "password": PASSWORD})
    assert response.headers["location"] == "label"
    assert "HttpOnly" in response.headers["set-cookie"] and "SameSite=lax" in response.headers["set-cookie"]
    assert "<b>" not in app.client().post("/sign-in", data={"name": '"><b>', "password": "wrong"}).text
