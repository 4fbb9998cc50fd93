"""A project's settings, and the key-value table that holds them."""

from typing import Any, Literal

from pydantic import Field
from sqlalchemy import Connection, bindparam, select

from annotation.errors import ConflictError
from annotation.projects.changes import mark_all_changed
from annotation.projects.project import Project
from annotation.store import schema
from annotation.store.database import upsert
from imagine.config import FrozenModel
from imagine.errors import validated

_VALUE = select(schema.setting.c.value).filter_by(project_id=bindparam("project"), key=bindparam("key"))


class WorkSettings(FrozenModel):
    answers_per_book: int = Field(3, ge=1, le=50)
    lease_minutes: float = Field(30, gt=0, le=7 * 24 * 60)
    suggestion_share: float = Field(0, ge=0, le=1)
    gold_share: float = Field(0.05, ge=0, le=1)
    queue_order: Literal["added", "random", "model", "doubtful"] = "added"
    retrain_every: int = Field(0, ge=0, description="new labelled books; 0 is never")

    @property
    def needs_suggestions(self) -> bool:
        return self.suggestion_share > 0 or self.queue_order in {"model", "doubtful"}


def get_value(db: Connection, project: Project, key: str, default: Any = None) -> Any:
    value = db.scalar(_VALUE, {"project": project.id, "key": key})
    return default if value is None else value


def set_value(db: Connection, project: Project, key: str, value: Any) -> None:
    upsert(db, schema.setting, [{"project_id": project.id, "key": key, "value": value}])


def read_settings(db: Connection, project: Project) -> WorkSettings:
    return WorkSettings.model_validate(get_value(db, project, "work", {}))


def change_settings(
    db: Connection, project: Project, seen: dict[str, Any] | None = None, **changes: Any
) -> WorkSettings:
    """Refuses to change a setting that no longer has the value in `seen`."""
    current = read_settings(db, project).model_dump()
    for name, value in changes.items():
        if seen and current[name] not in (seen.get(name), value):
            raise ConflictError(
                f"Nothing was saved: {name.replace('_', ' ')} was set to {current[name]} while you were editing. "
                "Reload the page to see the current settings."
            )
    settings = validated(WorkSettings, current | changes, "The setting", in_words=True)
    set_value(db, project, "work", settings.model_dump())
    if settings.answers_per_book != current["answers_per_book"]:
        mark_all_changed(db, project)  # the order of the disputed books depends on it
    return settings
