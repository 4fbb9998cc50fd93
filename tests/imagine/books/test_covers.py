from tests.support.catalogues import zipped

IMAGES = ["pictures/One.JPG", "b7.jpg", "5.jpg", "6.jpg", "0-306-40615-2.png", "web a.jpg", "2020/x.jpg", "spare.jpg"]
ROWS = {  # id, ISBN and stated cover: the image that it gets
    "1,,pictures\\one.jpg": "pictures/One.JPG",
    "b7,,": "b7.jpg",
    "2,9780306406157,": "0-306-40615-2.png",
    "3,,https://example.org/web%20a.jpg?size=L": "web a.jpg",
    "b7,,https://example.org/other.jpg": "b7.jpg",
    "5,,missing.jpg": "",
    "6,,": "",
    "7,,C:\\covers\\6.jpg": "6.jpg",
    "8,,C:\\2019\\x.jpg": "",
    "9,,C:\\2020\\x.jpg": "2020/x.jpg",
}


def test_each_row_gets_its_own_cover_and_no_other(source, tmp_path):
    (tmp_path / "covers.zip").write_bytes(zipped({name: name for name in IMAGES}))
    table = source("\n".join(["id,isbn,cover", *ROWS]), covers=tmp_path / "covers.zip")
    assert [(row.book.cover or b"").decode() for row in table] == list(ROWS.values())
    assert table.notes()[-1] == "Covers that match no book: 5.jpg, spare.jpg."


def test_an_uploaded_table_reaches_no_file_of_the_server(read, tmp_path):
    (tmp_path / "private.jpg").write_bytes(b"image")
    text = f"cover\nprivate.jpg\n{tmp_path}/private.jpg\n../{tmp_path.name}/private.jpg\n"
    assert [bool(row.book.cover) for row in read(text) + read(text, uploaded=True)] == [True] * 3 + [False] * 3


def test_rows_that_name_one_cover_share_its_bytes(read):
    rows = read(zipped({"books.csv": "title,cover\n" + "A,a.jpg\n" * 50, "a.jpg": bytes(1000)}), "a.zip", uploaded=True)
    assert len({id(row.book.cover) for row in rows}) == 1 and rows[-1].book.cover == bytes(1000)
