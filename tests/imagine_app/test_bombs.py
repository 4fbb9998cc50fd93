"""Small files that unpack to huge ones are refused by a process that has little memory and time."""

import gzip
import struct
import subprocess
import sys
import zipfile
import zlib

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

from tests.support import catalogues

_CAPPED = """
import resource
import annotation.exchange.importing, imagine.books.onix, imagine.books.marc, openpyxl, psutil, pyarrow.parquet
from imagine_app.cli import main
room, spent = psutil.Process().memory_info().data + 400 * 2**20, int(sum(psutil.Process().cpu_times()[:2]))
resource.setrlimit(resource.RLIMIT_DATA, (room, room))
resource.setrlimit(resource.RLIMIT_CPU, (spent + 20, spent + 20))
main()
"""


def zipped(path, name, start=b"", filler=b"0", others=()):
    """One entry of 600 MB."""
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for other, data in others:
            archive.writestr(other, data)
        with archive.open(name, "w") as entry:
            entry.write(start)
            for _ in range(600):
                entry.write(filler * 2**20)


def image(path):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 30_000, 30_000, 1, 0, 0, 0, 0))
    data = b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(bytes(3751 * 30_000), 1)) + chunk(b"IEND", b"")
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("cover.png", data)


def entities(path):
    levels = "".join('<!ENTITY e{} "{}">'.format(n + 1, f"&e{n};" * 10) for n in range(10))
    path.write_text(f'<?xml version="1.0"?><!DOCTYPE m [<!ENTITY e0 "ha">{levels}]><ONIXMessage>&e10;</ONIXMessage>')


def workbook(path):
    openpyxl.Workbook().save(path)
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist() if name != "xl/worksheets/sheet1.xml"}
    zipped(path, "xl/worksheets/sheet1.xml", b"<worksheet><sheetData><row><c><v>", others=parts.items())


def long_text(path):
    with gzip.open(path, "wb", 1) as file:
        file.write(b"title,blurb\nLong,")
        for _ in range(600):
            file.write(b"a" * 2**20)


BOMBS = {
    "image.zip": (image, "megapixels"),
    "cover.zip": (lambda path: zipped(path, "cover.jpg"), "limit"),
    "table.zip": (lambda path: zipped(path, "books.csv", b"title\n"), "limit"),
    "entities.xml": (entities, "entit"),
    "workbook.xlsx": (workbook, "limit"),
    "text.csv.gz": (long_text, "limit"),
}


@pytest.mark.parametrize("name", BOMBS)
def test_a_bomb_is_refused_within_the_caps(name, tmp_path):
    make, cause = BOMBS[name]
    make(tmp_path / name)
    done = subprocess.run(
        [sys.executable, "-c", _CAPPED, "books", "import", tmp_path / name], capture_output=True, text=True
    )
    assert done.returncode in {0, 1} and cause in done.stderr and "Traceback" not in done.stderr, done.stderr


def parquet(path):
    blurbs = pa.DictionaryArray.from_arrays([0] * 16, ["a" * 2**26])
    pq.write_table(
        pa.table({"blurb": blurbs}), path, compression="zstd", store_schema=False, dictionary_pagesize_limit=2**27
    )


def far_cell(path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = "title"
    book.save(path)


def repeated_blurb(path):
    blurbs = pa.DictionaryArray.from_arrays([0] * 4400, ["a" * 49_000])
    pq.write_table(pa.table({"blurb": blurbs}), path, store_schema=False)


def packed(name, text):
    return lambda path: path.write_bytes(catalogues.zipped({name: text()}))


UPLOADS = {
    "shared.parquet": (parquet, "limit of 512 MB"),
    "repeated.parquet": (repeated_blurb, "limit of 200 MB"),
    "far.xlsx": (far_cell, "limit of 512 MB"),
    "json.zip": (packed("a.json", lambda: "[[" + "{}," * 10**7 + "{}]]"), "limit"),
    "flat.zip": (packed("a.xml", lambda: "<ONIXMessage>" + "<a/>" * 10**6 + "</ONIXMessage>"), "no ONIX products"),
    "wide.zip": (packed("a.xml", lambda: "<ONIXMessage><Product>" + "<a/>" * 10**6), "limit"),
    "deep.zip": (packed("a.xml", lambda: "<a>" * 10**6), "limit"),
    "names.zip": (packed("a.xml", lambda: "<a>" + "".join(f"<a{n}/>" for n in range(10**5))), "limit"),
    "entries.zip": (lambda path: path.write_bytes(b"PK\x01\x02" * 50_001), "limit of 50,000 files"),
}
_MEASURED = """
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from imagine.books.book_file import BookFile
from imagine.books.images import open_cover

def peak():
    return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) // 1024

path, before = Path(sys.argv[1]), peak()
try:
    if path.suffix == ".png":
        print({cover.size for cover in ThreadPoolExecutor(8).map(open_cover, [path] * 8)})
    else:
        BookFile(path, uploaded=True).at_most(10**6)
finally:
    print(peak() - before)
"""


def measured(path):
    """All that a new process printed, and the megabytes that reading the file added to it."""
    done = subprocess.run([sys.executable, "-c", _MEASURED, path], capture_output=True, text=True)
    return done.stdout + done.stderr, int(done.stdout.split()[-1])


@pytest.mark.parametrize("name", UPLOADS)
def test_an_uploaded_bomb_takes_little_memory(name, tmp_path):
    make, cause = UPLOADS[name]
    make(tmp_path / name)
    said, megabytes = measured(tmp_path / name)
    assert cause in said.splitlines()[-1] and megabytes < 150, said


def test_eight_huge_images_at_once_take_under_a_gigabyte(tmp_path):
    Image.new("RGBA", (7000, 9000)).save(tmp_path / "huge.png", compress_level=1)
    said, megabytes = measured(tmp_path / "huge.png")
    assert "{(398, 512)}" in said and megabytes < 1000, said
