"""Hindi."""

from termgate.languages.rules.base import LanguageRules


class Hindi(LanguageRules):
    head_position = "last"
    oblique_pattern = "ों|ओं"
