"""Facts about a book, one number each, that decide how far an expert or a branch can be trusted."""

from torch import Tensor

from imagine.config import Constants
from imagine.model.embedding import Embedding


def context_of(embedding: Embedding, constants: Constants) -> dict[str, Tensor]:
    inputs, junk = embedding.inputs, embedding.junk.sigmoid()
    text = inputs.text
    facts = {
        "no_text": ~text.mask,
        "text_length": (text.log_words[:, 0] - constants.typical_length) / constants.length_spread * text.mask,
        "has_cover": inputs.cover.mask,
        "has_cover_text": inputs.cover_text.mask,
        "known_author": inputs.authors.mask | inputs.cover_authors.mask,
        "other_language": text.mask & ~text.word_mask,
        "names_only": ~text.mask & ~inputs.cover.mask,
        "junk_cover": junk[:, 0],
        "junk_text": junk[:, 1],
    }
    return {name: fact.float() for name, fact in facts.items()}
