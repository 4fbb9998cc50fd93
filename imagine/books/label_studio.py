"""Label Studio's JSON export, in and out: tasks with `data` and `annotations`.

Label Studio keeps a task's `data` as it is, so a book's whole history travels there, in `answers`.
"""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from imagine.books.rows import Record
from imagine.books.tables import Numbered, Table
from imagine.books.text_tables import Located
from imagine.errors import InputError

_RESULT_ID = "imagine-"  # with the position of an answer in the history, marks a result as exported from there


def read_json(table: Table) -> Numbered:
    """A list of tasks, or of plain objects."""
    return table.objects(_flattened(table.text.json_entries()))


def _flattened(entries: Iterator[Located]) -> Iterator[Located]:
    for entry in entries:
        task = entry.value
        if isinstance(task, dict) and isinstance(task.get("data"), dict):
            try:
                entry = entry._replace(value=_task_fields(task))
            except AttributeError, TypeError, LookupError, ValueError, RecursionError:
                entry = entry._replace(value=InputError("The task's annotations are not in Label Studio's shape."))
        yield entry


def _task_fields(task: dict[str, Any]) -> dict[str, Any]:
    data = task["data"]
    history = json.loads(data["answers"]) if str(data.get("answers")).startswith('[{"kind"') else []
    answers = [
        _answer(annotation)
        for annotation in task.get("annotations") or ()
        if not annotation.get("was_cancelled") and not _is_in(history, annotation)
    ]
    own_id = {} if "id" in map(str.lower, data) else {"id": task.get("id")}
    return own_id | data | {"answers": history + answers}


def _choices(result: dict[str, Any]) -> list[str]:
    value = result.get("value") or {}
    return [*value.get("choices", ()), *(step for path in value.get("taxonomy", ()) for step in path)]


def _is_in(history: list[Record], annotation: dict[str, Any]) -> bool:
    """Whether the annotation was exported from the history, and nobody has changed or copied it."""
    results = annotation.get("result") or ()
    marks = [str(result.get("id")).split("-") for result in results if str(result.get("id")).startswith(_RESULT_ID)]
    if not marks or annotation.get("parent_annotation") or int(marks[0][1]) >= len(history):
        return False
    entry = history[int(marks[0][1])]
    return {choice for result in results for choice in _choices(result)} == {entry["category"], *entry["genres"]} - {""}


def _answer(annotation: dict[str, Any]) -> dict[str, Any]:
    """Controls have any names, so the taxonomy later tells which of them hold labels."""
    person, results = annotation.get("completed_by"), annotation.get("result") or ()
    suggested = bool(annotation.get("parent_prediction")) or any(
        str(result.get("origin")).startswith("prediction") for result in results
    )
    return {
        "suggestion_shown": suggested,
        "blind": not (suggested or annotation.get("parent_annotation")),
        **(annotation.get("meta") or {}),  # where release 0.2 put the rest of an answer
        "annotator": str(person.get("email") or person["id"] if isinstance(person, dict) else person or "unknown"),
        "controls": list(filter(None, map(_choices, results))),
        "created": annotation.get("updated_at") or annotation.get("created_at"),
        "seconds": annotation.get("lead_time") or 0,
    }


def task_of(number: int, data: Record, history: Sequence[Record]) -> dict[str, Any]:
    """The annotations are each person's current labels, and the latest ruling as the only ground truth.

    They name no `completed_by`: Label Studio refuses people who have no account in it.
    """
    latest = {
        "" if entry["kind"] == "ruling" else entry["annotator"]: at
        for at, entry in enumerate(history)
        if entry["kind"] != "imported"
    }
    annotations = [
        {
            "result": [
                {
                    "id": f"{_RESULT_ID}{at}-{name}",
                    "type": "choices",
                    "from_name": name,
                    "to_name": "blurb",
                    "value": {"choices": values},
                }
                for name, values in (("category", [entry["category"]]), ("genres", entry["genres"]))
                if any(values)
            ],
            "was_cancelled": False,
            "ground_truth": entry["kind"] == "ruling",
            "lead_time": entry["seconds"],
        }
        for at in sorted(latest.values())
        if (entry := history[at])["kind"] in {"label", "ruling"}
    ]
    return {
        "id": number,
        "data": {**data, "answers": json.dumps(history, ensure_ascii=False)},
        "annotations": annotations,
    }
