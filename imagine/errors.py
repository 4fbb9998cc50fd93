"""The errors that users can cause or cure. Each message is one line, fit to show as it is."""

from collections.abc import Mapping, Sequence
from typing import Any


class ImagineError(Exception):
    """Base of every error that the page, the CLI and the API report without a traceback."""


class InputError(ImagineError):
    """A book, image, table or setting cannot be used."""


class TooLargeError(InputError):
    """Input is past a stated limit."""


class ModelError(ImagineError):
    """A model bundle or a pretrained encoder is missing or damaged."""


class ServiceError(ImagineError):
    """Something outside the program did not answer; trying again may work."""


def first_problem(problems: Sequence[Mapping[str, Any]]) -> str:
    """The first of pydantic's validation errors, as a phrase."""
    place, message = ".".join(map(str, problems[0]["loc"])), problems[0]["msg"].removeprefix("Value error, ")
    return f"{place}: {message}" if place else message
