"""Jobs, such as retraining, and a project's model versions."""

from datetime import datetime
from typing import Any, Literal

from fastapi.responses import FileResponse
from pydantic import BaseModel, Field

from annotation.jobs import runner
from annotation.labelling.answers import Id
from annotation.projects import live_model
from imagine.model.registry import versions
from imagine_app.api import downloads
from imagine_app.api.v1.common import AsAdmin, AsReader, Given, Paged, Paging, new_router

router = new_router("jobs and models")


class Job(BaseModel):
    id: int
    kind: str
    status: Literal["running", "done", "failed", "cancelled"]
    stage: str
    share: float = Field(description="of the stage that is done")
    result: dict[str, Any] = Field(description="`error`, or `verdict`; after retraining also `version` and `live`")
    created: datetime


class Jobs(Paged):
    jobs: list[Job]


class NewJob(Given):
    kind: runner.Kind = Field(
        "quick", description="`quick` or `full` retraining, `suggest` labels, or `check` the final labels"
    )


class Model(BaseModel):
    version: str
    live: bool
    created: datetime
    parent: str | None
    books: int = Field(description="that it was trained on")
    verdict: str | None = Field(description="how it compares with its parent")


class Models(Paged):
    models: list[Model]


class LiveChoice(Given):
    version: str
    replaces: str | None = Field(None, description="the live version that you saw; 409 if another has gone live")


@router.get("/jobs")
def list_jobs(reader: AsReader, paging: Paging) -> Jobs:
    rows, following = paging.cut(runner.recent(reader.project, 2**31 - 1), lambda row: row.id)
    return Jobs(jobs=[Job(**row._asdict()) for row in rows], next=following)


@router.post("/jobs", status_code=202)
def start_job(admin: AsAdmin, body: NewJob) -> Job:
    """429 while a job of any project is running. A retrained model goes live only if it is better."""
    return get_job(admin, runner.start(admin.project, body.kind))


@router.get("/jobs/{job}")
def get_job(reader: AsReader, job: Id) -> Job:
    runner.recent(reader.project, 1)  # marks a job that has lost its process
    return Job(**runner.status_of(reader.project, job)._asdict())


@router.post("/jobs/{job}/cancel")
def cancel_job(admin: AsAdmin, job: Id) -> Job:
    runner.cancel(admin.project, job)
    return get_job(admin, job)


@router.get("/models")
def list_models(reader: AsReader, paging: Paging) -> Models:
    live = live_model.live_version(reader.project)
    models = [
        Model(
            version=version,
            live=version == live,
            created=manifest.created,
            parent=manifest.parent,
            books=manifest.books,
            verdict=manifest.figures.get("verdict"),
        )
        for version, (_, manifest) in versions(reader.project.models_folder).items()
    ]
    numbered, following = paging.cut(list(enumerate(models, 1)), lambda entry: entry[0])
    return Models(models=[model for _, model in numbered], next=following)


@router.put("/live-model", status_code=204)
def make_live(admin: AsAdmin, body: LiveChoice) -> None:
    live_model.switch(admin.project, body.version, body.replaces)


@router.get("/models/{version}", response_class=FileResponse)
def download_model(reader: AsReader, version: str) -> FileResponse:
    """The bundle, as a zip."""
    return downloads.download_model(reader.project, reader.person, version)
