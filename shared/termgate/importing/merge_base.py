"""An imported file and its merge base. A base is stated by the file or the user, and is never inferred."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

from termgate.model import IMPORTED, Concept
from termgate.termbase.concept_history import get_concept_at
from termgate.termbase.entries import decode_entry, entry_to_concept
from termgate.termbase.termbase import Termbase


@dataclass
class RevisionBase:
    """The glossary as it was at an export."""

    termbase: Termbase
    timestamp: float

    def get_concept(self, concept: Concept) -> Concept | None:
        base_concept = get_concept_at(self.termbase, concept, self.timestamp)
        return None if base_concept.deleted else base_concept


class FileBase:
    """An earlier version of the file. `rows` maps each concept id to its encoded entry."""

    def __init__(self, rows: Mapping[str, bytes]) -> None:
        self.rows = rows
        self.concept_ids = {row_id: key for key, row in rows.items() if (row_id := decode_entry(row).id)}
        """Maps the file's own ids to concept ids."""

    def get_concept(self, concept: Concept) -> Concept | None:
        return entry_to_concept(decode_entry(self.rows[concept.id])) if concept.id in self.rows else None


@dataclass
class IncomingFile:
    """Without a `name`, it stands for terms that a user adds directly."""

    name: str = ""
    who: str = ""
    origin: str = IMPORTED
    """The origin of the translations that the file adds or approves."""
    approve: bool = False
    overwrite: bool = False
    base: RevisionBase | FileBase | None = None
    source_path: str = ""
    """Its entry in the `sources` setting, if it is a declared source."""
    is_unedited_export: bool = False
    earlier_import_ids: Collection[str] = ()
    """The imports of files with the same name."""
    shows_part: Callable[[str, str], bool] = lambda part, language: False
    """Whether the file can represent `synonyms`, `forbidden` or `rejected` in a language ('' for the source)."""
    list_committed_versions: Callable[[Sequence[str], str], list[Concept]] | None = None
    """Takes commit ids and a concept id, and returns its versions in the tracked file, if the glossary has one."""
