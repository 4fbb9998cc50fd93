"""Agreement and consensus on public crowd votes with gold answers: `python -m benchmarks.crowd FOLDER`."""

import csv
import sys
from pathlib import Path

from sklearn.metrics import f1_score

from annotation.agreement.measure import measure
from annotation.consensus.dawid_skene import consensus_rows
from annotation.consensus.votes_file import read_votes


def main(folder: str) -> None:
    for path in sorted(Path(folder).glob("*-votes.csv")):
        votes, _ = read_votes(path)
        alphas, chosen = measure(votes), {row["item"]: row["labels"].split("|") for row in consensus_rows(votes)}
        with path.with_name(path.name.replace("votes", "gold")).open() as file:
            _, *gold = csv.reader(file)
        if votes.single_label:
            print(
                f"{path.stem}: alpha {alphas['alpha']:.4f}, {sum(chosen[item] == [label] for item, label in gold) / len(gold):.1%} right"
            )
            continue
        for label in sorted({row[1] for row in gold}):
            true, said = zip(
                *((present == "1", label in chosen[item]) for item, own, present in gold if own == label), strict=True
            )
            print(
                f"{path.stem} {label}: alpha {alphas['per_label'][label]['alpha']:.4f}, F1 {100 * f1_score(true, said):.1f}"
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
