"""Resolve informal language names in table headers and cells."""

import re
from collections.abc import Sequence
from functools import cache

from termgate.formats.glossaries.parsed_glossary import try_canonicalize_tag
from termgate.languages import language_tags

# Country codes commonly used as language codes. Only `kr` is also a valid language code.
_LANGUAGE_BY_COUNTRY_CODE = {
    "jp": "ja",
    "cn": "zh-CN",
    "kr": "ko",
    "dk": "da",
    "cz": "cs",
    "gr": "el",
    "vn": "vi",
    "ua": "uk",
}
# Valid language codes that are ordinary words in a header.
_ENGLISH_WORD_CODES = {"alt", "cat",
          "def", "dev", "doc", "key", "man", "max", "min", "mod", "new", "old", "ref", "sme", "sum",
          "ver"}  # fmt: skip
# Country codes that denote a different language or none, mapped to the language usually intended.
_AMBIGUOUS_COUNTRY_CODES = {"se": "sv", "br": "pt-BR", "tw": "zh-Hant", "ch": "de-CH", "ee": "et", "SI": "sl",
             "MY": "ms", "SA": "ar",
             "BE": "nl-BE", "SG": "zh-SG", "MX": "es-MX", "AT": "de-AT", "HK": "zh-HK", "GB": "en-GB",
             "IN": "hi", "ZA": "en-ZA", "LU": "lb"}  # fmt: skip
_REGION_ALIASES = {"uk": "GB", "latam": "419"}
_NAME_LOCALES = ("en", "de", "es", "fr", "it", "ja", "ko", "nl", "pl", "pt", "ru", "tr", "zh", "zh-Hant")
_QUALIFIED_NAME_PATTERN = re.compile(r"(.+?)(?:\s*[\[(]\s*|,\s*|\s+[-\u2013]\s+|\s+)([^\[\]()]+)[\])]?")


def resolve_language_name(title: str, known_languages: Sequence[str]) -> str:
    """Convert `German`, `JP`, `Englisch`, `pt br` or `French (CA)` to a name that `languages` accepts, or return ''."""
    if (word := title.casefold()) in _LANGUAGE_BY_COUNTRY_CODE and word not in known_languages:
        return _LANGUAGE_BY_COUNTRY_CODE[word]
    if is_language(title, known_languages):
        return title
    if tag := _find_tag_by_name(word):
        return tag
    match = _QUALIFIED_NAME_PATTERN.fullmatch(title.replace("_", " "))
    if not match or not (name := resolve_language_name(match[1], known_languages)):
        return ""
    base, qualifier = language_tags.get_base_language(language_tags.canonicalize_tag(name)), match[2].strip()
    is_bracketed = title.endswith((")", "]"))
    # The UK of `English (UK)` is a region, and not Ukrainian.
    if (
        is_language(qualifier, known_languages)
        and language_tags.get_base_language(_parse_language_tag(qualifier)) == base
    ):
        return qualifier
    # "to do" parses as Tongan with the region Dominican Republic.
    if (variety := _build_variety_tag(base, qualifier)) and (
        is_bracketed or not qualifier.isalpha() or _has_writing_population(variety)
    ):
        return variety
    return qualifier if is_bracketed and is_language(qualifier, known_languages) else ""


def describe_ambiguous_title(title: str, known_languages: Sequence[str]) -> str:
    """Describe both interpretations of a `title` such as `SE` or `Spanish (MT)`, or return '' if it is unambiguous
    here.
    """
    code = re.split(r"[\s\[(]+", title.rstrip("])"))[-1]
    tag = try_canonicalize_tag(resolve_language_name(title, known_languages) or code) or ""
    if tag in known_languages or not title:
        return ""
    if tag.endswith(("-MT", "-AI")) and not tag.startswith("mt"):
        return (
            f"{language_tags.get_base_language(tag)} (by machine translation) or {tag} ("
            f"{language_tags.get_display_name(tag)})"
        )
    if (intended_tag := _AMBIGUOUS_COUNTRY_CODES.get(code) or _AMBIGUOUS_COUNTRY_CODES.get(code.lower())) and (
        code == title or tag == code.lower()
    ):
        return f"{intended_tag} ({language_tags.get_display_name(intended_tag)}) or " + (
            f"{tag} ({language_tags.get_display_name(tag)})" if tag else "note"
        )
    return ""


def _build_variety_tag(base: str, qualifier: str) -> str:
    subtag = _REGION_ALIASES.get(qualifier.casefold(), qualifier)
    if re.fullmatch(r"[A-Za-z]{2}|\d{3}|(?i:han[st]|latn|cyrl|arab)", subtag):
        return try_canonicalize_tag(f"{base}-{subtag}") or ""
    import langcodes

    try:
        region = langcodes.find_name("territory", qualifier, "en")
    except LookupError:
        return ""
    return f"{base}-{region.territory}" if region.territory_name().casefold() == qualifier.casefold() else ""


@cache
def _find_tag_by_name(word: str) -> str:
    """Require an exact name in `_NAME_LOCALES`, since `langcodes.find` matches prefixes and names in any locale."""
    import langcodes
    from language_data.names import code_to_names  # type: ignore[import-untyped]

    try:
        tag = langcodes.find(word).to_tag()
    except LookupError:
        return ""
    names = code_to_names(tag) if len(language_tags.get_base_language(tag)) == 2 else {}
    return tag if any(names.get(locale, "").casefold() == word for locale in _NAME_LOCALES) else ""


def is_language(name: str, known_languages: Sequence[str]) -> bool:
    """Return whether `name` is a language. Many three-letter words are codes, so a rare one must be in
    `known_languages`.
    """
    tag = _parse_language_tag(name)
    if not tag or tag in known_languages:
        return bool(tag)
    return name.casefold() not in _ENGLISH_WORD_CODES and (
        len(language_tags.get_base_language(tag)) == 2 or _has_writing_population(language_tags.get_base_language(tag))
    )


@cache
def _parse_language_tag(name: str) -> str:
    # `de notes` and `en_comment` would parse as a tag with a variant.
    if re.fullmatch(r"[A-Za-z]{2,3}([_-]\w+)*[_-]([A-Za-z]{3}|[A-Za-z]{5,})", name) and "valencia" not in name:
        return ""
    return try_canonicalize_tag(name) or ""


def _has_writing_population(tag: str) -> bool:
    import langcodes

    return langcodes.Language.get(tag).writing_population() > 0
