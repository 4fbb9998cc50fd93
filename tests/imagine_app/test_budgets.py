"""One client cannot use up the queues, the disk or the memory, and visitors together cannot use up the team's."""

import socket
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack

import pytest
from hypothesis import given
from hypothesis import strategies as st

from annotation.errors import ThrottledError
from imagine_app.budgets import Budget, Client
from imagine_app.services import QUEUES
from imagine_app.uploads import MB
from tests.support.handlers import call_handler, start_call, upload
from tests.support.server import wait_for

CLIENTS = [Client("192.0.2.1"), Client("192.0.2.2"), Client("192.0.2.3"), Client(1, True), Client(2, True)]


@given(st.lists(st.tuples(st.sampled_from(CLIENTS), st.integers(0, 6)), max_size=30))
def test_a_budget_gives_exactly_what_is_left(steps):
    """An amount of 0 stands for giving everything back."""
    budget, held = Budget(5, 9, "Yours is used up."), dict.fromkeys(CLIENTS, 0)
    for client, amount in steps:
        group = sum(held[other] for other in CLIENTS if other.signed_in == client.signed_in)
        if not amount:
            budget.release(client, held[client])
            held[client] = 0
        elif held[client] + amount <= 5 and group + amount <= 9:
            budget.take(client, amount)
            held[client] += amount
        else:
            with pytest.raises(ThrottledError):
                budget.take(client, amount)


def test_an_ipv6_network_is_one_client():
    one, same, other = (Client.of(None, f"2001:db8:0:{end}") for end in ("1::1", "1:a::2", "2::1"))
    assert one == same != other
    assert Client.of(None, "::ffff:192.0.2.1") == CLIENTS[0] != Client.of(None, "::ffff:192.0.2.2")


@pytest.fixture
def held_model(embedded, monkeypatch):
    """Whatever asks for the model waits until this event is set."""
    release, model = threading.Event(), embedded.services.model
    monkeypatch.setattr(embedded.services, "model", lambda *version: release.wait() and model(*version))
    yield release
    release.set()


def test_a_burst_of_predictions_is_queued_up_to_the_limit_and_the_rest_refused(embedded, held_model):
    most = QUEUES["book"][1]
    with embedded.client() as client, ThreadPoolExecutor(most + 5) as pool:
        calls = [pool.submit(client.post, "/api/predict", data={"title": "Emma"}) for _ in range(most + 5)]
        statuses = (call.result().status_code for call in as_completed(calls))
        while_held = [next(statuses) for _ in range(5)]
        held_model.set()
        assert (while_held, list(statuses)) == ([429] * 5, [200] * most)


def test_one_visitors_presses_leave_the_pages_to_everyone(embedded, held_model):
    handlers, budget = embedded.handlers, embedded.services.queues["book"].budget
    visitor, press = (
        embedded.client(address="192.0.2.1"),
        ["", None, "Emma", *handlers["demo_classify"]["defaults"][3:]],
    )
    for _ in range(budget.each):
        assert start_call(visitor, handlers["demo_classify"], press).status_code == 200
    wait_for(lambda: budget.held_by_group(CLIENTS[0]) == budget.each)
    assert {start_call(visitor, handlers["demo_classify"], press).status_code for _ in range(50)} == {429}
    for client in (visitor, embedded.client(embedded.secrets["admin"])):
        assert "Classify" in call_handler(client, handlers["demo_menu"])["data"][0]
    assert start_call(embedded.client(address="192.0.2.2"), handlers["demo_classify"], press).status_code == 200
    held_model.set()
    wait_for(lambda: not budget.held_by_group(CLIENTS[0]))
    assert "answered" in call_handler(visitor, handlers["demo_classify"], press)["data"][0]


def begin_post(server, path, size, address):
    """A connection that has stated a body of `size` bytes, and sent its first one."""
    connection = socket.create_connection(("127.0.0.1", server.port), timeout=60)
    headers = f"Host: test\r\nX-Forwarded-For: {address}\r\nContent-Type: multipart/form-data; boundary=x"
    connection.sendall(f"POST {path} HTTP/1.1\r\n{headers}\r\nContent-Length: {size}\r\n\r\n-".encode())
    return connection


def test_uploads_past_the_quota_are_refused_before_they_arrive_and_cut_off_ones_are_deleted(embedded):
    def room(client, size=99 * MB):
        return client.get("/api/uploads", params={"size": size}).status_code

    visitor, path = embedded.client(address="192.0.2.1"), "/api/uploads?name=big.csv"
    with ExitStack() as connections:
        for _ in range(3):
            connections.enter_context(begin_post(embedded, path, 99 * MB, "192.0.2.1"))
        wait_for(lambda: len(embedded.uploaded_files("big.csv")) == 3)
        assert b" 429 " in connections.enter_context(begin_post(embedded, path, 99 * MB, "192.0.2.1")).recv(20)
        assert (room(visitor), room(embedded.client(address="192.0.2.2"))) == (429, 200)
    wait_for(lambda: room(visitor) == 200 and not embedded.uploaded_files("big.csv"))
    assert (room(visitor, 101 * MB), room(embedded.client(embedded.secrets["admin"]), 101 * MB)) == (413, 200)


def test_one_client_cannot_send_many_large_bodies_at_once(embedded):
    with ExitStack() as connections:
        for _ in range(5):
            connections.enter_context(begin_post(embedded, "/api/predict", 25 * MB, "192.0.2.1"))
        visitor, other = (embedded.client(address=address) for address in ("192.0.2.1", "192.0.2.2"))
        wait_for(lambda: visitor.post("/api/predict", files={"cover": bytes(4 * MB)}).status_code == 429)
        assert other.post("/api/predict", files={"cover": bytes(4 * MB)}).status_code == 400
    wait_for(lambda: visitor.post("/api/predict", files={"cover": bytes(4 * MB)}).status_code == 400)


def test_removing_a_table_stops_its_classification(embedded, held_model):
    client, budget = embedded.client(), embedded.services.queues["table"].budget
    table = upload(client, "stopped.csv", b"title\nEmma\n")
    with ThreadPoolExecutor(1) as pool:
        handler = embedded.handlers["demo_classify_table"]
        output = pool.submit(call_handler, client, handler, [table, *handler["defaults"][1:]])
        wait_for(lambda: embedded.services.uploads.get(table.partition("/")[0]).readers)
        client.delete(f"/api/uploads/{table.partition('/')[0]}")
        assert embedded.uploaded_files("stopped.csv")  # it is still being read
        held_model.set()
        assert "has stopped" in output.result()["data"][0]
    assert not embedded.uploaded_files("stopped.csv") and not budget.held_by_group(CLIENTS[0])
