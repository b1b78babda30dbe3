import pkgutil
import subprocess
import sys
from itertools import product
from string import ascii_lowercase

import pytest

from termgate.languages import rules
from termgate.languages.rules import get_rules
from termgate.languages.rules.base import LanguageRules

RULE_CLASSES = {
    rule_class
    for letters in product(ascii_lowercase, repeat=2)
    for rule_class in type(get_rules("".join(letters))).__mro__[:-1]
}


def test_every_module_is_reachable_from_get_rules():
    expected = {
        module.name for module in pkgutil.iter_modules(rules.__path__, f"{rules.__name__}.") if not module.ispkg
    }
    assert {rule_class.__module__ for rule_class in RULE_CLASSES} == expected


def test_every_attribute_is_declared_by_a_base_class():
    """A misspelled attribute would be ignored, and mypy does not report it."""
    base_classes = {base for rule_class in RULE_CLASSES for base in rule_class.__bases__}
    declared = {name for base in base_classes for name in (*vars(base), *getattr(base, "__annotations__", ()))}
    assert {name for rule_class in RULE_CLASSES for name in vars(rule_class) if name[0] != "_"} <= declared


@pytest.mark.parametrize(("tag", "base_language"), [("de-CH", "de"), ("pt-BR", "pt"), ("zh-Hant", "zh"), ("no", "nb")])
def test_variant_uses_rules_of_its_language(tag, base_language):
    assert type(get_rules(tag)) is type(get_rules(base_language)) is not LanguageRules


def test_unknown_language_uses_default_rules():
    assert type(get_rules("tlh")) is LanguageRules


def test_only_requested_language_is_imported():
    code = "import sys; from termgate.languages.rules import get_rules; get_rules('de'); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert {name.rpartition(".")[2] for name in modules if ".rules." in name} == {"base", "german"}
