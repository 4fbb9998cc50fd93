"""The headers that a table's columns usually have, and matching them to fields."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache

from imagine.books.text import name_key
from imagine.errors import InputError

Names = Mapping[str, str]  # for each field, the `name_key`s of its headers, best first

PERSON_NUMBERS = ("", "_2", "_3", "_4", "_5", "_6")  # the endings of the fields of each contributor
ANY_NAME = "name nom nombre nome"  # a title only where no other column is
_PERSON = "author contributor primaryauthor creator writer autor autorin verfasser auteur autore forfattare forfatter"
_PERSON_PARTS = {
    "first_name": "firstname first forename givenname namesbeforekey vorname prenom nombre nome voornaam fornamn imie",
    "last_name": """lastname last surname familyname keynames nachname familienname nom apellidos apellido cognome
        apelido sobrenome achternaam efternamn nazwisko name""",
    "role": "role roles rolle rol ruolo",
}


def _person_columns() -> dict[str, str]:
    """ "Author 2", "Contributor 1 First Name", "Nom de l'auteur", "Vorname" and the like."""
    columns, people = {}, _PERSON.split()
    for count, ending in enumerate(PERSON_NUMBERS, 1):
        numbers = [str(count)] if ending else ["", "1"]
        columns[f"authors{ending}"] = " ".join(f"{p}{n} {p}{n}name {p}name{n}" for p in people for n in numbers)
        for field, parts in _PERSON_PARTS.items():
            headers = [
                f"{p}{n}{part} {p}{part}{n} {part}{p}{n} {part}del{p}{n}"
                for part in parts.split()
                for p in people
                for n in numbers
            ]
            headers += [
                part + n for part in parts.split() if field != "role" and part not in {"first", "last"} for n in numbers
            ]
            columns[field + ending] = " ".join(headers)
    return columns


_PEOPLE = _person_columns()
BOOK_COLUMNS: Names = {
    "id": "id bookid recordid recordreference identifier uuid controlnumber sku",
    "title": f"""title booktitle maintitle fulltitle titletext producttitle distinctivetitle titel buchtitel haupttitel
        titre titredulivre titulo titulodellibro titolo tytul tittel nazev bookname productname {ANY_NAME}""",
    "subtitle": "subtitle untertitel soustitre subtitulo sottotitolo ondertitel subtitel undertitel podtytul",
    **_PEOPLE,
    "authors": f"""authors {_PEOPLE["authors"]} authornames bookauthor contributors creators autoren autorinnen auteurs
        autores autoresas autora autori autorzy schrijver director byline authorlf authorsort""",
    "more_authors": "additionalauthors secondaryauthor otherauthors coauthor coauthors",
    "publisher": """publisher publishers publishername imprint imprintname verlag editeur maisondedition editorial
        editora editore casaeditrice uitgever uitgeverij forlag wydawca wydawnictwo nakladatel""",
    "publication": "publication",
    "isbn13": "isbn13 ean ean13 gtin gtin13 isbnean eanisbn",
    "isbn": "isbn isbn10 isbns isbnnumber isbnnummer",
    "blurb": """blurb description longdescription maindescription fulldescription bookdescription productdescription
        descriptionlong synopsis summary abstract plot overview backcovercopy backcovertext jacketcopy flapcopy
        klappentext beschreibung inhaltsangabe zusammenfassung inhalt resume quatriemedecouverture 4edecouverture
        4emedecouverture descriptif presentation sinopsis descripcion resumen descrizione sinossi trama
        quartadicopertina sinopse descricao resumo flaptekst beschrijving omschrijving samenvatting beskrivning
        beskrivelse baksidestext opis streszczenie anotace comments desc text""",
    "short_blurb": "shortdescription descriptionshort annotation kurzbeschreibung kurztext",
    "cover": """cover coverimage coverpath coverfile image imagepath imagefile poster coverurl coverimageurl imageurl
        titelbild umschlag bild couverture portada cubierta imagen copertina immagine capa omslag okladka filename""",
    "category": "category level1 fictionornonfiction fictionnonfiction",
    "genres": "genres genre labels label level2",
    "subgenres": "subgenres subgenre level3",
    "language": """language languages languagecode languageoftext lang sprache langue idioma lengua lingua taal sprak
        sprog jezyk jazyk""",
    "known_category": "knowncategory",
    "audience": """audience audiencecode targetaudience readership zielgruppe publiccible lectorat publico pubblico
        doelgroep malgrupp""",
    "ages": """agerange ages agegroup interestage readingage audiencerange altersempfehlung lesealter tranchedage edad
        leeftijd""",
    "bisac": "bisac bisaccode bisaccodes bisac1 bisaccode1 bisacsubject bisacsubjectcode mainbisac bisacmainsubject",
    "thema": "thema themacode themacodes thema1 themacode1 themasubject themasubjectcode mainthema",
    "label_source": "labelsource",
    "label_check": "labelcheck",
    "answers": "answers",
    "annotator": "annotator",  # marks an export of answers
    "category_score": "categoryscore",  # marks a file of predictions
}
CONTENT = frozenset({"title", "authors", "last_name", "publisher", "blurb", "short_blurb", "cover"})


def parse_chosen_columns(pairs: Sequence[str]) -> dict[str, str]:
    """From texts such as "blurb=Notes"."""
    chosen: dict[str, str] = {}
    for pair in pairs:
        field, equals, header = map(str.strip, pair.partition("="))
        if not equals or field in chosen:
            raise InputError(f"“{pair}”: give each field once, as FIELD=HEADER, such as blurb=Notes.")
        chosen[field] = header
    return chosen


class ColumnMatcher:
    """`chosen` is the user's own mapping, from a field to a header, to a column's number or letter, or to "" for none."""

    def __init__(self, names: Names, chosen: Mapping[str, str]) -> None:
        self._names, self.headers, self.positions = names, dict[str, str](), dict[str, int]()
        for given, column in chosen.items():
            field = given if given in names else next(iter(self._usual([name_key(given)], set())), None)
            if field is None:
                known = ", ".join(name for name in names if not name[-1].isdigit())
                raise InputError(f"“{given}” is not a field. The fields are: {known}.")
            if re.fullmatch(r"[1-9]\d?|[A-Z]", column):
                self.positions[field] = int(column) - 1 if column.isdigit() else ord(column) - ord("A")
            else:
                self.headers[field] = column

    def match(self, headers: Sequence[object]) -> dict[str, int]:
        """The position of each field that the headers name. The chosen `positions` are left out."""
        keys = [_key(header) for header in headers]
        found = {field: keys.index(key) for field, name in self.headers.items() if (key := _key(name)) and key in keys}
        if "primaryauthor" in keys and "publication" in keys:  # LibraryThing's "Summary" repeats the title and author
            keys = ["" if key == "summary" else key for key in keys]
        taken = {*found.values(), *self.positions.values()}
        keys = ["" if position in taken else key for position, key in enumerate(keys)]
        usual = self._usual(keys, {*self.headers, *self.positions})
        # "Name" is a surname only beside a first name.
        if "last_name" in usual and keys[usual["last_name"]] == "name" and "first_name" not in usual:
            del usual["last_name"]
        if "authors" in {*usual, *self.headers, *self.positions}:
            usual = {field: position for field, position in usual.items() if field not in {"first_name", "last_name"}}
        return usual | found

    def count_known(self, headers: Sequence[object]) -> int:
        keys = [_key(header) for header in headers]
        return len(self._usual(keys, set())) + sum(_key(name) in keys for name in self.headers.values() if name)

    def _usual(self, keys: Sequence[str], skipped: set[str]) -> dict[str, int]:
        found: dict[str, int] = {}
        for field, spellings in self._names.items():
            ranks = _ranks(spellings)
            free = [(ranks[key], at) for at, key in enumerate(keys) if key in ranks and at not in found.values()]
            if free and field not in skipped:
                found[field] = min(free)[1]
        return found


@lru_cache(maxsize=256)
def _ranks(spellings: str) -> dict[str, int]:
    return {key: rank for rank, key in enumerate(dict.fromkeys(spellings.split()))}


def _key(header: object) -> str:
    text = f"{header:g}" if isinstance(header, float) else str(header)
    return name_key(text) if len(text) < 200 else ""
