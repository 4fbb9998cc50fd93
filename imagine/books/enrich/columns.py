"""The columns that are added to a table."""

from collections.abc import Mapping, Sequence
from typing import Any

from imagine.books.enrich.subjects import Classified, path_text
from imagine.books.rows import PROGRAM
from imagine.books.tables import Sheet

SUBJECTS, DECIDED_BY, CHECK = "imagine_subjects", "imagine_decided_by", "imagine_check"


class AddedColumns:
    def __init__(self, schemes: Sequence[str]) -> None:
        self._schemes = {f"imagine_{scheme}": scheme for scheme in schemes}
        self.types = {
            SUBJECTS: str,
            **dict.fromkeys(self._schemes, str),
            "imagine_confidence": float,
            DECIDED_BY: str,
            CHECK: str,
        }

    def values(self, record: Classified, earlier: Mapping[str, Any]) -> dict[str, Any]:
        """The row's new cells. None if its `earlier` ones, from another run or from a person, name subjects."""
        subjects = "; ".join(map(path_text, record.subjects))
        if kept := str(earlier.get(SUBJECTS) or "").strip():
            if subjects and subjects != kept.lstrip("'"):
                record.problem = f"The file has the subjects “{kept[:200]}”; the prediction is “{subjects}”."
            return {}
        record.changed = bool(subjects)
        confidence = record.prediction.get("confidence")
        return {
            SUBJECTS: subjects,
            **{column: "; ".join(record.codes(scheme)) for column, scheme in self._schemes.items()},
            "imagine_confidence": None if confidence is None else round(float(confidence), 3),
            DECIDED_BY: "" if "error" in record.prediction else record.decided_by,
            CHECK: " ".join(filter(None, [record.doubt(), *record.disagreements()])),
        }

    def positions(self, sheet: Sheet, first_free: int) -> dict[str, int]:
        """Where an earlier run put each column, or else from `first_free` on."""
        names = list(self.types)
        if sheet.header:
            found = {name: sheet.header.value.index(name) for name in names if name in sheet.header.value}
        else:
            marks = [
                at for row in sheet.head for at, cell in enumerate(row.value) if str(cell).startswith(f"{PROGRAM} ")
            ]
            start = max(marks, default=0) - names.index(DECIDED_BY)
            found = {name: at for at, name in enumerate(names, start) if start > max(sheet.columns.values())}
        return found | {name: at for at, name in enumerate([name for name in names if name not in found], first_free)}

    def of_grid_row(self, record: Classified, positions: Mapping[str, int]) -> dict[int, Any]:
        """As `values`, by position."""
        cells = record.origin[1].value
        earlier = {name: cells[at] for name, at in positions.items() if at < len(cells)}
        return {positions[name]: value for name, value in self.values(record, earlier).items()}
