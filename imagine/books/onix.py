"""The products of ONIX for Books 2.1 and 3, with reference names or short tags."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from imagine.books import audience
from imagine.books.authors import authors_among
from imagine.books.rows import PROGRAM, Record, Skipped
from imagine.books.xml_records import Node, attribute, text_of

# The short tag of a composite is its reference name in lower case.
SHORT_TAGS = dict(
    pair.split("=")
    for pair in """RecordReference=a001 NotificationType=a002 ISBN=b004 EAN13=b005 ProductIDType=b221 IDValue=b244
    TitleOfSeries=b018 NumberWithinSeries=b019 TitleOfSet=b023 ItemNumberWithinSet=b026 DistinctiveTitle=b028
    Subtitle=b029 TitlePrefix=b030 TitleWithoutPrefix=b031 TitleType=b202 TitleText=b203 TitleElementLevel=x409
    PartNumber=x410 SequenceNumber=b034 ContributorRole=b035 PersonName=b036 PersonNameInverted=b037 NamesBeforeKey=b039
    PrefixToKey=b247 KeyNames=b040 CorporateName=b047 CorporateNameInverted=x443 LanguageOfText=b059 LanguageRole=b253
    LanguageCode=b252 DefaultLanguageOfText=m184 BASICMainSubject=b064 BASICVersion=b200 BICMainSubject=b065
    BICVersion=b066 MainSubjectSchemeIdentifier=b191 MainSubject=x425 SubjectSchemeIdentifier=b067 SubjectCode=b069
    SubjectHeadingText=b070 AudienceCode=b073 AudienceCodeType=b204 AudienceCodeValue=b206 InterestAge=b190
    AudienceRangeQualifier=b074 AudienceRangePrecision=b075 AudienceRangeValue=b076 AudienceDescription=b207
    Annotation=d100 MainDescription=d101 TextTypeCode=d102 TextType=x426 Text=d104 ImprintName=b079 PublisherName=b081
    PublishingRole=b291 SubjectSchemeName=b171""".split()
)
REFERENCE_NAMES = {short: name.lower() for name, short in SHORT_TAGS.items()}
SCHEME_IDENTIFIERS = {"bisac": "10", "thema": "93"}  # code lists 26 and 27

_NOT_BOOKS = {"05": "deletions", "88": "test records", "89": "test records"}  # list 1
_BLURB_TYPES_3 = ("03", "02", "05", "27", "30", "16", "17")  # list 153: description, short one, cover copy, ...
_BLURB_TYPES_2 = ("01", "03", "12", "02", "18", "17", "31", "32", "35")  # list 33
_PRODUCT_LEVEL = "01"
_EXACT, _FROM, _TO = "01", "03", "04"  # list 31
_JUVENILE_BISAC = {
    "JUV": audience.CHILDREN,
    "JNF": audience.CHILDREN,
    "YAF": audience.YOUNG_ADULT,
    "YAN": audience.YOUNG_ADULT,
}


def _text(element: Element, *paths: str) -> str:
    return " ".join(filter(None, (text_of(element.find(path)) for path in paths)))


def _texts(element: Element, path: str) -> list[str]:
    return [text for found in element.iterfind(path) if (text := text_of(found))]


def description_of(product: Node) -> Node:
    """The element that holds the title, contributors and subjects: a block in ONIX 3, the product itself in 2.1."""
    return next(iter(product.children("descriptivedetail")), product)


def read_product(product: Node, default_language: str) -> Record | Skipped:
    if kind := _NOT_BOOKS.get(_text(product, "notificationtype").zfill(2)):
        return Skipped(kind)
    detail = description_of(product)
    title, subtitle = _title(detail)
    if not title and (detail is product or not len(detail)):
        return Skipped("updates without a title, such as block updates")
    languages = [
        _text(e, "languagecode") for e in detail.iterfind("language") if _text(e, "languagerole") in {"01", "07"}
    ]
    language = next(iter(languages + _texts(detail, "languageoftext")), default_language)
    contributors = detail.findall("contributor") or detail.findall("*/contributor")  # a collection's or a series'
    contributors.sort(key=lambda person: _text(person, "sequencenumber").zfill(9))
    publishing = next(iter(product.children("publishingdetail")), product)
    publishers = sorted(publishing.iterfind("publisher"), key=lambda e: _text(e, "publishingrole") not in {"", "01"})
    names = [
        *_texts(publishing, "imprint/imprintname"),
        *_texts(publishing, "imprintname"),
        *_texts(publishing, "publishername"),
    ]
    codes = list(_subject_codes(detail))
    stated = [code for _, code, element in codes if not attribute(element, "sourcename").startswith(PROGRAM)]
    main_bisac = next((code for scheme, code, _ in codes if scheme == "bisac" and code in stated), "")
    return {
        "id": _text(product, "recordreference"),
        "isbn": _isbns(product),
        "title": title,
        "subtitle": subtitle,
        "authors": authors_among([(_name(person), _texts(person, "contributorrole")) for person in contributors]),
        "publisher": next(filter(None, names + [_text(publisher, "publishername") for publisher in publishers]), ""),
        "blurb": _blurb(product, language),
        "language": language,
        "audience": _audience(detail, stated),
        "known_category": "fiction" if main_bisac.startswith(("FIC", "JUV", "YAF")) else "",
        **{scheme: [code for of, code, _ in codes if of == scheme] for scheme in SCHEME_IDENTIFIERS},
        "origin": product,
    }


def _isbns(product: Element) -> list[str]:
    identifiers = [
        (_text(e, "productidtype").zfill(2), _text(e, "idvalue")) for e in product.iterfind("productidentifier")
    ]
    identifiers += [("03", _text(product, "ean13")), ("02", _text(product, "isbn"))]
    return [
        value for kind, value in identifiers if kind in {"15", "02"} or (kind == "03" and value[:3] in {"978", "979"})
    ]


def _title_text(element: Element) -> str:
    whole = (_text(element, tag) for tag in ("titletext", "distinctivetitle", "titleofseries", "titleofset"))
    prefix, rest = _text(element, "titleprefix"), _text(element, "titlewithoutprefix")
    gap = "" if prefix.endswith(("'", "’")) else " "
    return next(filter(None, whole), "") or (prefix + gap + rest).strip()


def _title_parts(owner: Element) -> list[Element]:
    """Of the distinctive title, or else of the first one. In ONIX 3, the product's level comes first."""
    titles = sorted(owner.findall("titledetail") + owner.findall("title"), key=lambda e: _text(e, "titletype") != "01")
    levels = [element for title in titles[:1] for element in title.iterfind("titleelement")]
    return sorted(levels, key=lambda element: _text(element, "titleelementlevel")) or [*titles[:1], owner]


def _title(detail: Element) -> tuple[str, str]:
    """The title and subtitle. A volume with no title of its own has its collection's, and its number."""
    own = _title_parts(detail)
    collections = [child for child in detail if child.tag in {"collection", "series", "set"}]
    parts = own + [part for collection in collections for part in _title_parts(collection)]
    named = next(filter(_title_text, parts), None)
    if named is None:
        return "", ""
    if named in own and _text(named, "titleelementlevel") in {"", _PRODUCT_LEVEL}:
        return _title_text(named), _text(named, "subtitle")
    numbers = (_text(part, "partnumber", "numberwithinseries", "itemnumberwithinset") for part in parts)
    return f"{_title_text(named)} {next(filter(None, numbers), '')}".strip(), _text(own[0], "subtitle")


def _name(person: Element) -> str:
    in_parts = _text(person, "namesbeforekey", "prefixtokey", "keynames")
    return (
        _text(person, "personname")
        or (in_parts if _text(person, "namesbeforekey") else _text(person, "personnameinverted") or in_parts)
        or _text(person, "corporatename")
        or _text(person, "corporatenameinverted")
    )


def _blurb(product: Element, language: str) -> str:
    """The best kind of text. Where it comes in several languages, the book's own."""
    texts = [
        (kinds.index(kind), attribute(text, "language") not in {"", language}, text)
        for path, kinds in (("collateraldetail/textcontent", _BLURB_TYPES_3), ("othertext", _BLURB_TYPES_2))
        for content in product.iterfind(path)
        if (kind := _text(content, "texttype", "texttypecode").zfill(2)) in kinds
        for text in content.iterfind("text")
    ]
    ranked = [product.find("maindescription"), *(text for *_, text in sorted(texts, key=lambda entry: entry[:2]))]
    return next(filter(None, map(text_of, [*ranked, product.find("annotation")])), "")


def _subject_codes(detail: Node) -> Iterator[tuple[str, str, Element]]:
    """Each BISAC and Thema subject's scheme, code or else heading, and element. The main ones come first."""
    schemes = {identifier: scheme for scheme, identifier in SCHEME_IDENTIFIERS.items()}
    yield from (("bisac", code, main) for main in detail.children("basicmainsubject") if (code := text_of(main)))
    subjects = detail.children("mainsubject", "subject")
    for subject in sorted(subjects, key=lambda e: e.tag != "mainsubject" and e.find("mainsubject") is None):
        if scheme := schemes.get(_text(subject, "subjectschemeidentifier", "mainsubjectschemeidentifier")):
            yield scheme, _text(subject, "subjectcode") or _text(subject, "subjectheadingtext"), subject


def _audience(detail: Element, subjects: list[str]) -> str:
    """An age range decides, then a juvenile BISAC subject, then the audience codes."""
    ranges = sorted(detail.iterfind("audiencerange"), key=lambda e: _text(e, "audiencerangequalifier") != "17")
    by_age = [*map(_audience_of_range, ranges), audience.audience_in_notes(_texts(detail, "interestage"))]
    by_subject = audience.combined(_JUVENILE_BISAC.get(code[:3], "") for code in subjects)
    codes = _texts(detail, "audiencecode") + [
        _text(e, "audiencecodevalue") for e in detail.iterfind("audience") if _text(e, "audiencecodetype") == "01"
    ]
    by_code = audience.audience_in_notes(code.zfill(2) for code in codes)
    for_the_young = "04" in codes or any(
        code.startswith(("Y", "JUV", "JNF")) for code in subjects + _texts(detail, "bicmainsubject")
    )
    if by_code == audience.ADULT and for_the_young:
        by_code = ""
    return next(filter(None, [*by_age, by_subject, by_code]), "")


def _audience_of_range(element: Element) -> str:
    unit = _text(element, "audiencerangequalifier")  # list 30
    ages: dict[str, float] = {}
    for precision, value in zip(
        _texts(element, "audiencerangeprecision"), _texts(element, "audiencerangevalue"), strict=False
    ):
        if unit in {"11", "26"}:
            ages[precision] = audience.age_in_grade(value[:2])
        elif unit in {"16", "17", "18"} and value.isdecimal():
            ages[precision] = int(value[:3]) / (12 if unit == "16" else 1)
    return audience.audience_of_ages(ages.get(_FROM, ages.get(_EXACT)), ages.get(_TO, ages.get(_EXACT)))
