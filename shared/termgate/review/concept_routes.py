"""Routes that show, add, edit, merge and delete a concept."""

from collections.abc import Callable
from typing import Annotated

import msgspec
from flask import abort, get_template_attribute, render_template, request
from flask.typing import ResponseReturnValue

from termgate.editing import concepts
from termgate.editing.comments import MAX_COMMENT_LENGTH, SlotComment, add_comments, get_open_questions
from termgate.editing.concept_merge import merge_concepts, preview_merge
from termgate.editing.merge_conflicts import find_merge_conflicts
from termgate.errors import ConflictError
from termgate.gate.active_translations import get_active_translations
from termgate.languages.alternatives import split_alternatives
from termgate.languages.normalization import clean_text
from termgate.model import Concept
from termgate.review.authorization import get_current_reviewer, require_concept_permission
from termgate.review.cases import ReviewCase
from termgate.review.list_routes import get_requested_concept
from termgate.review.overview import GlossarySnapshot, ReviewFilter, SlotSelection, SnapshotProvider
from termgate.review.request_helpers import (
    JsonResponse,
    RecordId,
    build_step_response,
    build_url,
    create_step_recorder,
    has_edit_permission,
    parse_request_body,
    quote_texts,
    require_concept,
)
from termgate.review.review_status import get_language_proposals
from termgate.review.step_recorder import StepRecorder
from termgate.termbase import Termbase
from termgate.termbase.index import compute_digest
from termgate.termbase.usage import UsageExamples, load_examples

MAX_SEARCH_RESULTS = 12
_Reason = Annotated[str, msgspec.Meta(max_length=MAX_COMMENT_LENGTH)]
_OUTDATED_RESPONSE = (
    {"message": "Nothing was done, because this was changed meanwhile. Look at it again.", "reload": True},
    409,
)


class _ConceptRequest(msgspec.Struct):
    id: RecordId


class _UndeleteRequest(_ConceptRequest):
    other_meaning: bool = False


class _PreviewedConceptRequest(_ConceptRequest):
    seen: str = ""
    """The `_hash_preview` value of the preview that the reviewer confirmed."""
    reason: _Reason = ""


class _MergeRequest(_PreviewedConceptRequest, kw_only=True):
    into: RecordId


class _ConceptFieldsRequest(msgspec.Struct, kw_only=True):
    term: str
    synonyms: str = ""
    definition: str = ""
    category: str = ""
    do_not_translate: bool = False
    case_sensitive: bool = False
    other_meaning: bool = False
    """True if the reviewer confirmed that another concept has one of these names."""

    def to_concept_edit(self, old_synonyms: list[str]) -> concepts.ConceptEdit:
        new_synonyms = [text for line in self.synonyms.splitlines() if (text := clean_text(line))]
        return concepts.ConceptEdit(
            term=self.term,
            definition=self.definition,
            category=self.category,
            do_not_translate=self.do_not_translate,
            case_sensitive=self.case_sensitive,
            add_synonyms=[text for text in new_synonyms if text not in old_synonyms],
            remove_synonyms=[text for text in old_synonyms if text not in new_synonyms],
        )


class _AddConceptRequest(_ConceptFieldsRequest, kw_only=True):
    forms: dict[str, str] = {}


class _EditConceptRequest(_ConceptFieldsRequest, kw_only=True):
    id: RecordId
    stamp: RecordId
    reason: _Reason = ""


def search_concepts(termbase: Termbase, snapshot: GlossarySnapshot, excluded_id: str = "") -> list[Concept]:
    search = request.args.get("q", "").strip()[:300]
    keys = SlotSelection(snapshot, ReviewFilter((), search=search)).get_concept_ids() if search else []
    return list(
        termbase.get_concepts(
            [key for key in keys[: MAX_SEARCH_RESULTS + 1] if key != excluded_id][:MAX_SEARCH_RESULTS]
        ).values()
    )


class ConceptController:
    def __init__(self, termbase: Termbase, overview: SnapshotProvider) -> None:
        self._termbase, self._overview = termbase, overview

    def get_routes(self) -> dict[str, Callable[[], ResponseReturnValue]]:
        return {
            "GET /concept": self.render_concept,
            "GET /concept/add": lambda: self._render_form("concept_form.html", concept=None),
            "GET /concept/edit": self.render_edit_form,
            "GET /concept/merge": self.render_merge_form,
            "GET /concept/delete": self.render_delete_form,
            "POST /concept/add": self.handle_add,
            "POST /concept/edit": self.handle_edit,
            "POST /concept/merge": self.handle_merge,
            "POST /concept/delete": self.handle_delete,
            "POST /concept/undelete": self.handle_undelete,
        }

    def render_concept(self) -> str:
        snapshot, concept = self._overview.get_snapshot(), get_requested_concept(self._termbase, include_deleted=True)
        if concept.deleted:
            return render_template("deleted.html", snapshot=snapshot, concepts=[concept], page=None)
        languages = [""] * bool(
            get_language_proposals(concept, "") or get_open_questions(concept, "")
        ) + snapshot.languages
        review_cases = [ReviewCase(concept, tag) for tag in languages if has_edit_permission(tag)]
        return render_template(
            "concept.html", snapshot=snapshot.merge_concept_updates([concept]), concept=concept, cases=review_cases
        )

    def _render_form(self, template: str, **values: object) -> str:
        require_concept_permission()
        return render_template(template, snapshot=self._overview.get_snapshot(), **values)

    def render_edit_form(self) -> str:
        concept = get_requested_concept(self._termbase, include_deleted=True)
        if concept.deleted:  # The concept must be restored before its draft can be recovered.
            return self.render_concept()
        return self._render_form(
            "concept_form.html",
            concept=concept,
            fields_hash=concepts.hash_editable_fields(concept),
            sentences=self._load_sentences(concept.id),
        )

    def render_delete_form(self) -> str:
        concept = get_requested_concept(self._termbase)
        return self._render_form(
            "delete.html",
            concept=concept,
            preview_hash=_hash_preview(concept),
            sentences=self._load_sentences(concept.id),
        )

    def render_merge_form(self) -> str:
        termbase, source = self._termbase, get_requested_concept(self._termbase)
        if request.args.get("into", source.id) == source.id:
            matches = search_concepts(termbase, self._overview.get_snapshot(), source.id)
            return self._render_form("merge.html", concept=source, target=None, matches=matches)
        target, retired_origins = get_requested_concept(termbase, "into"), termbase.glossary.retired
        merged, conflicts = (
            preview_merge(source, target, retired_origins),
            find_merge_conflicts(source, target, retired_origins),
        )
        preview_hash = _hash_preview(source, target)
        return self._render_form(
            "merge.html",
            concept=source,
            target=target,
            merged=merged,
            conflicts=conflicts,
            preview_hash=preview_hash,
            sentences=self._load_sentences(source.id, target.id),
        )

    def handle_add(self) -> ResponseReturnValue:
        require_concept_permission()
        form = parse_request_body(_AddConceptRequest)
        forms = {
            self._termbase.resolve_language(name): split_alternatives(clean_text(text), form.term)
            for name, text in form.forms.items()
            if clean_text(text)
        }
        recorder = create_step_recorder(self._termbase, ["", *forms])
        edit = form.to_concept_edit([])
        if not form.other_meaning and (
            homographs := concepts.find_homographs(recorder, [form.term, *edit.add_synonyms])
        ):
            return _build_homograph_response(homographs, None), 409
        concept = concepts.add_concept(recorder, edit, forms, actor=get_current_reviewer().name)
        return _build_success_response(recorder, f"Added the term {quote_texts(concept.term)}", concept)

    def handle_edit(self) -> ResponseReturnValue:
        require_concept_permission()
        form = parse_request_body(_EditConceptRequest)
        old_concept = require_concept(self._termbase, form.id)
        if concepts.hash_editable_fields(old_concept) != form.stamp:
            last_decisions = [
                decision for decision in self._termbase.list_decisions(old_concept) if not decision.language
            ][-1:]
            change_summary = "".join(f" by {d.who} ({d.detail or d.action})" for d in last_decisions)
            message = (
                f"This term was changed meanwhile{change_summary}. What you typed is kept below: check it, "
                f"and save again."
            )
            return {"message": message, "reload": True}, 409
        edit = form.to_concept_edit(old_concept.names[1:])
        known_names = {name.casefold() for name in old_concept.names}
        new_names = [text for text in (form.term, *edit.add_synonyms) if clean_text(text).casefold() not in known_names]
        if not form.other_meaning and (
            homographs := concepts.find_homographs(self._termbase, new_names, old_concept.id)
        ):
            return _build_homograph_response(homographs, old_concept), 409
        recorder = create_step_recorder(self._termbase)
        concept = concepts.edit_concept(
            recorder, old_concept.id, edit, actor=get_current_reviewer().name, expected_hash=form.stamp
        )
        self._store_reason(concept, form.reason)
        return _build_success_response(recorder, f"Edited the term {quote_texts(concept.term)}", concept)

    def handle_merge(self) -> ResponseReturnValue:
        recorder, form = create_step_recorder(self._termbase), parse_request_body(_MergeRequest)
        source, target = require_concept(self._termbase, form.id), require_concept(self._termbase, form.into)
        if form.seen not in ("", _hash_preview(source, target)):
            return _OUTDATED_RESPONSE
        if source.do_not_translate != target.do_not_translate or find_merge_conflicts(
            source, target, recorder.glossary.retired
        ):
            raise ConflictError("These terms now contradict each other. Reload the page to see how.")
        merged = merge_concepts(recorder, source, target, actor=get_current_reviewer().name)
        self._store_reason(merged, form.reason)
        return _build_success_response(
            recorder, f"Merged {quote_texts(source.term)} into {quote_texts(merged.term)}", merged
        )

    def handle_delete(self) -> ResponseReturnValue:
        recorder, form = create_step_recorder(self._termbase), parse_request_body(_PreviewedConceptRequest)
        if form.seen not in ("", _hash_preview(concept := require_concept(self._termbase, form.id))):
            return _OUTDATED_RESPONSE
        self._store_reason(concept, form.reason)
        concepts.delete_concepts(recorder, [concept], actor=get_current_reviewer().name)
        return _build_success_response(recorder, f"Deleted the term {quote_texts(concept.term)}", concept)

    def handle_undelete(self) -> ResponseReturnValue:
        recorder, form = create_step_recorder(self._termbase), parse_request_body(_UndeleteRequest)
        if (concept := recorder.concepts.get(form.id)) is None:
            abort(404, "There is no such term.")
        if concept.deleted:
            excluded_ids = {
                concept.id,
                *(merge_target.id for merge_target in concepts.find_merge_targets(recorder, concept)),
            }
            homographs = [
                pair for pair in concepts.find_homographs(recorder, concept.names) if pair[1].id not in excluded_ids
            ]
            if homographs and not form.other_meaning:
                return _build_homograph_response(homographs, None), 409
            concept = concepts.undelete_concept(recorder, concept.id, actor=get_current_reviewer().name)
        return _build_success_response(recorder, f"Restored the term {quote_texts(concept.term)}", concept)

    def _store_reason(self, concept: Concept, reason: str) -> None:
        if reason.strip():
            add_comments(self._termbase, [SlotComment(concept.id, "", reason)], actor=get_current_reviewer().name)

    def _load_sentences(self, *concept_ids: str) -> dict[str, list[str]]:
        examples = load_examples(self._termbase, concept_ids)
        return {key: examples.get(key, UsageExamples()).sentences for key in concept_ids}


def _build_homograph_response(homographs: list[tuple[str, Concept]], concept: Concept | None) -> JsonResponse:
    html = get_template_attribute("macros.html", "render_homographs")(homographs, concept)
    return {
        "message": f"Not saved yet: {quote_texts(homographs[0][0])} is in the glossary already.",
        "prompt_html": str(html),
    }


def _hash_preview(*previewed_concepts: Concept) -> str:
    return compute_digest(
        *(
            f"{concepts.hash_editable_fields(concept)} "
            f"{[get_active_translations(concept, tag) for tag in concept.slots]}"
            for concept in previewed_concepts
        )
    )


def _build_success_response(recorder: StepRecorder, summary: str, concept: Concept) -> JsonResponse:
    return build_step_response(recorder, summary) | {"redirect": build_url("/concept", id=concept.id)}
