"""Who a book is for, from words, ages, school grades, ONIX code list 28 or MARC 008/22."""

import re
from collections.abc import Iterable
from contextlib import suppress

from imagine.books.text import name_key
from imagine.errors import InputError

CHILDREN, YOUNG_ADULT, ADULT = AUDIENCES = ("children", "young adult", "adult")

_SPELLINGS = {
    CHILDREN: """02 11 12 a b c j child children childrens childrenjuvenile kid kids juvenile juv junior middlegrade mg
        preschool preschoolers primary preadolescent preteens picturebook earlyreader earlyreaders toddlers baby
        primaryeducation preprimaryeducation kinder kinderbuch enfant enfants jeunesse infantil ninos bambini criancas
        kinderen barn dzieci""",
    YOUNG_ADULT: """03 13 14 d youngadult youngadults ya teen teens teenage teenager teenagers teenyoungadult youth
        adolescent adolescents lowersecondaryeducation uppersecondaryeducation jugend jugendliche jugendbuch ado ados
        jeunesadultes juvenil adolescentes adolescenti jongeren ungdom mlodziez""",
    ADULT: """01 05 06 08 e adult adults adultsonly newadult mature generaladult generaltrade professional scholarly
        professionalandscholarly academic college collegehighereducation tertiaryeducation adulteducation erwachsene
        adulte adultes adulto adultos adulti volwassenen vuxna dorosli""",
    # Valid values that do not tell the readers' age.
    "": """04 07 09 f g general trade all allages everyone any unknown none na specialized specialised
        primaryandsecondaryeducation""",
}
_WORDS = {word: audience for audience, words in _SPELLINGS.items() for word in words.split()}
_AGE_WORDS = frozenset(
    """age ages aged year years yrs old olds month months and up over older to from for under interest reading level
    grade grades ab bis jahre jahren ans des dès à a partir de anos años anni dai vanaf jaar young s readers""".split()
)
_FIRST_GRADE_AGE = 6


def audience_of_ages(youngest: float | None, oldest: float | None) -> str:
    """By the youngest reader's age in years. A range that lies mostly in the teens, such as 11 to 16, is young adult."""
    if youngest is None:
        return CHILDREN if oldest is not None and oldest <= 12 else ""
    if youngest >= 18:
        return ADULT
    mostly_teens = oldest is not None and oldest < 20 and youngest + oldest >= 26
    return YOUNG_ADULT if youngest >= 12 or mostly_teens else CHILDREN


def age_in_grade(grade: str) -> int:
    """Of a North American school grade: P, K or a number."""
    return _FIRST_GRADE_AGE - 1 + (int(grade) if grade.isdecimal() else 0)


def combined(audiences: Iterable[str]) -> str:
    """One audience from several. Feeds often give adult by default, so a younger one wins over it."""
    named = set(audiences) - {""}
    young = named - {ADULT}
    return "" if len(young) > 1 else next(iter(young or named), "")


def parse_audience(text: str) -> str:
    """One of `AUDIENCES`, or "" for a value that does not tell."""
    if (whole := _one_audience(text)) is not None:
        return whole
    parts = [_one_audience(part) for part in re.split(r"[;,|/():]", text)]
    if None in parts:
        raise InputError(
            f"The audience “{text[:60]}” is not known. Use children, young adult, adult, or ages such as 8-12."
        )
    return combined(filter(None, parts))


def audience_in_notes(notes: Iterable[str]) -> str:
    """As `parse_audience`, for free text that may be about something else, such as a reading score."""
    found = []
    for note in notes:
        with suppress(InputError):
            found.append(parse_audience(note))
    return combined(found)


def _one_audience(text: str) -> str | None:
    text = text.casefold().strip(" .")
    if not text or ((text.isdecimal() or not re.search(r"\d", text)) and name_key(text) in _WORDS):
        return _WORDS.get(name_key(text), "")
    in_grades = "grade" in text or bool(re.match(r"(pre-?)?k\s*[-–]\s*\d", text))
    tokens = re.findall(r"\d+|[^\W\d_]+", re.sub(r"\b(pre-?)?k\b", "0", text) if in_grades else text)
    numbers = [token for token in tokens if token.isdecimal()]
    # A lone digit may be an age, or an ONIX code whose zero a spreadsheet removed.
    if len(text) == 1 or len(numbers) not in {1, 2} or max(map(len, numbers)) > 3:
        return None
    if re.search("[;|]", text) or set(tokens) - set(numbers) - _AGE_WORDS - _WORDS.keys():
        return None
    ages: list[float] = [age_in_grade(number) if in_grades else int(number) for number in numbers]
    if "month" in text:
        ages[0] /= 12
        ages[1:] = []
    if tokens[0] == "year":  # a British school year
        ages = [age + 4 for age in ages]
    if len(ages) == 1 and re.search(r"under|up to|^bis", text):
        return audience_of_ages(None, ages[0])
    return audience_of_ages(ages[0], ages[1] if ages[1:] else None)
