"""The settings, store and glossary that a command or program uses."""

import getpass
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from termgate import settings as settings_file
from termgate.errors import InputError
from termgate.settings import Settings
from termgate.storage import Store
from termgate.termbase import GlossaryRegistry, Termbase
from termgate.termbase.glossary_registry import DEFAULT_NAME

if TYPE_CHECKING:
    from termgate.aws import StackDeployment
    from termgate.tracking.file_sync import KeptSide

DEFAULT_DB = "termgate.db"


class Workspace:
    """Opens the store and creates files lazily. Opening a glossary or closing synchronizes the tracked file."""

    def __init__(
        self,
        db: str | Path | None = None,
        *,
        stack: str | None = None,
        glossary: str | None = None,
        settings: Settings | str | Path | None = None,
        tracking: bool = True,
    ) -> None:
        """With `tracking` off, or with an in-memory store, `[glossary] file` is ignored."""
        if db and stack:
            raise InputError("Pass --db or --stack, not both.")
        self.path, self.stack = Path(db or DEFAULT_DB), stack
        self.settings = settings if isinstance(settings, Settings) else settings_file.load_settings(settings)
        glossary_settings = self.settings.glossary
        self.name = glossary or glossary_settings.name
        self.tracked_name = glossary_settings.name or DEFAULT_NAME
        self.tracked_file: Path | None = None
        """The tracked glossary file, if this workspace's glossary has one."""
        if glossary_settings.file and tracking and db != ":memory:" and self.name in (None, self.tracked_name):
            self.name, self.tracked_file = self.tracked_name, Path(glossary_settings.file).absolute()
        self._absolute_path, self._has_sync_failed = self.path.absolute(), False

    @cached_property
    def deployment(self) -> StackDeployment | None:
        if self.stack is None:
            return None
        from termgate.aws import StackDeployment

        return StackDeployment(self.stack)

    @property
    def run_settings(self) -> Settings:
        """The settings for a run: the deployed settings for a stack, otherwise the local ones."""
        return self.deployment.settings if self.deployment else self.settings

    @cached_property
    def store(self) -> Store:
        """The store. A missing local store is created."""
        if self.deployment:
            return self.deployment.store
        from termgate.storage.sqlite import SqliteStore

        return SqliteStore(self.path)

    @property
    def _has_store(self) -> bool:
        if self.stack is not None or "store" in self.__dict__ or self.path.exists():
            return True
        return self.tracked_file is not None and self.tracked_file.exists()

    def synchronize_file(self, keep: KeptSide | None = None) -> None:
        """Merge the changes of the tracked file and of the local store into each other, if there are any.

        With `keep`, overwrite one side instead. A stack is synchronized only by `push` and `pull`.
        """
        if self.tracked_file is None or self.stack or not self._has_store:
            return
        from termgate.tracking.file_state import is_synchronized

        self._has_sync_failed = True
        if keep or not is_synchronized(self.store, self.tracked_name, self.tracked_file):
            from termgate.tracking.file_sync import FileSynchronizer, lock_tracked_file

            with lock_tracked_file(self._absolute_path):
                FileSynchronizer(self.store, self.tracked_name, self.tracked_file).synchronize(keep)
        self._has_sync_failed = False

    def require_tracked_file(self) -> Path:
        if self.tracked_file is None:
            raise InputError("This glossary has no tracked file. Create one with `termgate init --file glossary.yaml`.")
        return self.tracked_file

    def open_catalog(self) -> GlossaryRegistry:
        """Return the store's glossary catalog. Raise InputError if the store does not exist."""
        if not self._has_store:
            raise InputError(f"There is no store at {self.path}. Create one with `termgate learn`, `fill` or `import`.")
        self.synchronize_file()
        return GlossaryRegistry(self.store)

    def open(self) -> Termbase:
        """Open the glossary, which must exist."""
        return self.open_catalog().open_termbase(self.name)

    def find_termbase(self) -> Termbase | None:
        return self.open_catalog().find_termbase(self.name) if self._has_store else None

    def draft_termbase(self, source: str | None = None, targets: Sequence[str] = ()) -> Termbase:
        """Return the glossary with `source`, `targets` and the settings applied.

        It is read-only until `save_termbase`.
        """
        from termgate.storage.sqlite import SqliteStore

        glossary_settings = self.settings.glossary
        if glossary_settings.name not in (None, self.name):
            glossary_settings = settings_file.GlossarySettings()
        registry = self.open_catalog() if self._has_store else GlossaryRegistry(SqliteStore(":memory:"))
        return registry.build_draft(
            self.name,
            source=source or glossary_settings.source,
            targets=[*glossary_settings.languages, *targets],
            domain=glossary_settings.domain,
            style=glossary_settings.style,
        )

    def save_termbase(self, draft: Termbase) -> Termbase:
        return GlossaryRegistry(self.store).save_draft(draft)

    @cached_property
    def actor(self) -> str:
        """The user name recorded with edits."""
        try:
            return getpass.getuser()
        except KeyError, OSError:
            return "unknown"

    def close(self) -> None:
        try:
            if "store" in self.__dict__ and not self._has_sync_failed:  # A failure has been reported already.
                self.synchronize_file()
        finally:
            if store := self.__dict__.pop("store", None):
                store.close()
