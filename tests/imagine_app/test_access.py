"""Every route, page and Gradio handler, as each role, as nobody, and as an outsider, who is the admin of another project.

The expected table is written out here on purpose.
"""

import html

import pytest
from sqlalchemy import select

from annotation.accounts.api_tokens import create_token
from annotation.accounts.people import person_id
from annotation.store import schema
from imagine_app.server import ROUTERS
from tests.support.handlers import call_handler, handlers_of, start_call
from tests.support.team import PASSWORD, add_person, rows

ANYONE = {"nobody", "annotator", "reviewer", "researcher", "admin", "outsider"}
SIGNED_IN, ADMINS = ANYONE - {"nobody"}, {"admin"}
MEMBERS, LABELLERS, READERS = (
    SIGNED_IN - {"outsider"},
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
    "GET /api/covers/{book}": (SIGNED_IN, 404),
    "POST /api/work": (LABELLERS, 422),
    "GET /api/my-labels": (LABELLERS, 200),
    "POST /api/review/next": (READERS, 422),
    "GET /api/export": (READERS, 200),
    "GET /api/imports/{number}/enriched": (READERS, 404),
    "GET /api/models/{version}": (READERS, 404),
    "POST /api/review/ruling": ({"reviewer", "admin"}, 422),
}
# The same for the routes that take a token, and for those under a project's name.
TOKEN_ROUTES = {"GET /api/v1/projects": (SIGNED_IN, 200), "POST /api/v1/projects": (SIGNED_IN, 422)} | {
    route.replace(" ", " /api/v1/projects/{project}", 1): expected
    for routes, expected in [
        (["GET ", "GET /taxonomy", "GET /guidelines"], (MEMBERS, 200)),
        (["POST /predictions"], (MEMBERS, 422)),
        (["GET /books/{number}/cover"], (MEMBERS, 404)),
        (["POST /leases"], (LABELLERS, 422)),
        (["POST /answers"], (LABELLERS, 422)),
        (
            [
                f"GET /{name}"
                for name in "settings people books duplicates imports answers agreement jobs models".split()
            ],
            (READERS, 200),
        ),
        (["GET /exports/{what}.{ending}"], (READERS, 200)),
        (
            ["GET /books/{number}", "GET /imports/{import_id}/enriched", "GET /jobs/{job}", "GET /models/{version}"],
            (READERS, 404),
        ),
        (["GET /rounds", "GET /settling"], (READERS, 200)),
        (["GET /rounds/{round_id}"], (READERS, 404)),
        (["POST /rounds", "PUT /rounds/{round_id}/people", "POST /settling", "POST /taxonomy/edits"], (ADMINS, 422)),
        (
            ["POST /rounds/{round_id}/close", "POST /rounds/{round_id}/again", "DELETE /rounds/{round_id}"],
            (ADMINS, 404),
        ),
        (["DELETE /settling"], (ADMINS, 200)),
        (["PATCH "], (ADMINS, 422)),
        (["DELETE "], (ADMINS, 400)),
        (["POST /rulings"], ({"reviewer", "admin"}, 422)),
        (["PUT /taxonomy", "PUT /guidelines", "PATCH /settings", "PUT /live-model"], (ADMINS, 422)),
        (["POST /people", "PUT /people/{name}", "POST /books", "POST /imports", "POST /jobs"], (ADMINS, 422)),
        (["DELETE /people/{name}", "POST /jobs/{job}/cancel", "DELETE /imports/{import_id}"], (ADMINS, 404)),
        (["DELETE /books/{number}", "POST /books/{number}/restore"], (ADMINS, 404)),
        (["PATCH /books/{number}", "POST /books/{number}/merge"], (ADMINS, 422)),
    ]
    for route in routes
}
VALUES = dict.fromkeys(["book", "number", "job", "import_id", "round_id"], 99) | dict.fromkeys(
    ["version", "key", "name"], "none"
)
VALUES |= {"what": "labels", "ending": "csv", "project": "main"}
PAGES = {
    "projects": SIGNED_IN,
    "": ANYONE,
    "inspector": ANYONE,
    "label": LABELLERS,
    **dict.fromkeys(["review", "books", "rounds", "agreement", "models", "team"], READERS),
}
ADMINS_HANDLERS = "books_import books_change books_open_editor books_save_book books_duplicates books_duplicates_left books_add_samples books_preview models_act models_save_labels team_invite team_manage team_store_settings team_save_guidelines team_save_taxonomy"
HANDLERS = {
    **dict.fromkeys(["rounds_act", "rounds_count", "rounds_create", "models_settle", "team_edit_node"], {"admin"}),
    **dict.fromkeys(["team_rename_project", "team_delete_project"], {"admin"}),
    "demo_send": LABELLERS,
    **dict.fromkeys(["projects_create", "projects_show_taxonomy"], {"admin", "outsider"}),
    **dict.fromkeys(ADMINS_HANDLERS.split(), {"admin"}),
}


def outcome(output):
    """An error that names the input's fault, such as an empty form, shows that the handler ran."""
    if "data" in output:
        return "ran"
    if output.get("title") != "That did not work":
        return f"crashed: {output}"
    refusals = ("Sign in to do this", "This needs the role", "You are not a member")
    return "refused" if output["error"].startswith(refusals) else "ran"


@pytest.fixture(scope="module")
def handlers(app):
    return handlers_of(app)


@pytest.mark.parametrize("role", sorted(ANYONE))
def test_every_route_and_page(app, role):
    routes = {
        f"{method} {route.path_format}" for router in ROUTERS for route in router.routes for method in route.methods
    }
    assert routes == set(ROUTES | TOKEN_ROUTES)
    assert set(app.client().get("/api/openapi.json").json()["paths"]) <= {route.split()[1] for route in routes}
    for route, (allowed, status) in ROUTES.items():
        method, path = route.format(**VALUES).split()
        client = app.client(None if path in {"/sign-in", "/sign-out"} else app.secrets[role])
        expected = status if role in allowed else 401 if role == "nobody" else 403
        form = {"name": f"not {role}"} if route == "POST /sign-in" else None  # one name would be locked out
        assert client.request(method, path, data=form).status_code == expected, route
    assert set(app.client().get("/config").json()["page"]) == set(PAGES)
    for page, allowed in PAGES.items():
        assert app.client(app.secrets[role]).get(f"/{page}?project=main").status_code == (
            200 if role in allowed else 303 if role == "nobody" else 403
        )


@pytest.mark.parametrize("role", sorted(ANYONE))
def test_every_route_that_takes_a_token(app, role):
    client, store = app.client(app.secrets["admin"]), app.project.store  # a cookie must not count
    if role != "nobody":
        client.headers["Authorization"] = f"Bearer {create_token(store, person_id(store, role), 'test')}"
    for route, (allowed, status) in TOKEN_ROUTES.items():
        reply = client.request(*route.format(**VALUES).split(), params={"count": 0})  # so that no book is leased
        expected = status if role in allowed else {"nobody": 401, "outsider": 404}.get(role, 403)
        assert reply.status_code == expected, route
        assert ("You have no project" in reply.text) == (role == "outsider" and role not in allowed), route
    if role != "nobody":
        names = [project["name"] for project in client.get("/api/v1/projects").json()["projects"]]
        assert names == ["other" if role == "outsider" else "main"]
        assert client.post("/api/v1/projects", json={"name": "/"}).status_code == (
            400 if role in {"admin", "outsider"} else 403
        )
        assert app.client().get("/api/scheme", headers=client.headers).status_code == 401


def test_the_description_has_every_route_and_a_type_for_each_reply(app):
    paths = app.client().get("/api/v1/openapi.json").json()["paths"]
    operations = {f"{method.upper()} {path}": one for path, methods in paths.items() for method, one in methods.items()}
    assert set(operations) == {*TOKEN_ROUTES, "POST /api/v1/predictions"}
    for route, operation in operations.items():
        assert ("security" in operation) == (route in TOKEN_ROUTES)
        for reply in operation["responses"].values():
            assert all("$ref" in content["schema"] for content in reply.get("content", {}).values()), route


def test_an_outsider_reaches_nothing_of_the_first_project_through_their_own(app, handlers):
    client = app.client(app.secrets["outsider"])
    assert client.get("/books").headers["location"] == "books?project=other"
    client.params = {"project": "other"}
    assert client.get("/api/export", params={"suffix": ".csv"}).text.count("\n") == 1
    ruling = {"book": 1, "category": "fiction", "genres": ["teen"]}
    for reply in (
        client.get("/api/covers/1"),
        client.post("/api/review/next", json={"book": 1}),
        client.post("/api/review/ruling", json=ruling),
    ):
        assert reply.status_code == 404
    assert "no book 1" in call_handler(client, handlers["books_browse"], event={"book": 1})["error"]
    for event in ({"name": "admin"}, {"name": "admin", "active": False}):
        assert "only the first project" in html.unescape(
            call_handler(client, handlers["team_manage"], event=event)["error"]
        )
    for name in ("demo_menu", "projects_projects", "team_people", "books_browse"):
        shown = str(call_handler(client, handlers[name])["data"])
        assert not any(word in shown for word in ("=main", "Prejudice", "<b>reviewer"))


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


@pytest.mark.parametrize("role", ["nobody", "annotator", "outsider"])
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
