import shlex
from collections.abc import Iterable
from typing import Any

import click

from termgate.cli.options import pass_workspace, source_option
from termgate.cli.output import print_json, print_stderr, print_stdout
from termgate.editing.concept_merge import merge_concepts
from termgate.editing.concepts import (
    ConceptEdit,
    add_concept,
    delete_concepts,
    edit_concept,
    find_homographs,
    normalize_concept_edit,
    undelete_concept,
)
from termgate.errors import InputError
from termgate.model import Concept
from termgate.termbase import Termbase
from termgate.termbase.lookup import get_translation, resolve_concept
from termgate.termbase.senses import PARTS_OF_SPEECH
from termgate.termbase.validation import validate_form_text
from termgate.workspace import Workspace


@click.group("concept")
def run_concept_command() -> None:
    """Add, show, edit, merge or delete concepts.

    TERM is a source term, or a concept's id where a term has several meanings.

    \b
      termgate concept add scar --definition "A mark left by a wound" --form de=Narbe
      termgate concept edit filler --definition "A gel injected to add volume"
      termgate concept merge "nose job" --into rhinoplasty
    """


def _serialize_concept(concept: Concept) -> dict[str, object]:
    return {
        "id": concept.id,
        "term": concept.term,
        "synonyms": concept.names[1:],
        "definition": concept.definition,
        "category": concept.category,
        "part_of_speech": concept.get_note("partOfSpeech"),
        "do_not_translate": concept.do_not_translate,
        "case_sensitive": concept.case_sensitive,
        "translations": [get_translation(concept, language) for language in concept.slots],
    }


def _print_concept(concept: Concept, as_json: bool) -> None:
    if as_json:
        print_json(_serialize_concept(concept))
        return
    flags = {"do not translate": concept.do_not_translate, "case-sensitive": concept.case_sensitive}
    lines = {
        "synonyms": ", ".join(concept.names[1:]),
        "definition": concept.definition,
        "category": concept.category,
        "word class": concept.get_note("partOfSpeech"),
        "flags": ", ".join(name for name, is_set in flags.items() if is_set),
    }
    for language in concept.slots:
        active_translation = get_translation(concept, language)
        origin = (
            f"{active_translation.origin}, stale until the next fill"
            if active_translation.stale
            else active_translation.origin
        )
        lines[language] = (
            f"{', '.join([active_translation.form, *active_translation.admitted])} ({origin})"
            if active_translation.form
            else f"({active_translation.state})"
        )
    print_stdout(f"{concept.term} ({concept.id})")
    for name, text in lines.items():
        if text:
            print_stdout(f"  {name:<11}{text}")


@run_concept_command.command("show")
@click.argument("term")
@pass_workspace
def run_concept_show_command(workspace: Workspace, term: str, as_json: bool) -> None:
    """Show a concept with its translations in every language.

    For one language's translation alone, as in a script, use `lookup`. To list the translations that people set, use
    `override list`.
    """
    _print_concept(resolve_concept(workspace.open(), term), as_json)


@run_concept_command.command("add")
@click.argument("term")
@click.option("--definition", metavar="TEXT", help="What it means.")
@click.option(
    "--form",
    "forms",
    metavar="LANG=TEXT",
    multiple=True,
    help="An approved translation. The first for a language is preferred.",
)
@click.option("--synonym", "add_synonyms", metavar="TEXT", multiple=True)
@click.option("--category", metavar="TEXT")
@click.option(
    "--part-of-speech", type=click.Choice(PARTS_OF_SPEECH), help="`check` requires the translation only in this use."
)
@click.option("--do-not-translate", is_flag=True)
@click.option("--case-sensitive", is_flag=True)
@source_option
@pass_workspace
def run_concept_add_command(
    workspace: Workspace, forms: tuple[str, ...], source: str | None, as_json: bool, **fields: Any
) -> None:
    """Add one concept. The next fill translates it into the languages that it lacks.

    With --from, the glossary is created if necessary, and gains the languages of the translations.
    """
    translations: dict[str, list[str]] = {}
    for form in forms:
        language, separator, text = form.partition("=")
        if not separator:
            raise InputError(f"--form takes a language and a text, as in de=Narbe, not {form[:80]!r}.")
        translations.setdefault(language.strip(), []).append(validate_form_text(text))
    edit = normalize_concept_edit(ConceptEdit(**fields))
    termbase = (not source and workspace.find_termbase()) or workspace.save_termbase(
        workspace.draft_termbase(source, list(translations))
    )
    _print_concept(concept := add_concept(termbase, edit, translations, actor=workspace.actor), as_json)
    _print_merge_hints(termbase, concept, concept.names)


def _print_merge_hints(termbase: Termbase, concept: Concept, names: Iterable[str]) -> None:
    for name, other in find_homographs(termbase, names, concept.id):
        merge = shlex.join(["termgate", "concept", "merge", other.id, "--into", concept.id])
        print_stderr(f"{name!r} also names the concept {other.term!r}. If the two mean the same: {merge}")


@run_concept_command.command("edit")
@click.argument("name", metavar="TERM")
@click.option("--term", metavar="TEXT", help="A new source term.")
@click.option("--definition", metavar="TEXT", help='What it means; "" erases it.')
@click.option("--category", metavar="TEXT")
@click.option(
    "--part-of-speech",
    type=click.Choice([*PARTS_OF_SPEECH, ""]),
    metavar="NAME",
    help='noun, verb, adjective or adverb; "" removes it. `check` requires the translation only in this use.',
)
@click.option("--add-synonym", "add_synonyms", metavar="TEXT", multiple=True)
@click.option("--remove-synonym", "remove_synonyms", metavar="TEXT", multiple=True)
@click.option("--do-not-translate/--translate", default=None)
@click.option("--case-sensitive/--no-case-sensitive", default=None)
@pass_workspace
def run_concept_edit_command(workspace: Workspace, name: str, as_json: bool, **fields: Any) -> None:
    """Change a concept.

    After a new term or definition, machine translations stay active until the next fill replaces them.
    """
    if all(value in (None, ()) for value in fields.values()):
        raise InputError("Say what to change, for example --definition TEXT.")
    concept = edit_concept(termbase := workspace.open(), name, ConceptEdit(**fields), actor=workspace.actor)
    _print_concept(concept, as_json)
    _print_merge_hints(termbase, concept, filter(None, [fields["term"], *fields["add_synonyms"]]))


@run_concept_command.command("merge")
@click.argument("term")
@click.option("--into", metavar="TERM", required=True, help="The concept that stays.")
@pass_workspace
def run_concept_merge_command(workspace: Workspace, term: str, into: str, as_json: bool) -> None:
    """Make TERM a synonym of another concept.

    That concept gets its translations, overrides, rejections and history. If a merge is interrupted, repeat it.
    """
    _print_concept(merge_concepts(workspace.open(), term, into, actor=workspace.actor), as_json)


@run_concept_command.command("delete")
@click.argument("terms", metavar="TERM...", nargs=-1, required=True)
@pass_workspace
def run_concept_delete_command(workspace: Workspace, terms: tuple[str, ...], as_json: bool) -> None:
    """Delete concepts with all their translations."""
    deleted = delete_concepts(workspace.open(), terms, actor=workspace.actor)
    if as_json:
        print_json([_serialize_concept(concept) for concept in deleted])
        return
    for concept in deleted:
        print_stdout(f"Deleted {concept.term}. To restore it: termgate concept undelete {concept.id}")


@run_concept_command.command("undelete")
@click.argument("term")
@pass_workspace
def run_concept_undelete_command(workspace: Workspace, term: str, as_json: bool) -> None:
    """Restore a deleted concept."""
    _print_concept(undelete_concept(workspace.open(), term, actor=workspace.actor), as_json)
