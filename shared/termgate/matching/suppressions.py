"""Suppression of findings by a comment directive, a key pattern or a term."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from termgate.errors import InputError
from termgate.formats.catalogs.path_languages import parse_path_language
from termgate.languages import language_tags
from termgate.matching.findings import TerminologyFinding
from termgate.termbase import Termbase
from termgate.termbase.lookup import find_concepts

_DIRECTIVE = re.compile(r"termgate: *ignore\b(?: *\[([^\]\n]*)\])?", re.IGNORECASE)
_PLURAL_SUFFIX = re.compile(r"\[[^\[]*\]$|[._/](?:zero|one|two|few|many|other)$")


class SuppressionFilter:
    """Filters findings. A term or key pattern may have a glossary language as a prefix, as in `de:open`."""

    def __init__(self, termbase: Termbase, terms: Sequence[str] = (), keys: Sequence[str] = ()) -> None:
        tags = termbase.glossary.languages
        self._keys = [_parse_language_scope(key, tags) for key in keys]
        self._concepts: set[tuple[str, str]] = set()
        for language, term in (_parse_language_scope(term, tags) for term in terms):
            self._concepts |= {(language, concept_id) for concept_id in resolve_concept_ids(termbase, term)}

    def filter_findings(
        self, findings: list[TerminologyFinding], language: str, key: str = "", comment: str = ""
    ) -> list[TerminologyFinding]:
        # A plural form is suppressed with its base key.
        stem = strip_plural_suffix(key)
        for scope, pattern in self._keys:
            if scope in ("", language) and (pattern == key or fnmatchcase(key, pattern) or fnmatchcase(stem, pattern)):
                return []
        directive_arguments = _DIRECTIVE.findall(comment)
        if "" in directive_arguments:
            return []
        suppressed_terms = {term.strip().casefold() for terms in directive_arguments for term in terms.split(",")}
        return [
            finding
            for finding in findings
            if self._concepts.isdisjoint([("", finding.concept), (language, finding.concept)])
            and suppressed_terms.isdisjoint([finding.term.casefold(), finding.text.casefold()])
        ]


def strip_plural_suffix(key: str) -> str:
    """Return the key that the plural forms of a string share: `files` for `files[1]` or i18next's `files_few`."""
    return _PLURAL_SUFFIX.sub("", key)


def resolve_concept_ids(termbase: Termbase, term: str) -> list[str]:
    """Return the ids of all senses of `term`, which may also be a concept's id."""
    concepts = find_concepts(termbase, [term])[term] or termbase.get_concepts([term[:200]] if term else []).values()
    if not concepts:
        raise InputError(f"The term {term[:80]!r} is not in the glossary.")
    return [concept.id for concept in concepts]


def _parse_language_scope(text: str, tags: Sequence[str]) -> tuple[str, str]:
    language, colon, value = text.partition(":")
    language_name = language if language in tags else parse_path_language(language)
    tag = language_tags.find_matching_tag(language_name, tags) if colon and language_name else None
    return (tag, value.strip()) if tag else ("", text)
