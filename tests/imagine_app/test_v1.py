"""The versioned API. test_access.py checks who may use each route."""

import base64
import io
import re
import subprocess
import sys
import uuid
import zipfile

import pytest
from sqlalchemy import select

from annotation.accounts import api_tokens, people
from annotation.jobs import scoring
from annotation.projects.directory import create_project, open_project
from annotation.store import schema
from imagine.books.samples import example_books
from imagine.books.writers import BOOK_FIELDS, book_record, write_table
from tests.support.corpus import made_up_books
from tests.support.embedded import embedded_server
from tests.support.team import PASSWORD, add_person, rows

SHELVES = 'name = "shelves"\n' + "".join(f'[[genres]]\nid = "{id_}"\nname = "{id_.title()}"\n' for id_ in "abc")
SHELVES += '[[subgenres]]\nid = "a1"\nname = "Deep"\nparent = "a"\n'


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    first = open_project(folder=tmp_path_factory.mktemp("v1"))
    with embedded_server(first.store) as server:
        server.store, server.first = first.store, first
        server.admin = add_person(first, "Ada", "admin")[0]
        yield server
    first.store.close()


def client_of(app, name, project=""):
    client = app.client()
    token = api_tokens.create_token(app.store, people.person_id(app.store, name), "test")
    client.headers["Authorization"], client.base_url = f"Bearer {token}", f"{app.url}/api/v1/projects/{project}"
    return client


@pytest.fixture
def api(app):
    """Ada's client in a new project, whose name needs quoting."""
    name = f"Bücher {uuid.uuid4().hex[:6]}"
    made = client_of(app, "Ada").post(f"{app.url}/api/v1/projects", json={"name": name, "taxonomy": SHELVES})
    assert (made.status_code, made.json()["role"]) == (201, "admin")
    client = client_of(app, "Ada", name)
    client.project = name
    return client


def every(api, what, **query):
    items, after = [], 0
    while after is not None:
        page = api.get(what, params={"after": after, "limit": 2, **query}).raise_for_status().json()
        assert len(page[what]) == 2 or page["next"] is None
        items, after = items + page[what], page["next"]
    return items


def add_books(api, count):
    books = [{"id": f"b{n}", "title": f"Book {n}"} for n in range(count)]
    assert api.post("books", json={"books": books}).json()["counts"] == {"added": count}
    return [book["number"] for book in every(api, "books")]


def test_the_manuals_script_goes_from_nothing_to_a_retrained_model(app, cli, tmp_path, pytestconfig, monkeypatch):
    monkeypatch.setenv("IMAGINE_HOME", str(app.store.folder))
    cli("users", "invite", "Grace", "--role", "admin")
    monkeypatch.setenv("IMAGINE_TOKEN", cli("tokens", "create", "Grace").stdout.strip())
    monkeypatch.setenv("IMAGINE_URL", app.url)
    write_table(tmp_path / "books.csv", BOOK_FIELDS, map(book_record, made_up_books(240, house_rule=True)))
    [script] = re.findall(r"```python\n(.*?)```", (pytestconfig.rootpath / "docs" / "api.md").read_text("utf-8"), re.S)
    said = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True).splitlines()
    api = client_of(app, "Grace", "backlist")
    shipped, retrained = every(api, "models")
    assert said[0].startswith("240 books added") and said[-1] == retrained["version"] and retrained["live"]
    assert len((tmp_path / "labels.csv").read_text().splitlines()) == 241
    [job] = every(api, "jobs")
    assert api.post(f"jobs/{job['id']}/cancel").json()["status"] == "done"
    assert "model.json" in zipfile.ZipFile(io.BytesIO(api.get(f"models/{retrained['version']}").content)).namelist()

    public = app.client().post("/api/v1/predictions", json={"books": [{"title": "Emma"}]}).json()
    assert public["predictions"][0]["model"] == shipped["version"]
    others = client_of(app, "Grace", "main")
    for path in (f"jobs/{job['id']}", f"models/{retrained['version']}"):
        assert others.get(path).status_code == 404
    back = {"version": shipped["version"]}
    assert api.put("live-model", json=back | {"replaces": "older"}).status_code == 409
    assert api.put("live-model", json=back | {"replaces": retrained["version"]}).status_code == 204
    assert [model["live"] for model in every(api, "models")] == [True, False]


def test_a_token_works_until_it_is_revoked_or_its_owners_password_is_reset(app, cli, monkeypatch):
    monkeypatch.setenv("IMAGINE_HOME", str(app.store.folder))

    def status(token):
        return app.client().get("/api/v1/projects", headers={"Authorization": f"Bearer {token}"}).status_code

    link = people.invite(app.first, "Tom", "annotator")
    first, second = (cli("tokens", "create", "tom", "--name", name).stdout.strip() for name in ("first", "second"))
    session = people.redeem(app.store, link, PASSWORD)
    assert list(map(status, (first, second, session, "wrong"))) == [200, 200, 401, 401]
    listed = cli("tokens", "list", "Tom").stdout
    assert first not in listed and first not in str(rows(app.first, select(schema.api_token)))
    key = listed.splitlines()[2].split()[0]
    cli("tokens", "revoke", "Ada", key, code=1)
    cli("tokens", "revoke", "Tom", key)
    assert (status(first), status(second)) == (401, 200)
    people.redeem(app.store, people.reset_link(app.store, "Tom"), PASSWORD)
    third = cli("tokens", "create", "Tom").stdout.strip()
    assert (status(second), status(third)) == (401, 200)
    for active in (False, True):
        people.set_active(app.store, "Tom", active)
        assert status(third) == 401


def test_the_scheme_and_settings_are_versioned_and_checked(api):
    assert {"path": ["A", "Deep"], "ids": ["a", "a1"], "codes": {}} in api.get("taxonomy").json()["nodes"]
    assert api.put("taxonomy", json={"text": SHELVES.replace("Deep", "Low"), "replaces": 1}).json()["version"] == 2
    assert api.put("taxonomy", json={"text": SHELVES, "replaces": 1}).status_code == 409
    assert api.put("taxonomy", json={"text": "no TOML"}).status_code == 400
    assert api.get("taxonomy?version=1").json()["text"] == SHELVES.strip()
    assert api.put("guidelines", json={"text": "Be brief."}).json() == api.get("guidelines").json()
    assert api.get("guidelines?version=3").status_code == 404
    for change in ({"answers_per_book": 2}, {"queue_order": "random"}):
        assert api.patch("settings", json=change).json().items() >= change.items() | {("answers_per_book", 2)}
    for change in ({"answers_per_book": 0}, {"overlap": 2}):
        assert api.patch("settings", json=change).status_code == 422


def test_members_are_invited_changed_and_removed(app, api):
    assert api.post("people", json={"name": "A/B"}).json()["link"].startswith(f"{app.url}/join?token=")
    theirs = client_of(app, "A/B", api.project)
    [own] = theirs.get(f"{app.url}/api/v1/projects").json()["projects"]
    assert own == {"name": api.project, "role": "annotator", "progress": None}
    assert api.put("people/a%2Fb", json={"role": "reviewer", "replaces": "admin"}).status_code == 409
    assert api.put("people/a%2Fb", json={"role": "reviewer"}).json()["role"] == "reviewer"
    api.patch("settings", json={"answers_per_book": 1})
    add_books(api, 1)
    assert theirs.post("leases").json()["books"] and not api.post("leases").json()["books"]
    assert "only admin" in api.delete("people/Ada").json()["error"]
    assert [api.delete("people/A%2FB").status_code for _ in range(2)] == [204, 404]
    assert theirs.get("guidelines").status_code == 404 and api.post("leases").json()["books"]
    assert api.put("people/A%2FB", json={"role": "admin"}).status_code == 404
    assert [person["name"] for person in every(api, "people")] == ["Ada"]


def test_books_come_as_a_file_or_as_json_and_are_paged(app, api):
    report = api.post("imports?name=a.csv&column=title=Werk", content="Werk,Lager,genres\nEmma,1,B\nDune,2,Z\n").json()
    assert report["counts"]["added"] == 2 and "Lager" in " ".join(report["notes"]) and "Row 3" in report["problems"][0]
    cover = base64.b64encode(example_books()[1].cover).decode()
    books = [{"id": 7, "title": "Émile", "cover": cover, "genres": ["Deep"]}, {"id": "x", "cover": "covers/x.jpg"}]
    report = api.post("books", json={"books": books}).json()
    assert report["counts"]["added"] == 1 and "base64" in report["problems"][0]
    emma, _, emile = found = every(api, "books")
    assert [book["labels"] and book["labels"]["subgenres"] for book in found] == [[], None, ["Deep"]]
    assert every(api, "books", search="emile") == [emile] and every(api, "books", genre="b") == [emma]
    assert api.get(f"books/{emile['number']}").json() == emile | {"ruling": None}
    assert api.get(f"books/{emile['number']}/cover").headers["content-type"] == "image/jpeg"
    for path in (f"books/{emile['number']}", f"books/{emile['number']}/cover"):
        assert client_of(app, "Ada", "main").get(path).status_code == 404
    assert "Emma" in api.get("exports/labels.csv").text
    for refused in (
        api.get("books?status=done"),
        api.get("exports/labels.pdf"),
        api.post("imports?name=a.xlsx", content="no"),
    ):
        assert refused.status_code == 400
    assert not app.uploaded_files("*")


def test_books_are_corrected_merged_and_removed_and_an_import_is_undone(app, api):
    table = {"content": "id,title,Shelf\n1,Emma,a\n2,Emma,b\n3,Dnue,c\n"}
    assert api.post("imports?name=a.csv&preview=true", **table).json()["counts"] == {"added": 3}
    assert every(api, "imports") == []
    made = api.post("imports?name=a.csv", **table).json()["id"]
    add_books(api, 1)
    emma, twin, dune = (book["number"] for book in every(api, "books", import_id=made))
    for title, status in (("Dune", 200), ("Dune II", 409)):
        assert api.patch(f"books/{dune}", json={"title": title, "replaces": 1}).status_code == status
    assert api.patch(f"books/{dune}", json={"authors": ["F. Herbert"]}).json()["title"] == "Dune"
    assert api.get("duplicates").json()["groups"] == [[emma, twin]]
    others = client_of(app, "Ada", "main")
    for method, path in (
        ("DELETE", f"books/{dune}?erase=true"),
        ("DELETE", f"imports/{made}"),
        ("GET", f"imports/{made}/enriched"),
    ):
        assert others.request(method, path).status_code == 404
    api.post(f"books/{emma}/merge", json={"numbers": [twin]}).raise_for_status()
    assert [api.delete(f"books/{dune}").status_code for _ in range(2)] == [204, 404]
    assert [book["number"] for book in every(api, "books", status="removed")] == [dune]
    assert api.post(f"books/{dune}/restore").json()["authors"] == ["F. Herbert"]
    api.post("rulings", json={"book": emma, "genres": ["B"]})
    lines = api.get(f"imports/{made}/enriched").text.splitlines()
    assert [line[:10] for line in lines[1:]] == ["1,Emma,a,B", "2,Emma,b,B", "3,Dnue,c,,"]
    assert api.delete(f"imports/{made}").status_code == 409
    assert api.delete(f"imports/{made}?with_answers=true").json()["removed"] == 2
    assert [entry["file"] for entry in every(api, "imports")] == ["API"]


def test_answers_are_saved_once_corrected_listed_and_ruled_on(app, api):
    numbers = add_books(api, 3)
    api.post("people", json={"name": "simulated"})
    for client in (api, client_of(app, "simulated", api.project)):
        leased = [book["number"] for book in client.post("leases").json()["books"]]
        answers = [{"book": number, "genres": ["ABC"[number % 3]], "key": f"answer-{number}"} for number in leased]
        for _ in range(2):
            assert [a["error"] for a in client.post("answers", json={"answers": answers}).json()["answers"]] == [
                None
            ] * 3
    assert api.get("agreement").json()["alpha"] == 1
    change = {"book": numbers[0], "genres": ["Deep"]}
    changes = [change, change | {"genres": ["Z"], "book": 10**6}, change | {"replaces": f"answer-{numbers[0]}"}]
    outcomes = api.post("answers", json={"answers": changes}).json()["answers"]
    assert [bool(outcome["error"]) for outcome in outcomes] == [True, True, False]
    assert len(every(api, "answers")) == 7 and not every(client_of(app, "Ada", "main"), "answers")
    old, new = every(api, "answers", book=numbers[0], annotator="ada")
    assert (old["current"], new["current"], new["subgenres"], new["record_id"]) == (False, True, ["Deep"], "b0")

    ruling = {"book": numbers[0], "genres": ["C"]}
    assert [api.post("rulings", json=ruling).status_code for _ in range(2)] == [204, 409]
    book = api.get(f"books/{numbers[0]}").json()
    assert (book["labels"]["genres"], book["labels"]["source"]) == (["C"], "ruling")
    assert api.post("rulings", json=ruling | {"replaces": book["ruling"]}).status_code == 204


def test_a_pilot_is_issued_again_with_its_own_agreement_and_answers_follow_a_merge(app, api):
    add_books(api, 6)
    api.post("people", json={"name": "simulated"})
    plan = {"name": "Pilot", "selection": {"sample": 4}, "people": ["Ada", "simulated"]}
    pilot = api.post("rounds", json=plan).json()["id"]
    clients = (api, client_of(app, "simulated", api.project))

    def label(round_id, version, *orders):
        for client, order in zip(clients, orders, strict=True):
            leases = client.post("leases").json()
            assert leases["guideline_version"] == version and [b["round"] for b in leases["books"]] == [round_id] * 4
            numbers = sorted(book["number"] for book in leases["books"])
            answers = [{"book": number, "genres": [genre]} for number, genre in zip(numbers, order, strict=True)]
            assert not any(a["error"] for a in client.post("answers", json={"answers": answers}).json()["answers"])

    api.put("guidelines", json={"text": "Clearer."})
    label(pilot, 1, "AABB", "ABAB")
    second = api.post(f"rounds/{pilot}/again?name=Second").json()["id"]
    label(second, 2, "AABC", "AABC")
    first, again = (api.get("agreement", params={"round_id": key}).json() for key in (pilot, second))
    assert (first["cohen_kappa"], again["alpha"]) == (0, 1) and "Krippendorff" in again["methods"]
    assert [(entry["complete"], bool(entry["closed"])) for entry in every(api, "rounds")] == [(4, True), (4, False)]
    assert api.delete(f"rounds/{second}").status_code == 409
    assert api.put(f"rounds/{second}/people", json={"people": ["Ada"]}).json()["people"] == ["Ada"]
    assert api.post(f"rounds/{second}/close").json() == api.get(f"rounds/{second}").json()
    for path in (f"rounds/{pilot}", f"agreement?round_id={pilot}"):
        assert client_of(app, "Ada", "main").get(path).status_code == 404

    merge = {"action": "merge", "node": "C", "target": "B", "replaces": 1}
    assert [api.post("taxonomy/edits", json=merge).status_code for _ in range(2)] == [200, 409]
    assert len(every(api, "books", genre="b")) == 2


def test_the_model_settles_the_books_that_it_is_sure_of(app):
    project = create_project(app.store, "easy", admin_id=app.admin.id)
    api = client_of(app, "Ada", "easy")
    books = [{"title": book.title, "blurb": book.blurb} for book in made_up_books(6)]
    api.post("books", json={"books": books})
    assert "has not read" in api.post("settling", json={"precision": 0.5}).json()["error"]
    scoring.suggest(project)
    [option] = api.get("settling?precision=0.5").json()["options"]
    counts = api.post("settling", json={"precision": 0.5}).json()
    assert counts == {"settled": option["books"] - 1, "audited": 1} and counts["settled"]
    assert [book["labels"]["source"] for book in every(api, "books", status="settled")] == ["model"] * counts["settled"]
    assert api.get("settling").json()["audits"][0]["audited"] == 1
    assert api.delete("settling").json() == {"returned": counts["settled"]}


def test_guidelines_taxonomy_and_settings_on_the_command_line(cli, tmp_path):
    cli("projects", "create", "other")
    other = ("--project", "other")
    (text := tmp_path / "rules.txt").write_text("Lies genau.\n", "utf-8")
    (table := tmp_path / "shelves.csv").write_text("name\nAtlas\nBibel\n")
    assert "version 2" in cli("guidelines", "set", text, *other).stdout
    assert cli("guidelines", "show", *other).stdout == "Lies genau.\n" != cli("guidelines", "show").stdout
    cli("taxonomy", "set", table, *other)
    (toml := tmp_path / "again.toml").write_bytes(cli("taxonomy", "show", *other).stdout_bytes)
    assert "Bibel" in toml.read_text() and "version 2" in cli("taxonomy", "set", toml, *other).stdout
    assert "Romance" in cli("taxonomy", "show", "--version", 1, *other).stdout
    cli("taxonomy", "edit", "add", "Atlas", "--name", "Seekarte", *other)
    assert 'parent = "Atlas"' in cli("taxonomy", "show", *other).stdout
    cli("settings", "set", "answers_per_book=2", "gold-share=0.1", *other)
    assert '"answers_per_book": 2' in cli("settings", "show", "--json", *other).stdout
    assert "no setting" in cli("settings", "set", "overlap=2", code=1).output
    assert "not valid" in cli("settings", "set", "answers_per_book", code=1).output
