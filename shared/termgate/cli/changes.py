"""`termgate changes`"""

import re
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import batched, groupby
from pathlib import Path
from typing import TYPE_CHECKING

import click
import msgspec

from termgate.cli.check_helpers import (
    load_check_settings,
    resolve_termbase,
    terms_option,
)
from termgate.cli.check_output import iter_finding_lines, iter_unchecked_lines
from termgate.cli.options import pass_workspace, source_option, targets_option
from termgate.cli.output import print_stderr, print_stdout
from termgate.errors import InputError
from termgate.languages.language_tags import get_display_name
from termgate.matching.containing_terms import find_stale_containing_terms
from termgate.termbase import Termbase
from termgate.termbase.change_list import SortedChangeList
from termgate.termbase.changes import (
    ConceptRevision,
    TermChange,
    build_modified_time_view,
    diff_revision,
    iter_revisions_since,
    list_modified_since,
    parse_timestamp,
)
from termgate.workspace import Workspace

if TYPE_CHECKING:
    from termgate.matching.reports import FileCheckReport

_ISO_DATE = re.compile(r" *\d{4}(-|[01]\d[0-3]\d(T|$))")
_MARKDOWN_SYNTAX = re.compile(r"[\\`*_\[\]<>|&~#!@$]")


@click.command("changes")
@click.argument("paths", metavar="[PATH]...", nargs=-1)
@click.option(
    "--since",
    metavar="DATE|EXPORT|REV",
    required=True,
    help="A date such as 2027-01-31, an earlier export, or a Git revision.",
)
@click.option("--format", "style", type=click.Choice(["text", "markdown", "json"]), help="[default: text]")
@terms_option
@targets_option
@source_option
@pass_workspace
def run_changes_command(
    workspace: Workspace,
    as_json: bool,
    paths: tuple[str, ...],
    since: str,
    style: str | None,
    terms: str | None,
    targets: list[str],
    source: str | None,
) -> None:
    """List what was added, changed and forbidden in the glossary, and by whom.

    With translation files or directories as PATH, list the strings that those changes put out of date.
    """
    if as_json and style not in (None, "json"):
        raise InputError(f"Pass --json or --format {style}, not both.")
    termbase = resolve_termbase(workspace, terms)
    glossary, save = termbase.glossary, not (terms or workspace.stack)
    tags = list(dict.fromkeys(map(termbase.resolve_language, targets))) or glossary.languages
    changes = click.get_current_context().with_resource(closing(SortedChangeList([glossary.source, *tags])))
    if paths:  # It imports every catalog reader.
        from termgate.matching.file_checkers import PreviousConceptVersions

        previous_concepts = PreviousConceptVersions()
    for revision in load_revisions(workspace, termbase, since, terms, save=save):
        changes.add_changes(diff_revision(revision, glossary.source, tags))
        if paths:
            previous_concepts.add_concept(revision.key, revision.before)
    longer_terms, report = list(find_stale_containing_terms(termbase, changes, save=save)), None
    if paths:
        from termgate.matching.path_check import check_paths

        settings = load_check_settings(workspace)
        report = check_paths(termbase, paths, targets, settings, save=save, former=previous_concepts)
        report.summarize_findings(strict=settings.strict)
    if as_json or style == "json":
        strings: dict[str, object] = {"outdated": report.findings, "unreadable": report.unreadable} if report else {}
        metadata: dict[str, object] = {"glossary": glossary.name, "source": glossary.source, "since": since}
        _print_changes_json(metadata | {"changes": [], "longer_terms": longer_terms} | strings, changes)
    else:
        lines = (_iter_markdown_lines if style == "markdown" else _iter_text_lines)(changes, report)
        for index, text in enumerate(_iter_joined_batches(lines)):
            print_stdout(text if index else text.lstrip("\n"))
        print_stderr(_format_summary(changes, since, report))
        if longer_terms:
            print_stderr("These longer terms still contain a replaced translation, so their strings are not listed:")
            print_stderr(
                "\n".join(
                    f"  {longer_term.term} → {longer_term.language}: {longer_term.form}" for longer_term in longer_terms
                )
            )
    if report and report.unreadable:
        print_stderr("\n".join(f"Error: {file}" for file in report.unreadable))
        raise SystemExit(2)


def load_revisions(
    workspace: Workspace, termbase: Termbase, since: str, terms: str | None, save: bool
) -> Iterator[ConceptRevision]:
    is_file = since == "-" or (Path(since).exists() and not Path(since).is_dir())
    if not is_file and _ISO_DATE.match(since):
        timestamp = parse_timestamp(since)
        if terms:
            raise InputError("An export has no history. With --terms, give --since an earlier export or a revision.")
        modified_ids = list_modified_since(build_modified_time_view(termbase), timestamp, save=save)
        return iter_revisions_since(termbase, modified_ids, timestamp)
    from termgate.tracking import comparison

    if is_file:
        earlier = comparison.read_export(termbase, since)
    elif committed_file := terms or workspace.tracked_file or load_check_settings(workspace).terms:
        earlier = comparison.read_revision(termbase, Path(committed_file), since)
    else:
        raise InputError(
            f"{since[:80]!r} is neither a file nor a date such as 2027-01-31. A Git revision needs a tracked glossary "
            "file or --terms."
        )
    return comparison.iter_revisions_against(termbase, earlier, with_history=not terms)


def _iter_joined_batches(lines: Iterator[str], separator: str = "\n") -> Iterator[str]:
    """Join `lines` in batches of 1,000, to bound both memory use and the number of writes."""
    return map(separator.join, batched(lines, 1000, strict=False))


def _print_changes_json(document: dict[str, object], changes: Iterable[TermChange]) -> None:
    prefix, _, suffix = msgspec.json.format(msgspec.json.encode(document).decode(), indent=2).partition('"changes": [')
    click.echo(prefix + '"changes": [', nl=False)
    for index, text in enumerate(
        _iter_joined_batches((f"\n    {msgspec.json.encode(c).decode()}" for c in changes), ",")
    ):
        click.echo("," * bool(index) + text, nl=False)
    click.echo(f"\n  {suffix}")


def _describe_change(change: TermChange) -> str:
    if change.part == "definition":
        return f"definition: {change.text or '(none)'}"
    if change.was:
        return f"{change.was} → {change.text}"
    return {"synonym": "synonym ", "ban": "the ban on "}.get(change.part, "") + change.text


def _iter_text_lines(changes: SortedChangeList, report: FileCheckReport | None) -> Iterator[str]:
    if report:
        yield from (line for finding in report.findings for line in iter_finding_lines(finding, report))
        return
    for tag, language_changes in groupby(changes, key=lambda change: change.language):
        yield f"\n{get_display_name(tag)} ({tag})"
        for change in language_changes:
            description = (
                change.term if _describe_change(change) == change.term else f"{change.term}: {_describe_change(change)}"
            )
            attribution = ", ".join(filter(None, [change.who, change.when[:10]]))
            yield f"  {change.kind:9}  {description}" + (f"  ({attribution})" if attribution else "")


def _iter_markdown_lines(changes: SortedChangeList, report: FileCheckReport | None) -> Iterator[str]:
    if report:
        for tag in sorted({finding.language for finding in report.findings}):
            yield from _format_table_header(tag, "Location", "Source", "Translation", "To do")
            for finding in (finding for finding in report.findings if finding.language == tag):
                location = f"{finding.path}:{finding.line}" if finding.line else finding.path
                yield _format_table_row(location, finding.source, finding.target, finding.message)
        return
    for tag, language_changes in groupby(changes, key=lambda change: change.language):
        yield from _format_table_header(tag, "Term", "Change", "Wording", "By", "On")
        yield from (
            _format_table_row(change.term, change.kind, _describe_change(change), change.who, change.when[:10])
            for change in language_changes
        )


def _format_table_header(tag: str, *titles: str) -> list[str]:
    return [f"\n## {get_display_name(tag)} ({tag})\n", _format_table_row(*titles), "|" + "---|" * len(titles)]


def _format_table_row(*cells: str) -> str:
    return "| " + " | ".join(_MARKDOWN_SYNTAX.sub(r"\\\g<0>", " ".join(cell.split())) for cell in cells) + " |"


def _format_summary(changes: SortedChangeList, since: str, report: FileCheckReport | None) -> str:
    summary = f"Changes since {since}: {len(changes):,}."
    if report:
        strings = {(finding.path, finding.language, finding.segment, finding.line) for finding in report.findings}
        summary += f" Strings out of date: {len(strings):,} of {report.segments:,}."
    return "\n".join([summary, *(iter_unchecked_lines(report) if report else ())])
