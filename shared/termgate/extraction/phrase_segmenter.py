"""Segments texts into sequences of content words, each with its adjacent function words."""

from collections.abc import Iterable, Iterator, Mapping

from termgate.extraction.noise_filter import mask_amounts
from termgate.languages.rules.phrases.base import PhraseParser, WordSequence
from termgate.languages.tokenization import tokenize_words


def segment_texts(texts: Iterable[str], parser: PhraseParser) -> list[list[WordSequence]]:
    """Return the sequences of each text, having shown the whole corpus to `parser`."""
    tokenized_texts = [tokenize_words(mask_amounts(text), parser.language) for text in texts]
    distinct_tokens = {token for tokens in tokenized_texts for token in tokens} | {"."}
    parser.observe_tokens(distinct_tokens)
    token_parts = {token: parser.split_token(token) for token in distinct_tokens}
    segmented_texts = [list(_iter_sequences(tokens, token_parts, parser)) for tokens in tokenized_texts]
    parser.observe_sequences([sequence for sequences in segmented_texts for sequence in sequences])
    return segmented_texts


def _iter_sequences(
    tokens: list[str], token_parts: Mapping[str, list[tuple[str, bool]]], parser: PhraseParser
) -> Iterator[WordSequence]:
    words: list[str] = []
    before, links = ".", parser.term_links
    for token in (*tokens, "."):
        for part, is_content in token_parts[token]:
            if is_content or (words and token == "A"):  # Vitamin A
                words.append(part if is_content else token)
            elif words and part in links and (words[-1] in links or part not in parser.inner_articles):
                words.append(part)
            else:
                after = part
                while words and words[-1] in links:
                    after = words.pop()
                if words:
                    yield WordSequence(tuple(words), before, after)
                    words = []
                before = part
