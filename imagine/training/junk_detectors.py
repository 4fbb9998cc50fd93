"""Fitting the two linear detectors: of pictures that are no cover, and of texts that describe no book."""

import random
from collections.abc import Sequence
from functools import partial
from itertools import zip_longest

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from imagine.books.book import Book, Cover
from imagine.features.cache import FeatureCache
from imagine.features.encoders import EncodedBooks, Encoders
from imagine.features.inputs import Inputs, TextInput
from imagine.model.network import Network
from imagine.training.dataset import FeatureDataset
from imagine.training.junk_pictures import artwork_scraps, junk_pictures
from imagine.training.junk_texts import NOTES, UNSEEN_NOTES, junk_text
from imagine.training.optimisation import minimise, weight_penalty

_REAL_EXAMPLES = 8000
_REAL_WEIGHT = 2  # taking a real input for junk is the worse mistake


def encoded_junk(covers: Sequence[Cover], count: int, encoders: Encoders, seed: int) -> EncodedBooks:
    """`count` drawn pictures, some scraps of `covers`, and six times as many junk texts."""
    rng, cache, pictures = random.Random(seed + 1), FeatureCache(), list[Cover | None]()
    if covers:
        scraps = artwork_scraps(covers[:: len(covers) // count + 1], seed)
        pictures += junk_pictures(count, seed)
        pictures += [scrap for scrap, read in zip(scraps, encoders.covers(scraps, cache), strict=True) if not read.text]
    texts = (junk_text(rng, NOTES if index % 6 == 0 else UNSEEN_NOTES) for index in range(6 * count))
    return encoders.encode([Book(blurb=text, cover=picture) for text, picture in zip_longest(texts, pictures)], cache)


def fit_junk_detectors(network: Network, dataset: FeatureDataset, junk: Inputs) -> None:
    real = dataset.sample(_REAL_EXAMPLES).to(network.device)
    junk, real_texts = junk.to(network.device), TextInput.concatenate([real.inputs.text, real.titles])
    with torch.no_grad():
        covers = [network.cover_junk_features(inputs)[inputs.cover.mask] for inputs in (real.inputs, junk)]
        texts = [network.text_junk_features(text)[text.mask] for text in (real_texts, junk.text)]

    def loss(detector: nn.Linear, good: Tensor, bad: Tensor) -> Tensor:
        errors = _REAL_WEIGHT * softplus(detector(good)).mean() + softplus(-detector(bad)).mean()
        return errors + 1e-3 * weight_penalty(detector)

    for detector, (good, bad) in ((network.cover_junk, covers), (network.text_junk, texts)):
        if len(good) and len(bad):
            minimise(detector.parameters(), partial(loss, detector, good, bad), steps=80)
