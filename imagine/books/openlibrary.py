"""A book's details by ISBN, from Open Library. Called only when a user asks."""

import threading
import time
from contextlib import suppress
from typing import Any

import httpx

from imagine.books.book import MAX_BLURB_CHARS, Book
from imagine.books.rows import clean_isbn
from imagine.environment import environment
from imagine.errors import InputError, ServiceError

SECONDS_BETWEEN_REQUESTS = 1.0  # Open Library's limit for a client that gives no contact address
_MAX_WAIT_SECONDS = 10
_MAX_AUTHORS, _MAX_REDIRECTS = 5, 4
_HEADERS = {"User-Agent": "IMAGINE book genre classifier"}
_MALFORMED = (ValueError, KeyError, TypeError, AttributeError)


class _RateLimiter:
    """Spaces the requests of all threads."""

    def __init__(self) -> None:
        self._lock, self._next_request = threading.Lock(), 0.0

    def wait(self, _: httpx.Request) -> None:
        with self._lock:
            now = time.monotonic()
            delay = max(self._next_request - now, 0)
            if delay > _MAX_WAIT_SECONDS:
                raise ServiceError("Too many look-ups are waiting for Open Library. Try again in a minute.")
            self._next_request = now + delay + SECONDS_BETWEEN_REQUESTS
        time.sleep(delay)


_rate_limiter = _RateLimiter()


def look_up(isbn: str, timeout: float = 8) -> Book:
    """The edition's title, authors, publisher, blurb and cover, as far as Open Library gives them."""
    code = clean_isbn(isbn[:100])
    if not code:
        raise InputError("That is not a valid ISBN. It has 10 or 13 digits, the last of which checks the others.")
    try:
        with httpx.Client(
            base_url=environment().openlibrary_url,
            headers=_HEADERS,
            timeout=timeout,
            follow_redirects=True,
            event_hooks={"request": [_rate_limiter.wait]},
        ) as client:
            edition = _record(client, "isbn", code)
            if not edition:
                raise InputError(f"Open Library has no book with the ISBN {code}.")
            work = next(iter(_linked_records(client, "works", edition.get("works", [])[:1])), {})
            links = edition.get("authors") or [role.get("author") for role in work.get("authors", ())]
            authors = _linked_records(client, "authors", links[:_MAX_AUTHORS])
        description = edition.get("description") or work.get("description") or ""
        covers = [int(key) for key in [*edition.get("covers", ()), *work.get("covers", ())] if key and key > 0]
        return Book(
            isbn=code,
            title=": ".join(filter(None, (edition.get("title"), edition.get("subtitle")))),
            authors=[author.get("name", "") for author in authors],
            publisher=next(iter(edition.get("publishers", ())), ""),
            blurb=(description["value"] if isinstance(description, dict) else description)[:MAX_BLURB_CHARS],
            cover=_cover(covers[0], timeout) if covers else None,
        )
    except httpx.TimeoutException as error:
        raise ServiceError("Open Library did not answer in time. Try again, or type the details.") from error
    except httpx.HTTPError as error:
        raise ServiceError("Open Library cannot be reached. Try again, or type the details.") from error
    except _MALFORMED as error:
        raise ServiceError("Open Library's answer cannot be understood. Type the details instead.") from error


def _record(client: httpx.Client, kind: str, key: str) -> dict[str, Any]:
    """Empty for a missing or deleted one. A record that was merged into another is followed there."""
    for _ in range(_MAX_REDIRECTS):
        response = client.get(f"/{kind}/{key.rpartition('/')[2]}.json")
        if response.status_code in {httpx.codes.TOO_MANY_REQUESTS, httpx.codes.FORBIDDEN}:
            raise ServiceError("Open Library is limiting requests from this server. Try again in a few minutes.")
        record = {} if response.status_code == httpx.codes.NOT_FOUND else response.raise_for_status().json()
        record_type = record.get("type", {}).get("key")
        if record_type != "/type/redirect":
            return {} if record_type == "/type/delete" else record
        kind, key = "books" if kind == "isbn" else kind, record["location"]
    return {}


def _linked_records(client: httpx.Client, kind: str, links: list[Any]) -> list[dict[str, Any]]:
    """Those that can be fetched. After a time-out or a refusal, no more are asked for."""
    records = []
    with suppress(ServiceError, httpx.TimeoutException):
        for link in links:
            with suppress(httpx.HTTPStatusError, httpx.NetworkError, httpx.ProtocolError, *_MALFORMED):
                records.append(_record(client, kind, link if isinstance(link, str) else link["key"]))
    return records


def _cover(number: int, timeout: float) -> bytes | None:
    """None if it cannot be fetched. Covers asked for by their number have no rate limit."""
    url = f"{environment().openlibrary_covers_url}/b/id/{number}-L.jpg?default=false"
    try:
        return httpx.get(url, headers=_HEADERS, timeout=timeout, follow_redirects=True).raise_for_status().content
    except httpx.HTTPError:
        return None
