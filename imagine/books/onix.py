"""ONIX for Books 3, with reference names or short tags."""

from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

from defusedxml.ElementTree import iterparse

from imagine.books.rows import Record
from imagine.errors import InputError

_SHORT = dict(
    pair.split("=")
    for pair in """a001=recordreference b221=productidtype b244=idvalue b202=titletype x409=titleelementlevel
    b203=titletext b030=titleprefix b031=titlewithoutprefix b029=subtitle b035=contributorrole b036=personname
    b037=personnameinverted b039=namesbeforekey b247=prefixtokey b040=keynames b047=corporatename x426=texttype
    d104=text b081=publishername b079=imprintname""".split()
)
_BLURB_TYPES = ("03", "02", "05", "30")  # description, short description, cover copy, abstract


def read_onix(path: Path) -> Iterator[Record]:
    root = None
    for event, element in iterparse(path, events=("start", "end")):
        if event == "start":
            tag = element.tag.rpartition("}")[2].lower()
            element.tag = _SHORT.get(tag, tag)
            if root is None:
                root = element
                if tag != "onixmessage" or not element.get("release", "").startswith("3"):
                    raise InputError(f"{path.name} is neither ONIX 3 nor MARCXML.")
        elif element.tag == "product" and root is not None:
            yield _product(element)
            root.clear()


def _text(element: Element | None, *tags: str) -> str:
    """The text of the named children, markup left out."""
    parts = (child for tag in tags if element is not None and (child := element.find(tag)) is not None)
    return " ".join(" ".join(text for part in parts for text in _blocks(part)).split())


def _blocks(element: Element) -> Iterator[str]:
    for block in element.iter():
        if block.tag in {"p", "br", "li", "div"}:
            block.tail = f" {block.tail or ''}"
    yield "".join(element.itertext())


def _product(product: Element) -> Record:
    titles = product.findall("descriptivedetail/titledetail[titletype='01']/titleelement")
    title = min(titles, key=lambda element: _text(element, "titleelementlevel"), default=None)
    people = product.findall("descriptivedetail/contributor")
    authors = [person for person in people if _text(person, "contributorrole") == "A01"] or people[:1]
    texts = {
        _text(text, "texttype"): _text(text, "text")
        for text in reversed(product.findall("collateraldetail/textcontent"))
    }
    codes = product.findall("productidentifier")
    return {
        "id": _text(product, "recordreference"),
        "isbn": [_text(code, "idvalue") for code in codes if _text(code, "productidtype") in {"15", "03", "02"}],
        "title": _text(title, "titletext") or _text(title, "titleprefix", "titlewithoutprefix"),
        "subtitle": _text(title, "subtitle"),
        "authors": [
            _text(person, "personname")
            or _text(person, "namesbeforekey", "prefixtokey", "keynames")
            or _text(person, "personnameinverted", "corporatename")
            for person in authors
        ],
        "publisher": _text(product, "publishingdetail/publisher/publishername")
        or _text(product, "publishingdetail/imprint/imprintname"),
        "blurb": next((texts[kind] for kind in _BLURB_TYPES if texts.get(kind)), ""),
    }
