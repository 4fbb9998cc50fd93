"""The model's accuracy on clean, cover-only and damaged books: `python -m benchmarks.accuracy DATA [SPLIT] [MODEL]`."""

import random
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from PIL import Image

from benchmarks.common import complete, read_books
from imagine import Book, load_model
from imagine.books.images import encode_image
from imagine.evaluation.metrics import f1_by_routing, headline, summary
from imagine.features.cache import FeatureCache
from imagine.inference.batch_output import BatchOutput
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


def main(data: str, split: str = "test", source: str | None = None) -> None:
    model, books = load_model(source), read_books(Path(data), f"readers-{split}")
    both = complete(books)

    def run(shown: Sequence[Book]) -> tuple[BatchOutput, Labels]:
        return model.score(shown, FeatureCache()), Labels.of(shown, model.taxonomy)

    figures = summary(*run(books))
    print("all books", {key: figures[key] for key in ("books", "level1", "micro_f1", "macro_f1", "calibration_error")})
    print("by author", {key: figures["subsets"][key]["micro_f1"] for key in ("known_author", "unknown_author")})
    print("complete", f1_by_routing(*run(both)))
    print("cover alone", headline(*run([replace(book, title="", blurb="", authors=(), publisher="") for book in both])))
    outputs, truth = run(damaged(both))
    print("damaged", f1_by_routing(outputs, truth))
    print(
        f"blank cover to textual {(outputs.route[1::8] == TEXTUAL).mean():.1%}; another book's cover to textual {(outputs.route[5::8] == TEXTUAL).mean():.1%}"
    )
    print(f"junk blurb to visual {(outputs.route[3::4] == VISUAL).mean():.1%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
