from annotation.books import catalogue
from annotation.books.filters import Filter
from imagine import Book
from tests.support.team import add_books

BOOKS = {
    Book(id="a", title="Ender’s Game", isbn="9780812550702"): [
        "enders game",
        "Ender's",
        "ender",
        "0-8125-5070-6",
        "ISBN 0812550706",
    ],
    Book(id="b", title="Blood", authors=["M.L. Wang"]): ["ML Wang", "m. l. wang", "wang blo"],
    Book(id="c", title="Kings", authors=["JRR Łukasz"]): ["J.R.R.", "lukasz"],
    Book(id="d", title="三体：黑暗森林"): ["黑暗", "三体"],
    Book(id="e", title="Война и мир", authors=["Лев Толстой"]): ["ВОЙНА", "толст"],
    Book(id="f", title="हिंदी कहानियाँ"): ["कहानियाँ", "हिंदी"],
    Book(id="g", title="ความสุขของกะทิ"): ["กะทิ"],
    Book(id="h", title="채식주의자"): ["채식"],
    Book(id="i", title="كِتَاب الأغاني"): ["كتاب"],
    Book(id="0306406152", title="Οδύσσεια"): ["οδυσσεια", "0306406152"],
}


def listing(project, wanted, page=0):
    with project.store.read() as db:
        return catalogue.list_books(db, project, wanted, page)


def test_each_search_finds_its_book_alone(project):
    add_books(project, BOOKS)
    for book, searches in BOOKS.items():
        for search in searches:
            assert (search, [row.record_id for row in listing(project, Filter(search)).rows]) == (search, [book.id])


def test_counts_and_pages(project):
    add_books(
        project,
        [
            Book(id=f"x{n}", title=f"{'The' if n % 9 else 'Any'} Theory", publisher="Press" * (n % 7 > 0))
            for n in range(1400)
        ],
    )
    searches = ("", "pre the", "pre any", "nothing")
    assert [listing(project, Filter(search)).total for search in searches] == [1400, None, 133, 0]
    pages = [listing(project, Filter("pre the"), page) for page in range(60)]
    assert sorted(row.id for page in pages for row in page.rows) == [n + 1 for n in range(1400) if n % 7]
    assert [page.more for page in pages[-2:]] == [True, False]
