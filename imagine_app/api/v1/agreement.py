"""How far a project's annotators agree."""

from pydantic import BaseModel, ConfigDict, Field

from annotation.agreement.distance import Distance
from annotation.agreement.study import Study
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

    distance: str
    answers: int
    level1: Alpha | None
    per_label: dict[str, Alpha]


@router.get("/agreement")
async def get_agreement(
    reader: AsReader, services: Shared, client: Caller, distance: Distance = "hierarchy"
) -> Agreement:
    """On blind answers."""
    return await services.queues["agreement"].run(client, lambda: Agreement(**Study(reader.project, distance).report))
