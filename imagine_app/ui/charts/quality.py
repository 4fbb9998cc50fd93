"""How good a model's answers are, and two models side by side."""

from imagine_app.ui.charts.common import (
    ACCENT,
    GOOD,
    HEAT,
    MUTED,
    WARNING,
    Chart,
    Rows,
    bars,
    bars_height,
    figure,
    most_used,
    names_axis,
    rows_axis,
    text,
)

_MOST_CROSSED, _MOST_COMPARED = 30, 24


def genre_f1(table: Rows, title: str) -> Chart:
    rows, note = most_used(table, lambda row: row["books"])
    rows.sort(key=lambda row: -row["f1"])
    hover, names = (
        (f"{row['genre']}: F1 {row['f1']:.1f} on {row['books']:,} books" for row in rows),
        [row["genre"] for row in rows],
    )
    trace = bars([row["f1"] for row in rows], hover, customdata=[{"genre": name} for name in names])
    return Chart(
        title,
        "All categories together." + note,
        figure([trace], bars_height(len(rows)), xaxis={"range": [0, 100]}, yaxis=rows_axis(names)),
        table,
    )


def heat_map(rows: Rows, down: str, across: str, title: str, caption: str) -> Chart:
    """In a large scheme, the labels of the largest cells: the labels with most books need not share any."""
    counts = {(row[down], row[across]): row["books"] for row in rows}
    largest_cell = {name: rank for rank, pair in enumerate(sorted(counts, key=counts.__getitem__)) for name in pair}
    names, note = most_used(sorted(largest_cell), largest_cell.__getitem__, _MOST_CROSSED)
    trace = {
        "type": "heatmap",
        "z": [[counts.get((a, b), 0) ** 0.5 or None for b in names] for a in names],
        "zmin": 0,
        "colorscale": HEAT,
        "showscale": False,
        "xgap": 1,
        "ygap": 1,
        "hoverongaps": False,
        "hoverinfo": "text",
        "hovertext": [
            [f"{down}: {text(a)}<br>{across}: {text(b)}<br>{counts.get((a, b), 0):,} books" for b in names]
            for a in names
        ],
        "customdata": [[{down: a, across: b} for b in names] for a in names],
    }
    return Chart(
        title,
        caption + note,
        figure([trace], 130 + 15 * len(names), xaxis=names_axis(names, 14, tickangle=-90), yaxis=rows_axis(names, 14)),
        rows,
    )


def reliability(rows: Rows) -> Chart:
    diagonal = {
        "type": "scatter",
        "mode": "lines",
        "x": [0, 1],
        "y": [0, 1],
        "line": {"color": MUTED, "dash": "dot"},
        "hoverinfo": "skip",
    }
    line = {
        "type": "scatter",
        "mode": "lines+markers",
        "x": [row["mean_score"] for row in rows],
        "y": [row["held"] for row in rows],
        "marker": {"color": ACCENT, "size": 10},
        "hoverinfo": "text",
        "hovertext": [
            f"{row['scores']:,} scores of about {row['mean_score']:.0%}: {row['held']:.0%} held" for row in rows
        ],
        "customdata": [{"score from": min(int(row["mean_score"] * 10), 9) / 10} for row in rows],
    }
    x, y = (
        {"title": {"text": title}, "tickformat": ".0%", "range": [0, 1.02]}
        for title in ("score", "how often the label was true")
    )
    return Chart(
        "Reliability of the scores",
        "On the dotted line, a score of 80% is right eight times in ten.",
        figure([diagonal, line], 340, xaxis=x, yaxis=y),
        rows,
    )


def coverage(rows: Rows) -> Chart:
    series = {"precision": ("subjects that are right", ACCENT), "with_subject": ("books that get one", GOOD)}
    series |= (
        {"with_subgenre": ("books that get a sub-genre", WARNING)} if any(row["with_subgenre"] for row in rows) else {}
    )
    x = [row["min_score"] for row in rows]
    traces = [
        {"type": "scatter", "x": x, "y": [row[key] for row in rows], "name": name, "line": {"color": colour}}
        for key, (name, colour) in series.items()
    ]
    axes = {"xaxis": {"title": {"text": "minimum score"}}, "yaxis": {"range": [0, 103], "ticksuffix": "%"}}
    caption = "What a minimum score buys: fewer books get a subject, and more of the subjects are right."
    return Chart(
        "Precision against coverage", caption, figure(traces, 340, showlegend=True, hovermode="x unified", **axes), rows
    )


def side_by_side(per_genre: Rows, first: str, second: str, caption: str) -> Chart:
    """`second` is the version in question, and is shown before `first`, which it is compared with."""
    versions = {"second": (second, ACCENT), "first": (first + " (compared)" * (first == second), MUTED)}
    largest_first = sorted(per_genre, key=lambda row: -row["books"])
    rows, note = most_used(largest_first, lambda row: row["books"], _MOST_COMPARED)
    names = [f"{row['genre'].split(' & ')[0]} ({row['category']})".removesuffix(" ()") for row in rows]
    traces = [
        bars(
            [row[key] for row in rows],
            (f"{name}: F1 {row[key]:.1f} on {row['books']:,} books" for name, row in zip(names, rows, strict=True)),
            name=text(version),
            marker={"color": colour},
            customdata=[{"genre": row["genre"], "true category": row["category"] or "all"} for row in rows],
        )
        for key, (version, colour) in versions.items()
    ]
    drawn = figure(
        traces,
        90 + 26 * len(rows),
        showlegend=True,
        barmode="group",
        xaxis={"range": [0, 100]},
        yaxis=rows_axis(names, 30),
    )
    table = [
        {key: row[key] for key in ("category", "genre", "books")}
        | {f"F1 of {version}": row[key] for key, (version, _) in versions.items()}
        for row in largest_first
    ]
    return Chart("Two versions, by genre", caption + note, drawn, table, wide=True)


def learning_curve(rows: Rows) -> Chart:
    points = {"x": [row["books"] for row in rows], "y": [row["micro_f1"] for row in rows]}
    trace = {"type": "scatter", "mode": "lines+markers", "line": {"color": ACCENT}, **points}
    axes = {"xaxis": {"title": {"text": "labelled books learned from"}}, "yaxis": {"title": {"text": "micro-F1"}}}
    caption = "On the held-out books, at the last retraining. While it still climbs, more labels will help."
    return Chart("Learning curve", caption, figure([trace], 260, **axes), rows)
