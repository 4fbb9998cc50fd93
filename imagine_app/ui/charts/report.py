"""An evaluation's charts, in the order that the inspector and the offline report show them."""

from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

from imagine.files import atomically, read_text
from imagine_app.ui.charts import quality, routing
from imagine_app.ui.charts.common import Chart, Rows
from imagine_app.ui.rendering import STATIC, render


def damage_charts(rows: Rows) -> list[Chart]:
    return [routing.damage(rows, damaged, routes) for damaged in ("cover", "blurb") for routes in (False, True) if rows]


def sections(views: Mapping[str, Rows], points: Rows = ()) -> dict[str, list[Chart]]:
    grouped = {
        "Routing": [
            routing.flow(views["flow"]),
            routing.triangle(points),
            routing.worth(views["worth"]),
            routing.cost(views.get("cost", ())),
            routing.shares(views["routes_by_length"], "blurb words", "Branches by blurb length", "Words in the blurb."),
            routing.shares(views["routes_by_genre"], "genre", "Branches by genre", "By the book's true genres."),
        ],
        "Quality": [
            quality.reliability(views["reliability"]),
            quality.coverage(views.get("coverage", ())),
            quality.genre_f1(views["genre_f1"], "F1 by genre"),
            quality.genre_f1(views.get("subgenre_f1", ()), "F1 by sub-genre"),
            quality.heat_map(
                views["co_occurrence"], "genre", "also", "Genres that go together", "Books that truly have both."
            ),
            quality.heat_map(
                views["misprediction"],
                "missed",
                "wrongly named",
                "Mispredictions",
                "The row's genre was missed, and the column's wrongly named.",
            ),
        ],
        "Damage": damage_charts(views.get("damage", ())),
    }
    return {name: shown for name, charts in grouped.items() if (shown := [chart for chart in charts if chart.rows])}


def write_report(path: Path, evaluation: dict[str, Any], points: Rows) -> None:
    scripts = [(files("plotly") / "package_data" / "plotly.min.js").read_text("utf-8"), read_text(STATIC / "charts.js")]
    page = render(
        "report.html",
        evaluation=evaluation,
        sections=sections(evaluation["views"], points),
        css=read_text(STATIC / "site.css"),
        scripts=scripts,
    )
    with atomically(path) as scratch:
        scratch.write_text(page, encoding="utf-8")
