"""Fitting what a baseline's inputs need before they can be read: word models, fonts and the graph."""

from collections.abc import Sequence

from imagine.batch import prefixed
from imagine.books.book import Book
from imagine.features.cache import FeatureCache
from imagine.features.terms import count_terms
from imagine.model.bundle import Tensors
from imagine.model.targets import Targets
from imagine.recipes import bilstm
from imagine.recipes.fonts import learn_fonts
from imagine.recipes.inputs import Features, InputExtractor, name_vectors, sequences
from imagine.taxonomies.tree import LabelTree
from imagine.training.corpus import folds_of
from imagine.training.graph import fit_graph
from imagine.training.word_statistics import fit_word_model


def fit_input_statistics(
    extractor: InputExtractor, books: Sequence[Book], targets: Targets, tree: LabelTree, text_vectors: Tensors
) -> Features:
    """Fills `extractor.statistics`, and returns the training books' features. `text_vectors` are those from fine-tuning."""
    config, inputs, cache, own = extractor.config, extractor.baseline.inputs, FeatureCache(), Features()
    columns, texts = targets.by_column(tree), [book.text for book in books]
    if "text" in inputs:
        own["text"] = sequences(extractor.encoders.text_vectors(texts, cache, text_vectors))
    if "words" in inputs:
        extractor.statistics |= prefixed("words", fit_word_model(count_terms(texts), columns, config).arrays())
    if "word_vectors" in inputs:
        extractor.statistics |= prefixed("vocabulary", bilstm.learn_vocabulary(texts, config.seed))
    if "typography" in inputs:
        extractor.statistics |= prefixed("fonts", learn_fonts(extractor.baseline, cache))
    if "names" in inputs:
        graph = fit_graph(books, columns, tree, fold := folds_of(books, config.folds), config)
        extractor.statistics |= prefixed("names", graph.names.arrays())
        by_fold = [name_vectors(books, names) for names in graph.folds]
        own["names"] = [by_fold[index][row] for row, index in enumerate(fold.tolist())]
    return own | extractor.read(books, cache, [name for name in inputs if name not in own])[0]
