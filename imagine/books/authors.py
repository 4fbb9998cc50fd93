"""Splitting a cell into people's names, and telling authors from other contributors."""

import html
import re
from collections.abc import Sequence

from imagine.books.cells import cell_list
from imagine.books.text import name_key

Contributor = tuple[str, Sequence[str]]  # a name, and its roles as words, MARC relator codes or ONIX list 17 codes

_AUTHOR_ROLES = frozenset(
    """a01 a02 aut cre by byauthor with author jointauthor coauthor mainauthor creator writer writtenby autor autorin
    autora autore auteur auteure autrice verfasser verfasserin forfattare forfatter schrijver""".split()
)
_EDITOR_ROLES = re.compile(r"(b01|c01|edt|ed|eds|com|comp|hrsg)$|edit|compil|herausg")
_NEVER_AUTHORS = re.compile(
    r"(b0[68]|b10|e0\d|a36|trl|tr|nrt|cov|pbl|prt|dst|bkp|fmo|dnr)$|transl|tradu|ubers|narrat|readby|cover|publish|print|distrib|former|donor"
)
# Frequent given names, which tell "García Márquez, Gabriel José" from "Neil Gaiman, Terry Pratchett".
_GIVEN_NAMES = frozenset(
    """adam alan albert alberto alejandro alexander alexandre alfonso alfred alice ana andre andrea andres andrew angel
    angela ann anna anne anthony antoine antonia antonio arthur arturo augusto barbara beatriz benito bernard brian
    camilo carl carlo carlos carmen caroline catherine charles charlotte christian christine christopher clara claude
    cristina daniel david diana diego dolores eduardo edward elena elisabeth elizabeth emilia emilio emily emma enrique
    eric ernesto ernst eugenia eva federico felipe fernanda fernando francesco francis francisco francois frank franz
    friedrich gabriel gabriela georg george gerard giovanni giuseppe guillermo gustavo hans heinrich helen helena henri
    henry hugo ian ignacio ines isabel jacques james jan jane javier jean jesus joan joao joaquin johann johannes john
    jorge jose josef joseph juan juana julia julio karen karl laura lee leon louis louise lucia ludwig luigi luis luisa
    luiz manuel marc marco margaret maria marie mario mark marta martin mary matthew mercedes michael michel miguel neil
    nicolas pablo paolo patricia patrick paul paula paulo pedro peter philip philippe pierre pilar rafael ramon ricardo
    richard robert roberto roger rosa ruth samuel santiago sara sarah sebastian sergio simon sofia sophie stephen susan
    teresa terry thomas tomas vicente victor victoria walter wilhelm william wolfgang""".split()
)
_SURNAME_START = re.compile(r"(?i)(le|la|de|del|della|di|da|dos|du|van|von|ter|ten) |\w{3,}ez ")


def split_authors(value: object) -> list[str]:
    """ "A & B" and "A B, C D" are two authors; "Last, First" is one."""
    if isinstance(value, str) and not value.startswith("["):  # the semicolon of an HTML entity is no separator
        value = re.sub(r"&#?\w+;", lambda entity: html.unescape(entity[0]), value)
    names = cell_list(value, r"[|;\n]| & ")
    if len(names) == 1 and isinstance(value, str) and names[0] == value.strip():
        parts = [part.strip() for part in names[0].split(",")]
        if all(" " in part for part in parts) and not (len(parts) == 2 and _is_inverted(*parts)):
            return parts
    return names


def _is_inverted(before_comma: str, after_comma: str) -> bool:
    def is_given(word: str) -> bool:
        return word.endswith(".") or name_key(word) in _GIVEN_NAMES

    if re.search(r"\b\w\.$", after_comma) or _SURNAME_START.match(before_comma):
        return True
    return not is_given(before_comma.split()[0]) and is_given(after_comma.split()[-1])


def authors_among(contributors: Sequence[Contributor]) -> list[str]:
    """Those with an author's role or with none. Failing these the editors, and then the first other kind of creator."""
    people = [
        (name, [key for role in roles if (key := name_key(role.rpartition("/")[2]))])
        for name, roles in contributors
        if name
    ]
    creators = [(name, roles) for name, roles in people if not all(map(_NEVER_AUTHORS.match, roles))]
    return (
        [name for name, roles in people if not roles or _AUTHOR_ROLES.intersection(roles)]
        or [name for name, roles in people if any(map(_EDITOR_ROLES.match, roles))]
        or [name for name, roles in creators if roles == creators[0][1]]
    )
