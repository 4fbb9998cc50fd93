"""Fitting the check for another book's cover, on books with their own covers and with each other's."""

from dataclasses import replace

import torch
from torch import Tensor
from torch.nn.functional import softplus

from imagine.features.encoders import EncodedBooks
from imagine.model.cover_check import CoverCheck
from imagine.model.manifest import Shape
from imagine.training.optimisation import minimise, weight_penalty

MIN_BOOKS = 200
_FALSE_ALARMS = 0.015  # the share of books whose own cover is taken for another's
_RIDGE = 1.0
_SHUFFLES = 3


def with_cover_and_text(encoded: EncodedBooks, among: Tensor | None = None) -> EncodedBooks:
    pairs = enumerate(zip(encoded.books, encoded.covers, strict=True))
    return encoded[
        [k for k, (book, cover) in pairs if book.text and cover.vector is not None and (among is None or among[k])]
    ]


def fit_cover_check(training: EncodedBooks, unseen: list[EncodedBooks], shape: Shape) -> CoverCheck | None:
    """Every book has a cover and a text. With too few `unseen` books to set the threshold by, there is no check."""
    if min(len(training.books), sum(len(part.books) for part in unseen)) < MIN_BOOKS:
        return None
    check, covers = CoverCheck(shape), torch.stack([c.vector for c in training.covers if c.vector is not None])
    check.cover_mean, check.text_mean = covers.mean(0), training.text.mean(0)
    covers, ridge = covers - check.cover_mean, _RIDGE * torch.eye(shape.cover)
    check.cover_to_text = torch.linalg.solve(covers.T @ covers + ridge, covers.T @ (training.text - check.text_mean))

    own, others = [], []
    for part in (part for part in unseen if part.books):
        # Users also give a title without its authors, or a blurb alone.
        for fields in ({}, {}, {"authors": ()}, {"title": "", "authors": ()}):
            fewer = replace(part, books=[replace(book, **fields) for book in part.books])
            own.append(check.features(fewer))
            for shift in torch.randint(1, max(len(part.books), 2), (_SHUFFLES,)).tolist():
                moved = part[torch.arange(len(part.books)).roll(shift).tolist()]
                others.append(check.features(replace(fewer, covers=moved.covers, cover_text=moved.cover_text)))
    good, bad = torch.cat(own), torch.cat(others)

    def loss() -> Tensor:
        errors = 10 * softplus(check.classifier(good)).mean() + softplus(-check.classifier(bad)).mean()
        return errors + 3e-4 * weight_penalty(check.classifier)

    minimise(check.classifier.parameters(), loss, steps=200)
    check.threshold = check.classifier(good).detach().quantile(1 - _FALSE_ALARMS)
    return check
