"""EPUB 2 and 3: the metadata of the package document, the cover, and the opening text."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from typing import IO, Any
from urllib.parse import unquote
from xml.etree.ElementTree import Element

from imagine.books.audience import audience_in_notes
from imagine.books.authors import authors_among
from imagine.books.folders import ZIP_ERRORS, Files, ZipFiles, open_zip
from imagine.books.limits import Limits
from imagine.books.rows import CODE_SCHEMES, Record
from imagine.books.text import plain_text
from imagine.books.xml_records import attribute, text_of, xml_records
from imagine.errors import InputError

_OPENING_CHARS, _DOCUMENT_BYTES, _MAX_DOCUMENTS = 1500, 2**17, 30
_ISBN_IDENTIFIER = re.compile(r"(?i)(urn:)?isbn\b.*|(97[89][- ]?)(\d[- ]?){10}")
_FRONT_MATTER_NAME = re.compile(
    r"(?i)(?<![a-z])(cover|(half-?)?title|copyright|toc|nav|contents|dedicat|colophon|imprint|acknowledg|epigraph|praise)"
)
_FRONT_MATTER_TEXT = re.compile(r"(?i)all rights reserved|©|\bISBN\b|Project Gutenberg|\ufffd")  # the last: encrypted


def read_epub(file: IO[bytes], name: str, limits: Limits, counts: Counter[str]) -> Record | InputError:
    try:
        with closing(ZipFiles(open_zip(file, name, limits), limits)) as files:
            path = _element(files, "META-INF/container.xml", "rootfile").attrib["full-path"]
            package = _element(files, path, "package")
            record = _metadata(package) | _cover(files, path, package) | {"id": name}
            if not record["blurb"] and (opening := _opening_text(files, path, package)):
                record["blurb"] = opening
                counts["Books with no description, whose opening text is used"] += 1
            return record
    except InputError as error:
        return error if name in str(error) else InputError(f"{name}: {error}")
    except (*ZIP_ERRORS, LookupError, ValueError, OSError):
        return InputError(f"{name} is damaged, or is not an EPUB.")


def read_package(files: Files, path: str) -> Record | InputError:
    """A package document that lies beside its cover, as in a Calibre library."""
    try:
        package = _element(files, path, "package")
    except (InputError, *ZIP_ERRORS, LookupError, ValueError, OSError):
        return InputError(f"{path} is damaged, or is not a package document.")
    own_ids = [text_of(e) for e in package.iter("identifier") if attribute(e, "scheme") == "calibre"]
    return _metadata(package) | _cover(files, path, package, "cover.jpg") | {"id": next(iter(own_ids), path)}


def _element(files: Files, path: str, tag: str) -> Element:
    with files.open(path) as file:
        for element in xml_records(file, path, {tag}):
            return element
    raise LookupError(tag)


def _metadata(package: Element) -> dict[str, Any]:
    properties: dict[tuple[str, str], list[str]] = {}  # by the id that they refine, and their name
    for meta in package.iter("meta"):
        key = meta.get("refines", "").lstrip("#"), meta.get("property") or meta.get("name", "")
        properties.setdefault(key, []).append(text_of(meta) or meta.get("content", ""))

    def refinements(element: Element, name: str) -> list[str]:
        """EPUB 2 has attributes for them, and EPUB 3 has meta elements."""
        return [*filter(None, [attribute(element, name)]), *properties.get((element.get("id", "?"), name), [])]

    def first(tag: str) -> str:
        return next((text for element in package.iter(tag) if (text := text_of(element)) and text != "Unknown"), "")

    titles = {
        "".join(refinements(title, "title-type")[:1]): text_of(title) for title in reversed(list(package.iter("title")))
    }
    people = [(text_of(person), refinements(person, "role")) for person in package.iter("creator")]
    people += [
        (text_of(person), roles) for person in package.iter("contributor") if (roles := refinements(person, "role"))
    ]
    ages, audiences = (
        audience_in_notes(value for name in names for value in properties.get(("", name), ()))
        for names in (["schema:typicalAgeRange"], ["dcterms:audience", "schema:audience", "schema:audienceType"])
    )
    return {
        "title": titles.get("main") or titles.get("") or first("title"),
        "subtitle": titles.get("subtitle", ""),
        "authors": authors_among([(name, roles) for name, roles in people if name != "Unknown"]),
        "publisher": first("publisher"),
        "isbn": [
            text_of(identifier)
            for identifier in package.iter("identifier")
            if attribute(identifier, "scheme").lower() == "isbn" or _ISBN_IDENTIFIER.fullmatch(text_of(identifier))
        ],
        "blurb": first("description"),
        "language": first("language"),
        "audience": ages or audiences or audience_in_notes([first("audience")]),
        **{
            scheme: [
                term
                for subject in package.iter("subject")
                if scheme in map(str.lower, refinements(subject, "authority"))
                for term in refinements(subject, "term")
            ]
            for scheme in CODE_SCHEMES
        },
    }


def _resolved(document: str, href: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(document), unquote(href.partition("#")[0])))


def _document(files: Files, path: str) -> str:
    """The beginning of an XHTML file."""
    with files.open(path) as file:
        return file.read(_DOCUMENT_BYTES).decode("utf-8", "replace")


def _cover_paths(files: Files, path: str, package: Element) -> Iterator[str]:
    """By EPUB 3's property, EPUB 2's meta element, the guide's cover page, and at last an image's name."""
    images = [item for item in package.iter("item") if item.get("media-type", "").startswith("image/")]
    named = {meta.get("content") for meta in package.iter("meta") if meta.get("name") == "cover"}
    stated = [item for item in images if "cover-image" in item.get("properties", "").split()]
    stated += [item for item in images if named & {item.get("id", ""), item.get("href", "")}]
    yield from (_resolved(path, item.get("href", "")) for item in stated)
    for reference in [e for e in package.iter("reference") if e.get("type") == "cover"][:1]:
        page = _resolved(path, reference.get("href", ""))
        if not page.lower().endswith(("html", "htm", "xml")):
            yield page
        elif files.has(page) and (
            found := re.search(
                r"<(?:\w+:)?(?:img|image)\s[^<>]{0,500}?(?:src|href)=[\"']([^\"']+)", _document(files, page)
            )
        ):
            yield _resolved(page, found[1])
    yield from (
        _resolved(path, e.get("href", ""))
        for e in images
        if re.search(r"(?i)(^|/)(front.?)?cover\.", e.get("href", ""))
    )


def _cover(files: Files, path: str, package: Element, *usual_names: str) -> dict[str, Any]:
    paths = [*_cover_paths(files, path, package), *(_resolved(path, name) for name in usual_names)]
    try:
        return next(({"found_cover": files.cover(name)} for name in paths if files.has(name)), {})
    except InputError as error:
        return {"warning": str(error)}


def _opening_text(files: Files, path: str, package: Element) -> str:
    """From the first documents of the reading order that are not front matter."""
    items = {item.get("id"): item for item in package.iter("item") if "nav" not in item.get("properties", "").split()}
    spine = [items.get(entry.get("idref")) for entry in package.iter("itemref") if entry.get("linear") != "no"]
    names = [_resolved(path, item.get("href", "")) for item in spine if item is not None]
    starts = [_resolved(path, e.get("href", "")) for e in package.iter("reference") if e.get("type") == "text"]
    first = names.index(starts[0]) if starts and starts[0] in names else 0
    text = ""
    for name in names[first : first + _MAX_DOCUMENTS]:
        if files.has(name) and not _FRONT_MATTER_NAME.search(posixpath.basename(name)):
            body = re.split(r"(?i)</head>", _document(files, name), maxsplit=1)[-1]
            words = plain_text(re.sub(r"<[?!][^<>]{0,500}>|</?(span|em|i|b|strong|small)\b[^<>]{0,500}>", "", body))
            if not _FRONT_MATTER_TEXT.search(words[:_OPENING_CHARS]):
                text = f"{text} {words}".strip()
        if len(text) >= _OPENING_CHARS:
            break
    return text[:_OPENING_CHARS]
