"""Verify that a model's output preserves the placeholders, markup and numbers of its input."""

import re
from collections import Counter
from collections.abc import Collection, Iterable

from termgate.languages.markup import CODE_PATTERN
from termgate.languages.message_format import mask_icu_syntax

_CODE = re.compile(CODE_PATTERN, re.VERBOSE)
_UNAMBIGUOUS_CODE = re.compile(r"[%{$`<\]]|\w+://")
"""Other matches of `_CODE`, such as file names and paths, can also be ordinary text."""
_TAG = re.compile(r"<[A-Za-z][^<>]*>")
_TRANSLATABLE_ATTRIBUTE = re.compile(r"""\s(alt|title|placeholder|aria-label)=(?:"[^"]*"|'[^']*')""")
_ICU_ARGUMENT = re.compile(r"\{\s*[\w.]+\s*,\s*\w+")
_ICU_SELECTOR = re.compile(r"(?:=\d+|\w+)\s*\{")
_POSITIONAL_PLACEHOLDER = re.compile(r"(?<![\d%])%[-+#.\d]*l*[sdiufgxc@]")
_TAG_NAME = re.compile(r"<(/?)([A-Za-z][\w:-]*)(?=[\s/>])")
_DOCUMENT_MARKUP = re.compile(
    r"(`+).+?\1|\]\([^\s)]+|\[[\^!][\w-]+\]|<[A-Za-z/!?][^<>]*>?|\{\{[<%].*?\}\}|\{[\\#.:/][^{}]*\}"
)
"""Inline code, link targets, footnotes, tags, shortcodes, heading ids and subtitle styles."""
_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
_CONTROL_CHARACTER = re.compile("[\x00-\x08\x0b-\x1f\x7f\ufffe\uffff]")
_SYNTAX_CHARACTERS = "{}[]<>&_~|*`\\%$#@\n\t\ufffc"
_SYNTAX_CHARACTERS_BY_SUFFIX = {".md": "`*_|[]", ".markdown": "`*_|[]", ".mdx": "`*_|[]<{}"}


def find_translation_defects(source: str, translation: str, suffix: str = "") -> list[str]:
    """Describe the differences in markup between `source` and `translation`, in the format that `suffix` denotes."""

    def count_tokens(text: str) -> Counter[str]:
        tokens = _count_markup(text, _SYNTAX_CHARACTERS_BY_SUFFIX.get(suffix, ""))
        if suffix not in ("", ".txt", ".text"):
            tokens |= Counter(match[0] for match in _DOCUMENT_MARKUP.finditer(_mask_attributes(text)))
        # Languages differ in their number of plural branches.
        return Counter(set(tokens)) if mask_icu_syntax(source) != source else tokens

    defects = _describe_differences(count_tokens(source), count_tokens(translation))
    if translation.count("{") - translation.count("}") != source.count("{") - source.count("}"):
        defects.append("unbalanced the braces")
    return defects or _find_order_defects(source, translation)


def find_rewrite_defects(draft: str, rewrite: str, terms: Collection[str]) -> list[str]:
    """Describe the differences in markup and numbers between `draft` and `rewrite`.

    The numbers and punctuation in `terms` may differ.
    """
    term_tokens = {token for term in terms for token in (*term, *_NUMBER.findall(term))}

    def count_tokens(text: str) -> Counter[str]:
        selectors = _ICU_SELECTOR.findall(text) if mask_icu_syntax(text) != text else []
        selectors += ["'{"] * len(
            re.findall(r"(?<!')'\{(?!\d)", text)
        )  # In ICU, this apostrophe quotes the placeholder.
        tokens = _count_markup(text, _SYNTAX_CHARACTERS) + Counter(_NUMBER.findall(text) + selectors)
        return Counter({token: count for token, count in tokens.items() if token not in term_tokens})

    return _describe_differences(count_tokens(draft), count_tokens(rewrite)) or _find_order_defects(draft, rewrite)


def _find_order_defects(original: str, text: str) -> list[str]:
    def list_tags(value: str) -> list[tuple[str, str]]:
        """Tags with different names may be reordered."""
        return sorted(_TAG_NAME.findall(value), key=lambda tag: tag[1])

    if mask_icu_syntax(original) != original:
        return []
    if _POSITIONAL_PLACEHOLDER.findall(original) != _POSITIONAL_PLACEHOLDER.findall(text):
        return ["reordered the positional placeholders"]
    return ["reordered the start and end tags"] * (list_tags(original) != list_tags(text))


def _mask_attributes(text: str) -> str:
    return _TAG.sub(lambda tag: _TRANSLATABLE_ATTRIBUTE.sub(r' \1=""', tag[0]), text)


def _count_markup(text: str, syntax_characters: str) -> Counter[str]:
    masked_text = _mask_attributes(mask_icu_syntax(text))
    tokens = [match[0] for match in _CODE.finditer(masked_text) if _UNAMBIGUOUS_CODE.match(match[0])]
    # A URL's match includes the punctuation that follows it.
    tokens = [token.rstrip(".,;:!?)") if token[0].isalpha() else token for token in tokens]
    tokens += _ICU_ARGUMENT.findall(text) + _CONTROL_CHARACTER.findall(text)
    return Counter(tokens) + Counter({character: text.count(character) for character in syntax_characters})


def _describe_differences(expected: Counter[str], actual: Counter[str]) -> list[str]:
    def format_tokens(tokens: Iterable[str]) -> str:
        return ", ".join(repr(token[:60]) for token in list(tokens)[:5])

    differences = (("lost", expected - actual), ("added", actual - expected))
    return [f"{verb} {format_tokens(tokens)}" for verb, tokens in differences if tokens]
