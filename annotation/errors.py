"""Errors of the labelling work."""

from imagine.errors import ImagineError, InputError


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
