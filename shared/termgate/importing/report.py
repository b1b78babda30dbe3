"""Per-row outcomes of an import or a dry run."""

from typing import Literal

import msgspec

from termgate.model import JsonRecord


class RowOutcome(JsonRecord):
    line: int
    action: Literal["added", "updated", "unchanged", "skipped"]
    term: str = ""
    id: str = ""
    detail: str = ""
    """What changed, or why the entry was skipped."""


class UnappliedCell(msgspec.Struct, gc=False):
    """A value from the file that was not applied, with the glossary's current value."""

    line: int
    term: str
    id: str
    field: str
    language: str
    file: str
    glossary: str


class ImportSummary(msgspec.Struct):
    rows: list[RowOutcome] = []
    """One for each entry, in order."""
    added: int = 0
    updated: int = 0
    unchanged: int = 0
    skipped: int = 0
    conflicts: list[UnappliedCell] = []
    drafts: list[UnappliedCell] = []
    earlier: list[UnappliedCell] = []
    """Values that the glossary has since replaced."""
    unapproved: int = 0
    """The number of machine translations that the entries repeat unchanged."""
    import_id: str = ""
    """The id for undoing the import. Empty if nothing was written."""

    @property
    def concept_ids(self) -> list[str]:
        """The ids of the concepts that the entries matched or added, in order."""
        return list(dict.fromkeys(row.id for row in self.rows if row.action != "skipped"))


class ImportReport(ImportSummary, kw_only=True):
    glossary: str
    source: str
    mapping: dict[str, str]
    """Maps the file's language names to the glossary's tags."""
    new_languages: list[str]
    dry_run: bool = True
    remarks: list[str]
    file: str = ""
    has_base: bool = False
    """Whether the merge base was known."""

    @property
    def has_changes(self) -> bool:
        return bool(self.added or self.updated or self.new_languages)
