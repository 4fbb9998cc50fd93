"""The model-ordered queue against the random one: `python -m benchmarks.learning_curves DATA OUT.html [e5|granite]`.

The shipped model has seen these books, so the start is a small model trained on 150 others, with a frozen
text encoder that reads 48 tokens and no covers. Simulated annotators give each book its true labels.
"""

import random
import sys
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import plotly.graph_objects as go

from annotation.labelling.ordering import is_held_out, model_ranks, usefulness
from benchmarks.common import read_books
from benchmarks.retraining import retrained
from imagine import Book, load_model
from imagine.config import Config
from imagine.evaluation.metrics import headline
from imagine.features.cache import FeatureCache
from imagine.inference.gated_model import GatedModel
from imagine.taxonomies.reading import load_taxonomy
from imagine.taxonomies.taxonomy import Labels
from imagine.training.corpus import Split
from imagine.training.train import train

LABELS, POOL, START = (100, 200, 400, 800, 1600), 4000, 150
ENCODERS = {"e5": {"name": "intfloat/e5-small-v2", "prefix": "query: "}, "granite": {}}


def curve(model: GatedModel, pool: list[Book], judged: list[Book], by_model: bool) -> list[float]:
    labelled, scores, rng = [], [], np.random.default_rng(0)
    for count in LABELS:
        held_out = [is_held_out(book) for book in pool]
        ranks = (
            model_ranks(usefulness(model.score(pool, FeatureCache())), held_out, rng)
            if by_model
            else rng.random(len(pool))
        )
        pool = [pool[row] for row in ranks.argsort()]
        labelled, pool = labelled + pool[: count - len(labelled)], pool[count - len(labelled) :]
        model = retrained(model, labelled)
        scores.append(headline(model.score(judged, FeatureCache()), Labels.of(judged, model.taxonomy))["macro_f1"])
    return scores


def main(data: str, out: str, encoder: str = "e5") -> None:
    books, judged = (
        [replace(book, cover=None) for book in read_books(Path(data), f"readers-{split}")]
        for split in ("train", "valid")
    )
    random.Random(0).shuffle(books)
    text = ENCODERS[encoder] | {"max_tokens": 48, "frozen_layers": 0}
    config = Config.model_validate({"text": text, "tuning": {"epochs": 0}})
    with TemporaryDirectory() as folder:
        train(Split(load_taxonomy(), books[:100], books[100:START]), config, Path(folder))
        start = load_model(folder)
    curves = {name: curve(start, books[START : START + POOL], judged, name == "model") for name in ("random", "model")}
    print("labels", LABELS, "macro-F1", curves)
    lines = [go.Scatter(x=LABELS, y=scores, name=f"{name} order") for name, scores in curves.items()]
    go.Figure(
        lines,
        {
            "xaxis": {"title": "labelled books", "type": "log", "tickvals": LABELS},
            "yaxis": {"title": "macro-F1"},
            "template": "plotly_white",
        },
    ).write_html(out)


if __name__ == "__main__":
    main(*sys.argv[1:])
