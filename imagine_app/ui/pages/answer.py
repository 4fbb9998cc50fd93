"""One book's answer, as the demo and the inspector show it."""

from typing import TYPE_CHECKING, Any

from imagine.evaluation.reasons import why
from imagine.inference.batch_output import BatchOutput
from imagine.model.branches import BRANCHES
from imagine_app.ui.charts.scores import score_bars

if TYPE_CHECKING:
    from imagine import Book

_TOP = 8


def answer_of(book: "Book", outputs: BatchOutput, figures: dict[str, Any]) -> dict[str, Any]:
    """What the templates need, for the first book of `outputs`."""
    places = {genre.name: column for column, genre in enumerate(outputs.taxonomy.genres)}
    author_known, publisher_known, author_on_cover = outputs.known[0]
    cover_says, text_says = outputs.informative[0]
    return {
        **outputs.predictions()[0],
        "why": why(outputs, figures),
        "branches": [
            {
                "name": name,
                "share": outputs.gate[0, index],
                "allowed": outputs.allowed[0, index],
                "chosen": index == outputs.route[0],
                "genres": [(genre, outputs.scores[0, index, places[genre]]) for genre in outputs.genres(0, index)],
            }
            for index, name in enumerate(BRANCHES)
        ],
        "inputs": [
            ("Cover", outputs.has_cover[0], "" if cover_says else "no cover?"),
            ("Cover text", bool(outputs.cover_text[0]), ""),
            ("Title, blurb", outputs.has_text[0], "" if text_says else "junk?"),
            (
                "Author",
                bool(book.authors or author_on_cover),
                "known" if author_known else "on cover" if author_on_cover else "unknown",
            ),
            ("Publisher", bool(book.publisher), "known" if publisher_known else "unknown"),
        ],
        "cover_text": outputs.cover_text[0] if outputs.has_cover[0] else None,
        "top": score_bars(outputs, slice(_TOP)),
        "rest": score_bars(outputs, slice(_TOP, None))
        if sum(outputs.taxonomy.allowed[outputs.category[0]]) > _TOP
        else None,
    }
