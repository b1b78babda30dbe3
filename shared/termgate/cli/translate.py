"""`termgate translate`"""

from pathlib import Path
from typing import TYPE_CHECKING

import click
import msgspec

from termgate.cli.check_helpers import resolve_termbase, terms_option
from termgate.cli.options import (
    approved_only_option,
    budget_option,
    dry_run_option,
    no_cache_option,
    pass_workspace,
    source_option,
    targets_option,
)
from termgate.cli.output import format_usd, print_json, print_stderr, print_stdout, show_progress
from termgate.errors import InputError
from termgate.files import STANDARD_STREAM, describe_path, read_text, write_atomically
from termgate.workspace import Workspace

if TYPE_CHECKING:
    from termgate.translation.translate import TranslationReport

_SEGMENTS_SUFFIX = ".json"
_SUFFIXES_BY_FORMAT = {"text": ".txt", "markdown": ".md", "html": ".html", "segments": _SEGMENTS_SUFFIX}


@click.command("translate")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, allow_dash=True))
@targets_option
@source_option
@click.option("--output", metavar="PATH", help="Where to write, with {lang} for the language; - for standard output.")
@click.option("--overwrite", is_flag=True, help="Replace existing output files.")
@click.option("--format", "format_name", type=click.Choice(list(_SUFFIXES_BY_FORMAT)), help="[default: by suffix]")
@approved_only_option
@terms_option
@budget_option
@no_cache_option
@dry_run_option
@pass_workspace
def run_translate_command(
    workspace: Workspace,
    as_json: bool,
    file: str,
    targets: list[str],
    source: str | None,
    output: str | None,
    overwrite: bool,
    format_name: str | None,
    approved_only: bool,
    terms: str | None,
    budget: float | None,
    no_cache: bool,
    dry_run: bool,
) -> None:
    """Translate FILE with the glossary's terms, and verify each segment.

    FILE is text, Markdown, HTML, subtitles, or a JSON array of segments; - is standard input. guide.md is written to
    guide.de.md. The model is [models.translator]. If a run stops, the same command resumes it.

    The exit status is 1 if a term is still missing or a segment is not translated.
    """
    from termgate.formats.documents.reader import MAX_TEXT_BYTES
    from termgate.matching import Matcher
    from termgate.providers.prompts.translate import TRANSLATE_INSTRUCTIONS
    from termgate.translation.session import TranslatorSession
    from termgate.translation.translate import TranslationOperation

    suffix = _SUFFIXES_BY_FORMAT[format_name] if format_name else _detect_suffix(file)
    text, is_segment_list = read_text(file, limit=MAX_TEXT_BYTES), suffix == _SEGMENTS_SUFFIX
    termbase = resolve_termbase(workspace, terms, targets)
    languages = list(dict.fromkeys(map(termbase.resolve_language, targets)))
    output_paths = _resolve_output_paths(file, termbase.glossary.source, languages, output, overwrite)
    matchers = [Matcher.load(termbase, tag, save=not (terms or workspace.stack or dry_run)) for tag in languages]
    operation = (
        TranslationOperation(matchers, _decode_segments(file, text))
        if is_segment_list
        else TranslationOperation(matchers, [text], suffix)
    )
    with TranslatorSession(
        workspace, termbase.glossary, TRANSLATE_INSTRUCTIONS, budget=budget, use_cache=not no_cache, dry_run=dry_run
    ) as session:
        if dry_run:
            estimate = operation.estimate_cost(session)
            summary = (
                f"Segments: {estimate.segments:,}. Terms: {estimate.terms:,}. Estimated cost, without retries: "
                f"{format_usd(estimate.cost)} of a budget of {format_usd(estimate.budget)}."
            )
            return print_json(estimate) if as_json else print_stdout(summary)
        with show_progress("Segments") as update_progress:
            report = operation.run_translation(session, update_progress)
    if as_json:
        print_json(report)
    if report.outcome != "complete":
        resume_hint = "" if no_cache else " Run the same command to resume: no response is requested twice."
        print_stderr(f"Error: {report.message} Spent {format_usd(report.cost)}; nothing was written.{resume_hint}")
        raise SystemExit(1)
    for language, texts in report.translations.items():
        content = msgspec.json.format(msgspec.json.encode(texts)) + b"\n" if is_segment_list else str(texts[0]).encode()
        if output_paths[language] != STANDARD_STREAM:
            with write_atomically(Path(output_paths[language])) as temp_path:
                temp_path.write_bytes(content)
            print_stderr(f"Wrote {output_paths[language]}.")
        elif not as_json:
            click.echo(content, nl=False)
    _print_summary(report, describe_path(file), is_segment_list)
    raise SystemExit(0 if report.passed else 1)


def _detect_suffix(file: str) -> str:
    from termgate.formats.documents.reader import TEXT_DOCUMENT_SUFFIXES

    suffix = Path(file).suffix.lower() or ".txt"
    if suffix not in (*TEXT_DOCUMENT_SUFFIXES, _SEGMENTS_SUFFIX):
        raise InputError(f"Cannot translate {suffix} files. Give text, Markdown, HTML, subtitles or a JSON array.")
    return suffix


def _decode_segments(file: str, text: str) -> list[str]:
    try:
        return msgspec.json.decode(text, type=list[str])
    except msgspec.DecodeError as error:
        raise InputError(f"{describe_path(file)} must be a JSON array of strings: {error}.") from error


def _resolve_output_paths(
    file: str, source: str, languages: list[str], template: str | None, overwrite: bool
) -> dict[str, str]:
    """Return each language's output path, validated before any cost is incurred."""
    if not template:
        path = Path(file)
        default_name = f"{path.stem.removesuffix(f'.{source}')}.{{lang}}{path.suffix}"
        template = file if file == STANDARD_STREAM else str(path.with_name(default_name))
    if len(languages) > 1 and "{lang}" not in template:
        raise InputError("For several languages, --output must contain {lang}, as in docs/{lang}/guide.md.")
    paths = {language: template.replace("{lang}", language) for language in languages}
    for path in (Path(name) for name in paths.values() if name != STANDARD_STREAM):
        if path.is_dir() or not path.parent.is_dir():
            raise InputError(f"Cannot write {path}: --output must name a file in an existing directory.")
        if path.resolve() == Path(file).resolve():
            raise InputError(f"{path} is the source file. Choose another --output.")
        if path.is_file() and not overwrite:
            raise InputError(f"{path} exists. Pass --overwrite to replace it, or choose another --output.")
    return paths


def _print_summary(report: TranslationReport, name: str, is_segment_list: bool) -> None:
    for label, issues in (("note: ", report.exemptions), ("", report.issues)):
        for issue in issues:
            location = f" segment {issue.index + 1}" if is_segment_list else issue.line
            print_stderr(f"{name}:{location}: [{issue.language}] {label}{issue.message}")
    for language, terms in report.untranslated_terms.items():
        overflow = f" and {len(terms) - 8:,} more" * (len(terms) > 8)
        print_stderr(f"Terms with no translation in {language}, so not checked: {', '.join(terms[:8])}{overflow}.")
    print_stderr(
        f"Segments: {report.segments:,}. Terms checked: {report.terms:,}. Issues: {len(report.issues):,}. "
        f"Cost: {format_usd(report.cost)}."
    )
