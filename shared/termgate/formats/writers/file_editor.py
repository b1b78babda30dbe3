"""Apply string rewrites to a file, keeping only those that its reader reads back as intended."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from termgate.errors import InputError
from termgate.files import read_bytes, write_atomically
from termgate.formats.catalogs import CatalogMessage
from termgate.formats.writers.text_edits import EncodedFile, TextEdit, UnwritableError, apply_edits


@dataclass(eq=False)
class StringRewrite:
    message: CatalogMessage
    text: str
    """Equal to `message.target` if the string is only to be marked."""
    mark_for_review: bool = False
    """The editor clears it if the format has no review state."""
    error: str = ""
    """Set by the editor: why the rewrite was not applied."""


class FileEditor(ABC):
    def __init__(self, path: Path, data: bytes, file: EncodedFile) -> None:
        self.path, self.data, self.file = path, data, file

    @abstractmethod
    def plan_edits(self, rewrite: StringRewrite) -> list[TextEdit]:
        """Return the edits to the file's text for `rewrite`, or raise UnwritableError."""

    @abstractmethod
    def verify_text(self, text: str, rewrites: Sequence[StringRewrite]) -> bool:
        """Return whether `text` parses to the original strings with exactly `rewrites` applied."""

    def apply_rewrites(self, rewrites: Sequence[StringRewrite]) -> str:
        """Return the edited text, and set the `error` of each rewrite that it does not include."""
        edits: dict[StringRewrite, list[TextEdit]] = {}
        for rewrite in rewrites:
            try:
                edits[rewrite] = self.plan_edits(rewrite)
            except UnwritableError as error:
                rewrite.error = str(error)
        # The file is normally parsed once. After a failure, bisection isolates the rewrites that caused it.
        text, accepted, pending_groups = self.file.text, list[StringRewrite](), [list(edits)]
        while pending_groups:
            group = pending_groups.pop()
            try:
                candidate = apply_edits(self.file.text, (e for rewrite in accepted + group for e in edits[rewrite]))
                self.file.encode_text(candidate)
                error_message = "" if self.verify_text(candidate, accepted + group) else "it would not read back intact"
            except UnicodeEncodeError:
                error_message = f"the file's encoding, {self.file.codec}, lacks one of its characters"
            except InputError as error:
                error_message = f"it would break the file: {error}"
            if not error_message:
                text, accepted = candidate, accepted + group
            elif len(group) > 1:
                pending_groups += [group[len(group) // 2 :], group[: len(group) // 2]]
            elif group:
                group[0].error = error_message
        return text

    def replace_file(self, text: str) -> None:
        """Write `text` atomically. Raise UnwritableError if the file has changed since it was read."""
        with write_atomically(self.path) as temp_path:
            temp_path.write_bytes(self.file.encode_text(text))
            if read_bytes(self.path) != self.data:
                raise UnwritableError("the file changed while termgate was running")
