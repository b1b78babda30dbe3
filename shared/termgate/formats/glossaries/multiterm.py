"""Read MultiTerm XML. It has the same three levels as TBX, so each entry is converted and passed to the TBX reader."""

import re
from collections.abc import Iterator

from termgate.formats.glossaries.parsed_glossary import ParsedGlossary, try_canonicalize_tag
from termgate.formats.glossaries.tbx_reader import read_tbx
from termgate.formats.parsers.xml import LANG, Element, XmlDocument, get_element_text, get_local_name

ROOT_ELEMENT = "mtf"

# Field names are user-defined. These are the usual ones, in English and German, with their TBX data categories.
_DATA_CATEGORIES = {
    **dict.fromkeys(("subject", "subjectfield", "domain", "fachgebiet", "sachgebiet"), "subjectField"),
    **dict.fromkeys(("partofspeech", "pos", "wortart"), "partOfSpeech"),
    **dict.fromkeys(("gender", "grammaticalgender", "genus"), "grammaticalGender"),
    **dict.fromkeys(("context", "kontext"), "context"),
    **dict.fromkeys(("termtype", "benennungstyp"), "termType"),
    **dict.fromkeys(("benennungsstatus", "verwendungsstatus", "freigabestatus"), "status"),
    "verwendung": "usage",
}


class _ConvertedDocument:
    def __init__(self, document: XmlDocument) -> None:
        self._document, self.root = document, document.root

    def iter_elements(self, *names: str) -> Iterator[Element]:
        """Yield each entry as a TBX `termEntry`. The other `names` have no counterpart."""
        return map(_convert_entry, self._document.iter_elements("conceptGrp"))


def read_multiterm(document: XmlDocument, parsed_glossary: ParsedGlossary) -> None:
    read_tbx(_ConvertedDocument(document), parsed_glossary)


def _convert_entry(entry: Element) -> Element:
    entry.tag = "termEntry"
    for element in list(entry.iterdescendants()):
        parent, name = element.getparent(), get_local_name(element)
        if name == "concept":
            entry.set("id", get_element_text(element).strip())
        elif name == "language":
            parent.tag = "langSet"
            parent.set(LANG, _get_language_name(element))
        elif name == "termGrp":
            element.tag = "tig"
        elif name == "descrip":
            field_name = element.get("type", "note")
            element.set("type", _DATA_CATEGORIES.get(re.sub(r"\W", "", field_name).casefold(), field_name))
        if name in ("concept", "language", "system"):
            parent.remove(element)
    return entry


def _get_language_name(language: Element) -> str:
    """Return the `lang` code, or the index name, such as `German`, if the code is missing or invalid."""
    code: str = language.get("lang", "")
    return code if try_canonicalize_tag(code) else language.get("type", code)
