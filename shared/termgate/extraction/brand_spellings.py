"""Suggests overrides for brand names. The owner defines the spelling, so the site is more reliable than consensus."""

import shlex
from collections import Counter
from collections.abc import Mapping

import msgspec
import regex

from termgate.extraction.site_corpus import SiteCorpus
from termgate.extraction.term_lookup import build_term_index
from termgate.gate.active_translations import get_active_translations
from termgate.languages.casing import has_capitalized_nouns
from termgate.languages.normalization import is_same_form
from termgate.model import CONSENSUS, Concept
from termgate.termbase import Termbase
from termgate.termbase.lookup import find_concepts

MIN_USES, MIN_PAGES = 3, 2
_BRAND_PATTERN = regex.compile(
    r"(?i)brand|trade ?(?:mark|name)|product name|브랜드|상표|ブランド|商標|商标|品牌|\bMarke"
)


class BrandSpelling(msgspec.Struct):
    concept: str
    term: str
    language: str
    consensus: str
    site: str
    uses: int
    pages: list[str]
    command: str
    """The shell command that sets the override. It is never executed automatically."""


def find_brand_spellings(
    termbase: Termbase, source: SiteCorpus, target: SiteCorpus, spellings: Mapping[str, Counter[str]]
) -> list[BrandSpelling]:
    """Return brand spellings that differ from consensus. `spellings` counts the aligned target labels of each source
    label.
    """
    language, suggestions = target.language, []
    for label, concepts in find_concepts(termbase, spellings).items():
        [(site_spelling, spelling_count)] = spellings[label].most_common(1)
        if len(concepts) != 1 or spelling_count < 0.8 * spellings[label].total():
            continue
        [concept], forms = concepts, get_active_translations(concepts[0], language)
        if not forms.preferred or forms.preferred.origin != CONSENSUS:
            continue
        resolved_texts = [form.text for form in (forms.preferred, *forms.forbidden)] + concept.slots[language].rejected
        if any(is_same_form(site_spelling, text, language) for text in resolved_texts) or not _is_brand(
            concept, source
        ):
            continue
        usage = target.find_occurrences([site_spelling, forms.preferred.text])
        site_usage, consensus_usage = usage.get(site_spelling), usage.get(forms.preferred.text)
        if not site_usage or site_usage.count < MIN_USES or len(site_usage.pages) < MIN_PAGES:
            continue
        # Occurrences of the consensus translation as a substring of the site's spelling do not count.
        if (
            consensus_usage
            and consensus_usage.count * 9 > site_usage.count
            and not _occurs_only_as_substring(forms.preferred.text, site_spelling, target)
        ):
            continue
        command = shlex.join(["termgate", "override", "set", "--to", language, "--", concept.term, site_spelling])
        pages = [url for url, _ in site_usage.pages.most_common(5)]
        suggestions.append(
            BrandSpelling(
                concept.id,
                concept.term,
                language,
                forms.preferred.text,
                site_spelling,
                site_usage.count,
                pages,
                command,
            )
        )
    return list({spelling.concept: spelling for spelling in suggestions}.values())


def _occurs_only_as_substring(substring: str, full_term: str, corpus: SiteCorpus) -> bool:
    index = build_term_index([substring, full_term], corpus.language)
    return all(
        entry.concept == full_term
        for b in corpus.blocks
        for *_, entries in index.find_spans(b.text)
        for entry in entries
    )


def _is_brand(concept: Concept, source: SiteCorpus) -> bool:
    """Return whether `concept` is described as a brand, or is always capitalized mid-sentence in `source`."""
    if _BRAND_PATTERN.search(f"{concept.category} {concept.definition}"):
        return True
    if has_capitalized_nouns(source.language):
        return False
    mid_sentence_pattern = regex.compile(rf"(?<=\b\p{{Ll}}+,? )(?i:{regex.escape(concept.term)})\b")
    occurrences = [
        occurrence
        for block in source.blocks
        if block.kind != "heading"
        for occurrence in mid_sentence_pattern.findall(block.text)
    ]
    return bool(occurrences) and all(word != word.lower() for occurrence in occurrences for word in occurrence.split())
