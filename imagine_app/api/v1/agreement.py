"""How far a project's annotators agree."""

from functools import partial

from pydantic import BaseModel, ConfigDict, Field

from annotation.agreement.distance import Distance
from annotation.agreement.methods import project_methods, round_methods
from annotation.agreement.study import Study
from annotation.labelling.answers import Id
from annotation.labelling.rounds import find_round
from annotation.projects.project import Project
from imagine_app.api.access import Caller, Shared
from imagine_app.api.v1.common import AsReader, new_router

router = new_router("agreement")


class Alpha(BaseModel):
    model_config = ConfigDict(extra="allow")

    alpha: float | None = Field(description="Krippendorff's; null where it is undefined")
    interval: tuple[float, float] | None = Field(description="95%")
    books: int
    undefined: str | None = Field(description="why there is no alpha")


class Agreement(Alpha):
    """The whole report of `imagine agreement --json`."""

    methods: str = Field(description="a paragraph for a paper; empty until two people have answered one book")
    distance: str
    fleiss_kappa: float | None
    cohen_kappa: float | None
    levels: list[Alpha]
    answers: int
    level1: Alpha | None
    per_label: dict[str, Alpha]


def _agreement(project: Project, distance: Distance, round_id: int | None) -> Agreement:
    found = find_round(project, round_id) if round_id else None
    report = Study(project, distance, round_id).report
    return Agreement(**report, methods=round_methods(project, found) if found else project_methods(project, report))


@router.get("/agreement")
async def get_agreement(
    reader: AsReader, services: Shared, client: Caller, distance: Distance = "hierarchy", round_id: Id | None = None
) -> Agreement:
    """On blind answers; for a round, on the first answers in it, which no correction rewrites."""
    return await services.queues["agreement"].run(client, partial(_agreement, reader.project, distance, round_id))
