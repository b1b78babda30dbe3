"""Checkers that apply a glossary, or the changes to one, to catalog messages in any of its languages."""

from collections.abc import Callable, Mapping
from functools import cache, lru_cache
from typing import Self

import msgspec

from termgate.formats.catalogs import CatalogMessage
from termgate.matching.matcher import Matcher
from termgate.matching.segment_check import get_language_rules
from termgate.matching.segment_rules import SegmentResult, SegmentRules
from termgate.model import Concept
from termgate.termbase import Termbase
from termgate.termbase.views import LanguageRow, build_language_row, build_language_view

MAX_IN_MEMORY_CONCEPTS = 10_000
"""Maximum number of concepts held in memory with all their languages."""


class FileChecker:
    """Checks catalog messages. Each source string is searched once for all its target languages."""

    def __init__(self, matcher: Matcher, get_rows: Callable[[str], Mapping[str, LanguageRow]]) -> None:
        self._matcher, self.source, self.get_rows = matcher, matcher.source, get_rows
        self._find_spans = lru_cache(maxsize=200_000)(matcher.find_spans)
        self._rules = {matcher.language: SegmentRules(matcher)}

    @classmethod
    def load_from_termbase(cls, termbase: Termbase, language: str, *, save: bool) -> Self:
        """Load `language` from its cached view. Other languages of a small glossary are built from one scan, which is
        faster.
        """
        initial_rows = build_language_view(termbase, language).load_rows(save=save)
        concepts = cache(lambda: list(termbase))

        def get_rows(tag: str) -> Mapping[str, LanguageRow]:
            if tag == language:
                return initial_rows
            if len(initial_rows) > MAX_IN_MEMORY_CONCEPTS:
                return build_language_view(termbase, tag).load_rows(save=save)
            rows = {concept.id: build_language_row(concept, tag) for concept in concepts()}
            # A concept that was deleted between the two reads has no required translations.
            return {
                key: rows.get(key) or build_language_row(Concept(key, initial_row.terms), tag)
                for key, initial_row in initial_rows.items()
            }

        return cls(Matcher(initial_rows, termbase.glossary.source, language), get_rows)

    def get_rules(self, language: str) -> SegmentRules:
        if language not in self._rules:
            self._rules[language] = SegmentRules(Matcher(self.get_rows(language), self.source, language, self._matcher))
        return self._rules[language]

    def inspect_message(self, message: CatalogMessage, language: str) -> SegmentResult:
        preceding_spans = self._find_spans(message.preceding_source) if message.preceding_source else ()
        return self.get_rules(language).inspect_segment(
            message.source, self._find_spans(message.source), message.target, preceding_spans=preceding_spans
        )


class PreviousConceptVersions:
    """Previous versions of changed concepts, stored encoded, which uses a tenth of the memory."""

    def __init__(self) -> None:
        self._encoded: dict[str, bytes] = {}

    def add_concept(self, key: str, concept: Concept | None) -> None:
        """Store the previous version of `key`. `concept` is None if it did not exist."""
        self._encoded[key] = msgspec.msgpack.encode(concept)

    def build_rows(self, current: Mapping[str, LanguageRow], language: str) -> dict[str, LanguageRow]:
        """Return the rows of the whole glossary before the changes."""
        concepts = map(msgspec.msgpack.Decoder(Concept | None).decode, self._encoded.values())
        unchanged_rows = {key: current_row for key, current_row in current.items() if key not in self._encoded}
        return unchanged_rows | {concept.id: build_language_row(concept, language) for concept in concepts if concept}


class OutdatedTranslationChecker:
    """Reports only the findings that the `former` concept versions would not have produced."""

    def __init__(self, checker: FileChecker, former: PreviousConceptVersions) -> None:
        self._checker, self._previous_concepts = checker, former
        self._get_matchers = cache(self._build_matchers)
        self._last_matcher: Matcher | None = None

    def get_rules(self, language: str) -> SegmentRules:
        return get_language_rules(self._get_matchers(language)[1])

    def inspect_message(self, message: CatalogMessage, language: str) -> SegmentResult:
        previous_matcher, matcher = self._get_matchers(language)
        result = _inspect_with_matcher(matcher, message)
        if result.absences or result.forbidden:
            previous_result = _inspect_with_matcher(previous_matcher, message)
            absence_starts = {absence.finding.start for absence in previous_result.absences}
            forbidden_keys = {(finding.kind, finding.start) for finding in previous_result.forbidden}
            result.absences = [absence for absence in result.absences if absence.finding.start not in absence_starts]
            result.forbidden = [item for item in result.forbidden if (item.kind, item.start) not in forbidden_keys]
        return result

    def _build_matchers(self, language: str) -> tuple[Matcher, Matcher]:
        current = self._checker.get_rows(language)
        previous = self._previous_concepts.build_rows(current, language)
        previous_matcher = Matcher(previous, self._checker.source, language, self._last_matcher)
        self._last_matcher = previous_matcher
        return previous_matcher, Matcher(current, self._checker.source, language, previous_matcher)


def _inspect_with_matcher(matcher: Matcher, message: CatalogMessage) -> SegmentResult:
    return get_language_rules(matcher).inspect_segment(
        message.source,
        matcher.find_spans(message.source),
        message.target,
        preceding_spans=matcher.find_spans(message.preceding_source),
    )


Checker = FileChecker | OutdatedTranslationChecker
