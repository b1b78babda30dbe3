"""The deduplicated text blocks of a site, and term occurrence search over them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from termgate.extraction.noise_filter import is_language_switcher
from termgate.extraction.page_parser import PageBlock, SourcePage
from termgate.extraction.term_lookup import build_term_index
from termgate.languages.sentences import ends_sentence, split_sentences

_CONTEXT_LENGTH = 300


@dataclass
class TermOccurrences:
    count: int = 0
    pages: Counter[str] = field(default_factory=Counter)
    context: str = ""
    in_prose: bool = False
    texts: list[str] = field(default_factory=list)
    """The blocks that contain the term."""
    _context_rank: tuple[bool, ...] = ()


class SiteCorpus:
    """Stores each block once, so a footer or banner repeated on many pages counts once."""

    def __init__(self, pages: Sequence[SourcePage], language: str) -> None:
        self.language = language
        self.blocks: dict[PageBlock, list[str]] = {}
        """The URLs of the pages that contain each block."""
        for page in pages:
            for block in dict.fromkeys(page.blocks):
                if block in self.blocks or not is_language_switcher(block.text):
                    self.blocks.setdefault(block, []).append(page.url)

    def find_occurrences(self, terms: Iterable[str]) -> dict[str, TermOccurrences]:
        """Return the occurrences of `terms` outside code spans. The longer of two overlapping terms counts, unless the
        shorter has no other occurrence.
        """
        term_list = list(terms)
        occurrences = self._search_terms(term_list)
        if occurrences and (unmatched_terms := [term for term in term_list if term not in occurrences]):
            occurrences |= self._search_terms(unmatched_terms)
        return occurrences

    def _search_terms(self, terms: list[str]) -> dict[str, TermOccurrences]:
        occurrences: dict[str, TermOccurrences] = {}
        index = build_term_index(terms, self.language)
        for block, urls in self.blocks.items():
            backtick_count = scan_offset = 0
            for start, end, entries in index.find_spans(block.text):
                backtick_count, scan_offset = backtick_count + block.text.count("`", scan_offset, start), start
                if backtick_count % 2 == 0:
                    for entry in entries:
                        self._record_occurrence(
                            occurrences.setdefault(entry.concept, TermOccurrences()), block, urls, start, end
                        )
        return occurrences

    def _record_occurrence(
        self, usage: TermOccurrences, block: PageBlock, urls: list[str], start: int, end: int
    ) -> None:
        usage.count += 1
        if usage.texts[-1:] != [block.text]:
            usage.texts.append(block.text)
        usage.pages.update(urls[:20])
        is_prose = ends_sentence(block.text) or len(block.text) > 120
        usage.in_prose |= is_prose
        # A sentence that starts with the term is the most likely to define it.
        context_rank = (is_prose, start < 12, len(block.text) > end - start + 15)
        if context_rank > usage._context_rank:
            usage._context_rank, usage.context = context_rank, self._extract_sentence(block.text, start, end)

    def _extract_sentence(self, text: str, start: int, end: int) -> str:
        window_start = max(0, start - _CONTEXT_LENGTH // 2)
        window = text[window_start : end + _CONTEXT_LENGTH]
        ranges = split_sentences(window, self.language)
        sentence_start, sentence_end = next(span for span in ranges if window_start + span[1] > start)
        is_cut_before = window_start and sentence_start == ranges[0][0]
        is_cut_after = end + _CONTEXT_LENGTH < len(text) and sentence_end == ranges[-1][1]
        excerpt = window[sentence_start : max(end - window_start, sentence_end)]
        return "…" * bool(is_cut_before) + excerpt + "…" * is_cut_after
