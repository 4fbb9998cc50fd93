"""Small files that unpack to huge ones are refused by a process that has little memory and time."""

import gzip
import struct
import subprocess
import sys
import zipfile
import zlib

import openpyxl
import pytest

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
