"""One book's scores against their thresholds."""

import numpy as np

from imagine.inference.batch_output import BatchOutput
from imagine.model.branches import BRANCHES
from imagine_app.ui.charts.common import BRANCH_COLOURS, MUTED, Figure, bars, bars_height, figure, rows_axis


def score_bars(output: BatchOutput, nodes: np.ndarray) -> Figure:
    """For the first book."""
    route, order = output.route[0], nodes.tolist()
    scores, thresholds, chosen = (part[0, route] for part in (output.scores, output.thresholds, output.chosen))
    names = [output.tree.nodes[node].name for node in order]
    hover = (
        f"{name}: {scores[node]:.0%} (threshold {thresholds[node]:.0%})"
        for name, node in zip(names, order, strict=True)
    )
    colours = [BRANCH_COLOURS[BRANCHES[route]] if chosen[node] else MUTED for node in order]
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
