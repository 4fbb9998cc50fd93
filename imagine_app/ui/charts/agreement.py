"""The views of agreement."""

from typing import Any

from annotation.agreement.study import Study
from imagine_app.ui.charts.common import (
    ACCENT,
    GOOD,
    HEAT,
    WARNING,
    Chart,
    bars,
    bars_height,
    error_bars,
    figure,
    names_axis,
    rows_axis,
    text,
)

TENTATIVE, RELIABLE = 0.667, 0.8  # Krippendorff's bounds
_MOST_PEOPLE = 40


def _bounds(axis: str) -> list[dict[str, Any]]:
    other = "y" if axis == "x" else "x"
    return [
        {
            "type": "line",
            f"{axis}0": at,
            f"{axis}1": at,
            f"{other}ref": "paper",
            f"{other}0": 0,
            f"{other}1": 1,
            "line": {"color": colour, "dash": "dot", "width": 1.5},
        }
        for at, colour in ((TENTATIVE, WARNING), (RELIABLE, GOOD))
    ]


def _described(name: str, entry: dict[str, Any]) -> str:
    interval = " ({:.2f} to {:.2f})".format(*entry["interval"]) if entry["interval"] else ""
    return (
        text(f"{name}: α {entry['alpha']:.2f}{interval} on {entry['books']:,} books")
        + f"<br>raw agreement {entry['raw_agreement']:.0%}, prevalence {entry['prevalence']:.0%}"
    )


def _flat(entry: dict[str, Any]) -> dict[str, Any]:
    low, high = entry["interval"] or (None, None)
    return {key: entry[key] for key in ("alpha", "books", "raw_agreement", "prevalence")} | {"low": low, "high": high}


def per_genre(study: Study) -> Chart:
    listed = (
        {"genre": name, "place": place, **entry}
        for place, (name, entry) in enumerate(study.report["per_label"].items())
    )
    rows = sorted((row for row in listed if row["alpha"] is not None), key=lambda row: -row["alpha"])
    dots = {
        "type": "scatter",
        "mode": "markers",
        "x": [row["alpha"] for row in rows],
        "y": list(range(len(rows))),
        "error_x": error_bars(rows),
        "marker": {"color": ACCENT, "size": 10},
        "hoverinfo": "text",
        "hovertext": [_described(row["genre"], row) for row in rows],
        "customdata": [{"view": "genre", "first": row["place"]} for row in rows],
    }
    axis = {"range": [min(0, *(row["alpha"] for row in rows), 0) - 0.05, 1.05]}
    drawn = figure(
        [dots], bars_height(len(rows)), xaxis=axis, yaxis=rows_axis([row["genre"] for row in rows]), shapes=_bounds("x")
    )
    return Chart(
        "Alpha by genre",
        "With 95% intervals. From 0.667 labels support tentative use; from 0.8, firm use.",
        drawn,
        [{"genre": r["genre"], **_flat(r)} for r in rows],
    )


def between_people(study: Study) -> Chart:
    books, close = study.pairwise
    people = sorted((-books.sum(1)).argsort(kind="stable")[:_MOST_PEOPLE].tolist(), key=study.annotators.__getitem__)
    names = [study.annotators[person] for person in people]
    cells = [
        [
            {
                "first": study.annotators[a],
                "second": study.annotators[b],
                "books": int(books[a, b]),
                "agreement": close[a, b] / books[a, b] if books[a, b] else None,
            }
            for b in people
        ]
        for a in people
    ]
    heat = {
        "type": "heatmap",
        "z": [[cell["agreement"] for cell in row] for row in cells],
        "zmin": 0,
        "zmax": 1,
        "colorscale": HEAT,
        "xgap": 2,
        "ygap": 2,
        "hoverongaps": False,
        "hoverinfo": "text",
        "showscale": len(people) > 10,
        "texttemplate": "%{z:.0%}" if len(people) <= 10 else "",
        "hovertext": [
            [text(f"{c['first']} and {c['second']}: {c['agreement'] or 0:.0%} on {c['books']:,} books") for c in row]
            for row in cells
        ],
        "customdata": [[{"view": "people", "first": a, "second": b} for b in people] for a in people],
    }
    drawn = figure([heat], max(bars_height(len(people)), 280), xaxis=names_axis(names, 14), yaxis=rows_axis(names, 14))
    return Chart(
        "Annotator against annotator",
        "How close two people's answers are on the books that they share.",
        drawn,
        [c for row in cells for c in row if c["books"]],
    )


def over_time(study: Study) -> Chart:
    rows = [row for row in study.report["over_time"] if row["alpha"] is not None]
    line = {
        "type": "scatter",
        "mode": "lines+markers",
        "x": [row["from"] for row in rows],
        "y": [row["alpha"] for row in rows],
        "error_y": error_bars(rows),
        "marker": {"color": ACCENT, "size": 10},
        "hoverinfo": "text",
        "hovertext": [_described(row["from"], row) for row in rows],
        "customdata": [{"view": "period", "first": row["start"]} for row in rows],
    }
    drawn = figure([line], 280, xaxis={"type": "category"}, yaxis={"rangemode": "tozero"}, shapes=_bounds("y"))
    return Chart(
        "Over time",
        "Books by the day of their last answer, against the chance level of all books.",
        drawn,
        [{"from": r["from"], **_flat(r)} for r in rows],
    )


def confused(study: Study) -> Chart:
    pairs = study.report["confused"]
    names = [" / ".join(name.split(" & ")[0] for name in pair["genres"]) for pair in pairs]
    clicks = [{"view": "confused", "first": pair["places"][0], "second": pair["places"][1]} for pair in pairs]
    trace = bars(
        [pair["times"] for pair in pairs],
        (f"{' / '.join(pair['genres'])}: {pair['times']:,} times" for pair in pairs),
        customdata=clicks,
    )
    drawn = figure([trace], bars_height(len(pairs)), yaxis=rows_axis(names, 34))
    return Chart(
        "Most confused genres",
        "One person gave the first and not the second; another did the reverse.",
        drawn,
        [{"genres": p["genres"], "times": p["times"]} for p in pairs],
    )


def agreement_charts(study: Study) -> list[Chart]:
    return [chart for draw in (per_genre, between_people, confused, over_time) if (chart := draw(study)).rows]
