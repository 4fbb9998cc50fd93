from hypothesis import example, given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import HashingVectorizer

from imagine.features.names import letters
from imagine.features.terms import HASHES, count_terms, letter_runs, words, words_and_pairs


@given(st.lists(st.text() | st.text("abcÉé İß-', "), min_size=1))
@example(["Les Misérables, les misérables", "", "紅樓夢 ＡＢＣ ﬁn"])
def test_terms_have_the_hashes_that_saved_models_hold(texts):
    for split, once, options in (
        (words_and_pairs, False, {"ngram_range": (1, 2), "strip_accents": "unicode"}),
        (words, True, {"strip_accents": "unicode"}),
        (letter_runs, True, {"analyzer": "char", "ngram_range": (6, 6), "preprocessor": letters}),
    ):
        theirs = HashingVectorizer(n_features=HASHES, alternate_sign=False, norm=None, binary=once, **options)
        assert (count_terms(texts, split, once) != theirs.transform(texts)).nnz == 0
