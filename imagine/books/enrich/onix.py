"""Subjects into an ONIX product, in its own tag style and where the schema puts them."""

from collections import defaultdict
from collections.abc import Iterator

from imagine.books.enrich.splicing import Splicer, xml_element, xml_text
from imagine.books.enrich.subjects import Classified, path_text
from imagine.books.onix import SCHEME_IDENTIFIERS, SHORT_TAGS, description_of
from imagine.books.rows import PROGRAM
from imagine.books.text import name_key
from imagine.books.xml_records import Node, text_of

_PROPRIETARY = "24"  # list 27; such a scheme needs a name
# ONIX 3: what follows <Subject> in <DescriptiveDetail>.
_AFTER_SUBJECTS_3 = frozenset(
    "nameassubject audiencecode audience audiencerange audiencedescription complexity".split()
)
# ONIX 2.1: what stands in <Product> from the series up to the subjects, in both tag styles, and then the subjects' order.
_BEFORE_SUBJECTS_2 = """series noseries n338 set textcaseflag b027 distinctivetitle titleprefix titlewithoutprefix
    subtitle translationoftitle b032 formertitle b033 title workidentifier website thesistype b368 thesispresentedto b369
    thesisyear b370 contributor contributorstatement b049 nocontributor n339 conferencedescription b050 conferencerole
    b051 conferencename b052 conferencenumber b053 conferencedate b054 conferenceplace b055 conference editiontypecode
    b056 editionnumber b057 editionversionnumber b217 editionstatement b058 noedition n386 religioustext languageoftext
    originallanguage b060 language numberofpages b061 pagesroman b254 pagesarabic b255 extent numberofillustrations b125
    illustrationsnote b062 illustrations mapscale b063""".split()
_ORDER_2 = [*_BEFORE_SUBJECTS_2, *"basicmainsubject basicversion bicmainsubject bicversion mainsubject subject".split()]


def add_subjects(splicer: Splicer, record: Classified) -> None:
    product: Node = record.origin
    parent = description_of(product)
    tags, new = [child.tag for child in parent], defaultdict(list)
    elements = list(_elements(record, product, is_onix3=parent is not product))
    for name, element in sorted(elements, key=lambda entry: _ORDER_2.index(entry[0])):
        if parent is product:
            earlier = _ORDER_2[: _ORDER_2.index(name) + 1]
            index = max((at for at, tag in enumerate(tags) if tag in earlier), default=len(tags) - 1)
        else:
            index = next((at for at, tag in enumerate(tags) if tag in _AFTER_SUBJECTS_3), len(tags)) - 1
        new[max(index, 0)].append(element)
    splicer.insert_elements(parent, new)
    record.changed = bool(new)


def _elements(record: Classified, product: Node, is_onix3: bool) -> Iterator[tuple[str, str]]:
    """Each new element's reference name in lower case, and its XML."""
    short_tags = product.name.islower()

    def value(name: str, text: str = "", **attributes: str) -> str:
        return xml_element(product.prefix + (SHORT_TAGS[name] if short_tags else name), xml_text(text), **attributes)

    def composite(name: str, *values: str) -> tuple[str, str]:
        tag = product.prefix + (name.lower() if short_tags else name)
        return name.lower(), xml_element(tag, "".join(values), sourcename=record.decided_by)

    for scheme, identifier in SCHEME_IDENTIFIERS.items():
        for position, code in enumerate(record.new_codes(scheme)):
            is_qualifier = scheme == "thema" and code[0].isdigit()  # 1 to 6 have the identifiers 94 to 99
            is_main, coded = not position and not is_qualifier, value("SubjectCode", code)
            if is_onix3 or not is_main:
                of_scheme = value("SubjectSchemeIdentifier", str(93 + int(code[0])) if is_qualifier else identifier)
                yield composite("Subject", value("MainSubject") * is_main, of_scheme, coded)
            elif scheme == "bisac":
                yield "basicmainsubject", value("BASICMainSubject", code, sourcename=record.decided_by)
            else:
                yield composite("MainSubject", value("MainSubjectSchemeIdentifier", identifier), coded)
    for scheme, subjects in _proprietary_subjects(record, product).items():
        of_scheme = value("SubjectSchemeIdentifier", _PROPRIETARY) + value("SubjectSchemeName", scheme)
        for position, (code, heading) in enumerate(subjects):
            main, coded = value("MainSubject") * (is_onix3 and not position), code and value("SubjectCode", code)
            yield composite("Subject", main, of_scheme, coded, value("SubjectHeadingText", heading))


def _proprietary_subjects(record: Classified, product: Node) -> dict[str, list[tuple[str, str]]]:
    """Codes and headings, by the user's own schemes that the product has no subject in.

    Where no subject has any code, the headings stand alone, under the program's name.
    """
    schemes = dict.fromkeys(scheme for subject in record.subjects for scheme in subject.get("codes", {}))
    coded = {scheme: record.codes(scheme).items() for scheme in schemes if scheme not in SCHEME_IDENTIFIERS}
    found = coded if schemes else {PROGRAM: [("", subject) for subject in record.subjects]}
    present = {name_key(text_of(name)) for name in description_of(product).iterfind("*/subjectschemename")}
    return {
        scheme: [(code, path_text(subject)) for code, subject in subjects]
        for scheme, subjects in found.items()
        if name_key(scheme) not in present
    }
