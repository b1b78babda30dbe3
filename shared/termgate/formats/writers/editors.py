"""Select the editor for a file."""

from pathlib import Path

from termgate.files import read_bytes
from termgate.formats.documents.reader import TEXT_DOCUMENT_SUFFIXES
from termgate.formats.writers.catalog_editor import create_catalog_editor
from termgate.formats.writers.document_editor import DocumentEditor
from termgate.formats.writers.file_editor import FileEditor
from termgate.formats.writers.table_editor import TableEditor
from termgate.formats.writers.text_edits import UnwritableError


def open_file_editor(path: Path) -> FileEditor:
    """Read `path`. Raise InputError if it cannot be edited in place."""
    if not path.is_file():
        raise UnwritableError("it is not a regular file")
    data, suffix = read_bytes(path), path.suffix.lower()
    if suffix in TEXT_DOCUMENT_SUFFIXES:
        return DocumentEditor(path, data)
    if suffix in (".csv", ".tsv"):
        return TableEditor(path, data)
    if editor := create_catalog_editor(path, data):
        return editor
    raise UnwritableError("this format is not edited in place")
