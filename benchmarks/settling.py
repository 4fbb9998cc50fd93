"""How many books the shipped model would settle at each precision, and what it reaches: `python -m benchmarks.settling DATA [BOOKS]`."""

import random
import sys
from pathlib import Path

import numpy as np

from annotation.agreement.audit import compare
from annotation.labelling.settling import PRECISIONS
from annotation.labelling.suggestions import suggested_labels
from annotation.projects.labels import validate_labels
from benchmarks.common import read_books
from imagine import load_model
from imagine.environment import SHIPPED


def main(data: str, most: str = "1000") -> None:
    books, model = read_books(Path(data), "readers-test"), load_model(SHIPPED)
    books = random.Random(0).sample(books, min(int(most), len(books)))
    truth = [validate_labels(model.taxonomy, b.category, b.genres, b.subgenres, any_number=True) for b in books]
    suggested = suggested_labels(model.score(books))
    found = np.array([(confidence, *compare(labels, truth[row])) for row, labels, confidence in suggested])
    print(f"{model.version} on {len(books):,} books")
    for precision in PRECISIONS:
        if len(sure := found[found[:, 0] >= precision]):
            _, shared, given, true = sure.sum(0)
            print(
                f"asked {precision:.0%}: {len(sure) / len(books):.0%} of the books, expected {sure[:, 0].mean():.1%}, "
                f"reached {shared / given:.1%}, recall {shared / true:.1%}"
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
