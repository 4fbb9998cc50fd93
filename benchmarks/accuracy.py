"""The figures of the model card: `python -m benchmarks.accuracy DATA BACKGROUNDS [SPLIT] [MODEL]`.

BACKGROUNDS is a folder of pictures to paste covers on.
"""

import gzip
import json
import random
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd
from PIL import Image

from benchmarks.common import complete, read_books
from benchmarks.photos import photographed
from imagine import Book, load_model
from imagine.books.images import encode_image
from imagine.evaluation.metrics import f1_by_routing, headline, percent, summary
from imagine.features.cache import FeatureCache
from imagine.inference.batch_output import BatchOutput
from imagine.inference.classifier import Classifier
from imagine.inference.cover_skipping import ReadCover
from imagine.model.branches import TEXTUAL, VISUAL
from imagine.taxonomies.taxonomy import Labels

# Model-written, and none of them is among the notes that training uses.
JUNK = [
    "Softcover.",
    "Pre-loved item, see photos for condition.",
    "Bumped corners and a little foxing, otherwise fine.",
    "2nd printing",
    "Posted the same day if you order before noon.",
    "Details to follow.",
    "Ex-school copy with a label inside the front board.",
    "All proceeds go to our charity shop.",
    "Binding: Unknown Binding",
    "We combine postage on multiple purchases!",
    "Sold as seen. No refunds.",
    "The publisher has not supplied any text for this product.",
]


def damaged(books: Sequence[Book]) -> list[Book]:
    """In turn: intact, a blank or another book's cover, no title or blurb, and no title with a junk blurb."""
    rng = random.Random(0)

    def blank() -> bytes:
        return encode_image(
            Image.new("RGB", (150, 220), rng.choice(["white", "black", "lightgrey", "beige", "navy", "darkred"]))
        )

    def damage(index: int, book: Book) -> Book:
        cover = blank() if index % 8 == 1 else books[index - len(books) // 2].cover
        return [
            book,
            replace(book, cover=cover),
            replace(book, title="", blurb=""),
            replace(book, title="", blurb=rng.choice(JUNK)),
        ][index % 4]

    return [damage(index, book) for index, book in enumerate(books)]


def languages(model: Classifier, table: Path) -> pd.DataFrame:
    """For each language, in percent. Any of a book's `accepted` genres is right, and some books have no true category."""
    rows, marks = [json.loads(line) for line in gzip.decompress(table.read_bytes()).splitlines()], []
    output = model.score(
        [Book(title=row["title"], blurb=row["blurb"], authors=row["authors"]) for row in rows], FeatureCache()
    )
    for row, answer in zip(rows, output.predictions(0.9), strict=True):
        ranked = sorted(answer["scores"], key=answer["scores"].get, reverse=True)
        level1 = answer["category"] == row["category"] if row["category"] else None
        marks.append(
            {"language": row["language"], "detected": answer["language"] == row["language"], "level 1": level1}
            | {f"top-{count}": bool(set(ranked[:count]) & set(row["accepted"])) for count in (1, 3)}
            | {"at 0.9": bool(answer["subjects"]), "level 1 there": level1 if answer["subjects"] else None}
        )
    means = pd.DataFrame(marks).set_index("language").astype(float).groupby("language").mean()
    means.loc["mean"] = means.mean()
    return (100 * means).round(1)


def main(data: str, backgrounds: str, split: str = "test", source: str | None = None) -> None:
    model, books = load_model(source), read_books(Path(data), f"readers-{split}")
    both = complete(books)

    def run(shown: Sequence[Book], covers: ReadCover = ReadCover.ALWAYS) -> tuple[BatchOutput, Labels]:
        return model.score(shown, FeatureCache(), covers), Labels.of(shown, model.taxonomy)

    def report(name: str, output: BatchOutput, labels: Labels) -> None:
        print(name, headline(output, labels), "calibration error", summary(output, labels)["calibration_error"])

    output, labels = run(books, ReadCover.TO_SHOW)
    report("all books", output, labels)
    figures, subjects = summary(output, labels), [answer["subjects"] for answer in output.predictions()]
    print(*(f"  {name} {row}" for name, row in figures["subsets"].items()), sep="\n")
    print("  minimum score 0.9", next(row for row in figures["coverage"] if row["min_score"] == 0.9))
    print("  cost", figures["cost"])
    for scheme in ("bisac", "thema"):
        print(
            f"  with a {scheme} code",
            percent(sum(any(scheme in s["codes"] for s in own) for own in subjects) / len(books)),
        )
    report("all books, every cover read", *run(books))
    report("bare titles", *run([replace(book, blurb="", authors=(), publisher="", cover=None) for book in books]))

    own, labels = run(both)
    print("complete", f1_by_routing(own, labels))
    swapped, _ = run([replace(book, cover=both[index - len(both) // 2].cover) for index, book in enumerate(both)])
    print("warned of their own cover", percent(own.inputs.wrong_cover.mean()))
    print(
        "another book's: warned",
        percent(swapped.inputs.wrong_cover.mean()),
        "textual",
        percent((swapped.route == TEXTUAL).mean()),
    )
    alone = [replace(book, title="", blurb="", authors=(), publisher="") for book in both]
    report("cover alone", *run(alone))
    photos = photographed([book.cover for book in both], Path(backgrounds))
    report(
        "cover alone, as a photo", *run([replace(book, cover=photo) for book, photo in zip(alone, photos, strict=True)])
    )
    outputs, truth = run(damaged(both))
    print("damaged", f1_by_routing(outputs, truth))
    print(f"blank cover to textual {(outputs.route[1::8] == TEXTUAL).mean():.1%}")
    print(f"junk blurb to visual {(outputs.route[3::4] == VISUAL).mean():.1%}")
    print(languages(model, Path(data) / f"languages-{split}.jsonl.gz"))


if __name__ == "__main__":
    main(*sys.argv[1:])
