import pytest

from imagine import Book
from imagine.books.rows import typed_book
from imagine.errors import InputError

AUDIENCES = {
    "children": "Children's|KIDS|02|j|8-12|Ages 4 to 8|0-24 months|Grades K-3|K-3|Year 5|ab 6 Jahren|under 5|01; 02|008-012|Kids 9-12",
    "young adult": "YA|Young-Adult|Teen & Young Adult|03|d|12+|14 and up|11–16|Grade 7 & up|dès 13 ans|Teens (13-17)",
    "adult": "Adult|adults only|01|06|e|18+|General/trade|Erwachsene",
    "": "|g|04|All ages|02; 03",
}
LANGUAGES = {
    "en": "en|ENG|en-GB|en_US|English|English, French|anglais",
    "de": "ger|deu|Deutsch|German",
    "zh": "chi|zh-Hant-TW|cmn|中文",
    "tl": "tl|tgl",
    "": "|und|mul|zxx|grc",
}


@pytest.mark.parametrize(("field", "spellings"), [("audience", AUDIENCES), ("language", LANGUAGES)])
def test_usual_spellings_are_normalised(field, spellings):
    expected = {text: value for value, texts in spellings.items() for text in [value, *texts.split("|")]}
    assert {text: getattr(Book(**{field: text}), field) for text in expected} == expected


@pytest.mark.parametrize(
    ("field", "text"),
    [("audience", "gardeners"), ("audience", "3"), ("audience", "Lexile 800"), ("language", "xx"), ("language", "12")],
)
def test_an_unknown_value_is_an_error(field, text):
    with pytest.raises(InputError, match=f"{field} “{text}” is not known"):
        typed_book(None, "Emma", "", [], "", **{field: text})
