"""Finnish and Estonian."""

from typing import override

from termgate.languages.grammar import InflectionGrammar, Paradigm, build_action_noun_grammar, parse_substitutions
from termgate.languages.rules.base import LanguageRules, Lexicon


class Estonian(LanguageRules):
    grammar = InflectionGrammar(max_ending_length=10, compounds=True)
    head_position = "last"
    has_variable_accents = False

    @override
    def lemmatize_modified_noun(self, words: list[str], lexicon: Lexicon, *, is_plural: bool) -> list[str]:
        """Also lemmatize the modifiers if they agree with the noun."""
        lemmas = super().lemmatize_modified_noun(words, lexicon, is_plural=is_plural)
        if lemmas == words or words[0][-1] != words[-1][-1]:
            return lemmas
        return [lexicon.lemmatize_preserving_case(word, is_plural=is_plural) for word in words]


class Finnish(Estonian):
    lenient_grammar = InflectionGrammar(
        (
            Paradigm(
                "- a ä e ee i o ö u y ai äi ei ii oi öi ui yi ej oj öj uj yj"
                " + - n t a ä ta tä ssa ssä sta stä lla llä lta ltä lle ksi na nä en in an än on un hin seen den ten"
                " + - si ni nsa nsä mme nne"
            ),
            Paradigm("aa ää + n lle lla llä lta ltä ssa ssä sta stä t", root="..[ktp]"),
            Paradigm("as äs"),
            Paradigm(
                "- a ä e + tut ttu tty tu ty taan tään nut nyt neet tava ttava tävä ttävä maan mään vat vät da dä"
            ),
        ),
        shifts=parse_substitutions(
            r"ks$>s (?<=[uy])[dt]$>s is$>inen ([ktp])$>\1\1 ([ktp])\1$>\1 d$>t t$>d ([nlr])\1$>\1t ng$>nk mm$>mp"
            r" v$>p m$>n (?<=i)ts$> (?<=[lr])k$>"
        ),
    )
    action_noun_grammar = build_action_noun_grammar(
        "us ys uks yks os oks + - et en essa ia", "a ä e + minen misen mista mistä miseen nti nnin"
    )
    ending_pattern = (
        "(?:ks|[aeioäö]{0,2})(?:ts|m[aä]|mis|t?t[aäuy]v?|v|n[euy])?(?:[aeiouyäö]{1,2}j?(?!s[et]|ks)|[ei]{0,2}j?)"
        "(?:[aäe]|t[aä]|s[st][aä]|l[lt][aäe]|ksi|kse(?=en|[sn]i)|n[aä]|h[aeiouyäö]|s[ei]{2}|d[ae]|t?te)?"
        "(?:[aäeio]?n|t|si|ni|ns[aä]|mme|[nt]ne)?(?:kin|k[oö])?"
    )
    derivational_suffix_pattern = "[uy]u?[ks]|st[oö]|j[aä]|ht|lli[ns]|mi[ns]"
    linking_element_pattern = "[aeiouyäö]?(?:je|de|te)?n"
    infinitive_pattern = "[aä]{2}|[tld][aä]"
    conjunctions = frozenset({"ja", "tai"})
    meaning_prefixes = {
        "non": "epä|ei(?=-)",
        "anti": "vasta",
        "over": "yli",
        "under": "ali",
        "before": "esi",
        "other": "sivu(?=vaik)",
    }
    meaning_cues = {"non": r"ei\b|ilman"}


RULES_BY_CODE: dict[str, LanguageRules] = {"fi": Finnish(), "et": Estonian()}
