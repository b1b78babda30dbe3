"""Fill a multilingual glossary with translations that pass a quality gate. The entry point is `Client`."""

from typing import TYPE_CHECKING

from termgate.errors import ConflictError, InputError, TermgateError

if TYPE_CHECKING:
    from termgate.client import Client

__all__ = ["Client", "ConflictError", "InputError", "TermgateError"]

if not TYPE_CHECKING:

    def __getattr__(name):
        """Import `Client` lazily, because the CLI and the read API also import this package."""
        if name != "Client":
            raise AttributeError(name)
        from termgate.client import Client

        return Client
