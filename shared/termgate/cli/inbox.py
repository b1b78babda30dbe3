"""`termgate inbox`"""

from collections import Counter
from collections.abc import Sequence

import click

from termgate.cli.options import pass_workspace
from termgate.cli.output import print_json, print_stdout, print_table
from termgate.cli.usage_report import format_usage_counts
from termgate.editing import candidate_acceptance
from termgate.errors import InputError
from termgate.termbase import term_candidates
from termgate.termbase.term_candidates import CandidateState, TermCandidate
from termgate.workspace import Workspace


class _DefaultListCommandGroup(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        has_subcommand = args and (not args[0].startswith("-") or args[0] in ctx.help_option_names)
        return super().parse_args(ctx, args if has_subcommand else ["list", *args])


@click.group("inbox", cls=_DefaultListCommandGroup)
def run_inbox_command() -> None:
    """Accept or dismiss discovered terms. With no command, list them.

    \b
      termgate inbox accept "thread lift" rhinoplasty
      termgate inbox accept "nose job" --synonym-of rhinoplasty
      termgate inbox dismiss "opening hours"
    """


def print_term_candidates(items: Sequence[TermCandidate]) -> None:
    header = ("Term", "Count", "Synonym of?", "Translations", "Definition or context")
    tags = Counter(tag for item in items for tag in item.usage)
    rows = [
        (
            item.term + "".join(f" ({synonym})" for synonym in item.synonyms),
            item.count,
            ", ".join(other.term for other in item.similar),
            ", ".join(
                f"{tag} {item.usage[tag][0].attested_text}" for tag, _ in tags.most_common(2) if tag in item.usage
            ),
            _truncate_text(" | ".join([item.definition, *item.senses]) or item.context),
        )
        for item in items
    ]
    column_indexes = [index for index in range(len(header)) if index not in (2, 3) or any(row[index] for row in rows)]
    print_table([header[index] for index in column_indexes], ([row[index] for index in column_indexes] for row in rows))


def _truncate_text(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= 100 else f"{text[:99]}…"


@run_inbox_command.command("list")
@click.option("--state", type=click.Choice(["waiting", "accepted", "dismissed"]), default="waiting")
@click.option("--search", default="", metavar="TEXT", help="Only terms that contain this text.")
@click.option("--limit", type=click.IntRange(0), default=50, show_default=True, help="0 lists them all.")
@click.option("--offset", type=click.IntRange(0), default=0, help="Skip this many.")
@pass_workspace
def run_candidate_list_command(
    workspace: Workspace, as_json: bool, state: CandidateState, search: str, limit: int, offset: int
) -> None:
    """List terms, best first."""
    listing = term_candidates.list_candidates(
        workspace.open(), state=state, search=search, offset=offset, limit=limit or None
    )
    if as_json:
        print_json(listing)
    elif listing.items:
        print_term_candidates(listing.items)
        if (end := offset + len(listing.items)) < listing.total:
            print_stdout(f"\n{offset + 1:,} to {end:,} of {listing.total:,}. For more, pass --offset {end}.")
    else:
        print_stdout(f"No {'more ' if listing.total else ''}{state} terms.")


@run_inbox_command.command("show")
@click.argument("term")
@pass_workspace
def run_candidate_show_command(workspace: Workspace, as_json: bool, term: str) -> None:
    """Show a term's definition, context, pages and existing translations."""
    [item] = term_candidates.get_candidates(workspace.open(), [term])
    if as_json:
        return print_json(item)
    print_stdout(f"{item.term}: {item.state}; count {item.count:,}; found by {item.found_by}")
    similar = [f"{other.term} ({other.id})" for other in item.similar]
    fields = {
        "part of speech": [item.part_of_speech],
        "abbreviation": item.synonyms,
        "definition": [item.definition, *item.senses],
        "context": [item.context],
        "synonym of?": similar,
        "page": item.pages,
    }
    for title, values in fields.items():
        for value in filter(None, values):
            print_stdout(f"  {title}: {value}")
    for language, usage in sorted(item.usage.items()):
        print_stdout(f"  {language}: {format_usage_counts(usage)}")
    return None


@run_inbox_command.command("accept")
@click.argument("terms", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Every pending term with one sense and no possible synonym.")
@click.option("--as", "wording", metavar="TERM", help="Add it with this spelling.")
@click.option("--definition", help="Replace the drafted definitions.")
@click.option("--synonym-of", metavar="TERM", help="Add it to this concept, instead of as a new one.")
@pass_workspace
def run_candidate_accept_command(
    workspace: Workspace,
    as_json: bool,
    terms: tuple[str, ...],
    everything: bool,
    wording: str | None,
    definition: str | None,
    synonym_of: str | None,
) -> None:
    """Add terms to the glossary, one concept for each sense.

    This activates no translation. For that, run `termgate approve` or `termgate fill` next.
    """
    termbase, actor = workspace.open(), workspace.actor
    names = _validate_term_selection(terms, everything) or [
        i.id for i in term_candidates.list_candidates(termbase, limit=None).items if not (i.similar or i.senses)
    ]
    if (wording, definition, synonym_of) == (None, None, None):
        accepted_candidates = candidate_acceptance.accept_candidates(termbase, names, actor=actor)
    elif len(terms) == 1:
        accepted_candidates = [
            candidate_acceptance.accept_candidate(
                termbase, terms[0], actor=actor, term=wording, definition=definition, synonym_of=synonym_of
            )
        ]
    else:
        raise InputError("--as, --definition and --synonym-of take one term at a time.")
    _print_result(accepted_candidates, as_json, "Accepted")
    if everything and not as_json and (pending_count := term_candidates.list_candidates(termbase, limit=0).total):
        print_stdout(f"Left {pending_count:,} with several senses or a possible synonym: see `termgate inbox`.")
    if not as_json and any(item.usage for item in accepted_candidates):
        print_stdout("To activate their clear translations, run `termgate approve`.")


@run_inbox_command.command("dismiss")
@click.argument("terms", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Every pending term.")
@pass_workspace
def run_candidate_dismiss_command(
    workspace: Workspace, as_json: bool, terms: tuple[str, ...], everything: bool
) -> None:
    """Dismiss terms. They are not proposed again."""
    termbase = workspace.open()
    names = _validate_term_selection(terms, everything) or [
        item.id for item in term_candidates.list_candidates(termbase, limit=None).items
    ]
    _print_result(term_candidates.dismiss_candidates(termbase, names), as_json, "Dismissed")


@run_inbox_command.command("restore")
@click.argument("terms", nargs=-1, required=True)
@pass_workspace
def run_candidate_restore_command(workspace: Workspace, as_json: bool, terms: tuple[str, ...]) -> None:
    """Put dismissed terms back in the inbox."""
    _print_result(term_candidates.restore_candidates(workspace.open(), terms), as_json, "Restored")


def _validate_term_selection(terms: Sequence[str], select_all: bool) -> list[str]:
    if bool(terms) == select_all:
        raise InputError("Name the terms, or pass --all.")
    return list(terms)


def _print_result(items: list[TermCandidate], as_json: bool, verb: str) -> None:
    if as_json:
        print_json(items)
    else:
        print_stdout(
            f"{verb}: " + (", ".join(item.term for item in items) if 0 < len(items) <= 10 else f"{len(items):,} terms")
        )
