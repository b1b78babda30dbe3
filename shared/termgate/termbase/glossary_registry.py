"""Look up, create and extend the glossaries in a store."""

import re
import time
from collections.abc import Mapping, Sequence

from termgate.errors import InputError
from termgate.languages import language_tags
from termgate.model import MAX_LANGUAGES, Glossary
from termgate.storage import FORMAT, Store
from termgate.storage.table import RecordTable
from termgate.termbase.termbase import GLOSSARIES, Termbase

DEFAULT_NAME = "default"


class GlossaryRegistry:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.glossaries = RecordTable(store, GLOSSARIES, Glossary)

    def list_names(self) -> list[str]:
        return sorted(name for name, _ in self.glossaries.iter_records())

    def find_termbase(self, name: str | None = None) -> Termbase | None:
        """Return the termbase called `name`, or None. Without `name`, return the only one, or else `default`."""
        if name is None:
            names = self.list_names()
            if len(names) > 1 and DEFAULT_NAME not in names:
                raise InputError(f"This store holds several glossaries ({', '.join(names)}): pass --glossary.")
            name = names[0] if len(names) == 1 else DEFAULT_NAME
        glossary = self.glossaries.get(validate_glossary_name(name))
        return Termbase(self.store, glossary) if glossary else None

    def open_termbase(self, name: str | None = None) -> Termbase:
        if termbase := self.find_termbase(name):
            return termbase
        if names := self.list_names():
            raise InputError(f"No glossary named {name!r}. This store holds: {', '.join(names)}.")
        raise InputError("No glossary here yet. Create one with `termgate fill` or `termgate import`.")

    def build_draft(
        self,
        name: str | None = None,
        *,
        source: str | None = None,
        targets: Sequence[str] = (),
        domain: str | None = None,
        style: Mapping[str, str] | None = None,
    ) -> Termbase:
        """Return the termbase with these settings applied in memory. `save_draft` persists it."""
        if existing_termbase := self.find_termbase(name):
            glossary = existing_termbase.glossary
            if source and language_tags.find_matching_tag(source, [glossary.source]) is None:
                raise InputError(
                    f"The source language of glossary {glossary.name!r} is {glossary.source}, not {source}. "
                    "Pass --glossary to start another."
                )
        elif self.store.get("store", [f"restoring/{name or DEFAULT_NAME}"]):
            raise InputError(f"A restore of {name or DEFAULT_NAME!r} is unfinished: run `termgate restore` again.")
        elif source:
            glossary = Glossary(name or DEFAULT_NAME, language_tags.canonicalize_tag(source))
        else:
            raise InputError("A new glossary needs its source language: pass --from, for example --from en.")
        for target in targets:
            if language_tags.canonicalize_tag(target) == glossary.source:
                raise InputError(f"{target} is the source language, so it cannot be a target too.")
            if language_tags.find_matching_tag(target, glossary.languages) is None:
                glossary.languages.append(language_tags.canonicalize_tag(target))
        if len(glossary.languages) > MAX_LANGUAGES:
            raise InputError(f"A glossary can have at most {MAX_LANGUAGES} target languages.")
        if domain is not None:
            glossary.domain = domain
        if style is not None:
            glossary.style = {
                language_tags.find_matching_tag(tag, glossary.languages) or language_tags.canonicalize_tag(tag): notes
                for tag, notes in style.items()
            }
        return Termbase(self.store, glossary)

    def save_draft(self, draft: Termbase) -> Termbase:
        """Persist `draft`. Slots for its new languages are opened when the next run is planned."""
        draft_glossary = draft.glossary

        def merge_settings(stored_record: Glossary | None) -> Glossary:
            if stored_record is None:
                # A new glossary has no concepts, so no slot is missing.
                draft_glossary.opened = list(draft_glossary.languages)
                draft_glossary.created = round(time.time(), 3)
                draft_glossary.format = FORMAT
                return draft_glossary
            stored_record.languages = list(dict.fromkeys(stored_record.languages + draft_glossary.languages))
            stored_record.domain, stored_record.style = draft_glossary.domain, draft_glossary.style
            return stored_record

        return Termbase(self.store, self.glossaries.update(draft_glossary.name, merge_settings))


def validate_glossary_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,63}", name):
        raise InputError(f"{name[:80]!r} cannot name a glossary: use up to 64 letters, digits, '-', '_' and '.'.")
    return name
