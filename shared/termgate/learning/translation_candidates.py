"""Selection of a term's existing translations from its aligned occurrences.

Each occurrence proposes its best-aligned token span as a candidate. Each candidate is then scored against all
occurrences, so that one misaligned string cannot produce a translation.
"""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean

from termgate.languages.tokenization import is_unspaced_script
from termgate.learning.aligned_occurrences import AlignedOccurrence
from termgate.learning.aligned_spans import MAX_SPAN_TOKENS
from termgate.learning.source_occurrences import MatchType
from termgate.learning.tokenized_corpus import JOIN_BREAK, TokenizedCorpus
from termgate.learning.translation_matches import (
    ObservedTranslation,
    TranslationMatch,
    is_on_word_boundaries,
    match_candidates,
)
from termgate.matching.target_matcher import TargetTextMatcher

_MATCH_TYPE_WEIGHTS: dict[MatchType, float] = {"exact": 1, "plural": 0.7, "inflected": 0.1, "nested": 0.2}
_MAX_CLAIMED_SHARE = 0.3
_CONFIDENT_FIT, _CONFIDENT_FIT_LONG_STRING = 0.75, 0.9
_MAX_SHORT_STRING_TOKENS = 8
_MIN_PRIMARY_FIT = 0.1


def find_existing_translations(
    occurrences: Sequence[AlignedOccurrence], corpus: TokenizedCorpus, *, has_mixed_word_class: bool
) -> list[ObservedTranslation]:
    """Return the translations in `occurrences`, most likely first. Each string counts for at most one.

    `has_mixed_word_class` means that the term is used as both a noun and a verb.
    """
    _assign_vote_weights(occurrences, has_mixed_word_class)
    matches_by_key = match_candidates(occurrences, corpus)
    forms: list[ObservedTranslation] = []
    while matches_by_key := {key: matches for key, matches in matches_by_key.items() if matches}:
        candidate_key = max(matches_by_key, key=lambda key: _score_candidate(matches_by_key[key], corpus))
        key, matches = _extend_candidate(candidate_key, matches_by_key[candidate_key], corpus)
        spelling = _get_best_spelling(matches, corpus)
        if related_form := next((form for form in forms if _is_variant(spelling, form, corpus)), None):
            related_form.matches += [r._replace(exact=r.exact and len(key) > 1) for r in matches]
        elif _has_sufficient_evidence(matches, corpus, is_primary=not forms or _outnumbers(matches, forms[0])):
            forms.append(
                ObservedTranslation(key, matches + _find_discontiguous_matches(matches, matches_by_key, corpus))
            )
            matches = forms[-1].matches
        else:
            del matches_by_key[candidate_key]
            continue
        assigned_pairs = {match.occurrence.pair for match in matches}
        # An occurrence of unknown word class may support the primary translation, but cannot contradict it.
        if has_mixed_word_class:
            assigned_pairs |= {occurrence.pair for occurrence in occurrences if not occurrence.use.word_class}
        matches_by_key = {
            key: [r for r in others if r.occurrence.pair not in assigned_pairs]
            for key, others in matches_by_key.items()
        }
    unbound = [form for form in forms if not _is_context_dependent(form)]
    forms = unbound if any(len(form.matches) > 2 for form in unbound) else forms
    return _filter_secondary_translations(sorted(forms, key=lambda form: -len(form.matches)), corpus) if forms else []


def _filter_secondary_translations(
    forms: list[ObservedTranslation], corpus: TokenizedCorpus
) -> list[ObservedTranslation]:
    """Keep a secondary translation, which is reported as an inconsistency, only if the primary one was applicable in
    some of its strings.
    """
    first, *others = forms
    if others and sum(r.occurrence.use.match_type != "inflected" for r in first.matches) * 2 < len(others[0].matches):
        # The first mostly translates `selected`, and the other `select`.
        first, others = others[0], [first, *others[1:]]
    primary_contexts = {pair for r in first.matches for pair in enumerate(r.occurrence.use.context_stems)}
    retained_forms = [ObservedTranslation(first.key, first.matches, is_primary=True)]
    for form in others:
        context_counts = Counter(
            pair for r in form.matches for pair in enumerate(r.occurrence.use.context_stems) if pair[1]
        )
        # A phrase that always has this translation is a separate term, like `family tree`.
        phrases = {pair for pair, frequency in context_counts.items() if frequency > 1} - primary_contexts
        counted_matches = [
            r
            for r in form.matches
            if r.occurrence.use.match_type != "inflected"
            and not (r.occurrence.is_copied and corpus.join_tokens(r.token_ids).isascii())
        ]
        inconsistent_matches = [
            r
            for r in counted_matches
            if r.occurrence.use.match_type != "nested" and phrases.isdisjoint(enumerate(r.occurrence.use.context_stems))
        ]
        # Before another noun, a term may become an adjective or part of a compound.
        unbound = [r for r in inconsistent_matches if r.exact and not r.occurrence.use.context_stems[1]]
        is_proven = bool(unbound) and _has_sufficient_evidence(unbound, corpus, is_primary=False)
        is_proven &= len(unbound) != 1 or not _has_ambiguous_alignment(unbound[0], corpus)
        is_split = len(counted_matches) >= max(2, 0.75 * len(first.matches))
        # For example `name` as a later reference to `file name`.
        is_shortened = form.key in first.key and not is_unspaced_script(form.key)
        if (is_proven or is_split) and not is_shortened:
            retained_forms.append(ObservedTranslation(form.key, counted_matches))
    return retained_forms


def _has_ambiguous_alignment(match: TranslationMatch, corpus: TokenizedCorpus) -> bool:
    """Return True if another word of the string occurs only once in the corpus, so the aligner could not distinguish
    them.
    """
    singleton_ids = {
        token_id
        for token_id in match.occurrence.row
        if corpus.frequency[corpus.keys[token_id]] == 1 and not corpus.is_function_word[token_id]
    }
    return not singleton_ids.issubset(match.token_ids)


def _is_context_dependent(form: ObservedTranslation) -> bool:
    """Return True if `form` translates the term only before one specific word, like an adjective in
    `add-on product`.
    """
    [(word, frequency)] = Counter(r.occurrence.use.context_stems[1] for r in form.matches).most_common(1)
    return bool(word) and frequency > max(2, 0.8 * len(form.matches))


def _assign_vote_weights(occurrences: Sequence[AlignedOccurrence], has_mixed_word_class: bool) -> None:
    """Weight each occurrence, highest if its string is short and has the term without adjacent content words."""
    context_counts = Counter(word for occurrence in occurrences for word in occurrence.use.context_stems if word)
    for occurrence in occurrences:
        use = occurrence.use
        before, after = use.context_stems
        # Twenty strings with `font group` give little more evidence for `group` than four.
        vote_weight = (
            _MATCH_TYPE_WEIGHTS[use.match_type]
            * (max(1, context_counts[before], context_counts[after]) * (len(occurrence.row) + 3)) ** -0.5
        )
        if (has_mixed_word_class and not use.word_class) or (occurrence.is_copied and not occurrence.alone):
            vote_weight *= 0.1
        occurrence.vote_weight = vote_weight * (
            0.5 if after else 2 if occurrence.alone and not has_mixed_word_class else 1
        )


def _find_discontiguous_matches(
    matches: list[TranslationMatch], matches_by_key: dict[str, list[TranslationMatch]], corpus: TokenizedCorpus
) -> list[TranslationMatch]:
    """Return matches in other strings that have all the translation's words, but separated or reordered."""

    def get_prefixes(token_ids: list[int]) -> set[str]:
        return {corpus.keys[token_id][:4] for token_id in token_ids if not corpus.is_function_word[token_id]}

    words = get_prefixes(next(r for r in matches if r.exact).token_ids)
    assigned_pairs = {r.occurrence.pair for r in matches}
    others = {
        r.occurrence.pair: r
        for others in matches_by_key.values()
        for r in others
        if r.occurrence.pair not in assigned_pairs
    }
    return [
        r._replace(exact=False)
        for r in (others.values() if len(words) > 1 else ())
        if get_prefixes(r.token_ids) <= words <= get_prefixes(r.occurrence.row[max(0, r.first - 4) : r.after + 4])
    ]


def _score_candidate(matches: list[TranslationMatch], corpus: TokenizedCorpus) -> float:
    min_frequency = min(corpus.frequency[corpus.keys[token_id]] for token_id in matches[0].token_ids)
    specificity: float = min(1, len(matches) / min_frequency) ** 0.15  # A frequent word co-occurs with any term.
    return specificity * sum(
        r.occurrence.vote_weight * (r.fit**2 + 0.05) * (1 if is_on_word_boundaries(r, corpus) else 0.6)
        for r in matches
        if r.exact
    )


def _extend_candidate(
    key: str, matches: list[TranslationMatch], corpus: TokenizedCorpus
) -> tuple[str, list[TranslationMatch]]:
    """Extend `key` with an adjacent token that most strings have and that no other source word aligns with."""
    exact = [r for r in matches if r.exact]
    for step in (-1, 1):
        neighbors_by_key: dict[str, list[tuple[TranslationMatch, int]]] = {}
        for r in exact:
            row, position = r.occurrence.row, r.first - 1 if step < 0 else r.after
            while 0 <= position < len(row) and not corpus.keys[row[position]]:
                position += step
            if 0 <= position < len(row):
                neighbors_by_key.setdefault(corpus.keys[row[position]], []).append((r, position))
        for word, neighbors in neighbors_by_key.items():
            if (
                len(neighbors) > max(2, len(exact) / 2) or len(neighbors) == len(exact) == 2
            ) and _is_part_of_translation(neighbors, len(neighbors) / len(exact), corpus):
                extended_matches = [
                    r._replace(first=min(index, r.first), after=max(index + 1, r.after)) for r, index in neighbors
                ]
                extended_matches = [
                    r
                    for r in extended_matches
                    if all(corpus.joins[token_id] != JOIN_BREAK for token_id in r.token_ids[1:])
                ]
                if len(extended_matches) * 2 > len(exact) and len(extended_matches[0].token_ids) <= MAX_SPAN_TOKENS:
                    return _extend_candidate(word + key if step < 0 else key + word, extended_matches, corpus)
    return key, matches


def _is_part_of_translation(
    neighbors: list[tuple[TranslationMatch, int]], share: float, corpus: TokenizedCorpus
) -> bool:
    first, position = neighbors[0]
    token_id = first.occurrence.row[position]
    # In Chinese and Thai a function word can be a syllable of a word: 和 is `and`, and the end of 校验和.
    is_syllable = share > 0.7 and corpus.language.startswith(("zh", "th")) and corpus.keys[token_id] != "的"
    # A listed stopword may occur nowhere else in the corpus.
    is_specific = (
        len(corpus.texts[token_id]) > 2 and min(share, len(neighbors) / corpus.frequency[corpus.keys[token_id]]) > 0.9
    )
    mean_weight = fmean(r.occurrence.weights.get(index, 0) for r, index in neighbors)
    # A word before a linking word is a noun, as in mot de passe. A trailing one may only mark the term's case.
    is_leading = position < first.first and len(neighbors) > 7 and not is_unspaced_script(corpus.keys[token_id])
    is_constant = share > 0.9 and (mean_weight > 0.3 or position < first.first - 1 or is_leading)
    # If the source string is only the term, no other word can align with it: par défaut, klistra in.
    if share > 0.7 and any(r.occurrence.alone for r, _ in neighbors) and not is_unspaced_script(corpus.keys[token_id]):
        return True
    if corpus.is_function_word[token_id] and not (len(neighbors) > 2 and (is_syllable or is_specific or is_constant)):
        return False
    context_counts = Counter(word for r, _ in neighbors for word in r.occurrence.use.context_stems if word)
    if not corpus.is_function_word[token_id] and max(context_counts.values(), default=0) * 3 > len(neighbors) * 2:
        return False
    return fmean(r.occurrence.is_claimed(index) for r, index in neighbors) < _MAX_CLAIMED_SHARE + mean_weight / 2


def _outnumbers(matches: list[TranslationMatch], form: ObservedTranslation) -> bool:
    """Return whether `matches`, which may all be inside longer terms, are far better evidence than those of `form`."""
    return len(matches) > 3 * len(form.matches) and fmean(match.fit for match in matches) > 0.5


def _get_best_spelling(matches: list[TranslationMatch], corpus: TokenizedCorpus) -> str:
    return corpus.join_tokens(max(matches, key=lambda r: (r.exact, r.fit * r.occurrence.vote_weight)).token_ids).lower()


def _is_variant(spelling: str, form: ObservedTranslation, corpus: TokenizedCorpus) -> bool:
    """Return whether `check` finds one of `spelling` and `form` in the other, and they have equally many words."""
    other, language = _get_best_spelling(form.matches, corpus), corpus.language
    if spelling.count(" ") != other.count(" ") or abs(len(spelling) - len(other)) > (
        1 if is_unspaced_script(other) else 4
    ):
        return False
    return any(TargetTextMatcher(a, language).contains_form(b) for a, b in ((spelling, other), (other, spelling)))


def _has_sufficient_evidence(matches: list[TranslationMatch], corpus: TokenizedCorpus, *, is_primary: bool) -> bool:
    """Return True if `matches` support a translation.

    A secondary one needs one confident match or several likely ones.
    """
    fits = [r.fit for r in matches if r.exact and (is_primary or r.occurrence.use.match_type in ("exact", "plural"))]
    if is_primary:
        return bool(fits) and max(fits) > _MIN_PRIMARY_FIT
    is_word = not all(corpus.is_function_word[token_id] for token_id in matches[0].token_ids)
    # Longer strings are translated less literally.
    is_confident = any(
        r.fit
        > (
            _CONFIDENT_FIT
            if len(r.occurrence.row) <= _MAX_SHORT_STRING_TOKENS or len(fits) > 1
            else _CONFIDENT_FIT_LONG_STRING
        )
        for r in matches
        if r.exact
    )
    return is_word and bool(fits) and (is_confident or (len(fits) > 2 and fmean(fits) > 0.5))
