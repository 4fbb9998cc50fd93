"""A local stand-in for Open Library, in the shapes of its ISBN, Works, Authors and Covers APIs."""

import json
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from imagine.books.samples import example_books

FOUND, MISSING, LIMITED, SLOW = "9780000000002", "9780000000019", "9780000000026", "9780000000033"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        book = example_books()[2]
        replies = {
            f"/isbn/{FOUND}.json": (302, {}),
            f"/isbn/{LIMITED}.json": (429, {}),
            "/books/OL1M.json": (
                200,
                {
                    "title": book.title,
                    "publishers": ["Example Press"],
                    "covers": [-1],
                    "works": [{"key": "/works/OL1W"}],
                },
            ),
            "/works/OL1W.json": (
                200,
                {
                    "description": {"type": "/type/text", "value": book.blurb},
                    "covers": [7],
                    "authors": [{"author": {"key": "/authors/OL1A"}}],
                },
            ),
            "/authors/OL1A.json": (200, {"name": "A. Cook"}),
            "/b/id/7-L.jpg?default=false": (200, book.cover),
        }
        if SLOW in self.path:
            return time.sleep(2)
        status, body = replies.get(self.path, (404, {"error": "notfound"}))
        self.send_response(status)
        if status == 302:
            self.send_header("Location", "/books/OL1M.json")
        self.end_headers()
        self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

    def log_message(self, *_):
        pass


@contextmanager
def mock_open_library():
    """Gives the environment variables that point IMAGINE at it."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield dict.fromkeys(
            ("IMAGINE_OPENLIBRARY_URL", "IMAGINE_OPENLIBRARY_COVERS_URL"), f"http://127.0.0.1:{server.server_port}"
        )
        server.shutdown()
