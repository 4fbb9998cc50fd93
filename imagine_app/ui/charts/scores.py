"""One book's genre scores against their thresholds."""

import numpy as np

from imagine.inference.batch_output import BatchOutput
from imagine.model.branches import BRANCHES
from imagine_app.ui.charts.common import BRANCH_COLOURS, MUTED, Figure, bars, bars_height, figure, rows_axis


def score_bars(outputs: BatchOutput, places: slice) -> Figure:
    """For the first book: the genres of its category, best first, cut to `places`."""
    route, possible = outputs.route[0], outputs.taxonomy.allowed[outputs.category[0]]
    scores, thresholds, chosen = (part[0, route] for part in (outputs.scores, outputs.thresholds, outputs.chosen))
    order = [column for column in np.argsort(-scores, kind="stable").tolist() if possible[column]][places]
    names = [outputs.taxonomy.genres[column].name for column in order]
    hover = (
        f"{name}: {scores[column]:.0%} (threshold {thresholds[column]:.0%})"
        for name, column in zip(names, order, strict=True)
    )
    colours = [BRANCH_COLOURS[BRANCHES[route]] if chosen[column] else MUTED for column in order]
    marks = {
        "type": "scatter",
        "mode": "markers",
        "x": thresholds[order].tolist(),
        "y": list(range(len(order))),
        "hoverinfo": "skip",
        "marker": {"symbol": "line-ns", "size": 13, "line": {"width": 2, "color": "#8a8f9e"}},
    }
    traces = [bars(scores[order].tolist(), hover, marker={"color": colours}), marks]
    return figure(
        traces,
        bars_height(len(order)),
        xaxis={"range": [0, 1], "tickformat": ".0%"},
        yaxis=rows_axis(names),
        bargap=0.3,
    )
