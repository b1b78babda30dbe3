"""Derive the before-images and changesets that the log pages of formats 1 and 2 lack from their decisions."""

import ast
import re
from itertools import batched

from msgspec.structs import replace

from termgate.model import CONSENSUS, IMPORTED, OVERRIDE, ChangeProposal, Concept, DecisionRecord, Slot, TermForm
from termgate.termbase import changesets
from termgate.termbase.before_images import BeforeImage, SourceSnapshot, apply_before_image
from termgate.termbase.concept_history import iter_page_keys, load_log_pages
from termgate.termbase.index import compute_digest
from termgate.termbase.termbase import LogPage, Termbase

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_FIELD_EDIT = re.compile(rf"(?:^|; )(term|definition|category)(?:: (?:“(.*?)”|none) → | ({_QUOTED}) is now )")
_REPLACED_FORM = re.compile(rf"replaces ({_QUOTED})")
_DECLINED_FIELD = re.compile(r"(.+?) “(.*)”, proposed by ")
_MERGED_SOURCE = re.compile(r"(\S+) merged in")
_ORIGIN_BY_ACTION = {"accepted": CONSENSUS, "import": IMPORTED, "override": OVERRIDE, "accept": OVERRIDE}


def migrate_log_pages(termbase: Termbase) -> None:
    for batch in batched((concept for _, concept in termbase.concepts.iter_records()), 1000, strict=False):
        pages, changed_pages = load_log_pages(termbase, (concept.log for concept in batch)), dict[str, LogPage]()
        for concept in batch:
            chain = {key: pages[key] for key in iter_page_keys(concept.log, pages)}
            changed_pages |= _migrate_chain(termbase, concept, chain)
        termbase.get_table("log", LogPage).put_many(changed_pages)


def _migrate_chain(termbase: Termbase, concept: Concept, chain: dict[str, LogPage]) -> dict[str, LogPage]:
    """Return the changed pages of `chain`, which is newest first."""
    pages, changed_pages = list(chain.values()), {}
    # Only the pages older than the oldest before-image can be of format 1.
    format_1_start = max((index + 1 for index, page in enumerate(pages) if page.replaced), default=0)
    for index, (key, page) in enumerate(chain.items()):
        decisions = [decision for decision in page.decisions if "(as “" not in decision.detail]
        migrated_page = replace(page)
        if decisions and not page.changeset:
            image = replace(page.replaced) if page.replaced else BeforeImage(decisions[0].when, decisions[0].who)
            if index >= format_1_start and not termbase.glossary.created:
                earlier_decisions = [d for older_page in pages[index + 1 :] for d in older_page.decisions[::-1]]
                _add_format_1_values(image, concept, decisions, earlier_decisions)
            _add_format_2_values(image, concept, decisions)
            if page.replaced or image != BeforeImage(image.when, image.who):
                migrated_page.replaced = image
            migrated_page.changeset = _migrate_merge(termbase, concept, decisions[-1])
            if decisions[0].detail.startswith(("undoes the import of ", "Undone: ")):
                migrated_page.reverts = page.reverts or "format-2"
        if migrated_page != page:
            changed_pages[key] = migrated_page
        if migrated_page.replaced:
            concept = apply_before_image(concept, migrated_page.replaced)
    return changed_pages


def _add_format_1_values(
    image: BeforeImage, after: Concept, decisions: list[DecisionRecord], earlier_decisions: list[DecisionRecord]
) -> None:
    source = SourceSnapshot(after.terms, after.definition, after.do_not_translate, after.case_sensitive)
    unchanged_source = replace(source)
    for decision in decisions:
        if decision.language:
            slot = image.slots.get(decision.language) or after.slots.get(decision.language) or Slot()
            if (previous_slot := _build_previous_slot(slot, decision, earlier_decisions)) != slot:
                image.slots[decision.language] = previous_slot
        elif decision.action == "merge":
            source.terms = [after.terms[0], *(form for form in after.terms[1:] if form.text not in decision.forms)]
        for name, text in _parse_field_edits(decision).items():
            source.terms = [replace(after.terms[0], text=text), *source.terms[1:]] if name == "term" else source.terms
            source.definition = text if name == "definition" else source.definition
    image.source = None if source == unchanged_source else source
    actions, is_edit = {d.action for d in decisions}, bool(image.source) or "replaces" in decisions[0].detail
    image.deleted = "delete" in actions
    image.created = "undelete" in actions or not (
        earlier_decisions or is_edit or actions - {"import", "add", "accepted"}
    )


def _build_previous_slot(slot: Slot, decision: DecisionRecord, earlier_decisions: list[DecisionRecord]) -> Slot:
    if decision.action == "reject":
        return replace(slot, rejected=[text for text in slot.rejected if text not in decision.forms])
    if decision.action not in (*_ORIGIN_BY_ACTION, "admit", "forbid"):
        return slot
    origin = _ORIGIN_BY_ACTION.get(decision.action, OVERRIDE)
    forms = [f for f in slot.forms if f.text not in decision.forms or f.is_approved == (origin == CONSENSUS)]
    previous_texts = [ast.literal_eval(quoted) for quoted in _REPLACED_FORM.findall(decision.detail)]
    previous_texts += (
        earlier.forms[0]
        for earlier in earlier_decisions
        if earlier.language == decision.language and earlier.forms and _ORIGIN_BY_ACTION.get(earlier.action) == origin
    )
    if decision.action in _ORIGIN_BY_ACTION and previous_texts and previous_texts[0] not in [f.text for f in forms]:
        forms.insert(0, TermForm(previous_texts[0], origin=origin))
    return replace(slot, forms=forms)


def _add_format_2_values(image: BeforeImage, after: Concept, decisions: list[DecisionRecord]) -> None:
    """Add the previous category and the declined proposals, of which format 2 stored only hashes."""
    declined_proposals = []
    for decision in decisions:
        if image.category is None:
            image.category = _parse_field_edits(decision).get("category")
        if decision.action == "decline" and decision.forms:
            declined_proposals.append(ChangeProposal("form", decision.forms[0], "conflict", decision.language))
        elif decision.action == "decline" and (match := _DECLINED_FIELD.match(decision.detail)):
            field = match[1] if match[1].startswith("note ") else match[1].replace(" ", "_")
            declined_proposals.append(ChangeProposal(field, match[2], "conflict"))
    if declined_proposals and image.proposals is None:
        image.proposals = after.proposals + declined_proposals


def _parse_field_edits(decision: DecisionRecord) -> dict[str, str]:
    edits = _FIELD_EDIT.findall(decision.detail) if decision.action in ("edit", "import") else []
    return {name: ast.literal_eval(quoted) if quoted else text for name, text, quoted in edits}


def _migrate_merge(termbase: Termbase, concept: Concept, decision: DecisionRecord) -> str:
    """If `decision` is either half of a concept merge, add `concept` to the merge's changeset and return its id."""
    if decision.action == "merge" and (match := _MERGED_SOURCE.match(decision.detail)):
        source_id, target_id = match[1], concept.id
    elif decision.action == "delete" and decision.detail.startswith("merged into "):
        source_id, target_id = concept.id, decision.detail.rpartition("(")[2].removesuffix(")")
    else:
        return ""
    key, when = compute_digest(source_id, target_id, size=8), decision.when
    changesets.save_changeset(termbase, changesets.Changeset(key, "merge", "a merge", decision.who, when, when))
    changesets.save_changeset_pages(termbase, key, "0", [changesets.ChangesetPage([source_id, target_id])])
    return key
