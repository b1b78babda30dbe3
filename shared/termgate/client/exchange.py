"""The methods of `Client` that exchange the glossary with files, stacks and translation engines."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from termgate.client.base import BaseClient, Languages, synchronize_around_calls
from termgate.languages import language_tags
from termgate.model import IMPORTED
from termgate.settings import EngineName

if TYPE_CHECKING:
    from termgate.formats.glossaries import ExportReport
    from termgate.importing.report import ImportReport
    from termgate.importing.undo import UndoReport
    from termgate.publishing import PublishReport
    from termgate.tracking.stack_sync import PreferredSide, StackSyncReport


@synchronize_around_calls
class ExchangeClient(BaseClient):
    def import_file(
        self,
        path: str | Path,
        *,
        source: str | None = None,
        to: Languages = (),
        origin: str = IMPORTED,
        reviewer: str | None = None,
        columns: str | None = None,
        sheet: str | None = None,
        encoding: str | None = None,
        base: str | Path | None = None,
        approve: bool = False,
        overwrite: bool = False,
        dry_run: bool = False,
    ) -> ImportReport:
        from termgate.importing.file_import import import_file

        return import_file(
            self.workspace, path, source=source, targets=language_tags.parse_tag_list(to), origin=origin,
            reviewer=reviewer, base=base,
            columns=columns, sheet=sheet, encoding=encoding, approve=approve, overwrite=overwrite, dry_run=dry_run,
        )  # fmt: skip

    def undo_import(self, import_id: str | None = None) -> UndoReport:
        """Revert the import `import_id`, or the most recent one, like `import --undo`."""
        from termgate.operations.import_rollback import undo_import

        return undo_import(self.termbase, import_id, actor=self.workspace.actor)

    def export(
        self,
        path: str | Path,
        *,
        format: str | None = None,
        to: Languages = (),
        approved_only: bool = False,
        force: bool = False,
    ) -> ExportReport:
        from termgate.tracking.safe_export import export_safely

        targets = language_tags.parse_tag_list(to)
        return export_safely(self.workspace, Path(path), format, targets, approved_only=approved_only, force=force)

    def push(self, *, prefer: PreferredSide | None = None, dry_run: bool = False) -> StackSyncReport:
        """Run `push`. Conflicts do not raise: see the report's `conflicts` and `written`."""
        from termgate.tracking.stack_sync import StackSynchronizer

        return StackSynchronizer(self.workspace, prefer).push(dry_run=dry_run)

    def pull(self, *, prefer: PreferredSide | None = None, dry_run: bool = False) -> StackSyncReport:
        from termgate.tracking.stack_sync import StackSynchronizer

        return StackSynchronizer(self.workspace, prefer).pull(dry_run=dry_run)

    def publish(
        self,
        engine: EngineName,
        *,
        to: Languages = (),
        approved_only: bool | None = None,
        name: str | None = None,
        adopt: bool = False,
        dry_run: bool = False,
    ) -> PublishReport:
        from termgate.publishing import publish_from_workspace

        return publish_from_workspace(
            self.workspace, engine, targets=language_tags.parse_tag_list(to), approved_only=approved_only, name=name,
            adopt=adopt, dry_run=dry_run,
        )  # fmt: skip
