"""Greek. Endings have no accents, like the roots. A verb's stems differ in the last consonant: διαγράφω, διαγράψτε."""

from termgate.languages.grammar import InflectionGrammar, Paradigm, parse_substitutions
from termgate.languages.rules.base import LanguageRules


class Greek(LanguageRules):
    lenient_grammar = InflectionGrammar(
        (
            Paradigm("α ε η ι ο υ ου ων οι ια ιου ιων ιεσ εισ εων εωσ ασ εσ ησ οσ ουσ"),
            Paradigm("μα ματα ματοσ ματων"),
            Paradigm(
                "- ησ σ ισ + ω ει ουμε ετε ειτε ουν τε η ησ εισ εων ε αν ατε αμε οντασ ωντασ ομαι εται ονται ειται"
                " ουνται"
            ),
            Paradigm("- η ι + θ στ τ + ει ουν ειτε ηκε ηκαν ηκατε"),
            Paradigm("- η σ ισ μ + μεν + οσ η ο οι εσ α ου ησ ων ουσ"),
        ),
        parse_substitutions("ψ$>φ ψ$>π ξ$>γ ξ$>χ χ$>γ ρα$>ραφ (?<=ω)$>ν (?<=[ηε])$>θ"),
    )
    infinitive_pattern = "[ωώ]|μαι"
    head_position = "first"
