"""What an import did, or would do."""

from dataclasses import dataclass, field

from imagine.books.text import listed

# Each count's words, in the singular and the plural, after the number of added books.
_WORDS = {
    "changed": ("changed",) * 2,
    "restored": ("restored",) * 2,
    "known": ("already in the store",) * 2,
    "attached": ("cover attached", "covers attached"),
    "labels": ("imported label", "imported labels"),
    "answers": ("answer", "answers"),
    "corrections": ("final label corrected", "final labels corrected"),
    "settled": ("settled by the model",) * 2,
    "suggestions": ("suggestion", "suggestions"),
}


@dataclass
class Report:
    added: int = 0
    changed: int = 0
    restored: int = 0  # had been removed
    known: int = 0  # rows whose book was there, with the same fields
    covers: int = 0  # rows that came with a usable cover
    attached: int = 0  # images without a table that became the covers of books in the store
    labels: int = 0
    answers: int = 0
    corrections: int = 0  # labels that were changed in an export, and became rulings
    settled: int = 0
    suggestions: int = 0
    import_id: int | None = None  # none for a preview, and if nothing changed
    last_book: int = 0  # its number in the store
    rejected: list[tuple[int, str]] = field(default_factory=list)
    warnings: list[tuple[int, str]] = field(default_factory=list)
    unattached: list[str] = field(default_factory=list)  # the images without a table that became new books
    file_warnings: set[str] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)  # on the whole file: which columns, sheets and files were read

    def counts(self) -> dict[str, int]:
        """Those that are not zero."""
        return {name: count for name in ("added", *_WORDS) if (count := getattr(self, name))}

    @property
    def has_effect(self) -> bool:
        return bool(self.counts().keys() - {"known"})

    def problems(self) -> list[str]:
        found = [(row, f"rejected. {reason}") for row, reason in self.rejected] + self.warnings
        lines = [f"Row {row}: {problem}" for row, problem in sorted(found)]
        if self.attached and self.unattached:
            lines.append(f"These covers match no book, so each is a new book: {listed(self.unattached, 10)}.")
        return lines + sorted(self.file_warnings)

    def __str__(self) -> str:
        rejected = len(self.rejected)
        return summary(self.counts(), *[f"{rejected:,} row{'s' * (rejected != 1)} rejected"] * bool(rejected))


def summary(counts: dict[str, int], *more: str) -> str:
    added = counts.get("added", 0)
    others = [f"{counts[name]:,} {words[counts[name] != 1]}" for name, words in _WORDS.items() if name in counts]
    return "; ".join([f"{added:,} book{'s' * (added != 1)} added", *others, *more]) + "."
