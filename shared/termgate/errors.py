"""Exceptions with one-line, user-facing messages."""


class TermgateError(Exception):
    """An error that the user can act on. The CLI prints its message and exits with `status`."""

    status = 1


class InputError(TermgateError):
    """An invalid file, option or setting. No data was modified and no cost was incurred."""

    status = 2


class ConflictError(TermgateError):
    """A concurrent write modified the same record first."""
