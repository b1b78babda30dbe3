"""Routes for the read-only list pages."""

from collections.abc import Callable
from typing import NamedTuple

from flask import abort, render_template, request

from termgate.editing.comments import DISCUSSION_ACTIONS
from termgate.errors import InputError
from termgate.gate.active_translations import get_active_translations
from termgate.model import Concept
from termgate.review.authorization import get_current_reviewer, require_concept_permission
from termgate.review.cases import ReviewCase, iter_review_cases
from termgate.review.overview import FILTER_STATES, GlossarySnapshot, ReviewFilter, SlotSelection, SnapshotProvider
from termgate.review.request_helpers import MAX_ROWS_PER_REQUEST, has_edit_permission, require_permissions
from termgate.review.review_status import REVIEW_REASONS
from termgate.review.undo_log import list_steps
from termgate.termbase import Termbase
from termgate.termbase.usage import UsageExamples, load_examples

PAGE_SIZE = 50
_PUBLIC_CONCEPT_ACTIONS = ("add", "edit", "import", *DISCUSSION_ACTIONS)
"""The concept-level history that needs no concept permission. The rest can name proposals and deleted concepts."""


class Pagination(NamedTuple):
    total: int
    previous: str | None
    next: str | None
    """The `from` parameters of the adjacent pages, or None where there is no such page."""


def paginate_by_offset(keys: list[str]) -> tuple[list[str], Pagination]:
    """Paginate a read-only list by offset. An offset past the end returns the last page."""
    start = max(0, request.args.get("from", 0, type=int))
    start = start if start < len(keys) else max(0, len(keys) - 1) // PAGE_SIZE * PAGE_SIZE
    return keys[start : start + PAGE_SIZE], build_pagination(start, len(keys), str)


def build_pagination(start: int, total: int, encode_cursor: Callable[[int], str]) -> Pagination:
    previous = None if not start else encode_cursor(start - PAGE_SIZE) if start > PAGE_SIZE else ""
    return Pagination(total, previous, encode_cursor(start + PAGE_SIZE) if start + PAGE_SIZE < total else None)


def get_editable_languages(termbase: Termbase) -> tuple[str, ...]:
    return tuple(filter(has_edit_permission, ["", *termbase.glossary.languages]))


def parse_request_filter(termbase: Termbase, default_state: str) -> ReviewFilter:
    search, language, state, reason, category = (
        request.args.get(name, "").strip()[:300] for name in ("q", "language", "state", "reason", "category")
    )
    if (state and state not in FILTER_STATES) or (reason and reason not in REVIEW_REASONS):
        raise InputError("The address names a filter that does not exist.")
    languages = (termbase.resolve_language(language),) if language else get_editable_languages(termbase)
    require_permissions(languages)
    return ReviewFilter(languages, state or default_state, search, reason, category)


def get_requested_concept(termbase: Termbase, name: str = "id", *, include_deleted: bool = False) -> Concept:
    key, include_deleted = request.args.get(name, "")[:300], include_deleted and has_edit_permission("")
    if not key or (concept := termbase.concepts.get(key)) is None or (concept.deleted and not include_deleted):
        abort(404, "There is no such term. It may have been deleted or merged.")
    return concept


class ListController:
    def __init__(self, termbase: Termbase, overview: SnapshotProvider) -> None:
        self._termbase, self._overview = termbase, overview

    def get_routes(self) -> dict[str, Callable[[], str]]:
        return {
            "GET /": lambda: self._render_worklist("queued"),
            "GET /signoff": lambda: self._render_worklist("unapproved"),
            "GET /bulk-approval": self.render_bulk_approval,
            "GET /coverage": self.render_coverage,
            "GET /deleted": self.render_deleted_concepts,
            "GET /changes": self.render_changes,
            "GET /history": self.render_history,
        }

    def _render_worklist(self, default_state: str) -> str:
        snapshot, review_filter = self._overview.get_snapshot(), parse_request_filter(self._termbase, default_state)
        urgent_first = default_state == "unapproved" or review_filter.reason == "inconsistent"
        concepts: dict[str, Concept] = {}
        for _ in range(3):
            selection = SlotSelection(snapshot, review_filter, urgent_first=urgent_first)
            start = selection.resolve_cursor(request.args.get("from", ""))
            start = start if start < len(selection) else 0  # All remaining slots precede the cursor.
            slots = selection.get_slot_keys(start, start + PAGE_SIZE)
            concepts |= self._termbase.concepts.get_many(key for key, _ in slots if key not in concepts)
            if snapshot is (snapshot := snapshot.merge_concept_updates(concepts.values())):
                break
        visible_cases = [
            ReviewCase(concepts[key], tag) for key, tag in slots if key in concepts and not concepts[key].deleted
        ]
        return render_template(
            "worklist.html",
            snapshot=snapshot,
            selection=selection,
            cases=visible_cases,
            page=build_pagination(start, len(selection), selection.encode_cursor),
            other_count=len(SlotSelection(snapshot, review_filter._replace(state="all", reason="")))
            if not visible_cases
            else 0,
        )

    def render_bulk_approval(self) -> str:
        """Render up to `MAX_ROWS_PER_REQUEST` filtered slots that have a dominant existing translation."""
        snapshot, review_filter = (
            self._overview.get_snapshot(),
            parse_request_filter(self._termbase, "queued")._replace(reason="agreed"),
        )
        selection = SlotSelection(snapshot, review_filter, urgent_first=True)
        agreed_cases = [
            case
            for case in iter_review_cases(self._termbase, selection.get_slot_keys(0, MAX_ROWS_PER_REQUEST))
            if "agreed" in case.reasons
        ]
        visible_cases = [case for case in agreed_cases if case.default_option]
        examples = load_examples(self._termbase, (case.concept.id for case in visible_cases))
        return render_template(
            "bulk_approval.html", snapshot=snapshot, cases=visible_cases, examples=examples, total=len(selection)
        )

    def render_coverage(self) -> str:
        snapshot, review_filter = self._overview.get_snapshot(), parse_request_filter(self._termbase, "all")
        selection = SlotSelection(snapshot, review_filter)
        keys, page = paginate_by_offset(selection.get_concept_ids())
        columns = _sort_languages_by_backlog(snapshot, review_filter.languages)
        rows = [
            (c, [ReviewCase(c, language) for language in columns]) for c in self._termbase.get_concepts(keys).values()
        ]
        return render_template(
            "coverage.html", snapshot=snapshot, selection=selection, rows=rows, columns=columns, page=page
        )

    def render_deleted_concepts(self) -> str:
        require_concept_permission()
        snapshot = self._overview.get_snapshot()
        keys, page = paginate_by_offset(snapshot.search_deleted_ids(request.args.get("q", "").strip()[:300]))
        concepts = [concept for concept in self._termbase.concepts.get_many(keys).values() if concept.deleted]
        return render_template("deleted.html", snapshot=snapshot, concepts=concepts, page=page)

    def render_changes(self) -> str:
        steps = list_steps(self._termbase, get_current_reviewer().account_id)
        return render_template("changes.html", snapshot=self._overview.get_snapshot(), steps=steps)

    def render_history(self) -> str:
        """Render the lazily loaded details of a row."""
        name, concept = request.args.get("language", ""), get_requested_concept(self._termbase)
        language = name and self._termbase.resolve_language(name)
        require_permissions([language])
        other_translations = {
            tag: form
            for tag in concept.slots
            if tag != language and (form := get_active_translations(concept, tag).preferred)
        }
        decisions = [
            decision
            for decision in sorted(self._termbase.list_decisions(concept), key=lambda decision: decision.when)
            if decision.language == language
            or (not decision.language and (has_edit_permission("") or decision.action in _PUBLIC_CONCEPT_ACTIONS))
        ]
        return render_template(
            "history.html",
            case=ReviewCase(concept, language),
            other_translations=other_translations,
            examples=load_examples(self._termbase, [concept.id]).get(concept.id, UsageExamples()),
            comments=[decision for decision in decisions if decision.action in DISCUSSION_ACTIONS],
            decisions=[decision for decision in reversed(decisions) if decision.action not in DISCUSSION_ACTIONS],
        )


def _sort_languages_by_backlog(snapshot: GlossarySnapshot, languages: tuple[str, ...]) -> list[str]:
    def count_backlog(language: str) -> tuple[int, int, int]:
        kinds = snapshot.progress_by_language[language].kinds
        return kinds["waiting"] + kinds["missing"], kinds["missing"], kinds["unapproved"]

    return sorted(filter(None, languages), key=count_backlog, reverse=True)
