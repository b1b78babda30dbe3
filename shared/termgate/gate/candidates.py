"""Build and check a policy's candidates from generator answers, existing translations and active translations."""

from collections.abc import Sequence
from typing import Literal

import regex

from termgate.gate import usage_thresholds
from termgate.gate.checks import ANNOTATION_DEFECT, BLOCKED_DEFECT, SOURCE_COPY_WARNING, detect_defect, detect_warning
from termgate.gate.translation_constraints import TranslationConstraints
from termgate.gate.usage_wording import includes_usage, is_same_wording
from termgate.languages.normalization import clean_text
from termgate.model import MAX_TERM_LENGTH, GeneratorResponse, TranslationCandidate, TranslationUsage

MAX_EXISTING_TRANSLATIONS = 3
_GENERATOR_LABELS: tuple[Literal["a", "b"], ...] = ("a", "b")
_LIST_SEPARATOR = regex.compile(r"[;；|\r\n]")


def build_candidates(
    answer_a: GeneratorResponse,
    answer_b: GeneratorResponse,
    constraints: TranslationConstraints,
    recheck_texts: Sequence[str] = (),
) -> list[TranslationCandidate]:
    """Return one candidate per distinct spelling among the two answers, the existing translations and
    `recheck_texts`.
    """
    candidates_by_text: dict[str, TranslationCandidate] = {}
    for generator_label, answer in zip(_GENERATOR_LABELS, (answer_a, answer_b), strict=True):
        if not (text := constraints.apply_capitalization(clean_text(answer.text))) or answer.noise:
            continue
        if duplicate := candidates_by_text.get(text):
            duplicate.by = "ab"
            # Two models are unlikely to produce the same annotation by chance: iron(III), input / output.
            if duplicate.flaw == ANNOTATION_DEFECT and not _LIST_SEPARATOR.search(
                answer_a.text.strip() + answer_b.text.strip()
            ):
                duplicate.flaw, duplicate.doubt = "", "it may hold a note or alternatives"
            continue
        candidates_by_text[text] = form = _build_unchecked_candidate(text, generator_label, constraints)
        form.flaw = form.flaw or detect_defect(answer.text, constraints)
        form.doubt = "" if form.flaw else detect_warning(text, constraints)
    if not (constraints.usage or recheck_texts):
        return list(candidates_by_text.values())
    is_consistent = usage_thresholds.get_majority_usage(constraints.usage) is not None
    generated_texts = [text for text, form in candidates_by_text.items() if not form.flaw]
    existing_texts = [
        usage.text
        for usage in constraints.usage[: 1 if is_consistent else MAX_EXISTING_TRANSLATIONS]
        # A generator's citation form of the same words replaces an inferred one.
        if not any(includes_usage(text, usage, constraints.language) for text in generated_texts)
    ]
    for text in (*existing_texts, *recheck_texts):
        if (text not in candidates_by_text or candidates_by_text[text].flaw) and not constraints.is_blocked(text):
            candidates_by_text[text] = build_existing_candidate(text, constraints)
    for text, form in candidates_by_text.items():
        form.strings = usage.strings if (usage := find_candidate_usage(text, constraints)) else 0
        # The existing translations may intentionally copy the source term.
        if form.strings and form.doubt == SOURCE_COPY_WARNING:
            form.doubt = ""
    return list(candidates_by_text.values())


def find_candidate_usage(text: str, constraints: TranslationConstraints) -> TranslationUsage | None:
    """Return the existing translation of which `text` is the citation form."""
    if not constraints.usage:
        return None
    matches = [usage for usage in constraints.usage if is_same_wording(text, usage, constraints.language)]
    return min(matches, key=lambda usage: usage.text != text, default=None)


def build_existing_candidate(text: str, constraints: TranslationConstraints) -> TranslationCandidate:
    """Build a candidate for an existing or active translation. Only the judge may reject it, so a defect becomes a
    warning.
    """
    return TranslationCandidate(text, "", doubt=detect_defect(text, constraints) or detect_warning(text, constraints))


def build_published_candidates(
    answer_a: GeneratorResponse, answer_b: GeneratorResponse, constraints: TranslationConstraints
) -> list[TranslationCandidate]:
    """Return candidates for `published`: equivalent answers are merged, A's is first, and only length and blocking are
    checked.
    """
    answers = zip(_GENERATOR_LABELS, (answer_a, answer_b), strict=True)
    results = [
        _build_unchecked_candidate(text, generator_label, constraints)
        for generator_label, answer in answers
        if (text := clean_text(answer.text)) and not answer.noise
    ]
    if len(results) == 2 and constraints.is_equivalent(results[0].text, results[1].text):
        results = [min(results, key=lambda form: bool(form.flaw))]
        results[0].by = "ab"
    return results


def _build_unchecked_candidate(
    text: str, generator_label: Literal["a", "b"], constraints: TranslationConstraints
) -> TranslationCandidate:
    if len(text) > MAX_TERM_LENGTH:
        return TranslationCandidate(text[: MAX_TERM_LENGTH + 1], generator_label, "it is too long for a term")
    return TranslationCandidate(text, generator_label, BLOCKED_DEFECT if constraints.is_blocked(text) else "")
