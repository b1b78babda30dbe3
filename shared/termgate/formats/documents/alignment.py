"""Align the sentences of a document with those of its translation."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import Literal, NamedTuple

from termgate.errors import InputError
from termgate.formats.documents.model import Document, LineIndex, TextBlock, UnalignedText
from termgate.languages.alignment_scoring import AlignmentUnit, IndexPair
from termgate.languages.language_tags import get_base_language
from termgate.languages.sentence_alignment import MAX_ALIGNED_SENTENCES, align_sentences
from termgate.languages.sentences import ends_sentence, measure_text_width, split_sentences

MAX_EXCERPT_LENGTH = 500

_MAX_JOINED_CUES = 6
_MIN_COPY_WORDS = 4
"""A shorter text that equals its source may be a name, or a term that was left untranslated."""
_MAX_TOLERATED_SENTENCES = 7
"""The number of sentences that a translation may omit or add, even if they are most of the text."""
_CODE_OR_WORD = re.compile(r"`[^`]*`|([^\W\d_]+)")

TermKeyFinder = Callable[[str, Sequence[str], Sequence[str]], Sequence[Sequence[frozenset[str]]] | None]
"""Takes a target language, source sentences and target sentences. Returns the ids of the concepts in each source
sentence and in each target sentence, or None if the glossary lacks the language.
"""


class Passage(NamedTuple):
    """Consecutive sentences of one document."""

    text: str
    line: int
    """0 in a binary format."""
    location: str
    span: tuple[int, int] | None
    """The range in `Document.text`."""
    heading: str
    preceding_text: str


class DocumentAlignment(NamedTuple):
    pairs: list[tuple[Passage, Passage]]
    unaligned: list[UnalignedText]

    def count_skipped_sentences(self) -> dict[str, int]:
        counts: dict[str, int] = {}
        for text in self.unaligned:
            counts[text.reason] = counts.get(text.reason, 0) + text.sentences
        return counts


class _Sentence(NamedTuple):
    block: TextBlock
    start: int
    text: str
    heading: str


class SegmentedDocument:
    """A document that is split into sentences."""

    def __init__(self, document: Document, language: str, path: str = "") -> None:
        self.language, self.path, self.pages_without_text = language, path, document.pages_without_text
        self._lines = LineIndex(document.text)
        self.sentences: list[_Sentence] = []
        heading = ""
        for block in document.blocks:
            heading = block.text if block.kind == "heading" else heading
            self.sentences += (
                _Sentence(block, start, block.text[start:end], heading)
                for start, end in split_sentences(block.text, language)
            )
            if len(self.sentences) > MAX_ALIGNED_SENTENCES:
                raise InputError(f"The text is over the limit of {MAX_ALIGNED_SENTENCES:,} sentences. Split it.")

    def build_passage(self, indexes: Sequence[int]) -> Passage:
        first, last = self.sentences[indexes[0]], self.sentences[indexes[-1]]
        location, line, span = first.block.location, 0, None
        if last.block.location != location and first.block.kind == "cue":
            location += f"-{last.block.location.rpartition(' ')[2]}"
        if first.block.span:
            span = _get_file_span(first)[0], _get_file_span(last)[1]
            line = self._lines.get_line_and_column(span[0])[0]
        parts = (
            sentences[0].block.text[sentences[0].start : sentences[-1].start + len(sentences[-1].text)]
            for _, group in groupby((self.sentences[index] for index in indexes), lambda sentence: id(sentence.block))
            if (sentences := list(group))
        )
        preceding_text = self.sentences[indexes[0] - 1].text if indexes[0] else ""
        return Passage(" ".join(parts), line, location, span, first.heading, preceding_text)

    def build_units(self, term_keys: Sequence[frozenset[str]] | None) -> list[AlignmentUnit]:
        units = []
        for index, (block, start, text, _) in enumerate(self.sentences):
            keys = term_keys[index] if term_keys else frozenset()
            if block.start_seconds is not None:
                keys |= {f"{block.start_seconds:.0f}s", f"{block.start_seconds // 5:.0f}x5s"}
            units.append(AlignmentUnit(text, not start, block.kind, keys))
        return units

    def continues_sentence(self, index: int) -> bool:
        """Return whether the sentence at `index` is a cue that continues the previous cue."""
        sentence = self.sentences[index]
        return (
            sentence.block.kind == "cue"
            and not sentence.text[0].isupper()
            and not ends_sentence(self.sentences[index - 1].text.rstrip("…").removesuffix("..."))
        )


def _get_file_span(sentence: _Sentence) -> tuple[int, int]:
    return sentence.block.to_file_span(sentence.start, sentence.start + len(sentence.text))


def align_documents(
    source: SegmentedDocument, target: SegmentedDocument, find_term_keys: TermKeyFinder | None = None
) -> DocumentAlignment:
    """Pair the sentences, and list the others. Raise InputError if most of the text cannot be aligned."""
    texts = [[sentence.text for sentence in document.sentences] for document in (source, target)]
    source_keys, target_keys = (find_term_keys and find_term_keys(target.language, *texts)) or (None, None)
    if len(source.sentences) == len(target.sentences) == 1:
        index_pairs = [(range(1), range(1))]
    else:
        index_pairs = align_sentences(source.build_units(source_keys), target.build_units(target_keys))
    index_pairs = _join_cues(index_pairs, source, target)
    paired_indexes = [{index for pair in index_pairs for index in pair[side]} for side in (0, 1)]
    _validate_coverage(texts, paired_indexes)
    passages = [(source.build_passage(rows), target.build_passage(columns)) for rows, columns in index_pairs]
    is_variant = get_base_language(source.language) == get_base_language(target.language)
    is_mostly_copied = 2 * sum(first.text == second.text for first, second in passages) > len(passages) > 1
    pairs, source_reasons = (
        [],
        _classify_unpaired_sources(index_pairs, source, set(range(len(texts[1]))) - paired_indexes[1]),
    )
    for (rows, _), (source_passage, target_passage) in zip(index_pairs, passages, strict=True):
        word_count = _count_words(source_passage.text)
        is_copy = source_passage.text == target_passage.text and (is_mostly_copied or word_count >= _MIN_COPY_WORDS)
        if is_copy and not is_variant:
            source_reasons |= dict.fromkeys(rows, "untranslated")
        elif word_count:
            pairs.append((source_passage, target_passage))
    target_reasons: dict[int, _Reason] = {i: "unaligned" for i in range(len(texts[1])) if i not in paired_indexes[1]}
    unaligned = [
        *_iter_unaligned_texts(source, source_reasons, target.language),
        *_iter_unaligned_texts(target, target_reasons, target.language),
    ]
    return DocumentAlignment(pairs, unaligned)


type _Reason = Literal["untranslated", "unaligned"]


def _count_words(text: str) -> int:
    """Count the words outside code. A long run of letters is several words of a script without spaces."""
    return sum(1 + measure_text_width(word) // 20 for word in _CODE_OR_WORD.findall(text) if word)


def _join_cues(pairs: list[IndexPair], source: SegmentedDocument, target: SegmentedDocument) -> list[IndexPair]:
    """Join the cues of one sentence, because a translation can move a term to another of them."""
    joined_pairs = pairs[:1]
    for rows, columns in pairs[1:]:
        previous_rows, previous_columns = joined_pairs[-1]
        if (
            (previous_rows.stop, previous_columns.stop) == (rows.start, columns.start)
            and len(previous_rows) < _MAX_JOINED_CUES
            and source.continues_sentence(rows.start)
        ):
            joined_pairs[-1] = range(previous_rows.start, rows.stop), range(previous_columns.start, columns.stop)
        else:
            joined_pairs.append((rows, columns))
    return joined_pairs


def _validate_coverage(texts: list[list[str]], paired_indexes: list[set[int]]) -> None:
    totals = [sum(map(measure_text_width, sentences)) for sentences in texts]
    paired = [sum(measure_text_width(texts[side][index]) for index in paired_indexes[side]) for side in (0, 1)]
    unpaired_count = sum(map(len, texts)) - sum(map(len, paired_indexes))
    is_one_side_paired = any(2 * paired[side] >= totals[side] for side in (0, 1))
    # An empty translation is untranslated, not misaligned.
    is_tolerated = not all(totals) or (is_one_side_paired and unpaired_count <= _MAX_TOLERATED_SENTENCES)
    if 2 * sum(paired) < sum(totals) and not is_tolerated:
        raise InputError(
            f"Most of the text cannot be aligned: only {len(paired_indexes[0]):,} of {len(texts[0]):,} source "
            f"sentences and {len(paired_indexes[1]):,} of {len(texts[1]):,} translated sentences were paired. "
            "The translation is incomplete, or translates another text or version."
        )


def _classify_unpaired_sources(
    pairs: list[IndexPair], source: SegmentedDocument, unpaired_targets: set[int]
) -> dict[int, _Reason]:
    """Whole blocks are untranslated if the translation has no unpaired text at their position. A part of a block may
    have been merged into another sentence.
    """
    reasons: dict[int, _Reason] = {}
    row = column = 0
    for rows, columns in [*pairs, (range(len(source.sentences), 0), range(0))]:
        is_partial_block = any(
            sentence.start for index in (row, rows.start) for sentence in source.sentences[index : index + 1]
        )
        reason: _Reason = "unaligned" if is_partial_block or column in unpaired_targets else "untranslated"
        reasons |= dict.fromkeys(range(row, rows.start), reason)
        row, column = rows.stop, columns.stop
    return reasons


def _iter_unaligned_texts(
    document: SegmentedDocument, reasons: dict[int, _Reason], language: str
) -> Iterator[UnalignedText]:
    indexes = sorted(index for index in reasons if _count_words(document.sentences[index].text))
    for (_, reason), group in groupby(enumerate(indexes), lambda item: (item[1] - item[0], reasons[item[1]])):
        passage = document.build_passage(run := [index for _, index in group])
        text = passage.text[:MAX_EXCERPT_LENGTH] + "…" * (len(passage.text) > MAX_EXCERPT_LENGTH)
        yield UnalignedText(reason, document.path, passage.line, passage.location, text, len(run), language)
    for number in document.pages_without_text:
        yield UnalignedText("unaligned", document.path, 0, f"page {number}", "(a page with no text layer)", 1, language)
