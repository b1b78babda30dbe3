"""Detect rewrites that could turn a document segment into a different item.

A document has no keys, so its pairs are inferred. In a sorted list, for example, a correct item is paired with the
source of another, and a rewrite that resolves the finding would delete it.
"""

from collections import Counter
from collections.abc import Collection
from pathlib import Path

from termgate.formats.documents.alignment import SegmentedDocument, align_documents
from termgate.formats.documents.reader import read_document
from termgate.matching import Matcher
from termgate.matching.matcher import flatten_matches
from termgate.matching.term_index import IndexedForm, TermIndex
from termgate.matching.term_keys import find_term_keys


def build_translation_index(matcher: Matcher) -> TermIndex:
    """Index the allowed and forbidden translations of every concept."""
    forms = (
        IndexedForm(row.id, form, False)
        for row in matcher.rows.values()
        for form in (*row.forms.allowed_forms, *row.forms.forbidden)
    )
    return TermIndex(forms, matcher.language, in_compounds=True)


class PairingValidator:
    """Validates the rewrites of the document at `path`. Raises InputError if it cannot be read or aligned."""

    def __init__(self, matcher: Matcher, translation_index: TermIndex, source_path: str, path: str) -> None:
        self._matcher, self._translation_index = matcher, translation_index
        source = SegmentedDocument(read_document(Path(source_path)), matcher.source)
        target = SegmentedDocument(read_document(Path(path)), matcher.language)
        alignment = align_documents(source, target, lambda _, *texts: find_term_keys(matcher, *texts))
        self._sources_by_target: dict[str, set[str]] = {sentence.text: set() for sentence in target.sentences}
        unpaired_counts = Counter(
            ids for sentence in target.sentences for ids in self._find_translations(sentence.text)
        )
        for original, translation in alignment.pairs:
            self._sources_by_target.setdefault(translation.text, set()).add(original.text)
            source_ids = self._find_source_ids(original.text)
            unpaired_counts.subtract(ids for ids in self._find_translations(translation.text) if ids & source_ids)
        self._displaced_ids = frozenset[str]().union(*+unpaired_counts)
        """The concepts that are translated in a segment whose source does not have them."""

    def find_conflict(
        self, source: str, draft: str, rewrite: str, concept_ids: Collection[str], *, is_label: bool
    ) -> str:
        """Return why `draft` may not be the translation of `source`, or ''.

        `concept_ids` are the concepts with findings, and `is_label` is whether `source` is exactly one term.
        """
        draft_translations, source_ids = self._find_translations(draft), self._find_source_ids(source)
        # A forbidden translation in `draft` confirms that it refers to the concept.
        absent_ids = set(concept_ids).difference(*draft_translations)
        if absent_ids & self._displaced_ids:
            return "the term is already translated in another segment, whose source does not have it"
        if rewrite in self._sources_by_target and source not in self._sources_by_target[rewrite]:
            return "the rewrite duplicates another segment"
        for ids in Counter(draft_translations) - Counter(self._find_translations(rewrite)):
            if absent_ids and not ids & source_ids:
                return f'the rewrite removes the translation of "{self._matcher.rows[min(ids)].terms[0].text}"'
        return "the rewrite replaces the whole segment" if absent_ids and is_label else ""

    def _find_translations(self, text: str) -> list[frozenset[str]]:
        """Return the concept ids of each translation in `text`. A homograph has several."""
        spans = self._translation_index.find_spans(text)
        return [frozenset(entry.concept for entry in entries) for _, _, entries in spans]

    def _find_source_ids(self, source: str) -> set[str]:
        return {match.concept for match in flatten_matches(self._matcher.match(source))}
