"""Calling the pages' Gradio handlers over HTTP, as the browser does."""

import json
import uuid


def handlers_of(server):
    """By name, each with its inputs' `defaults`."""
    config = server.client().get("/config").json()
    values = {component["id"]: component["props"].get("value") for component in config["components"]}
    return {
        handler["api_name"]: handler | {"defaults": [values[key] for key in handler["inputs"]]}
        for handler in config["dependencies"]
        if handler["backend_fn"]
    }


def start_call(client, handler, data=None, event=None, session=None):
    """The HTTP response. Its `session` leads to the result."""
    session = session or uuid.uuid4().hex
    body = {"fn_index": handler["id"], "data": data or handler["defaults"], "event_data": event}
    response = client.post("/gradio_api/queue/join", json=body | {"session_hash": session})
    response.session = session
    return response


def wait_for_message(client, started, kind="process_completed"):
    with client.stream("GET", "/gradio_api/queue/data", params={"session_hash": started.session}) as stream:
        messages = (json.loads(line[5:]) for line in stream.iter_lines() if line.startswith("data:"))
        return next(message for message in messages if message["msg"] == kind)


def call_handler(client, handler, *arguments, **options):
    """The output: `data` on success, else `error`, which is None for an exception that the product did not expect."""
    started = start_call(client, handler, *arguments, **options)
    started.raise_for_status()
    return wait_for_message(client, started)["output"]


def upload(client, name, data):
    """The value of an upload field that holds this file."""
    response = client.post("/api/uploads", params={"name": name}, content=data)
    return f"{response.raise_for_status().json()['id']}/{name}"
