"""Reading and checking a taxonomy file: TOML, or a table with a row for each node."""

import re
import tomllib
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

from imagine.books.book_file import records
from imagine.books.rows import cell_text
from imagine.books.tables import Table
from imagine.errors import InputError, TooLargeError, validated
from imagine.files import read_text
from imagine.taxonomies.taxonomy import Category, Genre, Subgenre, Taxonomy
from imagine.taxonomies.tree import exact_key

INCLUDED = Path(__file__).parent
MAX_NODES, MAX_TYPED_NAMES = 100_000, 200
_THEMA_CODES = {"FB", "FM", "NH", "WB", "YF"}  # a table with these ids is Thema, in whatever language
_TYPOGRAPHIC = dict.fromkeys(
    map(ord, "\xa0\xad\u200c\u200d")
)  # no-break space, soft hyphen and joiners: Thema has some
_COLUMNS = {"name": "name heading label", "id": "id", "parent": "parent parentid", "definition": "definition"}


def load_taxonomy(source: str | Path | None = None) -> Taxonomy:
    """The taxonomy in a file, or an included one by its name; by default `books`."""
    path = Path(source or INCLUDED / "books.toml")
    if not path.is_file():
        path = {file.stem: file for file in INCLUDED.glob("*.toml")}.get(str(source), path)
    is_toml = path.suffix.lower() in {".toml", ""} or not path.is_file()
    return parse_taxonomy(read_text(path)) if is_toml else _read_table(path)


def parse_taxonomy(text: str, check: bool = True) -> Taxonomy:
    """From TOML. `check` is off for text that was accepted once and stored, which must always open."""
    try:
        taxonomy = _validated(tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"The taxonomy is not valid TOML: {error}.") from error
    if check:
        places, line_ends = defaultdict(list), [found.start() for found in re.finditer("\n", text)]
        for found in re.finditer(r"""\bid\s*=\s*(["'])(.*?)\1""", text):
            places[found[2]].append(bisect(line_ends, found.start()) + 1)
        _check(taxonomy, [(places[entry.id] or [0]).pop(0) for entry in _entries(taxonomy)])
    return taxonomy


def _validated(fields: dict[str, Any]) -> Taxonomy:
    return validated(Taxonomy, fields, "The taxonomy")


def read_node_rows(path: Path, columns: dict[str, str]) -> Iterator[tuple[int, dict[str, str], dict[str, str]]]:
    """Each row's line, its `columns`, the first of which must be filled, and its other cells that are not empty."""
    needed = next(iter(columns))
    for line, record in records(Table(path, columns, frozenset({needed}), keep_others=True)):
        if isinstance(record, InputError) or not cell_text(record.get(needed)):
            problem = record if isinstance(record, InputError) else f"The {needed} is empty."
            raise InputError(f"{path.name}, line {line}: {problem}")
        others = {exact_key(header): text for header, cell in record["others"].items() if (text := cell_text(cell))}
        yield line, {name: cell_text(record.get(name)) for name in columns}, others


def _read_table(path: Path) -> Taxonomy:
    """A node without an id has its name as one. `parent` holds an id, or else a name."""
    rows: dict[int, dict[str, Any]] = {
        line: row | {"id": row["id"] or row["name"], "codes": codes}
        for line, row, codes in read_node_rows(path, _COLUMNS)
    }
    if {row["id"] for row in rows.values()} >= _THEMA_CODES:
        for row in rows.values():
            row["codes"].setdefault("thema", row["id"])
    ids = {key(row[field]): row["id"] for key in (exact_key, str) for field in ("name", "id") for row in rows.values()}
    genres = {line: row for line, row in rows.items() if not row["parent"]}
    subgenres = {line: row for line, row in rows.items() if row["parent"]}
    for row in rows.values():
        if parent := row.pop("parent"):
            row["parent"] = ids.get(parent) or ids.get(exact_key(parent), parent)
    _check_parents([(line, row["id"], row.get("parent")) for line, row in rows.items()])
    taxonomy = _validated({"name": path.stem, "genres": list(genres.values()), "subgenres": list(subgenres.values())})
    _check(taxonomy, [0, *genres, *subgenres])
    return taxonomy


def _invalid(line: int, problem: str) -> InputError:
    return InputError(f"The taxonomy is not valid{f' on line {line}' if line else ''}: {problem}.")


def _entries(taxonomy: Taxonomy) -> list[Category | Genre]:
    return [*taxonomy.categories, *taxonomy.genres, *taxonomy.subgenres]


def _check_parents(nodes: Sequence[tuple[int, str, str | None]]) -> None:
    """`nodes` has the line, the id and the parent's id of each genre and sub-genre."""
    lines, parents = {id_: line for line, id_, _ in nodes}, defaultdict[str, list[str | None]](list)
    for line, id_, parent in nodes:
        if parent is not None and parent not in lines:
            raise _invalid(line, f"the parent {parent!r} of {id_!r} is not in the taxonomy")
        parents[id_].append(parent)
    try:
        order: list[Any] = list(TopologicalSorter[str | None](parents).static_order())
    except CycleError as error:
        cycle = error.args[1]
        raise _invalid(lines[cycle[0]], f"the parents form a cycle: {' > '.join(cycle)}") from error
    paths: Counter[str | None] = Counter()
    for id_ in order:
        paths[id_] = sum(paths[parent] for parent in parents[id_]) or 1
    if paths.total() > MAX_NODES:
        raise TooLargeError(f"The taxonomy has more than the limit of {MAX_NODES:,} nodes.")


def _check(taxonomy: Taxonomy, lines: Sequence[int]) -> None:
    """`lines` has the line of each category, genre and sub-genre, or 0 where it is not known."""
    if len(taxonomy.genres) + len(taxonomy.subgenres) < 2:
        raise _invalid(0, "it needs at least two genres")
    entries, owners = list(zip(lines, _entries(taxonomy), strict=True)), dict[tuple[Any, str], int]()
    for index, (line, entry) in enumerate(entries):
        parent = entry.parent if isinstance(entry, Subgenre) else type(entry)
        for spelling in (entry.id, entry.name) if isinstance(entry, Genre) else (entry.id,):
            if "|" in spelling or not spelling.translate(_TYPOGRAPHIC).isprintable():
                raise _invalid(line, f"{spelling!r} has a | or a control character, which ids and names cannot hold")
            if owners.setdefault((parent, exact_key(spelling)), index) != index:
                under = f" under {parent!r}" if isinstance(parent, str) else ""
                raise _invalid(line, f"{spelling!r} is repeated{under}")
        if isinstance(entry, Category):
            if not taxonomy.genres_of(entry.id):
                raise _invalid(line, f"the category {entry.id!r} has no genre")
        elif unknown := set(entry.categories) - set(taxonomy.category_ids):
            raise _invalid(line, f"{entry.name!r} names the unknown category {min(unknown)!r}")
    _check_parents([(line, e.id, getattr(e, "parent", None)) for line, e in entries if isinstance(e, Genre)])
    placed = {node.ids[-2:] for node in taxonomy.tree.nodes}
    for line, entry in entries:
        if isinstance(entry, Subgenre) and (entry.parent, entry.id) not in placed:
            raise _invalid(line, f"{entry.name!r} shares no category with its parent")


def taxonomy_of_names(text: str) -> Taxonomy:
    """From a list as people type one: a name on each line, or separated by semicolons. "Name: definition" defines it."""
    lines = [line.strip(" \t-*•") for line in (text.splitlines() if "\n" in text.strip() else text.split(";"))]
    entries = [(name.strip(), rest.strip()) for line in lines if line for name, _, rest in [line.partition(": ")]]
    if not 2 <= len(entries) <= MAX_TYPED_NAMES:
        raise InputError(f"Give from 2 to {MAX_TYPED_NAMES} shelf names, one on each line.")
    taxonomy = _validated({"name": "shelves", "genres": [{"id": n, "name": n, "definition": d} for n, d in entries]})
    _check(taxonomy, [0, *(number for number, line in enumerate(lines, 1) if line)])
    return taxonomy
