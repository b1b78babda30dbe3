"""The --columns option, which overrides the detected roles of a table's columns."""

from collections.abc import Sequence

from termgate.errors import InputError
from termgate.formats.glossaries.columns import TableColumn, parse_column_title, parse_header
from termgate.formats.glossaries.parsed_glossary import ParsedGlossary, try_canonicalize_tag


def parse_columns_option(option: str, parsed_glossary: ParsedGlossary) -> None:
    """Parse `option`: either a specification for every column (`term,de`) or for some titles (`SE=sv`)."""
    parts = [part.strip().rpartition("=") for part in option.split(",")]
    parsed_glossary.title_overrides = {
        title.strip().casefold(): column_spec.strip() for title, separator, column_spec in parts if separator
    }
    parsed_glossary.column_specs = [column_spec or "-" for _, separator, column_spec in parts if not separator]
    if parsed_glossary.title_overrides and parsed_glossary.column_specs:
        raise InputError("--columns names each column (term,de) or some titles (SE=sv), not both.")


def get_positional_columns(parsed_glossary: ParsedGlossary) -> list[TableColumn]:
    return [
        _parse_column_spec(column_spec, column_spec, parsed_glossary) for column_spec in parsed_glossary.column_specs
    ]


def resolve_header_columns(
    cells: Sequence[str], sample: Sequence[Sequence[str]], parsed_glossary: ParsedGlossary
) -> list[TableColumn]:
    """Parse the header `cells` and apply the title overrides of --columns."""
    return [
        apply_title_override(resolved_column, parsed_glossary)
        for resolved_column in parse_header(cells, sample, parsed_glossary.source, parsed_glossary.known_languages)
    ]


def apply_title_override(resolved_column: TableColumn, parsed_glossary: ParsedGlossary) -> TableColumn:
    return (
        _parse_column_spec(resolved_column.title, column_spec, parsed_glossary)
        if (column_spec := parsed_glossary.title_overrides.get(resolved_column.title.casefold()))
        else resolved_column
    )


def validate_title_overrides(columns: Sequence[TableColumn], parsed_glossary: ParsedGlossary) -> None:
    if missing_titles := parsed_glossary.title_overrides.keys() - {
        resolved_column.title.casefold() for resolved_column in columns
    }:
        raise InputError(
            f"--columns names the title {min(missing_titles)!r}, which the header of {parsed_glossary.name} lacks."
        )


def _parse_column_spec(title: str, column_spec: str, parsed_glossary: ParsedGlossary) -> TableColumn:
    resolved_column = parse_column_title(
        "ignore" if column_spec == "-" else column_spec, [parsed_glossary.source, *parsed_glossary.known_languages]
    )
    if resolved_column.role == "unknown" and not try_canonicalize_tag(column_spec):
        raise InputError(f"--columns: {column_spec[:40]!r} is no language, and no title such as term or definition.")
    if resolved_column.role == "unknown" or (
        column_spec in ("id", "no") and column_spec in parsed_glossary.known_languages
    ):
        resolved_column = TableColumn(title, "term", column_spec)
    parsed_glossary.resolved_titles.add(title)
    return resolved_column._replace(title=title)
