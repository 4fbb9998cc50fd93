"""One book's answer, as the demo and the inspector show it."""

from typing import TYPE_CHECKING, Any

from imagine.evaluation.reasons import why
from imagine.inference.batch_output import Readings
from imagine.model.branches import BRANCHES
from imagine_app.ui.charts.scores import score_bars

if TYPE_CHECKING:
    from imagine import Book

_TOP = 8


def answer_of(book: "Book", readings: Readings, figures: dict[str, Any]) -> dict[str, Any]:
    """What the templates need, for the first book of `readings`."""
    places = {genre.name: column for column, genre in enumerate(readings.taxonomy.genres)}
    author_known, publisher_known, author_on_cover = readings.known[0]
    cover_says, text_says = readings.informative[0]
    return {
        **readings.predictions()[0],
        "why": why(readings, figures),
        "branches": [
            {
                "name": name,
                "share": readings.gate[0, index],
                "allowed": readings.allowed[0, index],
                "chosen": index == readings.route[0],
                "genres": [(genre, readings.scores[0, index, places[genre]]) for genre in readings.genres(0, index)],
            }
            for index, name in enumerate(BRANCHES)
        ],
        "inputs": [
            ("Cover", readings.has_cover[0], "" if cover_says else "no cover?"),
            ("Cover text", bool(readings.cover_text[0]), ""),
            ("Title, blurb", readings.has_text[0], "" if text_says else "junk?"),
            (
                "Author",
                bool(book.authors or author_on_cover),
                "known" if author_known else "on cover" if author_on_cover else "unknown",
            ),
            ("Publisher", bool(book.publisher), "known" if publisher_known else "unknown"),
        ],
        "cover_text": readings.cover_text[0] if readings.has_cover[0] else None,
        "top": score_bars(readings, slice(_TOP)),
        "rest": score_bars(readings, slice(_TOP, None))
        if sum(readings.taxonomy.allowed[readings.category[0]]) > _TOP
        else None,
    }
