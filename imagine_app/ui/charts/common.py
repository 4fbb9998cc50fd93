"""What all charts share."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

Figure = dict[str, Any]
Rows = Sequence[dict[str, Any]]

ACCENT, MUTED, GOOD, WARNING = "#5b5bd6", "#a3a8b8", "#1f9d74", "#d9822b"
BRANCH_COLOURS = {"multimodal": ACCENT, "visual": WARNING, "textual": GOOD}
HEAT = [[0, "rgba(91,91,214,0.08)"], [1, ACCENT]]
_LONGEST_TICK, _MOST_BARS = 26, 120


@dataclass(frozen=True)
class Chart:
    """A figure with its heading and the rows that it shows, which can be downloaded."""

    title: str
    caption: str
    figure: Figure
    rows: Rows
    wide: bool = False


def text(value: str) -> str:
    """Plotly reads tags in labels."""
    return escape(value, quote=False)


def most_used[Label](
    labels: Sequence[Label], uses: Callable[[Label], float], most: int = _MOST_BARS
) -> tuple[list[Label], str]:
    """The labels to draw, in their given order, and the end of a caption that says so if others are left out."""
    places = sorted(range(len(labels)), key=lambda place: -uses(labels[place]))[:most]
    note = f" {most} of {len(labels):,} labels, those with the largest counts; the CSV has all."
    return [labels[place] for place in sorted(places)], note * (len(labels) > most)


def names_axis(names: Iterable[str], longest: int = _LONGEST_TICK, **more: Any) -> dict[str, Any]:
    """An axis of positions 0, 1, ... that shows shortened names, so that two long names never fall together."""
    ticks = [text(name if len(name) <= longest else name[: longest - 1].rstrip(" &") + "…") for name in names]
    return {"tickmode": "array", "tickvals": list(range(len(ticks))), "ticktext": ticks, "showgrid": False, **more}


def rows_axis(names: Sequence[str], longest: int = _LONGEST_TICK) -> dict[str, Any]:
    return names_axis(names, longest, range=[len(names) - 0.4, -0.6])


def figure(traces: list[dict[str, Any]], height: int, **layout: Any) -> Figure:
    axes = {
        name: {"automargin": True, "fixedrange": True, "zeroline": False, "ticklabelstandoff": 5} | layout.pop(name, {})
        for name in ("xaxis", "yaxis")
    }
    legend = {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom", "traceorder": "normal"}
    return {
        "data": traces,
        "layout": {
            "height": height,
            "margin": {"l": 8, "r": 12, "t": 8, "b": 8},
            "showlegend": False,
            "legend": legend,
            **axes,
            **layout,
        },
    }


def bars(values: Sequence[Any], hover: Iterable[str], **more: Any) -> dict[str, Any]:
    """Horizontal bars at positions 0, 1, ..."""
    return {
        "type": "bar",
        "orientation": "h",
        "x": list(values),
        "y": list(range(len(values))),
        "marker": {"color": ACCENT},
        "hovertext": [text(line) for line in hover],
        "hoverinfo": "text",
        **more,
    }


def bars_height(count: int) -> int:
    return 70 + 21 * count


def error_bars(entries: Rows) -> dict[str, Any]:
    """From each entry's `alpha` and `interval`."""
    bounds = [(entry["interval"] or [entry["alpha"]] * 2, entry["alpha"]) for entry in entries]
    return {
        "array": [high - value for (_, high), value in bounds],
        "arrayminus": [value - low for (low, _), value in bounds],
        "color": MUTED,
        "thickness": 1.2,
        "width": 2,
    }
