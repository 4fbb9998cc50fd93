"""Checks the exchange with a real Label Studio in both directions: `python -m benchmarks.label_studio_exchange LS`.

LS is a virtual environment with `label-studio` installed, which runs on loopback. The annotators are simulated.
"""

import json
import sys
from html import escape
from pathlib import Path
from typing import Any

from annotation.exchange.exporting import export
from annotation.exchange.importing import import_books
from annotation.labelling import review
from annotation.projects.directory import create_project, open_project
from annotation.projects.project import Project
from benchmarks.common import scratch_home
from benchmarks.labelling_peers import label_studio_clients
from imagine.books.book_file import BookFile
from imagine.taxonomies.reading import load_taxonomy
from tests.support.team import add_books, add_person, answer, hand_in, held


def labelling_config() -> str:
    def control(name: str, kind: str, values: list[str]) -> str:
        choices = "".join(f'<Choice value="{escape(value)}"/>' for value in values)
        return f'<Choices name="{name}" toName="blurb" choice="{kind}">{choices}</Choices>'

    taxonomy = load_taxonomy()
    controls = (
        control("category", "single", list(taxonomy.category_ids)),
        control("genres", "multiple", [genre.name for genre in taxonomy.genres]),
        control("cover", "single", ["Readable", "Unreadable"]),
    )
    return f'<View><Text name="blurb" value="$blurb"/>{"".join(controls)}</View>'


def result(**controls: list[str]) -> list[dict[str, Any]]:
    return [
        {"from_name": name, "to_name": "blurb", "type": "choices", "value": {"choices": values}}
        for name, values in controls.items()
    ]


def answers_of(project: Project, folder: Path) -> list[tuple[Any, ...]]:
    export(project, "answers", path := folder / "answers.jsonl")
    rows = map(json.loads, path.read_text().splitlines())
    return sorted((r["id"], r["annotator"], r["kind"], r["genres"], r.get("blind")) for r in rows)


def labelled_project() -> Project:
    """Book 1 has a corrected answer, 2 a skip, 3 a ruling, and 4 nothing."""
    add_books(project := open_project(), 4)
    ann, rita = add_person(project, "simulated annotator")[0], add_person(project, "simulated reviewer", "reviewer")[0]
    held(project, ann)
    hand_in(project, ann, answer(1, "history"), answer(1, "romance"), answer(2, kind="skip"), answer(3, "teen"))
    review.rule(project, rita, review.Ruling(book=3, category="fiction", genres=["romance"]), review.CaseVersion())
    return project


def main(venv: str) -> None:
    with scratch_home() as home, label_studio_clients(home, Path(venv).resolve(), 2) as (first, second):
        own = labelled_project()
        export(own, "books", sent := home / "sent.json")
        made = first.post("/api/projects/", json={"title": "genres", "label_config": labelling_config()})
        studio = f"/api/projects/{made.raise_for_status().json()['id']}"
        first.post(f"{studio}/import", files={"file": (sent.name, sent.read_bytes())}).raise_for_status()

        def exported() -> list[dict[str, Any]]:
            reply = first.get(f"{studio}/export", params={"exportType": "JSON", "download_all_tasks": "true"})
            (home / "back.json").write_bytes(reply.raise_for_status().content)
            return reply.json()

        def import_into(project: Project) -> None:
            report = import_books(project, BookFile(home / "back.json"), "back.json")
            assert not report.problems(), report.problems()

        tasks, before = exported(), answers_of(own, home)
        truths = [sorted(entry["ground_truth"] for entry in task["annotations"]) for task in tasks]
        assert truths == [[False], [], [False, True], []], truths
        print("Label Studio takes the export: current answers only, and the ruling as the one ground truth.")
        for project in (own, create_project(own.store, "empty")):
            import_into(project)
            assert answers_of(project, home) == before
        print("Its export gives back the same answers, in the same project and in an empty one.")

        labels = result(category=["fiction"], genres=["Romance"], cover=["Readable"])
        guess = first.post("/api/predictions/", json={"task": tasks[3]["id"], "result": labels}).raise_for_status()
        for client, task, fields in (
            (second, tasks[1], {"result": labels}),
            (second, tasks[3], {"result": labels, "parent_prediction": guess.json()["id"]}),
            (first, tasks[3], {"result": [], "was_cancelled": True}),
        ):
            client.post(f"/api/tasks/{task['id']}/annotations/", json=fields).raise_for_status()
        exported()
        import_into(own)
        added = [(row[0], *row[3:]) for row in answers_of(own, home) if row not in before]
        assert added == [("b2", ["Romance"], True), ("b4", ["Romance"], False)], added
        print(
            "Answers made there arrive despite an extra control; a prefilled one is not blind, and a skip is no answer."
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
