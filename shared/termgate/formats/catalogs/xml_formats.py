"""Parsers for XLIFF, TMX, Qt TS, Android and resx files."""

import io
import re
from collections import Counter
from collections.abc import Iterator

from termgate.formats.catalogs.escapes import unescape_text
from termgate.formats.catalogs.model import FILE_LABEL, NO_SOURCE, CatalogMessage, CatalogSyntaxError, TranslationFile
from termgate.formats.catalogs.skip_reasons import (
    ALTERNATIVE,
    FUZZY,
    NOT_TRANSLATABLE,
    OBSOLETE,
    REFERENCE,
    UNTRANSLATED,
)
from termgate.formats.parsers.tmx import iter_variants
from termgate.formats.parsers.xml import LANG, Element, XmlDocument, get_element_text, get_local_name

PLACEHOLDER = "\ufffc"
"""Replaces an inline code that has no text. A term cannot match across it."""

_XLIFF_UNTRANSLATED_STATES = ("new", "needs-translation")
_XLIFF_DRAFT_STATES = (
    *("needs-l10n", "needs-adaptation", "needs-review-translation", "needs-review-l10n", "needs-review-adaptation"),
    "initial",
)
_UNESCAPED_QUOTE = re.compile(r'(\\.)|"', re.DOTALL)


def open_xml_document(data: bytes, expected_root: str, format_name: str) -> XmlDocument:
    # Android resources often define the app name as an entity.
    xml = XmlDocument(io.BytesIO(data), FILE_LABEL, entities=expected_root == "resources")
    if get_local_name(xml.root) != expected_root:
        raise CatalogSyntaxError(
            0, f"The file is XML, but not {format_name}: its root is <{get_local_name(xml.root)}>."
        )
    return xml


def read_xliff(data: bytes, fuzzy: bool) -> list[TranslationFile]:
    """Parse XLIFF 1.x or 2.x."""
    files: dict[tuple[str, str], TranslationFile] = {}
    parent, inherited = None, dict[str, str]()
    for unit in open_xml_document(data, "xliff", "XLIFF").iter_elements("trans-unit", "unit"):
        if unit.getparent() is not parent:
            parent = unit.getparent()
            inherited = {key: value for element in [*unit.iterancestors()][::-1] for key, value in element.items()}
        source = inherited.get("source-language") or inherited.get("srcLang", "")
        language = inherited.get("target-language") or inherited.get("trgLang", "")
        note = "\n".join(note.text or "" for note in unit.iter("{*}note"))
        for segment, key in _iter_segments(unit):
            source_element, target_element = segment.find("{*}source"), segment.find("{*}target")
            pair = source, language or (target_element.get(LANG, "") if target_element is not None else "")
            file = files.get(pair) or files.setdefault(pair, TranslationFile("", *pair, []))
            if unit.get("translate", inherited.get("translate")) == "no":
                file.record_skipped(NOT_TRANSLATABLE, key)
            elif source_element is None:
                file.record_skipped(NO_SOURCE, key)
            else:
                message = CatalogMessage(key, _extract_inline_text(source_element), "", source_element.sourceline, note)
                # XLIFF 1 has the state on the target, and XLIFF 2 on the segment.
                state = None if target_element is None else target_element.get("state", segment.get("state", ""))
                if state is not None and state not in _XLIFF_UNTRANSLATED_STATES:
                    target = _extract_inline_text(target_element)
                    # An extraction tool fills an initial target with a copy of the source.
                    if state != "initial" or target != message.source:
                        message.target, message.line = target, target_element.sourceline
                if state in _XLIFF_DRAFT_STATES and message.target.strip() and not fuzzy:
                    file.record_skipped(FUZZY, key)
                else:
                    file.messages.append(message)
    return list(files.values())


def _iter_segments(unit: Element) -> Iterator[tuple[Element, str]]:
    key = unit.get("resname") or unit.get("name") or unit.get("id", "")
    if get_local_name(unit) == "trans-unit":
        yield unit, key
        return
    segments = unit.findall("{*}segment")
    for number, segment in enumerate(segments, 1):
        yield segment, f"{key}/{segment.get('id', number)}" if len(segments) > 1 else key


def _extract_inline_text(element: Element) -> str:
    for marker in element.findall(".//{*}mrk") if len(element) else ():
        if marker.get("translate") == "no" or marker.get("mtype") == "protected":
            marker.clear(keep_tail=True)
            marker.text = PLACEHOLDER
    for code in element.iter("{*}x", "{*}ph", "{*}cp") if len(element) else ():
        is_space = get_local_name(code) == "cp" or code.get("ctype") == "lb" or code.get("subType") == "xlf:lb"
        code.tail = (" " if is_space else PLACEHOLDER) + (code.tail or "")
    return get_element_text(element)


def read_tmx(data: bytes, fuzzy: bool) -> list[TranslationFile]:
    """Return one file per language, keyed by translation unit, since any language may be the source."""
    files: dict[str, TranslationFile] = {}
    for number, unit in enumerate(open_xml_document(data, "tmx", "TMX").iter_elements("tu"), 1):
        key = f"{unit.get('tuid')} ({number})" if unit.get("tuid") else str(number)
        for name, _, segment in iter_variants(unit):
            language = name.lower()
            file = files.get(language) or files.setdefault(language, TranslationFile("", "", language, []))
            file.messages.append(CatalogMessage(key, "", _extract_inline_text(segment), segment.sourceline))
    return list(files.values())


def read_qt(data: bytes, fuzzy: bool) -> list[TranslationFile]:
    xml = open_xml_document(data, "TS", "a Qt translation")
    file, context = TranslationFile("", xml.root.get("sourcelanguage", ""), xml.root.get("language", ""), []), ""
    for element in xml.iter_elements("name", "message"):
        if get_local_name(element) == "name":
            context = element.text or ""
            continue
        source, translation = element.findtext("source") or element.get("id", ""), element.find("translation")
        key = element.get("id") or "|".join(filter(None, [context, element.findtext("comment"), source]))
        if translation is None or translation.get("type") in ("obsolete", "vanished"):
            file.record_skipped(UNTRANSLATED if translation is None else OBSOLETE, key)
            continue
        note = "\n".join(filter(None, [element.findtext("extracomment"), element.findtext("translatorcomment")]))
        plurals = translation.findall("numerusform")
        for number, form in enumerate(plurals or [translation]):
            target = form.findtext("lengthvariant") or get_element_text(form)
            file.record_skipped(ALTERNATIVE, *[key for _ in form.findall("lengthvariant")[1:]])
            if translation.get("type") == "unfinished" and target.strip() and not fuzzy:
                file.record_skipped(FUZZY, key)
            else:
                name = f"{key}[{number}]" if plurals else key
                file.messages.append(CatalogMessage(name, source, target, form.sourceline, note))
    return [file]


def read_android(data: bytes, fuzzy: bool) -> list[TranslationFile]:
    file, item_counts = TranslationFile("", "", "", []), Counter[str]()
    for element in open_xml_document(data, "resources", "Android resources").iter_elements("string", "item"):
        is_list_item = get_local_name(element.getparent()) in ("plurals", "string-array", "array")
        if not is_list_item and "string" not in (get_local_name(element), element.get("type")):
            continue  # An item of a style, or a resource of another type.
        resource = element.getparent() if is_list_item else element
        key = resource.get("name", "") + (f"/{resource.get('product')}" if resource.get("product") else "")
        if is_list_item:
            item_counts[key] += 1
            key += f"[{element.get('quantity', item_counts[key] - 1)}]"
        for code in element.iter("{*}g") if len(element) else ():  # <xliff:g> marks untranslatable text.
            code.text = code.text if "%" in (code.text or "") else PLACEHOLDER
        text = " ".join(filter(None, re.split(r"[ \t\n]+", get_element_text(element))))
        if "false" in (resource.get("translatable"), element.get("translatable")):
            file.record_skipped(NOT_TRANSLATABLE, key)
        elif text.startswith(("@", "?")):
            file.record_skipped(REFERENCE, key)
        else:
            target = unescape_text(_UNESCAPED_QUOTE.sub(r"\1", text))
            file.messages.append(CatalogMessage(key, "", target, element.sourceline))
    return [file]


def read_resx(data: bytes, fuzzy: bool) -> list[TranslationFile]:
    file = TranslationFile("", "", "", [])
    for element in open_xml_document(data, "root", "resx").iter_elements("data"):
        key, value = element.get("name", ""), element.find("value")
        is_text = not element.get("mimetype") and element.get("type", "System.String").startswith("System.String")
        if value is not None and is_text and not key.startswith(">>"):  # Form designer metadata.
            file.messages.append(
                CatalogMessage(key, "", get_element_text(value), value.sourceline, element.findtext("comment") or "")
            )
    return [file]
