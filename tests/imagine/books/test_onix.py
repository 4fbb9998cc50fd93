import pytest

from imagine import Book
from imagine.errors import InputError
from tests.support.catalogues import composite, element, onix, product2, product3


def person(name, *roles):
    return element("Contributor", *(element("ContributorRole", role) for role in roles), element("PersonName", name))


def ages(youngest, unit="17"):
    return composite(
        "AudienceRange", AudienceRangeQualifier=unit, AudienceRangePrecision="03", AudienceRangeValue=youngest
    )


@pytest.mark.parametrize("short", [False, True])
def test_both_releases_give_the_same_book(read, short):
    shared = [
        person("Sam Quill", "B06"),
        person("Jane Austen", "A12", "A01"),
        composite("Language", LanguageRole="02", LanguageCode="eng"),
        composite("Language", LanguageRole="01", LanguageCode="fre"),
        composite("Subject", SubjectSchemeIdentifier="10", SubjectCode="FIC004000"),
        element("AudienceCode", "01"),
    ]
    texts = element("Text", "Other", language="eng") + element(
        "Text", "Un<p><b>D</b>eux.</p>Trois&nbsp;&eacute;", language="fre"
    )
    publishers = composite("Imprint", ImprintName="Lantern") + composite("Publisher", PublisherName="Group")
    blocks = element("CollateralDetail", composite("TextContent", texts, TextType="03")) + element(
        "PublishingDetail", publishers
    )
    text = '<!DOCTYPE ONIXMessage SYSTEM "missing.dtd">' + onix(
        product3(*shared, blocks=blocks),
        product2(*shared, composite("OtherText", texts, TextTypeCode="01"), publishers),
        short=short,
    )
    expected = Book(
        id="r1",
        title="Emma",
        authors=["Jane Austen"],
        publisher="Lantern",
        blurb="Un Deux. Trois é",
        language="fr",
        audience="adult",
        known_category="fiction",
    )
    assert [(row.book, row.extras) for row in read(text, "feed.xml")] == [(expected, {"bisac": ["FIC004000"]})] * 2


@pytest.mark.parametrize(
    ("stated", "audience"),
    [
        (ages("8"), "children"),
        (ages("9", unit="11"), "young adult"),
        (ages("18", unit="16"), "children"),
        (composite("Subject", SubjectSchemeIdentifier="10", SubjectCode="YAF019030"), "young adult"),
        (composite("Subject", SubjectSchemeIdentifier="93", SubjectCode="YFB"), ""),
        (composite("Audience", AudienceCodeType="01", AudienceCodeValue="04"), ""),
    ],
)
def test_the_general_audience_code_yields_to_any_sign_of_young_readers(read, stated, audience):
    assert read(onix(product3(stated, element("AudienceCode", "01"))), "a.xml")[0].book.audience == audience


def test_a_volume_without_a_title_takes_its_collections(read):
    def titled(level, **parts):
        return composite("TitleDetail", composite("TitleElement", TitleElementLevel=level, **parts), TitleType="01")

    product = product3(
        element("Collection", titled("02", TitleText="Tide Riders")), titled("01", PartNumber="3"), title=""
    )
    assert read(onix(product), "a.xml")[0].book.title == "Tide Riders 3"


def test_what_is_no_book_is_skipped_and_counted(source):
    update = product3(title="", kind="04", blocks=element("ProductSupply"))
    feed = source(onix(product3(kind="05"), product3(kind="89"), update, product3(title="Kept")), "a.xml")
    assert [(row.number, row.book.title) for row in feed] == [(4, "Kept")]
    assert [note.split()[1] for note in feed.notes()] == ["deletions:", "test", "updates"]
    with pytest.raises(InputError, match=r"no books\. Skipped deletions: 1"):
        list(source(onix(product3(kind="05")), "a.xml"))
