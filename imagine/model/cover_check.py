"""Telling whether a cover belongs to another book than the title, authors and blurb that came with it."""

import re
from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.nn.functional import cosine_similarity

from imagine.books.book import Book
from imagine.features.encoders import EncodedBooks
from imagine.features.names import letters
from imagine.model.manifest import Shape

# The OCR reads Latin letters, Chinese and Japanese. Of a title in another script, it cannot find even the right one.
_UNREADABLE = re.compile(r"[^\W\d_a-zA-Z\u00c0-\u024f\u1e00-\u1eff\u3040-\u30ff\u3400-\u9fff]")
_LETTERING_FEATURES = 8


def _share_found(parts: Iterable[str], text: str, run: int) -> float:
    """Of the part that matches best, the share of its runs of letters that `text` has."""
    runs = ([part[start : start + run] for start in range(max(len(part) - run, 0) + 1)] for part in parts if part)
    return max((sum(piece in text for piece in pieces) / len(pieces) for pieces in runs), default=0)


def _lettering_features(book: Book, cover_text: str) -> list[float]:
    """How well the text on the cover matches the book. Runs of letters survive misread letters and lost spaces."""
    read = "" if len(_UNREADABLE.findall(book.text)) > len(book.text) / 2 else letters(cover_text)
    titles = [letters(part) for part in re.split(r"[:(\[]", book.title)]
    title_words = [word for word in map(letters, book.title.split()) if len(word) > 4]
    names = [word for author in book.authors for word in map(letters, re.split(r"[\s,.-]", author)) if len(word) > 3]
    described = letters(" ".join([*book.authors, book.publisher, book.text[:3000]]))
    return [
        bool(book.title),
        bool(book.authors),
        min(len(read), 60) / 30,
        _share_found(titles, read, 3),
        _share_found(title_words, read, 4),
        _share_found(names, read, 3),
        _share_found(map(letters, book.authors), read, 4),
        _share_found([read], described, 6),
    ]


class CoverCheck(nn.Module):
    """A small classifier on the cover's lettering and look, each compared with the book's text."""

    cover_mean: Tensor
    text_mean: Tensor
    cover_to_text: Tensor  # a linear regression of the text's vector on the cover's
    threshold: Tensor

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.register_buffer("cover_mean", torch.zeros(shape.cover))
        self.register_buffer("text_mean", torch.zeros(shape.text))
        self.register_buffer("cover_to_text", torch.zeros(shape.cover, shape.text))
        self.register_buffer("threshold", torch.zeros(()))
        self.classifier = nn.Sequential(nn.Linear(_LETTERING_FEATURES + 2, 12), nn.GELU(), nn.Linear(12, 1))

    def features(self, encoded: EncodedBooks) -> Tensor:
        """Every book needs a usable cover."""
        pairs = list(zip(encoded.books, encoded.covers, strict=True))
        lettering = torch.tensor([_lettering_features(book, cover.text) for book, cover in pairs])
        covers = torch.stack([cover.vector for _, cover in pairs if cover.vector is not None]) - self.cover_mean
        text = encoded.text - self.text_mean
        look = cosine_similarity(covers @ self.cover_to_text, text)
        meaning = cosine_similarity(encoded.cover_text - self.text_mean, text) * (lettering[:, 2] > 0)
        return torch.cat([lettering, 2 * look[:, None], 2 * meaning[:, None]], 1)

    def forward(self, encoded: EncodedBooks) -> Tensor:
        """Whether each cover is another book's."""
        return self.classifier(self.features(encoded))[:, 0] > self.threshold
