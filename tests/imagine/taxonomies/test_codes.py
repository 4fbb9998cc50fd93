import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from imagine.errors import InputError
from imagine.taxonomies.codes import code_table
from imagine.taxonomies.reading import load_taxonomy

BOOKS = load_taxonomy()


def codes(*names, audience="adult", category="fiction", scheme="bisac"):
    nodes = [BOOKS.locate(category, [name])[-1] for name in names]
    return [own.get(scheme) for own in code_table(BOOKS).assign(nodes, audience)]


def test_the_code_depends_on_the_audience():
    audiences = ("adult", "young adult", "children")
    assert [codes("Epic Fantasy", audience=name)[0] for name in audiences] == ["FIC009020", "YAF019030", "JUV037000"]
    assert [codes("Epic Fantasy", audience=name, scheme="thema")[0] for name in audiences] == ["FMB", "YFHB", "YFHB"]


def test_general_headings_and_repeats_give_way():
    fantasy = ("fantasy > Fantasy", "Paranormal", "Vampires", "Romance")
    assert codes(*fantasy) == [None, "FIC009050", None, "FIC027000"]
    assert codes("Thriller", "Spy Fiction", "Gothic", "Romance") == [None, "FIC006000", "FIC027040", "FIC027000"]
    assert codes("fantasy > Fantasy", "Epic Fantasy", scheme="thema") == [None, "FMB"]
    assert codes("Teen & Young Adult", "Dystopian", audience="young adult") == [None, "YAF015000"]
    assert codes("Epic Fantasy", "Manga") == [None, "CGN004050"]


def test_the_categorys_general_code_serves_only_when_there_is_no_other():
    assert codes("Business & Money") == ["FIC000000"] and codes("Business & Money", "Horror") == [None, "FIC015000"]
    assert codes("Classics", category="non-fiction") == [None]
    assert codes("Short Stories", scheme="thema") == ["FB"]  # FYB cannot be a main subject
    assert codes("Horror", "Short Stories", scheme="thema") == ["FK", "FYB"]


@given(st.sampled_from([0, 1]), st.sampled_from(["adult", "young adult", "children"]), st.randoms())
def test_any_subjects_get_few_codes_for_one_audience(category, audience, rng):
    tree = BOOKS.tree
    nodes = rng.sample([k for k in range(2, len(tree)) if tree.category[k] == category], 8)
    assigned = code_table(BOOKS).assign(nodes, audience)
    bisac, thema = ([own[scheme] for own in assigned if scheme in own] for scheme in ("bisac", "thema"))
    assert all(1 <= len(found) == len(set(found)) <= 3 for found in (bisac, thema))
    sections = {"young adult": "YA[FN]", "children": "JUV|JNF", "adult": "(?!YA|JUV|JNF)[A-Z]{3}"}[audience]
    assert all(re.fullmatch(rf"({sections})\d{{6}}", code) for code in bisac)
    assert all((code[0] == "Y") == (audience != "adult") for code in thema if code[0] != "X")


def test_a_users_table_changes_codes_and_adds_a_scheme(tmp_path, monkeypatch):
    monkeypatch.setenv("IMAGINE_CODES", str(table := tmp_path / "codes.csv"))
    table.write_text("Path,BISAC,Shelf\nEpic Fantasy,FIC009100,\nfiction > fantasy,,SF\n")
    assert (codes("Epic Fantasy"), codes("Dragons"), codes("Dragons", scheme="shelf")) == (
        ["FIC009100"],
        ["FIC009120"],
        ["SF"],
    )
    table.write_text("path,bisac\nfiction > fantasi,FIC009100\n")
    with pytest.raises(InputError, match="line 2: 'fiction > fantasi'"):
        codes("Dragons")
