"""The result of `learn`."""

from collections.abc import Iterator

import msgspec

from termgate.formats.catalogs.model import CatalogReadFailure
from termgate.model import TranslationUsage
from termgate.termbase.usage import UsageExample


class LearnedTerm(msgspec.Struct):
    id: str
    """The concept id or inbox id."""
    term: str
    proposed: bool
    """True if the term is pending in the inbox."""
    uses: int = 0
    usage: dict[str, list[TranslationUsage]] = {}
    """By language, most frequent first."""


class TranslationInconsistency(msgspec.Struct):
    id: str
    term: str
    language: str
    forms: list[TranslationUsage]
    strays: list[UsageExample]
    """All strings in which `check` does not find the first translation."""
    senses: list[str]
    """Translations whose strings also differ in other languages, which suggests another sense of the term."""
    verb: bool
    """True if the term is mainly a verb. Verb translations vary by grammar, so they are listed last."""
    astray: int
    """Number of probably incorrect strings, which excludes those of another sense."""


class DefinitionSummary(msgspec.Struct):
    model: str
    terms: int
    """Number of proposed terms that the model defined."""
    cost: float
    problem: str


class LearningReport(msgspec.Struct):
    source: str
    files: int
    strings: dict[str, int]
    """Translated strings, by language."""
    skipped: dict[str, int]
    """Skipped string counts, by reason."""
    other_languages: list[str]
    """Languages of the files that were not learned."""
    unreadable: list[CatalogReadFailure]
    passed_over: dict[str, list[str]]
    """Files whose strings could not be paired, by reason."""
    terms: list[LearnedTerm] = []
    """Terms used in the strings: concepts by descending use count, then proposals by descending score."""
    inconsistencies: list[TranslationInconsistency] = []
    """Most severe first."""
    definitions: DefinitionSummary | None = None

    def iter_rows(self) -> Iterator[list[str]]:
        """Yield a header and a row for each translation, with each slot's most frequent first."""
        yield ["id", "term", "language", "form", "strings", "total", "doubt", "written"]
        for term in self.terms:
            for language, usage in term.usage.items():
                yield from (
                    [term.id, term.term, language, f.text, str(f.strings), str(f.total), f.doubt, f.written]
                    for f in usage
                )
