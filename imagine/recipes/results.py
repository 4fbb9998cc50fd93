"""The table that `imagine compare` makes: where it is kept, and how it reads."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from imagine.environment import home
from imagine.files import atomically, read_text

Result = dict[str, Any]

NAME = "comparison.json"
RECORDED = Path(__file__).with_name(NAME)


def write_results(folder: Path, table: str, rows: Sequence[Result]) -> None:
    with atomically(folder / NAME) as scratch:
        scratch.write_text(json.dumps({"table": table, "rows": rows}, indent=1) + "\n", encoding="utf-8")


def known_results(own: bool) -> dict[str, Result]:
    """The comparison that comes with the program, after the last one made with this IMAGINE_HOME if `own`."""
    places = ({"Your last comparison": home() / NAME} if own else {}) | {"Recorded": RECORDED}
    return {title: json.loads(read_text(path)) for title, path in places.items() if path.exists()}


def cells(row: Result) -> dict[str, str]:
    """A result as people read it. A figure over all books is left out where the recipe could not read most of them."""

    def bounded(figure: str, bounds: str, sign: str = "") -> str:
        return f"{row[figure]:{sign}.1f} ({row[bounds][0]:{sign}.1f} to {row[bounds][1]:{sign}.1f})"

    singles = {"top-1": "top1", "top-3": "top3", "MCC": "mcc"} if "top1" in row else {}
    overall = {
        name: f"{row[key] or 0:.1f}" for name, key in ({"level 1": "level1", "macro-F1": "macro_f1"} | singles).items()
    }
    overall = {"micro-F1": bounded("micro_f1", "interval"), **overall}
    spread = f", SD {row['seed_spread']:.1f} over {row['seeds']} seeds" if row["seeds"] > 1 else ""
    return {
        "recipe": row["recipe"],
        **{name: text if 2 * row["answered"] > row["books"] else "–" for name, text in overall.items()},
        "complete books": bounded("complete_f1", "complete_interval") + spread,
        "against the first": bounded("gain", "gain_interval", "+"),
        "a book takes": f"{row['ms_per_book']:.0f} ms",
        "trained on": f"{row['trained_on']:,}",
        "encoders": row["encoders"] or "none",
        "published": row["published"] or "–",
    }


def numbers(row: Result) -> Result:
    """A result for a spreadsheet: each interval as two columns."""
    flat: Result = {}
    for name, value in row.items():
        flat |= {f"{name}_low": value[0], f"{name}_high": value[1]} if isinstance(value, list) else {name: value}
    return flat


def markdown(rows: Sequence[Result]) -> str:
    lines = [list(cells(rows[0])), ["---"] * len(cells(rows[0])), *(cells(row).values() for row in rows)]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)
