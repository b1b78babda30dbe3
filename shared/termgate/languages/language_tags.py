"""Parsing and canonicalization of BCP-47 language tags."""

from collections.abc import Iterable, Sequence
from functools import cache

from termgate.errors import InputError

_RTL_SCRIPTS = {"Adlm", "Arab", "Aran", "Hebr", "Mand", "Nkoo", "Rohg", "Samr", "Syrc", "Thaa", "Yezi"}


@cache
def canonicalize_tag(name: str) -> str:
    """Return the BCP-47 tag for `name`: a tag, locale or language name (`de_DE`, `zh-TW`, `German`)."""
    import langcodes

    normalized_name = name.strip().replace("_", "-")
    if langcodes.tag_is_valid(normalized_name):
        language = langcodes.Language.get(langcodes.standardize_tag(normalized_name))
    elif (tag_from_name := _find_tag_by_name(name)) is not None:
        return tag_from_name
    else:
        raise InputError(f"Unknown language {name!r}: use a BCP-47 tag such as de, pt-BR or zh-Hant.")
    if language.language in (None, "mul", "zxx", "mis"):
        raise InputError(f"{name!r} is not a language that terms can be translated into.")
    if language.language == "zh":
        # Chinese slots are distinguished by script; the regions CN and TW are redundant.
        region = None if language.territory in ("CN", "TW") else language.territory
        return langcodes.Language.make("zh", script=language.maximize().script, territory=region).to_tag()
    return language.to_tag()


def _find_tag_by_name(name: str) -> str | None:
    import langcodes

    words = set(name.casefold().replace("(", " ").replace(")", " ").replace(",", " ").split())
    for word, tag in (("simplified", "zh-Hans"), ("traditional", "zh-Hant")):
        if words == {"chinese", word}:
            return tag
    stem, _, region = name.partition("(")
    try:
        language = langcodes.find(stem)
        if region:
            language = language.update(langcodes.find_name("territory", region.rstrip(") ")))
    except LookupError:
        return None
    # `find` also matches on a prefix, which would read "English notes" as a language.
    spellings = (language.display_name(), language.autonym())
    is_exact_match = any(words == set(s.casefold().replace("(", " ").replace(")", " ").split()) for s in spellings)
    return canonicalize_tag(language.to_tag()) if is_exact_match else None


def parse_tag_list(names: str | Iterable[str]) -> list[str]:
    """Parse `"ja, ko"` or `["ja", "ko"]` into distinct tags, in order."""
    parts = names.split(",") if isinstance(names, str) else names
    return list(dict.fromkeys(canonicalize_tag(part) for part in parts if part.strip()))


def find_matching_tag(name: str, known_tags: Sequence[str]) -> str | None:
    """Return the tag in `known_tags` that `name` refers to: `de_DE` matches `de`, but `pt-PT` never matches `pt-BR`."""
    if name in known_tags:
        return name
    tag = canonicalize_tag(name)
    if tag in known_tags:
        return tag
    matching_tags = [known_tag for known_tag in known_tags if _maximize_tag(known_tag) == _maximize_tag(tag)]
    return matching_tags[0] if len(matching_tags) == 1 else None


@cache
def _maximize_tag(tag: str) -> str:
    import langcodes

    return langcodes.Language.get(tag).maximize().to_tag()


@cache
def get_script(tag: str) -> str:
    """Return the ISO 15924 script code of `tag`, or '' if it is unknown."""
    import langcodes
    from langcodes.data_dicts import LIKELY_SUBTAGS

    language = langcodes.Language.get(tag)
    # `maximize` defaults to the Latin script for an unknown language.
    return language.script or (language.maximize().script or "" if language.language in LIKELY_SUBTAGS else "")


@cache
def get_display_name(tag: str) -> str:
    import langcodes

    return langcodes.Language.get(tag).display_name()


def get_text_direction(tag: str) -> str:
    """Return the value of the HTML `dir` attribute for `tag`."""
    return "rtl" if get_script(tag) in _RTL_SCRIPTS else "ltr"


def get_base_language(tag: str) -> str:
    return tag.partition("-")[0]
