"""Whether a paraphrase still has its source's subject, judged by the words of the table's own blurbs."""

from collections.abc import Sequence

from sklearn.feature_extraction.text import TfidfTransformer

from imagine.books.book import Book
from imagine.books.text import plain_text
from imagine.features.words import count_terms
from imagine.taxonomies.taxonomy import Labels, Taxonomy

LOST_SUBJECT, REPEATED = "lost the subject", "repeated the blurb"
_LEAST_SIMILARITY = 0.15  # the cosine of TF-IDF words and word pairs
_MOST_COPIED = 0.9  # the share of a paraphrase's words and word pairs that its source has


class SubjectCheck:
    """It needs no model, so it works for any taxonomy."""

    def __init__(self, books: Sequence[Book], taxonomy: Taxonomy) -> None:
        self._true, counts = Labels.of(books, taxonomy).true, count_terms([plain_text(book.blurb) for book in books])
        self._weigh = TfidfTransformer(sublinear_tf=True).fit(counts).transform
        self._blurbs = self._weigh(counts)
        self._by_term = self._blurbs.T.tocsr()

    def problem(self, paraphrase: str, source: int, node: int) -> str:
        """Empty if it is like its source without being a copy, and the blurb that is most like it has the label."""
        terms = self._weigh(count_terms([paraphrase]))
        similarity = (terms @ self._by_term).toarray()[0]
        if similarity[source] < _LEAST_SIMILARITY or not self._true[similarity.argmax(), node]:
            return LOST_SUBJECT
        copied = set(terms.indices) & set(self._blurbs[source].indices)
        return REPEATED if len(copied) >= _MOST_COPIED * terms.nnz else ""
