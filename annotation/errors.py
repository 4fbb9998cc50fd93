"""Errors of the labelling work."""

from imagine.errors import ImagineError


class StoreError(ImagineError):
    """The database cannot be opened or reached."""


class NotSignedInError(ImagineError):
    """Nobody is signed in, or the name or password is wrong."""


class ForbiddenError(ImagineError):
    """The person's role does not allow it."""


class ThrottledError(ImagineError):
    """Too many attempts or requests; waiting cures it."""


class NotFoundError(ImagineError):
    """There is no such book, person or job."""
