"""`imagine train`: labelled books in, a model bundle out. Run again, it goes on where it stopped."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

import torch
from torch import Tensor

from imagine.book import Book, Cover
from imagine.config import Config, TuningConfig
from imagine.errors import InputError
from imagine.evaluation.metrics import Truth, summary
from imagine.features.cache import FeatureCache, digest
from imagine.features.encoders import Encoders
from imagine.features.inputs import Encoded, Inputs
from imagine.features.names import NameTable
from imagine.features.text import TextEncoder
from imagine.features.words import WordModel, count_words
from imagine.home import home
from imagine.model.bundle import Bundle, prefixed, require_free, write_bundle
from imagine.model.labels import Labels
from imagine.model.manifest import Manifest, Shape
from imagine.model.network import Network, TextHead
from imagine.model.predictor import Model
from imagine.progress import track
from imagine.taxonomy import Taxonomy
from imagine.training.corpus import gate_slice, tuning_texts
from imagine.training.damage import Pool
from imagine.training.graph import fit_graph
from imagine.training.junk import NOTES, UNSEEN_NOTES, junk_text
from imagine.training.memory import summarise
from imagine.training.phases import train_network
from imagine.training.pictures import artwork_scraps, junk_pictures
from imagine.training.pools import Material, folds_of
from imagine.training.routing import choose_thresholds
from imagine.training.tuning import Examples, fit_head, tune
from imagine.training.words import fit_words

MIN_BOOKS = 10
_JUNK = 280


@dataclass
class Prepared:
    """Everything below the network, and the network's training data."""

    encoders: Encoders
    head: TextHead
    words: WordModel
    names: NameTable
    anchors: dict[str, Tensor]
    shape: Shape
    pool: Pool
    held_out: Tensor
    valid: Pool
    valid_encoded: Encoded
    junk: Inputs


def train(
    books: Sequence[Book],
    valid: Sequence[Book],
    out: Path,
    taxonomy: Taxonomy,
    config: Config,
    partial: Sequence[Book] = (),
) -> Manifest:
    """In `partial` books a listed genre holds, but a missing one may hold too."""
    require_free(out)
    if len(books) + len(partial) < MIN_BOOKS or not valid:
        raise InputError(
            f"Training needs at least {MIN_BOOKS} labelled books, and a validation table with at least one."
        )
    everything = [*books, *partial]
    labels = Labels.of(everything, taxonomy, range(len(books), len(everything)))
    prepared = prepare(everything, labels, valid, taxonomy, config)
    return write_bundle(assemble(prepared, taxonomy, config), out)


def prepare(
    books: Sequence[Book], labels: Labels, valid: Sequence[Book], taxonomy: Taxonomy, config: Config
) -> Prepared:
    cache, categories = FeatureCache(), len(taxonomy.categories)
    encoders = Encoders(config, TextEncoder(config.text))
    covers = encoders.covers([book.cover for book in books], cache)
    cover_width = next((len(cover.vector) for cover in covers if cover.vector is not None), 0)
    held_out = gate_slice(books, labels, config.phases.gate_share)

    torch.manual_seed(config.seed)
    head = TextHead(encoders.text.width, categories, len(taxonomy.genres))
    tuned = tune_text(encoders, head, books, labels, held_out, config, config.tuning)

    torch.manual_seed(config.seed)
    fold, targets = folds_of(books, config.folds), labels.columns(categories)
    counts = count_words([book.text for book in books])
    weights = torch.where(labels.partial[:, None] & (targets == 0), config.loss.partial_weight, 1.0)
    subsets = [fold != index for index in range(config.folds + 1)]  # the last is every book
    *fold_words, words = (
        fit_words(counts[rows.numpy()], targets[rows], weights[rows], config)
        for rows in track(subsets, "Fitting word models", len(subsets))
    )
    graph = fit_graph(books, targets, categories, fold, config)

    pool = Material.of(books, labels, encoders, cache, tuned).pool(cover_width, fold_words, graph.folds, fold)
    validation = Material.of(valid, Labels.of(valid, taxonomy), encoders, cache)
    usable = [book.cover for book, cover in zip(books, covers, strict=True) if book.cover and cover.vector is not None]
    junk = encoded_junk(usable, min(_JUNK, max(len(books) // 4, 7)), encoders, config.seed)
    shape = Shape(
        cover=cover_width,
        text=encoders.text.width,
        graph=config.graph.width,
        genres=tuple(genre.id for genre in taxonomy.genres),
    )
    return Prepared(
        encoders,
        head,
        words,
        graph.names,
        graph.anchors,
        shape,
        pool,
        held_out,
        validation.pool(cover_width, [words], [graph.names]),
        validation.encoded,
        junk.inputs(cover_width, words, graph.names),
    )


def encoded_junk(covers: Sequence[Cover], count: int, encoders: Encoders, seed: int) -> Encoded:
    """`count` drawn pictures, some scraps of `covers`, and six times as many junk texts."""
    rng, cache, pictures = random.Random(seed + 1), FeatureCache(), list[Cover | None]()
    if covers:
        scraps = artwork_scraps(covers[:: len(covers) // count + 1], seed)
        pictures += junk_pictures(count, seed)
        pictures += [scrap for scrap, seen in zip(scraps, encoders.covers(scraps, cache), strict=True) if not seen.text]
    texts = (junk_text(rng, NOTES if index % 6 == 0 else UNSEEN_NOTES) for index in range(6 * count))
    return Encoded.of(
        [Book(blurb=text, cover=picture) for text, picture in zip_longest(texts, pictures)], encoders, cache
    )


def tune_text(
    encoders: Encoders,
    head: TextHead,
    books: Sequence[Book],
    labels: Labels,
    held_out: Tensor,
    config: Config,
    tuning: TuningConfig,
) -> dict[str, Tensor]:
    """Fine-tune the text encoder, or with no epochs fit only its head. Returns the vectors that came of it."""
    corpus, cache = tuning_texts(books, held_out, config.seed), FeatureCache()
    own = labels.take(corpus.rows)
    if not tuning.epochs:
        fit_head(head, encoders.text_vectors(corpus.texts, cache), own, corpus.junk, config.loss)
        return {}
    settings = (part.model_dump_json() for part in (encoders.text.config, tuning, config.loss))
    run = digest(
        encoders.text_identity, str(config.seed), *settings, *corpus.texts, *(part.numpy().tobytes() for part in own)
    )
    examples = Examples(encoders.lower_states(corpus.texts, cache), own, corpus.weight, corpus.junk)
    vectors = tune(
        encoders.text, head, examples, tuning, config.loss, config.seed, home() / "checkpoints" / f"{run}.pt"
    )
    encoders.text_identity = digest(
        *(weight.detach().cpu().numpy().tobytes() for weight in encoders.text.tunable().values())
    )
    return dict(zip(corpus.texts, vectors, strict=True))


def assemble(prepared: Prepared, taxonomy: Taxonomy, config: Config) -> Bundle:
    torch.manual_seed(config.seed)
    network = Network(config.network, prepared.shape, taxonomy)
    network.reader.load_state_dict(prepared.head.state_dict())
    learn, honest = (
        prepared.pool.take(~prepared.held_out),
        Pool.join([prepared.pool.take(prepared.held_out), prepared.valid]),
    )
    train_network(network, learn, honest, prepared.junk, config)
    choose_thresholds(network, prepared.valid, prepared.junk)

    encoders = prepared.encoders
    pinned = {"text": encoders.text.config} | ({"cover": encoders.cover.config} if prepared.shape.cover else {})
    manifest = Manifest(
        books=len(prepared.pool), config=config.model_copy(update=pinned), taxonomy=taxonomy, shape=prepared.shape
    )
    memory = summarise(prepared.pool, prepared.junk, config.seed) | prefixed("anchors", prepared.anchors)
    bundle = Bundle(manifest, encoders, prepared.words, prepared.names, network.cpu(), memory)
    readings = Model(bundle).read_encoded(prepared.valid_encoded)
    figures = {"validation": summary(readings, Truth.of(prepared.valid_encoded.books, taxonomy))}
    bundle.manifest = manifest.model_copy(update={"figures": figures})
    return bundle
