"""Planning, generating and checking new rows, and writing them as a table."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from imagine.books.book import Book
from imagine.books.rows import Record, Row
from imagine.books.writers import BOOK_FIELDS, book_record, table_suffix, write_table
from imagine.errors import InputError
from imagine.files import atomically, digest
from imagine.inference.resuming import journal_for
from imagine.progress import track
from imagine.taxonomies.taxonomy import Taxonomy
from imagine.training.generation.paraphrasing import Paraphraser
from imagine.training.generation.planning import MIN_BLURB_WORDS, Planned, can_be_source, has_blurb, plan
from imagine.training.generation.sdedit import CoverVarier
from imagine.training.generation.subject_check import SubjectCheck

_BATCH = 32
_COLUMNS = {**BOOK_FIELDS, "subgenres": list, "language": str, "source_id": str, "generated_by": str}


@dataclass(frozen=True)
class GenerationSettings:
    """An empty model name leaves that part out."""

    text_model: str
    cover_model: str = ""
    strength: float = 0.4
    target: int = 50
    per_book: int = 3
    seed: int = 0


@dataclass
class Summary:
    planned: int
    written: int = 0
    reused: int = 0  # from an interrupted run
    dropped: Counter[str] = field(default_factory=Counter)  # rows, by the reason

    def __str__(self) -> str:
        reasons = "".join(f"; {count:,} {reason}" for reason, count in self.dropped.items())
        return f"{self.written:,} of {self.planned:,} generated rows are kept{reasons}."


def augment(books: Sequence[Book], taxonomy: Taxonomy, settings: GenerationSettings, out: Path) -> Summary:
    """Writes only the new rows to `out`, with their covers in a folder beside it. It goes on after an interruption."""
    table_suffix(out)
    if not (settings.text_model or settings.cover_model):
        raise InputError("Give a text model, a cover model, or both.")
    usable = [can_be_source(book, bool(settings.text_model), bool(settings.cover_model)) for book in books]
    if not (planned := plan(books, taxonomy, usable, settings.target, settings.per_book, settings.seed)):
        raise InputError(
            f"No label with fewer than {settings.target:,} books has one to generate from: "
            f"one with a title, and a blurb of {MIN_BLURB_WORDS} words or a cover."
        )
    summary, rows = Summary(len(planned)), (Row(number, entry.book) for number, entry in enumerate(planned, 1))
    with journal_for(out, repr(settings)) as journal:
        made = journal.around(lambda rows: _generate(rows, settings, out))(rows)
        records = list(_kept(books, taxonomy, planned, track(made, "Generating", len(planned)), summary))
        _write(out, records)
    summary.written, summary.reused = len(records), journal.reused
    return summary


def _write(out: Path, records: Sequence[Record]) -> None:
    """An empty CSV cell would say that a book has no sub-genre. So unless all are labelled so deep, `genres` holds them."""
    if table_suffix(out) in {".jsonl", ".parquet"} or all(record["subgenres"] is not None for record in records):
        return write_table(out, _COLUMNS, records)
    merged = ({**record, "genres": [*record["genres"], *(record["subgenres"] or ())]} for record in records)
    write_table(out, {name: kind for name, kind in _COLUMNS.items() if name != "subgenres"}, merged)


def _generate(rows: Iterable[Row], settings: GenerationSettings, out: Path) -> Iterator[Record]:
    """For each row, its new `blurb`, the path of its new `cover`, and the models that made them."""
    vary = CoverVarier(settings.cover_model, settings.strength) if settings.cover_model else None
    paraphrase = Paraphraser(settings.text_model) if settings.text_model else None
    rows = iter(rows)
    while batch := [row.book for row in islice(rows, _BATCH)]:
        seeds = {book.id: int(digest(str(settings.seed), book.id)[:12], 16) for book in batch}
        blurbs, described = {}, [book for book in batch if has_blurb(book)]
        if paraphrase and described:
            written = paraphrase([book.blurb for book in described], [seeds[book.id] for book in described])
            blurbs = {book.id: text for book, text in zip(described, written, strict=True)}
        for book in batch:
            cover = ""
            with suppress(InputError):  # the cover is no image, so the row gets none
                if vary and book.cover and (image := vary(book.cover, seeds[book.id])):
                    with atomically(out.parent / (cover := f"{out.stem}-covers/{digest(image)[:16]}.jpg")) as scratch:
                        scratch.write_bytes(image)
            models = [settings.text_model] * (book.id in blurbs) + [settings.cover_model] * bool(cover)
            yield {"blurb": blurbs.get(book.id), "cover": cover, "generated_by": "; ".join(models)}


def _kept(
    books: Sequence[Book], taxonomy: Taxonomy, planned: Sequence[Planned], made: Iterable[Record], summary: Summary
) -> Iterator[Record]:
    check, seen = SubjectCheck(books, taxonomy), set()
    for (source, node, book), new in zip(planned, made, strict=True):
        problem = "" if new["blurb"] is None else check.problem(new["blurb"], source, node)
        if not new["generated_by"]:
            problem = "had no usable cover"
        if problem := problem or ("repeated another row" if (new["blurb"], new["cover"]) in seen else ""):
            summary.dropped[problem] += 1
            continue
        seen.add((new["blurb"], new["cover"]))
        own = {"subgenres": book.subgenres, "language": book.language, "source_id": books[source].id}
        yield book_record(book) | own | dict(new)
