"""One book's answer, as Classify and the inspector show it."""

from typing import Any

import langcodes
import numpy as np

from imagine.books.book import Book
from imagine.inference.batch_output import BatchOutput
from imagine.inference.explanation import explain_route
from imagine.model.branches import BRANCHES
from imagine_app.ui.charts.scores import score_bars

_TOP = 8


def _subject_tree(
    output: BatchOutput, codes: dict[tuple[str, ...], dict[str, str]], parent: int, min_score: float
) -> list[dict[str, Any]]:
    """The chosen children of a node, best first, each with its own."""
    tree, scores = output.tree, output.path_scores[0]
    return [
        {
            "name": tree.nodes[node].name,
            "score": scores[node],
            "codes": codes.get(tuple(tree.nodes[node].path), {}),
            "children": _subject_tree(output, codes, node, min_score),
        }
        for node in output.best_first(0, output.route[0], (tree.parent == parent) & (scores >= min_score))
    ]


def _branch(output: BatchOutput, index: int) -> dict[str, Any]:
    tree, chosen = output.tree, output.best_first(0, index, output.tree.level > 0)
    in_tree_order = sorted(chosen, key=lambda node: [chosen.index(step) for step in tree.ancestry(node)[1:]])
    return {
        "name": BRANCHES[index],
        "share": output.gate[0, index],
        "allowed": output.allowed[0, index],
        "chosen": index == output.route[0],
        "labels": [
            (tree.column_names[tree.column[node]], output.scores[0, index, node], tree.level[node])
            for node in in_tree_order
        ],
    }


def answer_of(book: Book, output: BatchOutput, min_score: float | None = None) -> dict[str, Any]:
    """What the templates need, for the first book of `output`."""
    from imagine.features.photos import cropped

    prediction: dict[str, Any] = dict(output.predictions(min_score)[0])
    inputs, tree, category = output.inputs[0:1], output.tree, output.category[0]
    (good_cover, good_text), corners = inputs.informative[0], inputs.cover_corners[0]
    codes = {tuple(subject["path"]): subject["codes"] for subject in prediction.get("subjects", ())}
    order = np.argsort(-output.routed(output.scores)[0], kind="stable")
    genres, subgenres = (
        order[tree.parent[order] == category],
        order[(tree.category[order] == category) & (tree.level[order] > 1)],
    )
    cover_remark = "another book's?" if inputs.wrong_cover[0] else "" if good_cover else "no cover?"
    author_remark = "known" if inputs.known_author[0] else "on cover" if inputs.author_on_cover[0] else "unknown"
    return prediction | {
        "category": tree.nodes[category].name,
        "category_score": output.category_scores[0, category],
        "category_given": bool(book.known_category),
        "genres": output.genres(0, output.route[0]),
        "tree": _subject_tree(output, codes, category, min_score or 0),
        "language": output.language[0] and langcodes.get(output.language[0]).display_name(),
        "audience": output.audience[0],
        "why": explain_route(output),
        "branches": [_branch(output, index) for index in range(len(BRANCHES))],
        "inputs": [
            ("Cover", inputs.has_cover[0], cover_remark),
            ("Cover text", bool(inputs.cover_text[0]), ""),
            ("Title, blurb", inputs.has_text[0], "" if good_text else "junk?"),
            ("Author", bool(book.authors or inputs.author_on_cover[0]), author_remark),
            ("Publisher", bool(book.publisher), "known" if inputs.known_publisher[0] else "unknown"),
        ],
        "cover_text": inputs.cover_text[0] if inputs.has_cover[0] else None,
        "crop": cropped(book.cover, corners) if book.cover and corners.any() else None,
        "top": score_bars(output, genres[:_TOP]),
        "more": {
            title: score_bars(output, nodes)
            for title, nodes in (
                ("The other genres", genres[_TOP : 5 * _TOP]),
                ("The likeliest sub-genres", subgenres[: 2 * _TOP]),
            )
            if len(nodes)
        },
    }
