import pytest

from imagine.books.book_file import BookFile


@pytest.fixture
def source(tmp_path):
    def saved(content, name="books.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return BookFile(tmp_path / name, **options)

    return saved


@pytest.fixture
def read(source):
    return lambda *file, **options: list(source(*file, **options))
