"""A record with its prediction, and what that adds to the record."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from imagine.books.cells import cell_list
from imagine.books.rows import CODE_SCHEMES, PROGRAM, Record, Row

_DOUBTFUL_BELOW = 0.5
_CODE = re.compile(r"[A-Z]{3}\d{6}|[1-6A-Z][-A-Z0-9]{0,19}")


def path_text(subject: Record) -> str:
    return " > ".join(subject["path"])


@dataclass
class Classified:
    """A writer sets `changed` when it has added something, and `problem` when it could not."""

    row: Row
    origin: Any  # where the record is in its file, as its reader tells; None if it could not be read
    prediction: Record
    changed: bool = False
    problem: str = ""

    @property
    def subjects(self) -> Sequence[Record]:
        return self.prediction.get("subjects", ())

    @property
    def decided_by(self) -> str:
        """The model, or the people that a prediction names in `decided_by`."""
        who = self.prediction.get("decided_by") or f"model {self.prediction.get('model', '')}"
        return f"{PROGRAM} {who}".strip()

    def codes(self, scheme: str) -> Mapping[str, Record]:
        """Each code with its subject. The first is the scheme's main subject."""
        found: dict[str, Record] = {}
        for subject in self.subjects:
            for code in cell_list(subject.get("codes", {}).get(scheme)):
                found.setdefault(code, subject)
        return found

    def new_codes(self, scheme: str) -> Mapping[str, Record]:
        """None where the record has subjects in that scheme: a mix of two sources could break its usage rules."""
        return {} if self.row.extras.get(scheme) else self.codes(scheme)

    def disagreements(self) -> list[str]:
        """For each scheme in which the record has codes, and the predicted main subject is not among them."""
        lines = []
        for scheme in CODE_SCHEMES:
            own = [code for code in cell_list(self.row.extras.get(scheme), r"[|;,\s]") if _CODE.fullmatch(code)]
            if own and (main := next(iter(self.codes(scheme)), None)) and main not in own:
                lines.append(f"The file has {scheme} {', '.join(own[:10])}; the prediction is {main}.")
        return lines

    def doubt(self) -> str:
        """Why a person should check the subjects, if there is a reason."""
        if "error" in self.prediction:
            return self.prediction["error"]
        if not self.subjects:
            return "No subject reaches the minimum score."
        if self.prediction.get("uncertain") or self.prediction.get("confidence", 1) < _DOUBTFUL_BELOW:
            return "The subjects are uncertain."
        return ""
