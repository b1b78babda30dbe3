"""Readers for Apple's .strings, .stringsdict and .xcstrings files."""

import re
from collections.abc import Container, Iterator

from msgspec.structs import replace

from termgate.formats.catalogs.escapes import decode_catalog_text, unescape_text
from termgate.formats.catalogs.model import CatalogMessage, CatalogSyntaxError, LineCounter, TranslationFile
from termgate.formats.catalogs.skip_reasons import ALTERNATIVE, FUZZY, NOT_TRANSLATABLE, OBSOLETE, UNTRANSLATED
from termgate.formats.catalogs.tree_formats import StringLeaf, collect_leaves, parse_catalog_tree
from termgate.formats.catalogs.xml_formats import open_xml_document
from termgate.formats.parsers.signatures import find_xml_root, normalize_prefix
from termgate.formats.parsers.trees import TreeNode
from termgate.formats.parsers.xml import get_element_text

_GAP = r"(?:\s++|/\*.*?\*/|//[^\n]*+)*+"
_WORD = r'"(?:[^"\\]++|\\.)*+"|[\w.$:/-]++'
_APPLE_ENTRY = re.compile(rf"({_GAP})({_WORD}){_GAP}(?:={_GAP}({_WORD}){_GAP})?;++", re.DOTALL)
_APPLE_GAP = re.compile(_GAP, re.DOTALL)

_STORYBOARD = re.compile(r'Class = "\w+"; \S+ = "(.*)"; ObjectID = ')
_VARIABLE = re.compile(r"%(?:\d++\$)?#@([^@\s]++)@")
_MAX_EXPANSION_LENGTH = 100_000
_MAX_VARIANTS = 20

Variables = dict[str, dict[str, CatalogMessage]]
"""The variants of each plural variable, by plural category."""


def read_apple_strings(data: bytes, fuzzy: bool) -> list[TranslationFile]:
    if data.startswith(b"bplist"):
        raise CatalogSyntaxError(0, "The file is compiled. Give the one in the project's source.")
    if find_xml_root(normalize_prefix(data[:10_000])):
        strings = _iter_plist_strings(data)
        return [
            TranslationFile(
                "", "", "", [CatalogMessage(".".join(keys), "", text, line) for keys, text, line in strings]
            )
        ]
    text = decode_catalog_text(data)
    file, lines, offset = TranslationFile("", "", "", []), LineCounter(text), 0
    while entry := _APPLE_ENTRY.match(text, offset):
        offset = entry.end()
        key, value = (
            unescape_text(word[1:-1]) if word[0] == '"' else word for word in (entry[2], entry[3] or entry[2])
        )
        line = lines.get_line_number(entry.start(3 if entry[3] else 2))
        file.messages.append(
            CatalogMessage(key, _extract_storyboard_source(entry[1]), value, line, entry[1].strip("/* \t\n"))
        )
    gap = _APPLE_GAP.match(text, offset)
    if gap and gap.end() < len(text):
        raise CatalogSyntaxError(
            lines.get_line_number(gap.end()), 'This is not a valid strings file: expected "key" = "text";'
        )
    return [file]


def _extract_storyboard_source(comment: str) -> str:
    """Extract the source text from an Xcode `comment`. Storyboard strings have no separate source file."""
    source_match = _STORYBOARD.search(comment[:5000])
    return unescape_text(source_match[1]) if source_match else ""


def _iter_plist_strings(data: bytes) -> Iterator[StringLeaf]:
    for plist in open_xml_document(data, "plist", "a property list").iter_elements("plist"):
        for value in plist.iter("string"):
            labels = [element.getprevious() for element in (value, *value.iterancestors("dict"))]
            if keys := tuple(label.text or "" for label in reversed(labels) if label is not None):
                yield keys, get_element_text(value), value.sourceline


def read_stringsdict(data: bytes, fuzzy: bool) -> list[TranslationFile]:
    entries: dict[str, tuple[list[CatalogMessage], Variables]] = {}
    for keys, text, line in _iter_plist_strings(data):
        if not keys[-1].startswith("NSStringFormat"):
            sentences, variables = entries.setdefault(keys[0], ([], {}))
            message = CatalogMessage(f"{'.'.join(keys[:-1])}[{keys[-1]}]", "", text, line)
            if len(keys) == 3:
                variables.setdefault(keys[1], {})[keys[2]] = message
            else:
                sentences.append(message)
    return [TranslationFile("", "", "", [message for entry in entries.values() for message in _expand_entry(*entry)])]


def _expand_entry(sentences: list[CatalogMessage], variables: Variables) -> list[CatalogMessage]:
    """Return each variant as a whole sentence, since a translation may move words into or out of a variable."""
    messages, templates = [], dict[str, str]()
    for sentence in sentences:
        names = variables.keys() & _VARIABLE.findall(sentence.target)
        templates |= dict.fromkeys(names, sentence.target)
        if not names:
            messages.append(sentence)
    for name, variants in variables.items():
        if len(variants) > _MAX_VARIANTS or len(variables) > _MAX_VARIANTS:
            line = max(variant.line for variant in variants.values())
            raise CatalogSyntaxError(line, f"A string has more than {_MAX_VARIANTS} plural forms or variables.")
        for variant in variants.values():
            if name in templates and variant.target:
                variant = replace(variant, target=_fill_variables(templates[name], variables, {name: variant}))
            messages.append(variant)
    return messages


def _fill_variables(template: str, variables: Variables, selected: dict[str, CatalogMessage]) -> str:
    """Replace each variable in `template` with its variant in `selected`, or else its `other` variant."""
    length = len(template)

    def get_variant_text(match: re.Match[str]) -> str:
        nonlocal length
        variant = selected.get(match[1]) or variables.get(match[1], {}).get("other")
        if variant and (length := length + len(variant.target)) > _MAX_EXPANSION_LENGTH:
            raise CatalogSyntaxError(variant.line, f"A plural expands to over {_MAX_EXPANSION_LENGTH:,} characters.")
        return variant.target if variant else match[0]

    return _VARIABLE.sub(get_variant_text, template)


def read_xcstrings(data: bytes, fuzzy: bool) -> list[TranslationFile]:
    catalog = _to_dict(parse_catalog_tree(data))
    if not isinstance(catalog.get("sourceLanguage"), str):
        raise CatalogSyntaxError(0, "This is not a string catalog: it has no sourceLanguage.")
    source, languages_by_key = str(catalog["sourceLanguage"]), dict[str, Container[str]]()
    files = {source: TranslationFile("", source, source, [])}
    for name, node in _to_dict(catalog.get("strings")).items():
        entry = _to_dict(node)
        skip_reason = OBSOLETE if entry.get("extractionState") == "stale" else ""
        skip_reason = NOT_TRANSLATABLE if entry.get("shouldTranslate") == "false" else skip_reason
        localizations = _to_dict(entry.get("localizations"))
        if not skip_reason:
            languages_by_key[name] = localizations
        comment = str(entry.get("comment") or "")
        # The key is the source text, unless the source language overrides it.
        template = CatalogMessage(name, _extract_storyboard_source(comment) or name, "", 0, comment)
        for language, localization in localizations.items():
            file = files.get(language) or files.setdefault(language, TranslationFile("", source, language, []))
            if skip_reason:
                file.record_skipped(skip_reason, name)
            else:
                _read_localization(collect_leaves(localization), template, file, fuzzy)
    for language in files.keys() - {source}:
        keys = [key for key, languages in languages_by_key.items() if language not in languages]
        files[language].record_skipped(UNTRANSLATED, *keys)
    return list(files.values())


def _to_dict(node: TreeNode) -> dict[str, TreeNode]:
    return {str(key): value for key, value in node} if isinstance(node, tuple) else {}


def _read_localization(leaves: list[StringLeaf], template: CatalogMessage, file: TranslationFile, fuzzy: bool) -> None:
    """Add the strings of one key in one language to `file`."""
    is_source = file.language == file.source_language
    states = {keys[:-1]: text for keys, text, _ in leaves if keys[-1] == "state" and not is_source}
    sentences: list[CatalogMessage] = []
    variables: Variables = {}
    for keys, text, line in leaves:
        if keys[-2:] == ("stringUnit", "value"):
            unit_keys = keys[:-1]
        elif keys[-3:-1] == ("stringSet", "values"):
            unit_keys = keys[:-2]
        else:
            continue
        if keys[-1] not in ("value", "0"):  # Further phrases of an App Shortcut vary their wording on purpose.
            file.record_skipped(ALTERNATIVE, template.key)
        elif states.get(unit_keys) == "new":
            file.record_skipped(UNTRANSLATED, template.key)
        elif states.get(unit_keys) == "needs_review" and not fuzzy:
            file.record_skipped(FUZZY, template.key)
        else:
            labels = "".join(f"[{key}]" for key in unit_keys[:-1] if key not in ("variations", "plural", "device"))
            message = replace(template, key=template.key + labels, target=text, line=line)
            if keys[0] == "substitutions":
                variables.setdefault(keys[1], {})[unit_keys[-2]] = message
            else:
                sentences.append(message)
    if is_source and variables:  # The source of a translation that has no variables.
        file.messages += [replace(each, target=_fill_variables(each.target, variables, {})) for each in sentences]
        sentences = [each for each in sentences if _VARIABLE.search(each.target)]
    file.messages += _expand_entry(sentences, variables)
