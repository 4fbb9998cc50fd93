"""Letting the model take the books that it is sure of."""

from typing import Annotated

from fastapi import Query
from pydantic import BaseModel, Field

from annotation.agreement.audit import Audit, audits
from annotation.labelling import settling
from imagine_app.api.v1.common import AsAdmin, AsReader, Given, new_router

router = new_router("settling")


class Settling(settling.Outlook):
    audits: list[Audit] = Field(description="the precision that was really reached")


class SettlingRequest(Given):
    precision: float
    audit_share: float = Field(settling.AUDIT_SHARE, description="of the sure books, that go to people blind")
    model: str | None = Field(None, description="the live version that you saw; 409 if another has gone live")


class Settled(BaseModel):
    settled: int
    audited: int


class Returned(BaseModel):
    returned: int


@router.get("/settling")
def get_settling(
    reader: AsReader, precision: Annotated[tuple[float, ...], Query(max_length=20)] = settling.PRECISIONS
) -> Settling:
    """How many books the live model would take at each precision. A `suggest` job makes it read them."""
    return Settling(**dict(settling.outlook(reader.project, precision)), audits=audits(reader.project))


@router.post("/settling")
def settle(admin: AsAdmin, body: SettlingRequest) -> Settled:
    """The other books go to people, the most doubtful first."""
    return Settled(**settling.settle(admin.project, body.precision, body.audit_share, body.model))


@router.delete("/settling")
def unsettle(admin: AsAdmin) -> Returned:
    """Returns all settled books to people."""
    return Returned(returned=settling.unsettle(admin.project))
