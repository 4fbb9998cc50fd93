"""A text's language, by Compact Language Detector 2, and its length in words."""

import re

import pycld2

_SAMPLE_CHARS = 1000
_OLD_CODES = {"iw": "he", "jw": "jv"}
UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]")  # Thai, Lao, kana and Han


def detect_language(text: str) -> str:
    """The ISO 639-1 code, or "" where the text does not tell. A short title that could be English counts as English."""
    sample = "".join(filter(str.isprintable, text[:_SAMPLE_CHARS]))
    found = pycld2.detect(sample, isPlainText=True, bestEffort=True, hintLanguageHTTPHeaders="en")[2]
    code = found[0][1].partition("-")[0]
    return _OLD_CODES.get(code, code) if len(code) == 2 and code not in {"un", "xx"} else ""


def count_words(text: str, words_per_unspaced_letter: float) -> float:
    return len(text.split()) + words_per_unspaced_letter * len(UNSPACED.findall(text))
