"""The movie report's text model: word vectors learned from the training texts, under a two-layer BiLSTM.

The vectors come from latent semantic analysis, where the report has word2vec.
"""

from collections.abc import Sequence

import torch
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.utils.extmath import randomized_svd
from torch import Tensor, nn

from imagine.errors import InputError
from imagine.features.names import name_hash
from imagine.model.bundle import Tensors
from imagine.recipes.input_layers import Projection, Tokens

_VOCABULARY, _MOST_WORDS, _WIDTH = 10_000, 100, 100
_words_of = CountVectorizer(stop_words="english", token_pattern=r"[^\W\d_]{3,}").build_analyzer()


def learn_vocabulary(texts: Sequence[str], seed: int) -> Tensors:
    counter = TfidfVectorizer(analyzer=_words_of, max_features=_VOCABULARY, sublinear_tf=True)
    try:
        _, sizes, directions = randomized_svd(counter.fit_transform(texts), _WIDTH, random_state=seed)
    except ValueError as error:
        raise InputError("The training books' titles and blurbs have no words to learn from.") from error
    return {
        "keys": torch.tensor([name_hash("word", word) for word in counter.get_feature_names_out()]),
        "vectors": nn.functional.normalize(torch.from_numpy(directions.T * sizes).float(), dim=1),
    }


def word_vectors(texts: Sequence[str], vocabulary: Tensors) -> list[Tensor]:
    rows, vectors = {key: row for row, key in enumerate(vocabulary["keys"].tolist())}, vocabulary["vectors"].half()
    known = ([rows[key] for word in _words_of(text) if (key := name_hash("word", word)) in rows] for text in texts)
    return [vectors[found[:_MOST_WORDS]] for found in known]


class BiLstm(Projection):
    def __init__(self, width: int, hidden: int, dropout: float) -> None:
        super().__init__(width, hidden, dropout)
        self.lstm = nn.LSTM(hidden, hidden // 2, 2, batch_first=True, dropout=dropout, bidirectional=True)

    def forward(self, tokens: Tokens) -> Tokens:
        """Every text is padded to one length, so that its answer does not depend on the others in its batch."""
        values = nn.functional.pad(super().forward(tokens).values, (0, 0, 0, _MOST_WORDS - tokens.mask.shape[1]))
        return Tokens(self.lstm(values)[0][:, : tokens.mask.shape[1]], tokens.mask)
