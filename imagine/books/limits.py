"""How large a file may be. An uploaded one has tighter limits than one on the user's own machine."""

from dataclasses import dataclass
from math import inf

from imagine.errors import TooLargeError

MB = 2**20
MAX_LINE_CHARS = 2**21  # also of one entry of a .json file
MAX_COLUMNS = 16_384  # as in Excel
MAX_ZIPPED_TABLE_BYTES = 512 * MB
MAX_WORKBOOK_BYTES = 512 * MB  # unpacked


@dataclass(frozen=True)
class Limits:
    unpacked_bytes: float  # of a zip, of a table's text, and of all its books' fields and covers
    lines: float
    zip_entries: float
    reader_memory: int  # in bytes, for a workbook or an uploaded Parquet file


LOCAL = Limits(unpacked_bytes=inf, lines=inf, zip_entries=inf, reader_memory=4096 * MB)
UPLOADED = Limits(unpacked_bytes=200 * MB, lines=2_000_000, zip_entries=50_000, reader_memory=512 * MB)


def check_unpacked(name: str, size: int, limit: float) -> None:
    if size > limit:
        raise TooLargeError(f"{name} unpacks to more than the limit of {limit // MB:,.0f} MB.")
