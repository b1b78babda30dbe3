"""`termgate match`"""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from termgate.cli.check_helpers import resolve_termbase, terms_option
from termgate.cli.options import approved_only_option, pass_workspace, source_option, targets_option
from termgate.cli.output import print_json, print_stderr, print_stdout
from termgate.languages.normalization import clean_text
from termgate.workspace import Workspace

if TYPE_CHECKING:
    from termgate.matching.file_match import FileMatch


@click.command("match")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, allow_dash=True))
@targets_option
@source_option
@approved_only_option
@click.option("--prompt", is_flag=True, help="Print a block for a translation prompt.")
@terms_option
@pass_workspace
def run_match_command(
    workspace: Workspace,
    as_json: bool,
    file: str,
    targets: list[str],
    prompt: bool,
    terms: str | None,
    source: str | None,
    approved_only: bool,
) -> None:
    """Find the glossary's terms in a FILE (- for standard input), with their translations in one language.

    FILE is a document, a translation file or plain text. Code and markup are not searched. For a translation, its
    source is searched.
    """
    from termgate.formats.catalogs import find_source_file
    from termgate.matching import Matcher, prompt_block
    from termgate.matching.file_match import match_file
    from termgate.matching.path_check import get_single_target

    language = get_single_target(targets)
    matcher = Matcher.load(resolve_termbase(workspace, terms, targets), language, save=not (terms or workspace.stack))
    if (source_path := find_source_file(file, matcher.source)) != Path(file):
        print_stderr(f"Searching {source_path}, which has its source text.")
    matches = match_file(matcher, source_path)
    if as_json:
        print_json(
            {"language": matcher.language, "matches": matches, "prompt": prompt_block(matches) if prompt else None}
        )
        return
    if output := prompt_block(matches) if prompt else "\n".join(map(_format_match, matches)):
        print_stdout(output)
    print_stderr(f"Matches: {len(matches):,}. Concepts: {len({match.concept for match in matches}):,}.")


def _format_position(match: FileMatch) -> str:
    if match.column:
        return f"{match.line}:{match.column}:"
    key = f" [{clean_text(match.key[:200])[:60]}]" if match.key else ""
    return f"{match.line or match.location}:{key}"


def _format_match(match: FileMatch) -> str:
    matched_text = clean_text(match.text)
    remarks = {
        f"term: {match.term}": matched_text.lower() != match.term.lower(),
        "forbidden in the source": match.source_forbidden,
        "not approved": match.form and not match.approved,
        "do not translate": match.do_not_translate,
        f"also: {', '.join(match.admitted)}": match.admitted,
        f"never: {', '.join(match.forbidden)}": match.forbidden,
        **{f"has {clean_text(inner.text)} → {inner.form}": inner.form for inner in match.inner},
    }
    annotations = "; ".join(remark for remark, applies in remarks.items() if applies)
    return f"{_format_position(match)} {matched_text} → {match.form or '(no translation)'}" + (
        f"  ({annotations})" if annotations else ""
    )
