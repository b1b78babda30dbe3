"""Evidence from a whole project that a term has another sense in one string."""

from collections import Counter, defaultdict
from functools import cache

from termgate.languages.language_tags import get_base_language
from termgate.languages.rules import get_rules
from termgate.matching.findings import TerminologyFinding
from termgate.matching.segment_parts import MAX_SENTENCE_LENGTH
from termgate.matching.text_words import find_adjacent_words

_NEAR_MISS_REASONS = ("near_miss", "negation_dropped")
_GUESSED_REASONS = ("", "probably_replaced")
_MIN_LANGUAGES_FOR_MAJORITY, _MIN_LANGUAGES_FOR_MINORITY, _MIN_CHECKED_FOR_GUESS = 2, 3, 4
_MIN_MINORITY_SHARE, _MIN_SHARE_FOR_GUESS = 0.17, 0.12
_MIN_PHRASE_STRINGS = 3


class SenseEvidence:
    """Records, for each term in each source string, which languages use its translation.

    A translation error affects one language and one string. If several other languages differ in the same string, or
    the same language differs wherever the term has the same neighbor, the source means something else there.
    """

    def __init__(self, source_language: str) -> None:
        self._source_language = source_language
        self._checked_languages = defaultdict[str, dict[str, set[str]]](dict)
        """By concept, then by source string."""
        self._differing_languages = defaultdict[tuple[str, str], set[str]](set)
        self._phrases = defaultdict[tuple[str, str], Counter[str]](Counter)
        """By concept and language, the number of differing strings that have each phrase."""
        self._omitted_terms = set[tuple[str, str]]()
        """The concepts that each language leaves out in some string."""
        self._is_fixed_phrase = cache(self._test_fixed_phrase)

    def record_check(self, concept: str, source: str, language: str) -> None:
        self._checked_languages[concept].setdefault(source, set()).add(language)

    def record_finding(self, finding: TerminologyFinding, source: str, language: str) -> None:
        if finding.kind != "missing" or finding.reason in ("related_word", "repeated"):
            return
        if finding.reason == "left_out":
            self._omitted_terms.add((finding.concept, language))
        if language not in (languages := self._differing_languages[finding.concept, source]):
            languages.add(language)
            self._phrases[finding.concept, language].update(self._list_phrases(finding, source))

    def downgrade_finding(self, finding: TerminologyFinding, source: str, language: str) -> None:
        """Make the error `finding` a warning if the evidence is against its sense. Record all findings first."""
        if finding.kind != "missing" or finding.severity != "error" or finding.reason in _NEAR_MISS_REASONS:
            return
        differing_count, checked_count = self._count_other_languages(finding.concept, source, language)
        share = differing_count / max(checked_count, 1)
        if (differing_count >= _MIN_LANGUAGES_FOR_MAJORITY and share > 0.5) or (
            differing_count >= _MIN_LANGUAGES_FOR_MINORITY
            and share > _MIN_MINORITY_SHARE
            and finding.reason != "not_translated"
        ):
            finding.set_reason("other_languages")
        elif (finding.reason in _GUESSED_REASONS and (finding.concept, language) in self._omitted_terms) or (
            finding.reason in (*_GUESSED_REASONS, "other_term")
            and checked_count >= _MIN_CHECKED_FOR_GUESS
            and share > _MIN_SHARE_FOR_GUESS
        ):
            # No word is known to replace the term, and translators find it dispensable.
            finding.set_reason("left_out")
        elif any(
            self._is_fixed_phrase(finding.concept, language, text) for text in self._list_phrases(finding, source)
        ):
            finding.set_reason("fixed_phrase")
        if finding.reason == "left_out":
            finding.found, finding.found_start, finding.found_end = "", None, None

    def _list_phrases(self, finding: TerminologyFinding, source: str) -> list[str]:
        """Return the term with its preceding content word, and with a following content word or verb particle."""
        if len(source) > MAX_SENTENCE_LENGTH:
            return []
        before, after = find_adjacent_words(source, finding.start, finding.end, self._source_language)
        phrases = [source[before.start : finding.end]] if before and before.is_content else []
        if after and (after.is_content or after.text in get_rules(self._source_language).verb_particles):
            phrases.append(source[finding.start : after.end])
        return [phrase.lower() for phrase in phrases]

    def _test_fixed_phrase(self, concept: str, language: str, phrase: str) -> bool:
        """Return True if `language` never uses the translation in `phrase`, but nearly always does elsewhere."""
        if (phrase_count := self._phrases[concept, language][phrase]) < _MIN_PHRASE_STRINGS:
            return False
        sources = [source for source, tags in self._checked_languages[concept].items() if language in tags]
        agreeing = [source for source in sources if language not in self._differing_languages[concept, source]]
        other_count = len(sources) - phrase_count
        return len(agreeing) >= max(phrase_count, 0.8 * other_count) and not any(phrase in s.lower() for s in agreeing)

    def _count_other_languages(self, concept: str, source: str, language: str) -> tuple[int, int]:
        """Return the numbers of other languages that differ and that were checked. Regional variants count once."""
        differing, checked = (
            set(map(get_base_language, languages)) - {get_base_language(language)}
            for languages in (self._differing_languages[concept, source], self._checked_languages[concept][source])
        )
        return len(differing), len(checked)
