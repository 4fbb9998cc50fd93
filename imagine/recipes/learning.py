"""Fitting what a baseline's inputs need before they can be read: word models, fonts and the graph."""

from collections.abc import Sequence

from imagine.books.book import Book
from imagine.features.cache import FeatureCache
from imagine.features.words import count_terms
from imagine.model.bundle import Tensors, prefixed, tensors_of
from imagine.model.labels import Labels
from imagine.recipes import bilstm
from imagine.recipes.fonts import learn_fonts
from imagine.recipes.sources import Features, Sources, name_vectors, sequences
from imagine.taxonomies.taxonomy import Taxonomy
from imagine.training.graph import fit_graph
from imagine.training.pools import folds_of
from imagine.training.words import fit_words


def learn_sources(
    sources: Sources, books: Sequence[Book], labels: Labels, taxonomy: Taxonomy, tuned: Tensors
) -> Features:
    """Fills `sources.learned`, and returns the training books' features. `tuned` has texts' vectors."""
    config, inputs, cache, own = sources.config, sources.settings.inputs, FeatureCache(), Features()
    categories, texts = len(taxonomy.categories), [book.text for book in books]
    if "text" in inputs:
        own["text"] = sequences(sources.encoders.text_vectors(texts, cache, tuned))
    if "words" in inputs:
        weights = labels.column_weights(categories, config.loss.partial_weight)
        words = fit_words(count_terms(texts), labels.columns(categories), weights, config)
        sources.learned |= prefixed("words", tensors_of(words))
    if "word_vectors" in inputs:
        sources.learned |= prefixed("vocabulary", bilstm.learn_vocabulary(texts, config.seed))
    if "typography" in inputs:
        sources.learned |= prefixed("fonts", learn_fonts(sources.settings, cache))
    if "names" in inputs:
        fold = folds_of(books, config.folds)
        graph = fit_graph(books, labels.columns(categories), categories, fold, config)
        sources.learned |= prefixed("names", tensors_of(graph.names))
        by_fold = [name_vectors(books, names) for names in graph.folds]
        own["names"] = [by_fold[index][row] for row, index in enumerate(fold.tolist())]
    return own | sources.read(books, cache, [name for name in inputs if name not in own])[0]
