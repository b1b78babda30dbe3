"""The run of target tokens that translates one occurrence of a term."""

from termgate.languages.rules import get_rules
from termgate.learning.aligned_occurrences import AlignedOccurrence
from termgate.learning.noun_phrases import adjust_noun_span, iter_noun_phrases
from termgate.learning.tokenized_corpus import JOIN_BREAK, JOIN_HYPHEN, JOIN_SPACE, TokenizedCorpus

MAX_SPAN_TOKENS = 8
_MIN_LINK_WEIGHT = 0.3


def trim_span(token_ids: list[int], corpus: TokenizedCorpus) -> list[list[int]]:
    """Return `token_ids` without their first content word, and without their last."""
    content = [index for index, token_id in enumerate(token_ids) if not corpus.is_function_word[token_id]]
    spans = [token_ids[content[1] :], token_ids[: content[-2] + 1]] if len(content) > 1 else []
    if morphology := corpus.morphology:
        return [span for span in spans if any(iter_noun_phrases([corpus.texts[i] for i in span], morphology))]
    return spans


def select_best_span(occurrence: AlignedOccurrence, corpus: TokenizedCorpus) -> list[int]:
    row, weights = occurrence.row, occurrence.weights
    if (
        occurrence.alone
        and len(row) <= MAX_SPAN_TOKENS
        and all(corpus.joins[token_id] != JOIN_BREAK for token_id in row[1:])
    ):
        return row
    linked_positions = sorted([position for position, weight in weights.items() if weight > _MIN_LINK_WEIGHT])
    use = occurrence.use
    # Only a term with a function word can have a conjunction in its translation.
    conjunctions = () if use.has_function_word else get_rules(corpus.language).conjunctions
    best, first, after = 0.0, 0, 0
    for start in linked_positions:
        total, keys = 0.0, set[str]()
        for position in range(start, min(start + MAX_SPAN_TOKENS, linked_positions[-1] + 1)):
            token_id, gain = row[position], weights.get(position, 0) - _MIN_LINK_WEIGHT
            is_boundary = position > start and (corpus.joins[token_id] == JOIN_BREAK or corpus.keys[token_id] in keys)
            if is_boundary or corpus.texts[token_id] in conjunctions:
                break
            if corpus.is_function_word[token_id]:
                total += max(gain, -0.05)
            else:
                total += gain
                keys.add(corpus.keys[token_id])
            if total > best:
                best, first, after = total, start, position + 1
    return row[_complete_span(occurrence, first, after, corpus)] if after else []


def _complete_span(occurrence: AlignedOccurrence, first: int, after: int, corpus: TokenizedCorpus) -> slice:
    """Extend the aligned span to whole hyphenated words and noun phrases, unless they may translate adjacent words."""
    row, use = occurrence.row, occurrence.use

    def is_joined(position: int, join: int) -> bool:
        return 0 < position < len(row) and corpus.joins[row[position]] == join

    def is_hyphenated(position: int) -> bool:
        return is_joined(position, JOIN_HYPHEN) and corpus.pieces[row[position]][0] == "-"

    def is_unclaimed(position: int) -> bool:
        return not occurrence.is_claimed(position)

    if use.match_type != "nested":
        first -= is_hyphenated(first) and is_unclaimed(first - 1)
        after += is_hyphenated(after) and is_unclaimed(after)
    if corpus.morphology and use.word_class != "verb" and use.match_type != "nested":
        # Before another noun, the term may become an adjective of that noun.
        is_head = use.word_class == "noun" and not use.context_stems[1]
        start = first - (is_joined(first, JOIN_SPACE) and (is_head or is_unclaimed(first - 1)))
        end = after + (is_joined(after, JOIN_SPACE) and (is_head or is_unclaimed(after)))
        span = adjust_noun_span(
            [corpus.texts[token_id] for token_id in row[start:end]],
            range(first - start, after - start),
            use.after - use.first,
            corpus.morphology,
            claimed_indexes={position - start for position in range(start, end) if occurrence.is_claimed(position)},
        )
        first, after = start + span.start, start + span.stop
    return slice(first, after)
