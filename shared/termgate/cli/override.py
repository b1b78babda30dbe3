from collections.abc import Callable, Iterator, Sequence
from typing import Any

import click

from termgate.cli.options import pass_workspace, targets_option
from termgate.cli.output import print_json, print_stderr, print_stdout, print_table
from termgate.editing import Action, apply_term_correction
from termgate.editing.concepts import ConceptEdit, edit_concept
from termgate.gate.active_translations import get_active_translations
from termgate.languages.normalization import is_same_form
from termgate.model import OVERRIDE, Concept, Slot
from termgate.termbase.lookup import Translation, resolve_concept
from termgate.workspace import Workspace


@click.group("override")
def run_override_command() -> None:
    """Set, forbid or remove translations manually.

    An override outranks every other translation, and survives runs, imports, resets and retirements.
    TERM is a source term, or a concept's id where a term has several meanings.

    \b
      termgate override set Botox --to ja ボトックス
      termgate override forbid filler --to de Spachtelmasse
      termgate override do-not-translate HydraFacial
    """


def _add_slot_options(function: Callable[..., None]) -> Callable[..., None]:
    function = click.option("--comment", default="", help="Why, for the history.")(pass_workspace(function))
    return click.option("--to", "language", metavar="LANG", required=True, help="The translation's language.")(function)


def _apply_slot_edit(
    workspace: Workspace, action: Action, forms: Sequence[str], term: str, language: str, comment: str, as_json: bool
) -> None:
    termbase = workspace.open()
    previous_concept = resolve_concept(termbase, term)
    active_translation = apply_term_correction(
        termbase, previous_concept.id, language, action, forms, actor=workspace.actor, comment=comment
    )
    if as_json:
        print_json(active_translation)
    else:
        _print_slot(active_translation)
    for effect in _iter_side_effects(action, forms, previous_concept, active_translation):
        (print_stderr if as_json else print_stdout)(f"  {effect}")


def _iter_side_effects(
    action: Action, forms: Sequence[str], previous_concept: Concept, active_translation: Translation
) -> Iterator[str]:
    """Yield notes on what the resulting slot does not show: deactivated translations, and variants that
    remain active.
    """
    allowed = [active_translation.form, *active_translation.admitted] if active_translation.form else []
    if action == "remove" and not forms:
        stored = previous_concept.slots.get(active_translation.language, Slot()).forms
        yield "removed: " + ", ".join(f.text for f in stored if f.origin == OVERRIDE and f.status != "forbidden")
    if action == "admit" and not active_translation.form:
        yield "the variant is kept, and becomes active once there is a preferred translation"
    if action not in ("forbid", "reject"):
        return
    if deactivated_forms := [
        form.text
        for form in get_active_translations(previous_concept, active_translation.language).allowed_forms
        if form.text not in allowed
    ]:
        hint = " (if only the capitals were wrong, `override set` the right spelling)"
        yield f"no longer active: {', '.join(deactivated_forms)}" + hint * (
            action == "forbid" and forms[0].strip() not in deactivated_forms
        )
    if active_variants := [text for text in allowed if is_same_form(text, forms[0], active_translation.language)]:
        yield f"still active, with a different spelling: {', '.join(active_variants)}"


def _print_slot(active_translation: Translation) -> None:
    missing_text = (
        "no translation; the next `termgate fill` tries it"
        if active_translation.state == "open"
        else f"no translation ({active_translation.state})"
    )
    print_stdout(
        f"{active_translation.term} → {active_translation.language}: "
        + (f"{active_translation.form} ({active_translation.origin})" if active_translation.form else missing_text)
    )
    for title, texts in (("admitted", active_translation.admitted), ("forbidden", active_translation.forbidden)):
        if texts:
            print_stdout(f"  {title}: {', '.join(texts)}")


@run_override_command.command("set")
@click.argument("term")
@click.argument("form")
@click.option("--admitted", is_flag=True, help="Allow it as a variant of the preferred translation.")
@_add_slot_options
def run_override_set_command(workspace: Workspace, form: str, admitted: bool, **options: Any) -> None:
    """Make FORM the translation of TERM."""
    _apply_slot_edit(workspace, "admit" if admitted else "override", [form], **options)


@run_override_command.command("remove")
@click.argument("term")
@click.argument("form", required=False)
@_add_slot_options
def run_override_remove_command(workspace: Workspace, form: str | None, **options: Any) -> None:
    """Remove an override. The next-ranked translation becomes active.

    With no FORM, the preferred and admitted overrides are removed, and forbidden translations stay.
    """
    _apply_slot_edit(workspace, "remove", [] if form is None else [form], **options)


def _register_action_command(name: str, action: Action, summary: str) -> None:
    @run_override_command.command(name, help=summary)
    @click.argument("term")
    @click.argument("form")
    @_add_slot_options
    def run_action_command(workspace: Workspace, form: str, **options: Any) -> None:
        _apply_slot_edit(workspace, action, [form], **options)


_register_action_command(
    "forbid",
    "forbid",
    "Forbid one spelling, so that `check` reports it.\n\nTo only discard a wrong suggestion, use `reject`.",
)
_register_action_command("unforbid", "unforbid", "Allow a forbidden translation again.")
_register_action_command(
    "reject",
    "reject",
    "Discard a wrong suggestion, so that `fill` tries again.\n\nTo have `check` report it, use `forbid`.",
)
_register_action_command("unreject", "lift", "Lift a rejection.")


@run_override_command.command("do-not-translate")
@click.argument("term")
@click.option("--off", is_flag=True, help="Remove the flag.")
@pass_workspace
def do_not_translate(workspace: Workspace, term: str, off: bool, as_json: bool) -> None:
    """Keep TERM as it is in every language that has no override."""
    concept = edit_concept(workspace.open(), term, ConceptEdit(do_not_translate=not off), actor=workspace.actor)
    if as_json:
        print_json({"concept": concept.id, "term": concept.term, "do_not_translate": concept.do_not_translate})
    else:
        print_stdout(f"{concept.term} is {'translated again' if off else 'now kept as it is'}.")


@run_override_command.command("list")
@click.argument("term", required=False)
@targets_option
@pass_workspace
def run_override_list_command(workspace: Workspace, term: str | None, targets: list[str], as_json: bool) -> None:
    """List overrides, rejections and do-not-translate flags.

    For the active translation, whatever its origin, use `lookup`; for all of a concept, `concept show`.
    """
    from termgate.editing.overrides import list_overrides

    overrides = list_overrides(workspace.open(), term, targets)
    if as_json:
        print_json(overrides)
    elif overrides:
        print_table(
            ("Term", "Language", "Translation", "Status"),
            ((o.term, o.language or "all", o.form, o.status) for o in overrides),
        )
    else:
        print_stdout("No overrides.")
