"""Errors of the labelling work."""

from typing import TYPE_CHECKING, Any, TypeVar

from imagine.errors import ImagineError, InputError, first_problem

if TYPE_CHECKING:
    from pydantic import BaseModel

Model = TypeVar("Model", bound="BaseModel")


class StoreError(ImagineError):
    """The database cannot be opened or reached."""


class NotSignedInError(ImagineError):
    """Nobody is signed in, or the name or password is wrong."""


class ForbiddenError(ImagineError):
    """The person's role does not allow it."""


class ThrottledError(ImagineError):
    """Too many attempts or requests; it will work again later."""


class ConflictError(InputError):
    """A write was made from an old view: what it would replace has changed since."""


class NodesInUseError(InputError):
    """A new taxonomy lacks nodes that books are labelled with."""


class NotFoundError(ImagineError):
    """There is no such book, person or job."""


def validated(model: type[Model], fields: dict[str, Any], what: str) -> Model:
    """The model from a form's fields, or an error that names the first bad one. `what` begins its message."""
    from pydantic import ValidationError  # here, so that `--help` stays quick

    try:
        return model.model_validate(fields)
    except ValidationError as error:
        raise InputError(f"{what} is not valid: {first_problem(error.errors()).replace('_', ' ')}.") from error
