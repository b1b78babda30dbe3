"""Rules that Arabic and Hebrew share."""

from typing import override

from termgate.languages.rules.base import LanguageRules, Lexicon


class SemiticRules(LanguageRules):
    """A language that prefixes articles, conjunctions and prepositions to a word."""

    def get_host_word(self, word: str, lexicon: Lexicon) -> str:
        """Return `word` without its clitics. Letters that only look like one stay: التهاب is not ال and تهاب."""
        for candidate in (candidates := self.grammar.strip_prefixes(word)):
            if (
                lexicon.count_word(self.grammar.article + candidate)
                and self.grammar.article + candidate not in candidates
            ):
                return candidate
            if lexicon.has_dictionary_entry(candidate):
                host = lexicon.get_lemma(candidate)
                return next((other for other in reversed(candidates) if other[:2] == host[:2]), candidate)
        return word

    def contains_article(self, clitics: str) -> bool:
        return self.grammar.article in clitics

    @override
    def strip_clitics(self, text: str, lexicon: Lexicon) -> str:
        first, space, rest = text.partition(" ")
        stripped = self.get_host_word(first, lexicon)
        # An adjective repeats its noun's article, and the second noun of a construct keeps its own.
        if self.contains_article(first.removesuffix(stripped)):
            rest = " ".join(word.removeprefix(self.grammar.article) for word in rest.split())
        return stripped + space + rest
