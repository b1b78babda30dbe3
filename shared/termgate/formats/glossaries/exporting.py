"""Export a glossary in another tool's format."""

from collections.abc import Callable, Sequence
from pathlib import Path

import msgspec

from termgate.errors import InputError
from termgate.formats.glossaries import engines, native, platforms, spreadsheets, tbx_writer, tmx
from termgate.formats.glossaries.selection import ExportSelection, StagedOutput
from termgate.termbase import Termbase
from termgate.termbase.export_log import record_export

_BILINGUAL_FORMATS = {
    "tmx": tmx.write_tmx,
    "omegat": engines.write_omegat,
    "deepl": engines.write_deepl,
    "amazon": engines.write_amazon,
    "google": engines.write_google,
}
FORMATS: dict[str, Callable[[ExportSelection, Path, StagedOutput], None]] = {
    "csv": spreadsheets.write_plain_csv,
    "xlsx": spreadsheets.write_workbook,
    "tbx": tbx_writer.write_tbx2,
    "tbx2": tbx_writer.write_tbx2,
    "tbx3": tbx_writer.write_tbx3,
    "json": native.write_json,
    **_BILINGUAL_FORMATS,
    "crowdin": platforms.write_crowdin,
    "lokalise": platforms.write_lokalise,
}
_LOSSLESS_FORMATS = ("tbx", "tbx2", "tbx3", "json")
_FORMAT_BY_SUFFIX = {
    ".csv": "csv",
    ".tsv": "csv",
    ".xlsx": "xlsx",
    ".tbx": "tbx",
    ".tmx": "tmx",
    ".json": "json",
    ".txt": "omegat",
}


class ExportOmission(msgspec.Struct):
    reason: str
    terms: list[str]


class ExportReport(msgspec.Struct):
    format: str
    files: list[str]
    languages: list[str]
    concepts: int
    """The number of concepts in the glossary. Those omitted from every file are listed in `left_out`."""
    left_out: list[ExportOmission]


def resolve_export_format(path: str | Path, format: str | None = None) -> str:
    """Return and validate the export format for `path`. Call it before a long job that writes there."""
    if format is None and (format := _FORMAT_BY_SUFFIX.get(Path(path).suffix.lower())) is None:
        raise InputError(
            f"Cannot tell the format of {path}: end it in {', '.join(_FORMAT_BY_SUFFIX)}, or pass --format."
        )
    if format not in FORMATS:
        raise InputError(f"Unknown format {format!r}. Use one of: {', '.join(FORMATS)}.")
    if Path(path).suffix.lower() == ".xlsx" and format not in ("xlsx", "crowdin"):
        raise InputError(f"The format {format} is not a workbook, so its file cannot end in .xlsx.")
    return format


def export_glossary(
    termbase: Termbase,
    path: str | Path,
    *,
    format: str | None = None,
    languages: Sequence[str] = (),
    approved_only: bool = False,
    validate_destination: Callable[[Path], None] = lambda path: None,
) -> ExportReport:
    """Write `path`, or several files named after it if the format requires them. A failure modifies none of them.

    `validate_destination` is called with each file before any is replaced.
    """
    format_name = resolve_export_format(path, format)
    selection = ExportSelection(termbase, languages, approved_only)
    if format_name in _BILINGUAL_FORMATS and not selection.languages:
        raise InputError(f"The format {format_name} needs a target language, and the glossary has none yet.")
    with StagedOutput() as output:
        FORMATS[format_name](selection, Path(path), output)
        for file in output.files:
            validate_destination(Path(file))
    is_lossless = format_name in _LOSSLESS_FORMATS and not (languages or approved_only)
    record_export(termbase, output.files, output.codes, selection.revision if is_lossless else "")
    omissions = [ExportOmission(reason, terms) for reason, terms in selection.omissions.items()]
    return ExportReport(format_name, output.files, selection.languages, len(selection), omissions)
