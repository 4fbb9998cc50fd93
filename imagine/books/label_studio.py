"""Label Studio's JSON export, in and out: tasks with `data` and `annotations`."""

from collections.abc import Sequence
from typing import Any

from imagine.books.rows import Record
from imagine.books.tables import Table
from imagine.errors import InputError

# What Label Studio has no place for goes into an annotation's `meta`.
_OWN_FIELDS = {"annotator", "category", "genres", "created", "seconds"}


def read_task(table: Table, task: Any) -> Record | InputError:
    """A task, or a plain object of a JSON list."""
    if not isinstance(task, dict) or not isinstance(task.get("data"), dict):
        return table.renamed(task)
    fields = table.renamed(task["data"])
    try:
        answers = [
            _answer(annotation) for annotation in task.get("annotations") or () if not annotation.get("was_cancelled")
        ]
    except (AttributeError, TypeError, KeyError, IndexError):
        return InputError("The task's annotations are not in Label Studio's shape.")
    return fields if isinstance(fields, InputError) else {"id": task.get("id"), **fields, "answers": answers}


def _answer(annotation: dict[str, Any]) -> dict[str, Any]:
    """Controls have any names, so all choices go into `genres`; the taxonomy tells which of them is the category."""
    person, choices = annotation.get("completed_by"), []
    for result in annotation.get("result") or ():
        value = result.get("value") or {}
        choices += [*value.get("choices", ()), *(step for path in value.get("taxonomy", ()) for step in path)]
    return {
        **(annotation.get("meta") or {}),
        "annotator": str(person.get("email") or person["id"] if isinstance(person, dict) else person or "unknown"),
        "genres": choices,
        "created": annotation.get("updated_at") or annotation.get("created_at"),
        "seconds": annotation.get("lead_time") or 0,
    }


def task_of(number: int, data: Record, answers: Sequence[Record]) -> dict[str, Any]:
    def choices(name: str, values: list[str]) -> dict[str, Any]:
        return {"type": "choices", "from_name": name, "to_name": "blurb", "value": {"choices": values}}

    annotations = [
        {
            "completed_by": {"email": answer["annotator"]},
            "result": [
                choices(name, values)
                for name, values in (("category", [answer["category"]]), ("genres", answer["genres"]))
                if any(values)
            ],
            "was_cancelled": False,
            "created_at": answer["created"],
            "lead_time": answer["seconds"],
            "meta": {name: value for name, value in answer.items() if name not in _OWN_FIELDS},
        }
        for answer in answers
    ]
    return {"id": number, "data": dict(data), "annotations": annotations}
