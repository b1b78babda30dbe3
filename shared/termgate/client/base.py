"""The workspace and lifecycle of `Client`."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Self

from termgate.settings import Settings
from termgate.termbase import Termbase
from termgate.termbase.views import LanguageRow, MaterializedView
from termgate.workspace import Workspace

if TYPE_CHECKING:
    from termgate import matching


Languages = str | Sequence[str]
"""`"ja"`, `"ja,ko"` or `["ja", "ko"]`."""
Texts = str | Iterable[str]
Paths = str | Path | Iterable[str | Path]


def synchronize_around_calls[T](client_class: type[T]) -> type[T]:
    """Make each public method synchronize the tracked glossary file before it runs and before it returns."""

    def wrap_method(method: Callable[..., object]) -> Callable[..., object]:
        @functools.wraps(method)
        def call_method(client: BaseClient, *args: object, **kwargs: object) -> object:
            client.workspace.synchronize_file()
            try:
                return method(client, *args, **kwargs)
            finally:
                client.workspace.synchronize_file()

        return call_method

    for name, method in list(vars(client_class).items()):
        if callable(method) and not name.startswith("_") and name != "close":
            setattr(client_class, name, wrap_method(method))
    return client_class


class BaseClient:
    def __init__(
        self,
        db: str | Path | None = None,
        *,
        stack: str | None = None,
        glossary: str | None = None,
        settings: Settings | str | Path | None = None,
    ) -> None:
        self.workspace = Workspace(db, stack=stack, glossary=glossary, settings=settings)
        self._matchers: dict[object, tuple[MaterializedView[LanguageRow], matching.Matcher | None]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._matchers.clear()
        self.workspace.close()

    @property
    def termbase(self) -> Termbase:
        """The termbase to pass to functions in `termgate.editing`, `termgate.operations` and the other packages."""
        return self.workspace.open()
