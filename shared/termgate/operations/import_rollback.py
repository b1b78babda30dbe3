"""Undo an import, and remove the languages that it added."""

from itertools import chain

from termgate.importing.undo import UndoReport, revert_import
from termgate.operations.removal import TOMBSTONE_MARKER, remove_language
from termgate.storage import iter_pages
from termgate.termbase import Termbase
from termgate.termbase.export_log import record_languages


def undo_import(termbase: Termbase, import_id: str | None = None, *, actor: str, dry_run: bool = False) -> UndoReport:
    """Revert `import_id` (default: the latest import). A language is kept if it has data or a run has filled it."""
    report = revert_import(termbase, import_id, actor=actor, dry_run=dry_run)
    if not dry_run:
        report.removed_languages = _remove_unused_languages(termbase, report.record.languages, actor)
    return report


def _remove_unused_languages(termbase: Termbase, languages: list[str], actor: str) -> list[str]:
    unused_languages = [tag for tag in languages if tag in termbase.glossary.languages]
    items = chain.from_iterable(iter_pages(termbase.store, termbase.concepts.collection) if unused_languages else ())
    for item in (item for item in items if TOMBSTONE_MARKER not in item.data or b'"checked"' in item.data):
        concept = termbase.concepts.decode_record(item.data)
        used_languages = {tag for tag, slot in concept.slots.items() if any(form.checked for form in slot.forms)}
        if not concept.deleted:
            used_languages.update(
                tag for tag, slot in concept.slots.items() if slot.forms or slot.rejected or slot.evidence
            )
            used_languages.update(proposal.language for proposal in concept.proposals)
        if not (unused_languages := [tag for tag in unused_languages if tag not in used_languages]):
            break
    if unused_languages:
        remove_language(termbase, *unused_languages, actor=actor)
        record_languages(termbase, drop=unused_languages)
    return unused_languages
