"""Infer a file's language from its path."""

import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from termgate.errors import InputError
from termgate.languages import language_tags
from termgate.languages.grammar import parse_substitutions

_MODIFIERS = {"latin": "Latn", "latn": "Latn", "cyrillic": "Cyrl", "cyrl": "Cyrl", "valencia": "valencia"}
_TAG = re.compile(
    r"([a-z]{2,3})(?:[-_+]([A-Za-z]{4}))?(?:[-_+]r?([A-Za-z]{2}|\d{3}))?(?:\.[\w-]+)?(?:@(\w+)|[-_](valencia))?"
)
_SCRIPTS = {"Latn", "Cyrl", "Hans", "Hant", "Arab", "Deva", "Guru", "Mong", "Tfng"}
# Nearly any three letters are a language code (app, src, lib, res). These codes are accepted anywhere in a path.
_LONG_CODES = re.compile(
    "ace|ach|arq|ary|arz|ast|azb|bem|bho|brx|ceb|chr|ckb|cnr|crh|csb|doi|dsb|fil|frp|fur|gsw|haw|hsb|ilo|jbo|kab|kmr|"
    "kok|ksh|lij|lmo|ltg|mai|mhr|mni|nah|nan|nap|nds|nqo|nso|pap|pcm|sah|sat|scn|sco|shn|sma|smn|syr|szl|tlh|tok|tzm|"
    "udm|vec|wuu|yue|zgh"
)
_SEPARATOR = re.compile(r"[._-]")
_REGISTER = re.compile(r"[-_@.](?:formal|informal|default)\Z", re.IGNORECASE)
# langcodes would load its name tables for every file, and it matches nearly any word to some language.
_TAGS_BY_LANGUAGE_NAME = dict(
    parse_substitutions(
        "afrikaans>af albanian>sq arabic>ar armenian>hy azerbaijani>az basque>eu belarusian>be bengali>bn bosnian>bs"
        " bulgarian>bg catalan>ca chinese>zh croatian>hr czech>cs danish>da dutch>nl english>en esperanto>eo"
        " estonian>et farsi>fa filipino>fil finnish>fi french>fr galician>gl georgian>ka german>de greek>el hebrew>he"
        " hindi>hi hungarian>hu icelandic>is indonesian>id irish>ga italian>it japanese>ja kazakh>kk korean>ko"
        " latvian>lv lithuanian>lt macedonian>mk malay>ms norwegian>no persian>fa polish>pl portuguese>pt romanian>ro"
        " russian>ru serbian>sr slovak>sk slovenian>sl spanish>es swahili>sw swedish>sv tamil>ta thai>th turkish>tr"
        " ukrainian>uk urdu>ur vietnamese>vi welsh>cy brazilian>pt-BR brazilian-portuguese>pt-BR"
        " chinese-simplified>zh-Hans schinese>zh-Hans chs-zh>zh-Hans chinese-traditional>zh-Hant tchinese>zh-Hant"
        " cht-zh>zh-Hant"
    )
)
"""Keys are the words of each name in alphabetical order."""
_COMMON_LANGUAGES = {"nb", *_TAGS_BY_LANGUAGE_NAME.values()}
_NETWORK_QUALIFIER = re.compile(r"\A(?:m[cn]c\d+-)+")
_LOCALE_DIRECTORY = re.compile(r"(?<![a-z])(?:locale|locali[sz]ation|lang|language|i18n|l10n|translation)s?(?![a-z])")


@lru_cache(maxsize=4096)
def parse_path_language(name: str, allow_rare: bool = False) -> str:
    """Return the language tag for a path component (`pt_BR`, `pt-rBR`, `b+sr+Latn`, `sr@latin`, `German`), or ''."""
    name = _TAGS_BY_LANGUAGE_NAME.get("-".join(sorted(re.split(r"[-_ ()]+", name.lower().removesuffix(")")))), name)
    name = _REGISTER.sub("", name.lower() if allow_rare and len(name) == 2 else name)
    parts = _TAG.fullmatch(name.removeprefix("b+"))
    if not parts or ("." in name and "utf" not in name.lower()):
        return ""
    language, script, region, modifier, variant = parts.groups("")
    if (len(language) == 3 and not allow_rare and not _LONG_CODES.fullmatch(language)) or (
        script and script.title() not in _SCRIPTS
    ):
        return ""
    if modifier and modifier.lower() not in _MODIFIERS:
        return ""
    extra = _MODIFIERS.get((modifier or variant).lower(), "")
    subtags = [language, script, region, extra] if extra == "valencia" else [language, script or extra, region]
    try:
        return language_tags.canonicalize_tag("-".join(filter(None, subtags)))
    except InputError:
        return ""


def parse_declared_language(name: str) -> str:
    """Return the tag for the language that a file declares, or ''. Tools write arbitrary values, such as LANGUAGE or
    German.
    """
    try:
        return parse_path_language(name, True) or (
            language_tags.canonicalize_tag(name) if name.strip() and len(name) < 60 else ""
        )
    except InputError:
        return ""


def is_common_language(tag: str) -> bool:
    """Return whether `tag` is likely to be meant as a language in any name, unlike `to`, `ps` or `io`."""
    return language_tags.get_base_language(tag) in _COMMON_LANGUAGES or "-" in tag


def is_source_language(language: str, source: str) -> bool:
    return bool(language) and language_tags.find_matching_tag(language, [source]) is not None


class PathLanguageMarker(NamedTuple):
    """A language tag in a directory or file name, between `prefix` and `suffix`."""

    language: str
    raw_tag: str
    directory: Path
    prefix: str
    suffix: str
    below: tuple[str, ...]
    is_rare: bool = False
    """If True, the tag is valid only next to a source-language file or directory, or above LC_MESSAGES."""

    @property
    def is_near_file(self) -> bool:
        return (len(self.below) <= 2 and not self.is_rare) or self.is_gettext_layout

    @property
    def is_gettext_layout(self) -> bool:
        """Whether the path follows a gettext convention: de.po or de/LC_MESSAGES."""
        is_name = not self.prefix and self.suffix in (".po", ".mo") and not self.is_rare
        return is_name or self.below[:1] == ("LC_MESSAGES",)

    @property
    def is_in_locale_directory(self) -> bool:
        """Whether the file is in a locale directory, and is therefore a translation even without a source file."""
        return len(self.below) <= 1 and self.suffix != ".lproj" and is_locale_directory(self.directory)


def is_locale_directory(directory: Path) -> bool:
    return _LOCALE_DIRECTORY.search(directory.name.lower()) is not None


def iter_filename_markers(path: Path) -> Iterator[PathLanguageMarker]:
    for name in dict.fromkeys([path.stem, path.name.partition(".")[0]]):  # de.json, app_pt_BR.arb, de.messages.json
        for start in [0, *(separator.end() for separator in _SEPARATOR.finditer(name))]:
            if language := parse_path_language(name[start:]):
                yield PathLanguageMarker(language, name[start:], path.parent, name[:start], path.name[len(name) :], ())


def iter_path_markers(path: Path) -> Iterator[PathLanguageMarker]:
    """Yield every possible language marker in the absolute `path`, nearest to the file first."""
    yield from iter_filename_markers(path)
    yield from (marker._replace(below=(*marker.below, path.name)) for marker in _find_directory_markers(path.parent))
    for name in dict.fromkeys([path.stem.rpartition(".")[2], path.stem.partition(".")[0]]):
        if not parse_path_language(name) and (language := parse_path_language(name, True)):
            prefix, _, suffix = path.name.partition(name)
            yield PathLanguageMarker(language, name, path.parent, prefix, suffix, (), True)


@lru_cache(maxsize=4096)
def _find_directory_markers(directory: Path) -> list[PathLanguageMarker]:
    if directory == directory.parent:
        return []
    markers = [
        marker._replace(below=(*marker.below, directory.name)) for marker in _find_directory_markers(directory.parent)
    ]
    prefix = "values-" if directory.name.startswith("values-") else ""
    suffix = ".lproj" if directory.name.endswith(".lproj") else ""
    names = [directory.name.removeprefix(prefix).removesuffix(suffix)]
    if prefix:  # Other Android qualifiers surround the language: values-mcc262-de-rAT-v21.
        subtags = _NETWORK_QUALIFIER.sub("", names[0]).split("-")
        names += ["-".join(subtags[:2]), subtags[0]]
    for name in names:
        if language := parse_path_language(name, True):
            return [
                PathLanguageMarker(language, name, directory.parent, prefix, suffix, (), not parse_path_language(name)),
                *markers,
            ]
    return markers
