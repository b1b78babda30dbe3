"""Read a tracked glossary file as an ordinary input, for `import` and `--terms`."""

import re

from termgate.formats.glossaries.parsed_glossary import ParsedGlossary
from termgate.formats.tracked.document import GlossaryDocument
from termgate.termbase.entries import GlossaryEntry


def is_tracked_file(data: bytes) -> bool:
    return all(re.search(rb"(?m)^(\xef\xbb\xbf)?" + key, data) for key in (rb"source: +\S", rb"concepts:"))


def read_tracked_entries(data: bytes, parsed_glossary: ParsedGlossary) -> None:
    document = GlossaryDocument(data, parsed_glossary.name)
    source = document.header.source
    parsed_glossary.select_source_language([source, *document.header.languages], source)
    parsed_glossary.set_metadata([source, *document.header.languages], "", {})
    for line, record in document.iter_records():
        forms_by_name = {tag: slot.forms for tag, slot in record.slots.items()} | {source: record.terms}
        forms = parsed_glossary.remap_languages(forms_by_name, line)
        rejected = parsed_glossary.remap_languages({tag: slot.rejected for tag, slot in record.slots.items()}, line)
        terms, flags = forms.pop(parsed_glossary.source, []), (record.do_not_translate, record.case_sensitive)
        parsed_glossary.add_entry(
            GlossaryEntry(
                terms, record.definition, record.id, record.category, *flags, record.notes, forms, rejected, line
            )
        )
