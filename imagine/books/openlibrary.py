"""A book's details by ISBN, from Open Library. Called only when a user asks."""

from dataclasses import replace
from typing import Any

import httpx

from imagine.books.book import MAX_BLURB_CHARS, Book
from imagine.books.rows import clean_isbn
from imagine.environment import environment
from imagine.errors import InputError, ServiceError

_HEADERS = {"User-Agent": "IMAGINE book genre classifier"}


def look_up(isbn: str, timeout: float = 8) -> Book:
    """The edition's title, authors, publisher, blurb and cover, as far as Open Library has them."""
    code = clean_isbn(isbn[:100])
    if not code:
        raise InputError("That is not a valid ISBN. It has 10 or 13 digits, the last of which checks the others.")
    site = environment().openlibrary_url
    covers = environment().openlibrary_covers_url
    try:
        with httpx.Client(base_url=site, headers=_HEADERS, timeout=timeout, follow_redirects=True) as client:
            edition = _get(client, f"/isbn/{code}.json")
            if not edition:
                raise InputError(f"Open Library has no book with the ISBN {code}.")
            work = next((_record(client, "works", entry) for entry in edition.get("works", ())), {})
            authors = edition.get("authors") or [role["author"] for role in work.get("authors", ())]
            description = edition.get("description") or work.get("description") or ""
            book = Book(
                isbn=code,
                title=": ".join(filter(None, (edition.get("title"), edition.get("subtitle")))),
                authors=[_record(client, "authors", author).get("name", "") for author in authors[:5]],
                publisher=next(iter(edition.get("publishers", ())), ""),
                blurb=(description["value"] if isinstance(description, dict) else description)[:MAX_BLURB_CHARS],
            )
            cover_id = next(
                (int(key) for key in [*edition.get("covers", ()), *work.get("covers", ())] if key and key > 0), None
            )
            return replace(book, cover=_cover(client, f"{covers}/b/id/{cover_id}-L.jpg")) if cover_id else book
    except httpx.TimeoutException as error:
        raise ServiceError("Open Library did not answer in time. Try again, or type the details.") from error
    except httpx.HTTPError as error:
        raise ServiceError("Open Library cannot be reached. Try again, or type the details.") from error
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise ServiceError("Open Library's answer cannot be understood. Type the details instead.") from error


def _get(client: httpx.Client, path: str) -> dict[str, Any]:
    response = client.get(path)
    if response.status_code in {httpx.codes.TOO_MANY_REQUESTS, httpx.codes.FORBIDDEN}:
        raise ServiceError("Open Library is limiting requests from this server. Try again in a few minutes.")
    return {} if response.status_code == httpx.codes.NOT_FOUND else response.raise_for_status().json()


def _record(client: httpx.Client, kind: str, reference: dict[str, str]) -> dict[str, Any]:
    return _get(client, f"/{kind}/{reference['key'].rpartition('/')[2]}.json")


def _cover(client: httpx.Client, url: str) -> bytes | None:
    """The details are worth having without it."""
    try:
        return client.get(url, params={"default": "false"}).raise_for_status().content
    except httpx.HTTPError:
        return None
