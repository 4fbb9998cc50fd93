"""A local stand-in for Open Library, in the shapes of its ISBN, Works, Authors and Covers APIs."""

import json
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from imagine.books.samples import example_books

FOUND, MISSING, LIMITED, SLOW = "9780000000002", "9780000000019", "9780000000026", "9780000000033"
MERGED = "9780000000040"  # its records redirect to others, and its first author fails


def redirect(location):
    return 200, {"type": {"key": "/type/redirect"}, "location": location}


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
            f"/isbn/{MERGED}.json": redirect("/books/OL2M"),
            "/books/OL2M.json": (
                200,
                {
                    "title": "Merged",
                    "works": [{"key": "/works/OL2W"}],
                    "authors": [{"key": "/authors/OL3A"}, {"key": "/authors/OL2A"}],
                },
            ),
            "/works/OL2W.json": redirect("/works/OL1W"),
            "/authors/OL2A.json": redirect("/authors/OL1A"),
            "/authors/OL3A.json": (500, {}),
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
