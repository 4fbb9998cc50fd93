"""Training the gated model above its tuned text encoder."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

import torch
from torch import Tensor

from imagine.books.book import Book, Cover
from imagine.config import Config
from imagine.evaluation.metrics import Truth, summary
from imagine.features.cache import FeatureCache
from imagine.features.encoders import Encoders
from imagine.features.inputs import Encoded, Inputs
from imagine.features.names import NameTable
from imagine.features.words import Lexicon
from imagine.inference.gated_model import GatedModel
from imagine.model.bundle import Bundle, prefixed
from imagine.model.labels import Labels
from imagine.model.manifest import Manifest, Shape
from imagine.model.network import Network, TextHead
from imagine.taxonomies.taxonomy import Taxonomy
from imagine.training.augmentation import Pool
from imagine.training.graph import fit_graph
from imagine.training.junk import NOTES, UNSEEN_NOTES, junk_text
from imagine.training.lookalikes import fit_lookalikes, group_count
from imagine.training.memory import summarise
from imagine.training.phases import train_network
from imagine.training.pictures import artwork_scraps, junk_pictures
from imagine.training.pools import Material, folds_of
from imagine.training.routing import choose_thresholds
from imagine.training.text_stage import Tuned
from imagine.training.words import fit_lexicons

_JUNK = 280


@dataclass
class Prepared:
    """Everything below the network, and the network's training data."""

    encoders: Encoders
    head: TextHead
    lexicon: Lexicon
    names: NameTable
    anchors: dict[str, Tensor]
    shape: Shape
    pool: Pool
    held_out: Tensor
    valid: Pool
    valid_encoded: Encoded
    junk: Inputs


def prepare(
    books: Sequence[Book], labels: Labels, valid: Sequence[Book], taxonomy: Taxonomy, encoders: Encoders, tuned: Tuned
) -> Prepared:
    config, cache, categories = encoders.config, FeatureCache(), len(taxonomy.categories)
    material = Material.of(books, labels, encoders, cache, tuned.vectors)
    covers = material.encoded.covers
    cover_width = next((len(cover.vector) for cover in covers if cover.vector is not None), 0)

    torch.manual_seed(config.seed)
    fold, targets = folds_of(books, config.folds), labels.columns(categories)
    weights = labels.column_weights(categories, config.loss.partial_weight)
    subsets = [fold != index for index in range(config.folds + 1)]  # the last is every book
    *fold_lexicons, lexicon = fit_lexicons(material.encoded, targets, weights, subsets, config)
    graph = fit_graph(books, targets, categories, fold, config)

    pool = material.pool(cover_width, fold_lexicons, graph.folds, fold)
    validation = Material.of(valid, Labels.of(valid, taxonomy), encoders, cache)
    usable = [book.cover for book, cover in zip(books, covers, strict=True) if book.cover and cover.vector is not None]
    junk = encoded_junk(usable, min(_JUNK, max(len(books) // 4, 7)), encoders, config.seed)
    shape = Shape(
        cover=cover_width,
        text=encoders.text.width,
        graph=config.graph.width,
        lifts=targets.shape[1],
        lookalikes=group_count(pool.take(~tuned.held_out)) if config.network.lookalikes else 0,
        genres=tuple(genre.id for genre in taxonomy.genres),
    )
    return Prepared(
        encoders,
        tuned.head,
        lexicon,
        graph.names,
        graph.anchors,
        shape,
        pool,
        tuned.held_out,
        validation.pool(cover_width, [lexicon], [graph.names]),
        validation.encoded,
        junk.inputs(cover_width, lexicon, graph.names),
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


def assemble(prepared: Prepared, taxonomy: Taxonomy, config: Config) -> Bundle:
    torch.manual_seed(config.seed)
    network = Network(config.network, prepared.shape, taxonomy)
    network.reader.load_state_dict(prepared.head.state_dict())
    learn, honest = (
        prepared.pool.take(~prepared.held_out),
        Pool.join([prepared.pool.take(prepared.held_out), prepared.valid]),
    )
    train_network(network, learn, honest, prepared.junk, config)
    fit_lookalikes(network, prepared.pool)  # the held-out covers have done their work, and may join
    choose_thresholds(network, prepared.valid, prepared.junk)

    encoders = prepared.encoders
    pinned = {"text": encoders.text.config} | ({"cover": encoders.cover.config} if prepared.shape.cover else {})
    manifest = Manifest(
        books=len(prepared.pool), config=config.model_copy(update=pinned), taxonomy=taxonomy, shape=prepared.shape
    )
    memory = summarise(prepared.pool, prepared.junk, config.seed) | prefixed("anchors", prepared.anchors)
    bundle = Bundle(manifest, encoders, prepared.lexicon, prepared.names, network.cpu(), memory)
    outputs = GatedModel(bundle).read_encoded(prepared.valid_encoded)
    figures = {"validation": summary(outputs, Truth.of(prepared.valid_encoded.books, taxonomy))}
    bundle.manifest = manifest.model_copy(update={"figures": figures})
    return bundle
