"""Making an answer respect what is already known of a book: its category, and its audience."""

import re
from collections.abc import Sequence

import numpy as np

from imagine.books.audience import ADULT, CHILDREN, audience_of_ages
from imagine.books.book import Book
from imagine.errors import InputError
from imagine.taxonomies.codes import code_table
from imagine.taxonomies.taxonomy import Taxonomy

_CERTAIN = 100.0  # a logit
_ADULTS_ONLY = re.compile(
    r"\badults? only\b|\b(?<![$£€.,-])18\+(?! ?(?:years of|million|hours|recipes))|\bfor (?:mature|adult) (?:audiences|readers) only\b"
    r"|\bintended for (?:mature|adult) (?:audiences?|readers)\b",
    re.IGNORECASE,
)
_AGES = re.compile(
    r"\b(?:for (?:children |kids |readers )?age[sd]|ages) (\d\d?) ?(?:[-–]|to) ?(\d\d?)\b", re.IGNORECASE
)
_SCHOOL_BOOK = re.compile(r"\b(?:work|activity |practice |text)books?\b|\bworksheets\b", re.IGNORECASE)
_PRIMARY_SCHOOL = re.compile(
    r"\b(?:(?:year|grade) [1-6]|KS[12]|key stage [12]|kindergarten|preschool)\b", re.IGNORECASE
)
_LATER_STUDY = re.compile(
    r"\b(?:AS?[ -]level|GCSE|university|undergraduate|piano|ABRSM)\b", re.IGNORECASE
)  # have years and grades too


def stated_audience(text: str) -> str:
    """The audience that an English title or blurb states outright, or ""."""
    if _ADULTS_ONLY.search(text):
        return ADULT
    if (ages := _AGES.search(text)) and int(ages[1]) < int(ages[2]) <= 18:
        return audience_of_ages(int(ages[1]), int(ages[2]))
    primary = _SCHOOL_BOOK.search(text) and _PRIMARY_SCHOOL.search(text) and not _LATER_STUDY.search(text)
    return CHILDREN if primary else ""


def respect_known_facts(
    books: Sequence[Book], logits: np.ndarray, taxonomy: Taxonomy, read_audience: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """`[books, 3, nodes]` logits made certain where a fact decides; each book's audience or ""; and its error or ""."""
    tree, audiences = taxonomy.tree, code_table(taxonomy).audiences
    logits, errors = logits.copy(), np.full(len(books), "", object)
    given = np.array([book.audience or (stated_audience(book.text) if read_audience else "") for book in books], object)
    for row, (book, audience) in enumerate(zip(books, given, strict=True)):
        if audience:
            logits[row, :, (audiences != "") & (audiences != audience)] = -_CERTAIN
            logits[row, :, (audiences == audience) & (tree.level == 1) & (audience != ADULT)] = _CERTAIN
        try:
            if book.known_category and taxonomy.has_categories:
                logits[row, :, tree.find_category(book.known_category)] = _CERTAIN
        except InputError as error:
            errors[row] = str(error).replace("The category", "The known category")
    return logits, given, errors
