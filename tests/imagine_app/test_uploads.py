"""An upload belongs to one page, stays while that page shows it, and is then deleted."""

import subprocess
import sys
from pathlib import Path

import pytest

from imagine.books.samples import example_books
from imagine_app import uploads
from imagine_app.api.errors import public_message
from tests.support.handlers import call_handler, start_call, upload
from tests.support.server import wait_for


def test_two_people_who_upload_the_same_cover_both_get_it(embedded):
    client, cover = embedded.client(), {"files": ("same.jpg", example_books()[1].cover)}
    paths = [client.post("/gradio_api/upload", files=cover).json()[0] for _ in range(2)]
    for path in paths:
        value = {"path": path, "meta": {"_type": "gradio.FileData"}}
        assert "data:image" in call_handler(client, embedded.handlers["demo_take_cover"], [value])["data"][0]["url"]
    assert not embedded.uploaded_files("same.jpg")


def test_an_abandoned_upload_is_deleted_with_its_result_and_a_shown_one_stays(embedded):
    client, store, handler = embedded.client(), embedded.services.uploads, embedded.handlers["demo_classify_table"]
    shown, abandoned = (upload(client, "same.csv", b"title\nEmma\n") for _ in range(2))
    for table in (shown, abandoned):
        assert "1 of 1" in call_handler(client, handler, [table, *handler["defaults"][1:]])["data"][0]
        store.get(table.partition("/")[0]).last_seen -= uploads.KEEP_SECONDS + 1
    client.put(f"/api/uploads/{shown.partition('/')[0]}")
    store.remove_abandoned()
    results = [client.get(f"/api/uploads/{table.partition('/')[0]}/result") for table in (shown, abandoned)]
    assert [result.status_code for result in results] == [200, 404] and "Emma" in results[0].text
    assert not (uploads.upload_folder() / abandoned.partition("/")[0]).exists()
    assert "Choose the file again" in call_handler(client, handler, [abandoned, *handler["defaults"][1:]])["data"][0]


@pytest.mark.parametrize("name", ["../../up.csv", "..\\up.csv", "a\0b.csv", "ü" * 300 + ".csv", ".csv.", ".."])
def test_any_name_gives_a_file_in_the_uploads_own_folder(embedded, name):
    key = upload(embedded.client(), name, b"title").partition("/")[0]
    path = embedded.services.uploads.get(key).path
    assert path.parent == uploads.upload_folder() / key and path.read_bytes() == b"title"
    assert path.name.endswith("csv") == ("csv" in name)


def test_a_handler_takes_no_file_by_web_address(embedded):
    value = {"path": f"{embedded.url}/ui/icon.svg", "meta": {"_type": "gradio.FileData"}}
    response = start_call(embedded.client(), embedded.handlers["demo_take_cover"], [value])
    assert (response.status_code, response.json()) == (400, {"error": "Only an uploaded file can be used."})


def test_gradio_keeps_no_copy_of_the_form(embedded):
    client, handler = embedded.client(), embedded.handlers["demo_classify"]
    call_handler(client, handler, ["", None, "An unpublished title", *handler["defaults"][3:]], session="private")
    state = embedded.app.routes[-1].app.state_holder["private"]
    wait_for(lambda: "unpublished" not in str(list(state.components)))


def test_a_killed_servers_files_are_deleted_by_the_next_and_a_running_ones_are_not(tmp_path, monkeypatch):
    program = """
import tempfile
from imagine_app.scratch import own_temporary_folder
with own_temporary_folder():
    print(tempfile.mkstemp()[1], flush=True)
    input()
"""

    def start():
        process = subprocess.Popen([sys.executable, "-c", program], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        return process, Path(process.stdout.readline().decode().strip())

    monkeypatch.setenv("TMPDIR", str(tmp_path))
    (killed, left), (running, in_use) = start(), start()
    killed.kill()
    killed.communicate()
    assert left.exists()
    following, _ = start()
    assert not left.exists() and in_use.exists()
    for process in (running, following):
        process.communicate(b"\n")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("/srv/app/models/v2/heads.safetensors is damaged.", "heads.safetensors is damaged."),
        (r"No such file: 'C:\Users\ann\model.json'", "No such file: 'model.json'"),
        ("Home / Garden and/or https://example.org/a/b, 3/4.", "Home / Garden and/or https://example.org/a/b, 3/4."),
    ],
)
def test_no_message_shows_a_server_path(message, shown):
    assert public_message(message) == shown
