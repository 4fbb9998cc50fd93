"""What a user would try instead: `python -m benchmarks.own_scheme_peers DATA ANNIF [PAIRS]`.

ANNIF is the `annif` program of an environment of its own, with the Omikuji backend. bart-large-mnli reads a text once
for each label, so it gets as many books of each test table as make PAIRS pairs; IMAGINE gets the same books.
"""

import os
import subprocess
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
import transformers

from benchmarks.own_schemes import SETS, figures, first_of_each_class, read_set, seconds_a_book
from imagine import Book
from imagine.evaluation.metrics import f1, percent
from imagine.own_scheme.bundle import model_for_taxonomy
from imagine.taxonomies.taxonomy import Labels, Taxonomy

BACKENDS = ("tfidf", "svc", "omikuji")


def peer_figures(scores: np.ndarray, true: np.ndarray) -> dict[str, float]:
    """Micro-F1 is at the threshold that suits these very books best, which flatters the peer."""
    best = max(f1(true, scores > threshold) for threshold in np.quantile(scores, np.linspace(0.7, 0.9995, 200)))
    return {"top-1": percent(true[np.arange(len(true)), scores.argmax(1)].mean()), "micro-F1": percent(best)}


def annif_scores(
    program: str, taxonomy: Taxonomy, train: Sequence[Book], judged: Sequence[Book], language: str
) -> dict[str, np.ndarray]:
    nodes, true, scores = taxonomy.tree.nodes[1:], Labels.of(train, taxonomy).true[:, 1:], {}
    with TemporaryDirectory() as scratch:
        folder, analyzer = Path(scratch), f"snowball({'german' if language == 'de' else 'english'})"
        run = partial(
            subprocess.run, cwd=folder, check=True, capture_output=True, text=True, env=os.environ | {"PYTHONPATH": ""}
        )
        shared = f"language={language}\nvocab=scheme\nanalyzer={analyzer}\nlimit=100\n"
        (folder / "projects.cfg").write_text(
            "".join(f"[{name}]\nname={name}\nbackend={name}\n{shared}" for name in BACKENDS)
        )
        (folder / "scheme.tsv").write_text("".join(f"<urn:node:{k}>\t{node.name}\n" for k, node in enumerate(nodes)))

        def text(book: Book) -> str:
            return " ".join(" ".join([book.text, *book.authors]).split())

        subjects = (" ".join(f"<urn:node:{k}>" for k in np.flatnonzero(row)) for row in true)
        (folder / "train.tsv").write_text(
            "".join(f"{text(b)}\t{own}\n" for b, own in zip(train, subjects, strict=True))
        )
        (folder / "judged").mkdir()
        for row, book in enumerate(judged):
            (folder / "judged" / f"{row}.txt").write_text(text(book))
        run([program, "load-vocab", "--language", language, "scheme", "scheme.tsv"])
        for name in BACKENDS:
            run([program, "train", name, "train.tsv"])
            run([program, "index", name, "judged", "--force", "--limit", "30"])
            scores[name] = np.zeros((len(judged), len(nodes)))
            for file in (folder / "judged").glob("*.annif"):
                for uri, *_, score in (line.split("\t") for line in file.read_text().splitlines()):
                    scores[name][int(file.stem), int(uri.strip("<>").rpartition(":")[2])] = float(score)
    return scores


def main(data: str, annif: str, pairs: str = "1800") -> None:
    bart = transformers.pipeline("zero-shot-classification", "facebook/bart-large-mnli", dtype="bfloat16")
    for name in SETS:
        taxonomy, train, judged = read_set(Path(data), name, "test")
        train, true = (
            train if name == "germeval" else first_of_each_class(train),
            Labels.of(judged, taxonomy).true[:, 1:],
        )
        for backend, scores in annif_scores(
            annif, taxonomy, train, judged, "de" if name == "germeval" else "en"
        ).items():
            print(f"{name}, {len(train):,} books, Annif {backend}: {peer_figures(scores, true)}", flush=True)
        if name == "germeval":  # bart-large-mnli knows only English, and would take minutes a book for these labels
            continue
        names = [node.name for node in taxonomy.tree.nodes[1:]]
        step = len(judged) * len(names) // int(pairs)
        sample, model = judged[::step], model_for_taxonomy(taxonomy)
        start = perf_counter()
        answers = bart([book.text for book in sample], names, batch_size=len(names))
        theirs, own = (perf_counter() - start) / len(sample), seconds_a_book(model, sample)
        scores = np.array([[answer["scores"][answer["labels"].index(label)] for label in names] for answer in answers])
        print(
            f"{name}, no books, on {len(sample)}: bart-large-mnli {peer_figures(scores, true[::step])}, {theirs:.2f} s a book"
        )
        print(
            f"  IMAGINE {figures(model.score(sample), Labels.of(sample, taxonomy))}, {own:.3f} s; {theirs / own:.0f}x",
            flush=True,
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
