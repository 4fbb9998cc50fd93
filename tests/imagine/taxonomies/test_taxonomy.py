import pytest
from hypothesis import given
from hypothesis import strategies as st

from imagine import Book
from imagine.errors import InputError, TooLargeError
from imagine.taxonomies.reading import load_taxonomy, parse_taxonomy
from imagine.taxonomies.taxonomy import Labels

SHELVES = """\
Id;Name;Parent;Definition;Shelf
sci;Science;;About nature;S
phy;Physics;sci;;S1
;Optics;Physics;;
;Lasers;optics;;S1.2
;General;sci;;
art;Arts;;;A
;General;art;;
"""


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "shelves.csv").write_text(text, encoding="utf-8")
        return load_taxonomy(tmp_path / "shelves.csv")

    return read


def toml(*ids):
    return 'name = "t"\n' + "".join(f'[[genres]]\nid = "{id_}"\nname = "{id_}"\n' for id_ in ids)


def paths(taxonomy, *labels, **more):
    return [" > ".join(taxonomy.tree.nodes[node].path) for node in taxonomy.locate("", labels, **more)[1:]]


def test_a_table_gives_a_tree_of_any_depth_with_its_codes(read):
    taxonomy = read(SHELVES)
    assert (
        paths(taxonomy, "lasers")[-1] == "Science > Physics > Optics > Lasers" and len(paths(taxonomy, "Lasers")) == 4
    )
    assert taxonomy.tree.nodes[-1].codes == {"shelf": "S1.2"} and taxonomy.genres[0].definition == "About nature"
    assert not taxonomy.has_categories and paths(taxonomy, "Arts, Science") == ["Science", "Arts"]


def test_a_heading_or_a_label_is_the_name_only_where_no_column_is_called_so(read):
    crime = read("BISAC;Heading\nFIC050000;Crime\nCKB000000;Cooking").genres[0]
    assert (crime.name, crime.codes) == ("Crime", {"bisac": "FIC050000"})
    crime = read("label,name\nC,Crime\nK,Cooking").genres[0]
    assert (crime.name, crime.codes) == ("Crime", {"label": "C"})


def test_a_name_under_two_parents_is_told_by_its_parent_or_its_path(read):
    taxonomy = read(SHELVES)
    assert paths(taxonomy, "General", "Arts") == paths(taxonomy, "art>general") == ["Arts", "Arts > General"]
    with pytest.raises(InputError, match="'Science > General' or 'Arts > General'"):
        paths(taxonomy, "General")
    book = taxonomy.labelled(Book(genres=["Arts > General", "Physics"]))
    assert (book.genres, book.subgenres) == (("Science", "Arts"), ("Physics", "Arts > General"))
    assert taxonomy.labelled(book) == book


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a,\nb,\nc,nowhere", "line 4: the parent 'nowhere'"),
        ("a,\nb,\nc,d\nd,c", r"line [45]: the parents form a cycle"),
        ("a,a\nb,b", r"line [23]: the parents form a cycle"),
        ("a,\nb,\nc,a\n\nC,a", "line 6: 'C' is repeated under 'a'"),
        ("a,\nb|c,", r"line 3: 'b\|c' has a \|"),
        ("a,\n,a", "line 3: The name is empty"),
    ],
)
def test_a_fault_in_a_table_is_told_with_its_line(read, rows, message):
    with pytest.raises(InputError, match=message):
        read(f"name,parent\n{rows}\n")


def test_a_fault_in_toml_is_told_with_its_line_but_stored_text_still_opens():
    with pytest.raises(InputError, match="line 9: 'a' is repeated"):
        parse_taxonomy(toml("a", "b", "a"))
    with pytest.raises(InputError, match="line 9: the parent 'z'"):
        parse_taxonomy(toml("a", "b") + '[[subgenres]]\nid = "c"\nname = "C"\nparent = "z"')
    barred = toml("a", "b") + '[[categories]]\nid = "x|y"'
    with pytest.raises(InputError, match=r"line 9: 'x\|y'"):
        parse_taxonomy(barred)
    assert parse_taxonomy(barred, check=False).category_ids == ("x|y",)


def test_a_table_whose_paths_multiply_is_refused_at_once(read):
    rows = [f"{name}{n},{parent}{n - 1}" for n in range(1, 40) for name in "ab" for parent in "ab"]
    with pytest.raises(TooLargeError):
        read("name,parent\na0,\nb0,\n" + "\n".join(rows))


@pytest.mark.parametrize("ids", [("C++", "C#", "C"), ("कला", "काल"), ("小说", "小說"), ("+", "#"), ("Ёлка", "Елка")])
def test_ids_that_differ_only_in_signs_stay_apart(ids):
    taxonomy = parse_taxonomy(toml(*ids))
    assert [taxonomy.resolve("", [id_.upper()])[1] for id_ in ids] == [[id_] for id_ in ids]
    assert taxonomy.names(ids) == list(ids)


def test_a_loose_spelling_that_fits_two_genres_is_refused():
    with pytest.raises(InputError, match=r"'C\+\+' or 'C#'"):
        parse_taxonomy(toml("C++", "C#")).resolve("", ["c"])


def test_the_included_taxonomy_has_three_levels_and_unlabelled_ones_are_unknown(taxonomy):
    assert (len(taxonomy.genres), len(taxonomy.subgenres), len(taxonomy.tree.levels)) == (30, 105, 3)
    given_below = [{}, {"subgenres": []}, {"subgenres": ["Fantasy"]}]
    labels = Labels.of(
        [Book(category="Fiction", genres=["sci-fi and fantasy"], **more) for more in given_below], taxonomy
    )
    assert labels.known.all(1).tolist() == [False, True, True] and labels.true.sum(1).tolist() == [2, 2, 3]
    assert taxonomy.resolve("", ["fiction", "Epic Fantasy"]) == ("fiction", ["fantasy"])
    with pytest.raises(InputError, match="'Cookbooks' is not a fiction sub-genre"):
        taxonomy.locate("fiction", ["food"], ["Cookbooks"])


@given(st.lists(st.integers(0, 99), min_size=1, max_size=12))
def test_every_node_is_found_by_its_path_and_follows_its_parent(choices):
    subgenres = "".join(
        f'[[subgenres]]\nid = "{n}"\nname = "N{n}"\nparent = "{k % n}"\n' for n, k in enumerate(choices, 2)
    )
    taxonomy = parse_taxonomy(toml("0", "1") + subgenres)
    tree = taxonomy.tree
    assert len(tree) == len(choices) + 3 and sorted(tree.level) == list(tree.level)
    for index, node in enumerate(tree.nodes[1:], 1):
        assert node.parent < index and taxonomy.locate("", [" > ".join(node.path)]) == tree.ancestry(index)


def test_a_table_may_have_one_root_but_needs_two_nodes(tmp_path):
    (file := tmp_path / "scheme.csv").write_text("name,parent\nBooks,\n")
    with pytest.raises(InputError, match="at least two genres"):
        load_taxonomy(file)
    file.write_text("name,parent\nBooks,\nCrime,Books\nCooking,Books\n")
    assert load_taxonomy(file).tree.nodes[-1].path == ["Books", "Cooking"]
