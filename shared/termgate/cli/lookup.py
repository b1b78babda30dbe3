"""`termgate lookup`"""

import click

from termgate.cli.options import approved_only_option, pass_workspace, source_option, targets_option
from termgate.cli.output import print_json, print_stderr, print_stdout
from termgate.languages.normalization import is_same_term
from termgate.termbase.lookup import Translation, find_concepts, get_translation
from termgate.termbase.projection import project_termbase
from termgate.workspace import Workspace

MISSING_TRANSLATION_REASONS = {
    "open": "it is still open",
    "review": "it is waiting for review",
    "exhausted": "its attempts are used up",
    "accepted": "none is approved",
    "closed": "it is closed",
}


@click.command("lookup")
@click.argument("term")
@targets_option
@source_option
@approved_only_option
@pass_workspace
def run_lookup_command(
    workspace: Workspace, as_json: bool, term: str, targets: list[str], source: str | None, approved_only: bool
) -> None:
    """Print the translation of TERM, ignoring case and width. The exit status is 1 if there is none.

    With --from, TERM can be in any language of the glossary. With one language and one concept, only the translation
    goes to standard output, for scripts. For a concept's other fields use `concept show`,
    and for all manual translations `override list`.
    """
    termbase = project_termbase(workspace.open(), source, approved_only)
    languages = [termbase.resolve_language(target) for target in targets] or termbase.glossary.languages
    concepts = find_concepts(termbase, [term])[term]
    translations = [get_translation(concept, language) for concept in concepts for language in languages]
    if as_json:
        print_json(translations)
    elif not concepts:
        print_stderr(f"{term!r} is not in the glossary.")
    elif len(translations) == 1:
        if translations[0].form:
            print_stdout(translations[0].form)
        if not any(is_same_term(term, name, termbase.glossary.source) for name in concepts[0].names):
            print_stderr(f"(for {translations[0].term!r})")
        if remarks := _format_annotations(translations[0]):
            print_stderr(remarks)
    else:
        width = max(map(len, languages), default=0)
        for entry in translations:
            if len(concepts) > 1 and entry.language == languages[0]:
                print_stdout(f"{entry.term} ({entry.definition or entry.concept})")
            print_stdout("  ".join(filter(None, [entry.language.ljust(width), entry.form, _format_annotations(entry)])))
    if not any(entry.form for entry in translations):
        raise SystemExit(1)


def _format_annotations(entry: Translation) -> str:
    remarks = (
        []
        if entry.form
        else [f"no translation in {entry.language}: {MISSING_TRANSLATION_REASONS.get(entry.state, entry.state)}"]
    )
    remarks += [f"also: {', '.join(entry.admitted)}"] * bool(entry.admitted)
    remarks += [f"never: {', '.join(entry.forbidden)}"] * bool(entry.forbidden)
    remarks += ["stale"] * entry.stale
    return f"({'; '.join(remarks)})" if remarks else ""
