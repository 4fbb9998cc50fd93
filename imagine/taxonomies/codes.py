"""The codes of a book's subjects in BISAC, Thema and any other scheme, within those schemes' usage rules.

A node's codes are its own columns in the taxonomy, with the rows of a code table on top. docs/taxonomies.md has the format.
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np

from imagine.books.audience import ADULT, CHILDREN, YOUNG_ADULT
from imagine.environment import environment
from imagine.errors import InputError
from imagine.taxonomies.reading import INCLUDED, read_node_rows
from imagine.taxonomies.taxonomy import Taxonomy
from imagine.taxonomies.tree import PATH_SEPARATOR, LabelTree, Node

MAX_CODES = 3  # in each of BISAC and Thema
_SUFFIXES = {ADULT: "", YOUNG_ADULT: "_young_adult", CHILDREN: "_children"}
_NO_CODE = "-"  # an empty cell takes the parent's code; this takes none
# BISAC headings whose numbers do not show the "General" heading that they stand under.
_BISAC_GENERAL = {
    "FIC006000": "FIC031000",
    "FIC027040": "FIC000000",
    "JUV002270": "JUV037000",
    "JUV064000": "JUV053000",
    "YAF003000": "YAF056000",
    "YAF063000": "YAF056000",
}


def is_qualifier(node: Node) -> bool:
    """Thema's qualifiers, whose codes start with a digit, tell a subject's place, time or style, and are no subjects."""
    return node.codes.get("thema", "")[:1].isdigit()


def _supersedes(scheme: str, specific: str, general: str) -> bool:
    """Whether the scheme's rules leave `general` out beside `specific`. A comic takes no codes of prose fiction."""
    if scheme == "thema":
        return specific.startswith(general) or (specific[0], general[0]) == ("X", "F")
    above = (f"{specific[:3]}000000", _BISAC_GENERAL.get(specific, f"{specific[:6]}000"))
    return general in above or (specific[:3], general[:3]) == ("CGN", "FIC")


def _pruned(scheme: str, codes: list[str], fallback: str) -> list[str]:
    """One code or "" for each subject. The first code is the book's main one. `fallback` serves if none is left."""
    kept: list[str] = []
    for code in codes:
        # Thema's narrative themes and special features may follow a main code, but cannot be one.
        secondary = scheme == "thema" and code.startswith(("FX", "FY")) and not any(kept)
        superseded = any(_supersedes(scheme, other, code) for other in codes if code and other not in {"", code})
        kept.append("" if secondary or superseded or code in kept or sum(map(bool, kept)) == MAX_CODES else code)
    return kept if any(kept) or not kept else [fallback, *kept[1:]]


class CodeTable:
    def __init__(self, tree: LabelTree, rows: Mapping[int, Mapping[str, str]]) -> None:
        self.tree, self.rows = tree, [{**node.codes, **rows.get(index, {})} for index, node in enumerate(tree.nodes)]
        self.audiences = np.array([row.pop("audience", "").lower() for row in self.rows], object)
        if unknown := set(self.audiences) - {"", *_SUFFIXES}:
            raise InputError(f"A label's audience must be {', '.join(_SUFFIXES)} or empty, not {min(unknown)!r}.")
        self._columns = {column for row in self.rows for column in row}
        self.schemes = sorted(
            {c.removesuffix(_SUFFIXES[YOUNG_ADULT]).removesuffix(_SUFFIXES[CHILDREN]) for c in self._columns}
        )

    def audience_of(self, scores: np.ndarray) -> str:
        """From the scores of a book's nodes, with 0 for the others: the audience of the best one that has any."""
        marked = scores * (self.audiences != "")
        return self.audiences[marked.argmax()] if marked.any() else ADULT

    def assign(self, subjects: Sequence[int], audience: str) -> list[dict[str, str]]:
        """Each subject's codes by scheme. All are for the one audience, so adult and juvenile headings never mix."""
        assigned: list[dict[str, str]] = [{} for _ in subjects]
        for scheme in self.schemes:
            column = own if (own := scheme + _SUFFIXES[audience]) in self._columns else scheme
            codes = [self._inherited(self.tree.ancestry(node)[1:], column) for node in subjects]
            if scheme in {"bisac", "thema"} and subjects:
                codes = _pruned(scheme, codes, self._inherited(self.tree.ancestry(subjects[0])[:1], column))
            for own_codes, code in zip(assigned, codes, strict=True):
                own_codes.update({scheme: code} if code else {})
        return assigned

    def _inherited(self, path: Sequence[int], column: str) -> str:
        code = next(filter(None, (self.rows[node].get(column) for node in reversed(path))), "")
        return "" if code == _NO_CODE else code


def code_table(taxonomy: Taxonomy) -> CodeTable:
    """With the table that is included for this taxonomy, and over it the one in IMAGINE_CODES, which may change at any time."""
    own = environment().codes
    if own and not own.is_file():
        raise InputError(f"IMAGINE_CODES names {own.name}, which does not exist.")
    return _code_table(taxonomy.tree, taxonomy.name, own, own and own.stat().st_mtime_ns)


@lru_cache(maxsize=8)
def _code_table(tree: LabelTree, name: str, own: Path | None, _modified: object) -> CodeTable:
    included = [file for file in INCLUDED.glob("*-codes.csv") if file.stem == f"{name}-codes"]
    nodes = {PATH_SEPARATOR.join(filter(None, node.ids)): index for index, node in enumerate(tree.nodes)}
    rows, known = dict[int, dict[str, str]](), set(nodes)
    for file in (*included, *filter(None, [own])):
        for line, fields, codes in read_node_rows(file, {"path": "path"}):
            path = fields["path"]
            found = [nodes[path]] if path in nodes else tree.find(path) if file == own else []
            if file == own and not found and path not in known:
                raise InputError(f"{file.name}, line {line}: {path!r} is not a label of the taxonomy {name!r}.")
            known.add(path)  # a model with fewer levels lacks some of the included paths
            rows |= {node: rows.get(node, {}) | codes for node in found}
    return CodeTable(tree, rows)
