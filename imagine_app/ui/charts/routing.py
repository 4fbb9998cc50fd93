"""Where the gate sends books, and what that is worth."""

from collections import Counter
from typing import Any

from imagine.model.branches import BRANCHES
from imagine_app.ui.charts.common import (
    ACCENT,
    BRANCH_COLOURS,
    MUTED,
    WARNING,
    Chart,
    Rows,
    bars,
    bars_height,
    figure,
    most_used,
    rows_axis,
    text,
)


def flow(rows: Rows) -> Chart:
    links: Counter[tuple[tuple[str, str], ...]] = Counter()
    for row in rows:
        for facets in (("inputs", "branch"), ("branch", "category")):
            links[tuple((facet, row[facet]) for facet in facets)] += row["books"]
    nodes = list(dict.fromkeys(node for link in links for node in link))
    trace = {
        "type": "sankey",
        "arrangement": "fixed",
        "valueformat": ",d",
        "textfont": {"shadow": "none"},
        "node": {
            "label": [text(name) for _, name in nodes],
            "color": [BRANCH_COLOURS.get(name, MUTED) for _, name in nodes],
            "pad": 18,
            "thickness": 14,
            "line": {"width": 0},
            "customdata": [dict([node]) for node in nodes],
        },
        "link": {
            "source": [nodes.index(source) for source, _ in links],
            "target": [nodes.index(target) for _, target in links],
            "value": list(links.values()),
            "color": "rgba(140,145,165,0.25)",
            "customdata": [dict(link) for link in links],
        },
    }
    return Chart(
        "Routes", "From the inputs that a book has, to its branch, to its category.", figure([trace], 340), rows
    )


def _books(row: dict[str, Any]) -> int:
    return sum(row[branch] for branch in BRANCHES)


def shares(table: Rows, facet: str, title: str, caption: str) -> Chart:
    rows, note = most_used(table, _books)
    names = [row[facet] for row in rows]
    traces = [
        bars(
            [row[branch] / _books(row) for row in rows],
            (f"{row[facet]}: {row[branch]:,} of {_books(row):,} to the {branch} branch" for row in rows),
            name=branch,
            marker={"color": colour},
            customdata=[{facet: name, "branch": branch} for name in names],
        )
        for branch, colour in BRANCH_COLOURS.items()
    ]
    return Chart(
        title,
        caption + note,
        figure(
            traces,
            bars_height(len(rows)) + 24,
            barmode="stack",
            showlegend=True,
            xaxis={"tickformat": ".0%"},
            yaxis=rows_axis(names),
        ),
        table,
    )


def triangle(points: Rows) -> Chart:
    """On plain axes: Plotly's ternary plot takes no clicks on its edges, where most books are."""
    corners = dict(zip(BRANCHES, ((0.5, 0.866), (0.0, 0.0), (1.0, 0.0)), strict=True))
    traces = []
    for branch, colour in BRANCH_COLOURS.items():
        own = [point for point in points if point["branch"] == branch]
        x, y = ([round(sum(p[name] * at[axis] for name, at in corners.items()), 3) for p in own] for axis in (0, 1))
        traces.append(
            {
                "type": "scatter",
                "mode": "markers",
                "x": x,
                "y": y,
                "marker": {"color": colour, "size": 9, "opacity": 0.6},
                "hoverinfo": "text",
                "hovertext": [text(point["title"][:80]) for point in own],
                "customdata": [{"book": point["book"]} for point in own],
            }
        )
    outline = "M" + "L".join(f"{x},{y}" for x, y in corners.values()) + "Z"
    drawn = figure(
        traces,
        340,
        xaxis={"visible": False, "range": [-0.1, 1.1]},
        yaxis={"visible": False, "range": [-0.1, 0.97], "scaleanchor": "x"},
        shapes=[{"type": "path", "path": outline, "line": {"color": MUTED, "width": 1}, "layer": "below"}],
        annotations=[
            {"text": name, "x": x, "y": y, "yshift": 16 if y else -16, "showarrow": False}
            for name, (x, y) in corners.items()
        ],
    )
    return Chart(
        "The gate's probabilities",
        "Books with a cover and text. The nearer a corner, the surer the gate.",
        drawn,
        points,
    )


def worth(rows: Rows) -> Chart:
    names = [
        {"gate": "the gate", "hindsight": "best in hindsight"}.get(row["routing"], f"always {row['routing']}")
        for row in rows
    ]
    clicks = [
        {"inputs": "cover and text"}
        | ({} if row["routing"] == "gate" else {"better branch": row["routing"].replace("hindsight", "any")})
        for row in rows
    ]
    scores, colours = [row["micro_f1"] for row in rows], [ACCENT if row["routing"] == "gate" else MUTED for row in rows]
    trace = bars(
        scores,
        (f"{name}: micro-F1 {score:.1f}" for name, score in zip(names, scores, strict=True)),
        marker={"color": colours},
        text=[f"{score:.1f}" for score in scores],
        textposition="outside",
        cliponaxis=False,
        customdata=clicks,
    )
    caption = "Micro-F1 on books with a cover and text. A fixed branch's bar leads to the books where it beat the gate."
    return Chart(
        "What the gate is worth", caption, figure([trace], 220, xaxis={"range": [0, 108]}, yaxis=rows_axis(names)), rows
    )


def damage(rows: Rows, damaged: str, routes: bool) -> Chart:
    rows = [row for row in rows if row["damaged"] == damaged]
    series = {f"to_{name}" if routes else name: (name, colour) for name, colour in BRANCH_COLOURS.items()} | (
        {} if routes else {"gate": ("the gate", MUTED)}
    )
    traces = [
        {
            "type": "scatter",
            "mode": "lines+markers",
            "x": [row["degree"] for row in rows],
            "y": [row[key] for row in rows],
            "name": name,
            "line": {"color": colour, "width": 5 if key == "gate" else 2},
        }
        for key, (name, colour) in reversed(series.items())
    ]
    action, end = ("cover is blurred", "blank") if damaged == "cover" else ("blurb is cut", "gone, with the title")
    drawn = figure(
        traces,
        280,
        showlegend=True,
        xaxis={"tickformat": ".0%", "dtick": 0.25},
        yaxis={"range": [-3, 103]},
        hovermode="x unified",
    )
    caption = f"{'Percent of books to each branch' if routes else 'Micro-F1'}, on {rows[0]['books']:,} books. At 100% it is {end}."
    return Chart(f"{'Routes' if routes else 'Accuracy'} as the {action}", caption, drawn, rows)


def cost(rows: Rows) -> Chart:
    def trace(shown: Rows, name: str, **style: Any) -> dict[str, Any]:
        points = {"x": [row["covers_read"] for row in shown], "y": [row["micro_f1"] for row in shown]}
        return {"type": "scatter", "name": name, **points, **style}

    default = [row for row in rows if row["default"]]
    traces = [
        trace(rows, "micro-F1", mode="lines+markers", line={"color": ACCENT}),
        trace(default, "this model's default", mode="markers", marker={"color": WARNING, "size": 13}),
    ]
    axis = {"title": {"text": "covers read, the most doubtful texts first"}, "ticksuffix": "%"}
    caption = "Reading a cover takes most of a book's time. These are the books that have both a cover and a text."
    return Chart("Accuracy against cost", caption, figure(traces, 300, showlegend=True, xaxis=axis), rows)
