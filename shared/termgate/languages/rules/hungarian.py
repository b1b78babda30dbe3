"""Hungarian."""

from termgate.languages.grammar import InflectionGrammar
from termgate.languages.rules.base import LanguageRules


class Hungarian(LanguageRules):
    grammar = InflectionGrammar(max_ending_length=10, compounds=True)
    head_position = "last"
    is_verb_final = True
    lemma_suffix_pattern = (
        "(?:[aeoö]?k|j?[aeáé]i?)?(?:[aeoö]?[tn]|b[ae]n?|[brt][óő]l|r[ae]|n[ae]k|n[áé]l|h[oeö]z|.[ae]l|ként|ig|ért)?"
    )
