"""Streaming XML parsing without external entities, DTDs or network access, and escaping for XML output."""

import codecs
import html
import re
from collections.abc import Iterator, Sequence
from html.entities import name2codepoint
from typing import Any, BinaryIO, Literal

from termgate.errors import InputError

Element = Any
"""An lxml element. Its stubs allow bytes and None wherever a parsed file has only text."""

LANG = b"{http://www.w3.org/XML/1998/namespace}lang"
DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>\n'
MAX_XML_BYTES = 1_000_000_000
MAX_ENTRY_BYTES = 10_000_000
"""Maximum bytes from the end of one entry to the end of the next, which bounds memory use."""

_CHUNK_BYTES = 1 << 16


class XmlDocument:
    def __init__(self, file: BinaryIO, name: str, encoding: str | None = None, *, entities: bool = False) -> None:
        """Open `file`. With `entities`, internal entities are expanded, within libxml2's limits."""
        self._file, self.name, self._encoding, self._entities = file, name, encoding, entities
        self.root: Element = next(self._iter_parse_events("start", None), None)
        """The root element. Only its name and attributes can be relied on."""
        if self.root is None:
            raise InputError(f"{name} holds no XML.")
        dtd = self.root.getroottree().docinfo.internalDTD
        if dtd is not None and dtd.entities() and not entities:
            raise InputError(f"{name} declares XML entities, which are never expanded. Export it without them.")

    def iter_elements(self, *names: str) -> Iterator[Element]:
        """Yield each element with one of `names`, in any namespace.

        An element is cleared when the next is requested.
        """
        for element in self._iter_parse_events("end", [f"{{*}}{name}" for name in names]):
            yield element
            element.clear()
            while element.getprevious() is not None:
                del element.getparent()[0]

    def _iter_parse_events(self, event: Literal["start", "end"], tags: Sequence[str] | None) -> Iterator[Element]:
        from lxml import etree

        resolve_entities: Any = "internal" if self._entities else False  # The stubs allow only bool.
        try:
            # Not `collect_ids=False`: as a side effect, it makes libxml2 open the external DTD.
            parser: Any = etree.XMLPullParser(
                [event], tag=tags, encoding=self._encoding, load_dtd=False, no_network=True,
                resolve_entities=resolve_entities, remove_comments=True, remove_pis=True,
            )  # fmt: skip
        except LookupError as error:
            raise InputError(f"Unknown encoding {self._encoding!r}.") from error
        self._file.seek(0)
        size, buffered_bytes = _CHUNK_BYTES if tags else 256, 0
        try:
            chunk = self._file.read(size)
            # Nothing may precede the declaration. Leading blank lines are moved after it to preserve line numbers.
            chunk = re.sub(rb"\A(\s+)(<\?xml[^>]*>)", rb"\2\1", chunk.removeprefix(codecs.BOM_UTF8)) or b" "
            while chunk:
                parser.feed(chunk)
                buffered_bytes += len(chunk)
                for _, element in parser.read_events():
                    buffered_bytes = 0
                    yield element
                if buffered_bytes > MAX_ENTRY_BYTES:
                    raise InputError(f"{self.name} has over {MAX_ENTRY_BYTES / 1e6:g} MB in or between its entries.")
                chunk = self._file.read(size)
            parser.close()
            yield from (element for _, element in parser.read_events())
        except etree.XMLSyntaxError as error:
            raise InputError(f"{self.name} is not well-formed XML: {' '.join(error.msg.split())}.") from error


def get_local_name(element: Element) -> str:
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


def get_element_text(element: Element) -> str:
    """Return the text of `element` and its inline markup, excluding the formatting codes in bpt, ept, ph, it and ut."""
    if not len(element):
        return element.text or ""
    parts = [element.text or ""]
    for child in element:
        if not isinstance(child.tag, str):  # An entity that the unread DTD may define.
            if child.name not in name2codepoint:
                raise InputError(f"Line {element.sourceline}: unknown entity &{child.name};. Type its character.")
            parts.append(chr(name2codepoint[child.name]))
        elif get_local_name(child) not in ("bpt", "ept", "ph", "it", "ut"):
            parts.append(get_element_text(child))
        parts.append(child.tail or "")
    return "".join(parts)


def escape_text(text: str) -> str:
    return html.escape(text, quote=False)


def quote_attribute(text: str) -> str:
    return f'"{html.escape(text)}"'
