"""The Agreement page's charts. A point's `customdata` holds the arguments of `Study.books_behind`."""

from typing import Any

import pandas as pd

from annotation.agreement.study import Study, with_nulls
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
    most_used,
    names_axis,
    rows_axis,
    text,
)

TENTATIVE, RELIABLE = 0.667, 0.8  # Krippendorff's bounds
_MAX_PEOPLE = 40
_MAX_LABELS = 30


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


def _alpha_points(alphas: dict[str, dict[str, Any]], view: str, **trace: Any) -> dict[str, Any]:
    return {
        "type": "scatter",
        "marker": {"color": ACCENT, "size": 10},
        "hoverinfo": "text",
        "hovertext": [_described(name, entry) for name, entry in alphas.items()],
        "customdata": [{"view": view, "first": name} for name in alphas],
        **trace,
    }


def _alpha_rows(alphas: dict[str, dict[str, Any]], heading: str) -> list[dict[str, Any]]:
    return [
        {heading: name, **{key: entry[key] for key in ("alpha", "books", "raw_agreement", "prevalence")}}
        | dict(zip(("low", "high"), entry["interval"] or (None, None), strict=True))
        for name, entry in alphas.items()
    ]


def per_genre(study: Study, subgenres: bool = False) -> Chart:
    measured = [
        item for item in study.report["per_label"].items() if item[1]["interval"] and item[1]["subgenre"] == subgenres
    ]
    shown, note = most_used(measured, lambda item: item[1]["prevalence"], _MAX_LABELS)
    alphas = dict(sorted(shown, key=lambda item: -item[1]["alpha"]))
    values, errors = [entry["alpha"] for entry in alphas.values()], error_bars(list(alphas.values()))
    dots = _alpha_points(alphas, "genre", mode="markers", x=values, y=list(range(len(values))), error_x=errors)
    axis = {"range": [min([0, *values]) - 0.05, 1.05]}
    drawn = figure([dots], bars_height(len(values)), xaxis=axis, yaxis=rows_axis(list(alphas)), shapes=_bounds("x"))
    caption = "With 95% intervals. From 0.667 labels support tentative use; from 0.8, firm use." + note
    return Chart(f"Alpha by {'sub-' * subgenres}genre", caption, drawn, _alpha_rows(dict(measured), "genre"))


def over_time(study: Study) -> Chart:
    alphas = {entry["from"]: entry for entry in study.report["over_time"] if entry["alpha"] is not None}
    values, errors = [entry["alpha"] for entry in alphas.values()], error_bars(list(alphas.values()))
    line = _alpha_points(alphas, "period", mode="lines+markers", x=list(alphas), y=values, error_y=errors)
    drawn = figure([line], 280, xaxis={"type": "category"}, yaxis={"rangemode": "tozero"}, shapes=_bounds("y"))
    caption = "Books by the day of their last answer, against the chance level of all books."
    return Chart("Over time", caption, drawn, _alpha_rows(alphas, "from"))


def between_people(study: Study) -> Chart:
    names = sorted(study.pairwise.books.groupby("first").sum().nlargest(_MAX_PEOPLE).index)
    grid = study.pairwise.reindex(pd.MultiIndex.from_product([names, names], names=["first", "second"]))
    cells = with_nulls(grid[["books", "agreement", "cohen_kappa"]].astype({"books": "Int64"}).reset_index()).to_dict(
        "records"
    )
    rows = [cells[row * len(names) : (row + 1) * len(names)] for row in range(len(names))]

    def hover(cell: dict[str, Any]) -> str:
        kappa = "" if cell["cohen_kappa"] is None else f", Cohen's κ {cell['cohen_kappa']:.2f}"
        return text("{first} and {second}: {agreement:.0%} on {books:,} books".format(**cell) + kappa)

    heat = {
        "type": "heatmap",
        "z": [[cell["agreement"] for cell in row] for row in rows],
        "zmin": 0,
        "zmax": 1,
        "colorscale": HEAT,
        "xgap": 2,
        "ygap": 2,
        "hoverongaps": False,
        "hoverinfo": "text",
        "showscale": len(names) > 10,
        "texttemplate": "%{z:.0%}" if len(names) <= 10 else "",
        "hovertext": [[hover(cell) if cell["books"] else "" for cell in row] for row in rows],
        "customdata": [
            [cell["books"] and {"view": "people", "first": cell["first"], "second": cell["second"]} for cell in row]
            for row in rows
        ],
    }
    drawn = figure([heat], max(bars_height(len(names)), 280), xaxis=names_axis(names, 14), yaxis=rows_axis(names, 14))
    caption = (
        "How close two people's answers are on the books that they share. A click lists those on which they differ."
    )
    return Chart("Annotator against annotator", caption, drawn, [cell for cell in cells if cell["books"]])


def confused(study: Study) -> Chart:
    pairs = sorted(study.report["confused"], key=lambda pair: -pair["books"])
    names = [" / ".join(name.split(" & ")[0] for name in pair["genres"]) for pair in pairs]
    trace = bars(
        [pair["books"] for pair in pairs],
        (f"{' / '.join(pair['genres'])}: {pair['books']:,} book{'s' * (pair['books'] != 1)}" for pair in pairs),
        customdata=[{"view": "confused", "first": pair["genres"][0], "second": pair["genres"][1]} for pair in pairs],
    )
    whole_numbers = {"dtick": 1} if pairs and pairs[0]["books"] < 8 else {}
    drawn = figure([trace], bars_height(len(pairs)), xaxis=whole_numbers, yaxis=rows_axis(names, 34))
    caption = "Books on which one person gave the first and not the second, and another did the reverse."
    return Chart("Most confused genres", caption, drawn, pairs)


def agreement_charts(study: Study) -> list[Chart]:
    charts = (
        per_genre(study),
        between_people(study),
        confused(study),
        over_time(study),
        per_genre(study, subgenres=True),
    )
    return [chart for chart in charts if chart.rows]
