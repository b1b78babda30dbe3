"""Reading TBX: v2 with tig or ntig, and v3 in the DCA and DCT styles."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Protocol

from termgate.errors import InputError
from termgate.formats.glossaries.parsed_glossary import ParsedGlossary, parse_boolean
from termgate.formats.glossaries.statuses import get_status_rank, is_status_value, parse_approval_label, parse_status
from termgate.formats.glossaries.tbx_extensions import EXTENSION_PREFIX, decode_extension, decode_xml_id
from termgate.formats.parsers.xml import LANG, Element, get_element_text, get_local_name
from termgate.model import Status, TermForm
from termgate.termbase.entries import GlossaryEntry
from termgate.termbase.termbase import MAX_CONCEPT_BYTES

ROOT_ELEMENTS = ("martif", "tbx")
MAX_NOTES = 500

_STRUCTURAL_KINDS = {
    **dict.fromkeys(("langSet", "langSec"), "language"),
    **dict.fromkeys(("tig", "ntig", "termSec"), "section"),
    **dict.fromkeys(("termGrp", "termNoteGrp", "descripGrp", "adminGrp"), "group"),
    **dict.fromkeys(("transacGrp", "termCompList", "termCompSec", ""), "unread"),
    "term": "term",
}
_NO_NOTES: dict[str, str] = {}
_EXTENSION_START = EXTENSION_PREFIX + "{"
_LINK_ELEMENTS = ("xref", "xGraphic", "externalCrossReference")
_STATUS_FIELDS = ("administrativestatus", "normativeauthorization", "status", "termstatus", "usagestatus")
_PROGRESS_FIELDS = ("processstatus", "approvalstatus")


class _ElementKindCache(dict[object, str]):
    """Maps a namespaced tag to its kind. A non-structural element is a field, and its kind is its local name."""

    def __missing__(self, tag: object) -> str:
        name = tag.rpartition("}")[2] if isinstance(tag, str) else ""
        self[tag] = _STRUCTURAL_KINDS.get(name, name)
        return self[tag]


class EntrySource(Protocol):
    """An `XmlDocument`, or an adapter that converts another format's entries to TBX."""

    root: Element

    def iter_elements(self, *names: str) -> Iterator[Element]: ...


def read_tbx(document: EntrySource, parsed_glossary: ParsedGlossary) -> None:
    reader = _TbxReader(parsed_glossary)
    parsed_glossary.shown_parts |= {("synonyms", "*"), ("forbidden", "*")}
    # The root's xml:lang applies only to the file's notes, unless the entries use that language too.
    names: dict[str, None] = {}
    for index, element in enumerate(document.iter_elements("termEntry", "conceptEntry")):
        names |= dict.fromkeys(name for child in element if (name := _get_section_language(child)))
        if index == 200:
            break
    if not names:
        return
    parsed_glossary.select_source_language(list(names), document.root.get(LANG))
    for element in document.iter_elements("termEntry", "conceptEntry", "sourceDesc"):
        if get_local_name(element) != "sourceDesc":
            parsed_glossary.add_entry(reader.parse_entry(element))
        elif text := next(
            (text for child in element if (text := get_element_text(child).strip()).startswith(EXTENSION_PREFIX)), ""
        ):
            extension = decode_extension(text, element.sourceline)
            parsed_glossary.set_metadata(extension.languages, extension.domain, extension.style)
            parsed_glossary.mark_lossless(extension.revision)


def _get_section_language(element: Element) -> str:
    name: str = element.get(LANG) or element.get("lang") or ""
    return name if _STRUCTURAL_KINDS.get(get_local_name(element)) == "language" else ""


class _TbxReader:
    def __init__(self, parsed_glossary: ParsedGlossary) -> None:
        self.parsed_glossary, self.kinds = parsed_glossary, _ElementKindCache()
        self.tags: dict[str, str] = {}
        self.explicit_status_ids: set[int] = set()
        """The `id()` of each form in the entry that has an explicit status."""
        self.implied_form_ids: set[int] = set()
        self.forbidden_languages: set[str] = set()
        """The languages in which the entry forbids every form; '' denotes all target languages."""
        self.inactive_forms: dict[str, list[TermForm]] = {}
        self.group_statuses: list[tuple[str, str]] = []
        """(language, status) pairs at the entry or language level."""

    def parse_entry(self, element: Element) -> GlossaryEntry:
        entry = GlossaryEntry([], id=decode_xml_id(element.get("id", "")), line=element.sourceline)
        self.explicit_status_ids, self.implied_form_ids, self.forbidden_languages, self.inactive_forms = (
            set(),
            set(),
            set(),
            {},
        )
        self.group_statuses = []
        if flags := element.get("weblate-flags"):
            self.forbidden_languages, entry.do_not_translate = (
                {""} if "forbidden" in flags else set(),
                "read-only" in flags or None,
            )
        self._parse_language_sections(element, entry)
        for tag, forms in entry.forms.items():
            if len(forms) > 1:
                self._assign_default_statuses(forms)
                if tag != self.parsed_glossary.source:
                    forms.sort(key=get_status_rank)  # As they are exported, so that a round trip keeps their order.
            if self.forbidden_languages and (
                tag in self.forbidden_languages
                or ("" in self.forbidden_languages and tag != self.parsed_glossary.source)
            ):
                for form in forms:
                    form.status = "forbidden"
        entry.terms = entry.forms.pop(self.parsed_glossary.source, [])
        for tag, label in self.group_statuses:
            self.parsed_glossary.status_labels.record_status(
                label, (f for form_language, forms in entry.forms.items() if tag in ("", form_language) for f in forms)
            )
        if self.implied_form_ids or self.inactive_forms:
            self._restore_stored_forms(entry)
        return entry

    def _parse_language_sections(self, element: Element, entry: GlossaryEntry) -> None:
        kinds, tags, origin, forms_by_language = self.kinds, self.tags, self.parsed_glossary.origin, entry.forms
        # Inlined, since calls would take a tenth of the time. A slice is faster to create than an iterator.
        for block in element[:]:
            if (kind := kinds[block.tag]) != "language":
                self._parse_field(block, kind, entry, "", None)
                continue
            if (name := block.get(LANG) or block.get("lang") or "") not in tags:
                tags[name] = self.parsed_glossary.resolve_language(name, entry.line) or ""
            for section in block[:] if (tag := tags[name]) else ():
                if (kind := kinds[section.tag]) != "section":
                    self._parse_field(section, kind, entry, tag, None)
                    continue
                form = TermForm("", "preferred", origin, False, _NO_NOTES)
                for child in section[:]:
                    if (kind := kinds[child.tag]) == "term" and not form.text and not len(child):
                        form.text = (child.text or "").strip()
                    elif (
                        kind != "termNote"
                        or len(child)
                        or not self._apply_picklist_field(child.get(b"type", ""), child.text, form)
                    ):
                        self._parse_field(child, kind, entry, tag, form)
                if not form.text:
                    self.explicit_status_ids.discard(id(form))
                    self.implied_form_ids.discard(id(form))
                elif tag in forms_by_language:
                    forms_by_language[tag].append(form)
                else:
                    forms_by_language[tag] = [form]

    def _apply_picklist_field(self, name: str, text: str | None, form: TermForm) -> bool:
        """Apply a picklist field, such as a status, to `form`. Return False for any other field."""
        form_status, is_pending, note = _parse_term_note(name, text or "")
        if form_status:
            form.status = form_status if form.status != "forbidden" else form.status
            self.explicit_status_ids.add(id(form))
            if is_pending:
                self.parsed_glossary.status_labels.record_status(text or "", [form])
            return True
        if note and not form.notes:
            form.notes = note
            return True
        return False

    def _parse_field(self, element: Element, kind: str, entry: GlossaryEntry, tag: str, form: TermForm | None) -> None:
        """Parse `element` into `entry`. `tag` and `form` are its enclosing language and term."""
        if kind == "group":
            for child in element:
                self._parse_field(child, self.kinds[child.tag], entry, tag, form)
        elif kind == "term":
            if form is None or form.text:
                raise InputError(f"Line {element.sourceline}: each term needs a tig, ntig or termSec of its own.")
            form.text = get_element_text(element).strip()
        elif kind != "unread" and (text := get_element_text(element).strip()):
            name = element.get(b"type", kind)
            if text.startswith(_EXTENSION_START):
                self._apply_extension(text, entry, form)
            elif form is None or kind in _LINK_ELEMENTS or not self._apply_picklist_field(name, text, form):
                self._apply_descriptive_field(
                    name, element.get("target", text) if kind in _LINK_ELEMENTS else text, entry, tag, form
                )

    def _apply_descriptive_field(
        self, name: str, text: str, entry: GlossaryEntry, tag: str, form: TermForm | None
    ) -> None:
        word = name.casefold()
        if word == "definition" and tag in ("", self.parsed_glossary.source) and entry.definition in ("", text):
            entry.definition = text
        elif word == "subjectfield" and not entry.category:
            entry.category = text
        elif word in ("translation needed", "translatable") and parse_boolean(text) is not None:
            entry.do_not_translate = not parse_boolean(text)
        elif word == "casesensitive" and parse_boolean(text) is not None:
            entry.case_sensitive = entry.case_sensitive or parse_boolean(text)
        elif word.replace(" ", "") in (*_STATUS_FIELDS, *_PROGRESS_FIELDS):
            if form is not None:
                self.parsed_glossary.status_labels.record_status(text, [form])
            elif parse_status(text) == "forbidden":
                self.forbidden_languages.add(tag)
            else:
                self.group_statuses.append((tag, text))
        elif form is not None:
            form.notes = _merge_note(form.notes, name, text, entry.line)
        else:
            entry.notes = _merge_note(entry.notes, f"{name}:{tag}" if tag else name, text, entry.line)

    def _apply_extension(self, text: str, entry: GlossaryEntry, form: TermForm | None) -> None:
        extension = decode_extension(text, entry.line)
        if form is not None:
            form.origin, form.stale = extension.origin or form.origin, extension.stale
            self.parsed_glossary.verify_checksum(form, extension.seal)
            form.notes = form.notes | extension.notes if extension.notes else form.notes
            if extension.implied:
                self.implied_form_ids.add(id(form))
            return
        entry.notes.update(extension.notes)
        entry.do_not_translate = extension.do_not_translate or entry.do_not_translate
        entry.case_sensitive = extension.case_sensitive or entry.case_sensitive
        entry.rejected, self.inactive_forms = (
            self.parsed_glossary.remap_languages(extension.rejected),
            self.parsed_glossary.remap_languages(extension.beneath),
        )

    def _assign_default_statuses(self, forms: list[TermForm]) -> None:
        """Make the first form without a status preferred, unless one is explicitly preferred. The others become
        admitted.
        """
        has_preferred = any(form.status == "preferred" and id(form) in self.explicit_status_ids for form in forms)
        for form in forms:
            if id(form) not in self.explicit_status_ids:
                form.status, has_preferred = "admitted" if has_preferred else "preferred", True

    def _restore_stored_forms(self, entry: GlossaryEntry) -> None:
        """Reconstruct the stored forms from the exported ones.

        An implied source term that was edited becomes a form.
        """
        names = {form.text for form in entry.terms}
        for tag in entry.forms | self.inactive_forms:
            visible_forms = [
                f for f in entry.forms.pop(tag, ()) if id(f) not in self.implied_form_ids or f.text not in names
            ]
            if forms := [*visible_forms, *self.inactive_forms.get(tag, ())]:
                entry.forms[tag] = forms


def _merge_note(notes: dict[str, str], name: str, text: str, line: int) -> dict[str, str]:
    """Return a copy of `notes` with `text` added under `name`. Forms share note dicts, so none is mutated."""
    existing_text = notes.get(name, text)
    if len(existing_text) > MAX_CONCEPT_BYTES or len(notes) > MAX_NOTES:
        raise InputError(f"Line {line}: the entry has over {MAX_NOTES} notes, or over {MAX_CONCEPT_BYTES:,} bytes.")
    return notes | {name: text if existing_text == text else f"{existing_text} | {text}"}


@lru_cache(maxsize=256)
def _parse_term_note(name: str, text: str) -> tuple[Status | None, bool, dict[str, str] | None]:
    """Return (status, whether it needs review, note) for a term-level field."""
    word, text = name.casefold().replace(" ", ""), text.strip()
    if word in ("forbidden", "preferred"):  # Phrase writes these as booleans.
        return parse_status(word) if parse_boolean(text) else None, False, None
    if word in _STATUS_FIELDS or (word == "usage" and is_status_value(text)):
        return parse_status(text), parse_approval_label(text) in ("draft", "not approved"), None
    return None, False, {name: text} if text and word in ("partofspeech", "termtype", "grammaticalgender") else None
