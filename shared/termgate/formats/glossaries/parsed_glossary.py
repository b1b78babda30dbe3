"""The parse result that every glossary reader populates, and shared rules for languages, origins and booleans."""

from collections.abc import Mapping, Sequence

from termgate.errors import InputError
from termgate.formats.glossaries.statuses import StatusLabelCollector, get_status_rank
from termgate.languages import language_tags
from termgate.languages.normalization import clean_text
from termgate.model import MAX_LANGUAGES, JsonRecord, TermForm
from termgate.termbase.entries import GlossaryEntry, PackedEntries
from termgate.termbase.index import compute_digest

MAX_ENTRIES = 1_000_000

_TRUE_VALUES = {"yes", "y", "true", "t", "1", "x", "✓", "✔", "on", "wahr", "ja", "vrai", "oui", "verdadero",
        "sí", "si", "sì",
        "vero", "verdadeiro", "sim", "waar", "sant", "sand", "tosi", "prawda", "pravda", "igaz", "doğru", "истина",
        "да"}  # fmt: skip
_FALSE_VALUES = {"no", "n", "false",
       "f", "0", "off", "falsch", "nein", "faux", "non", "falso", "não", "onwaar", "nee", "falskt",
       "falsk", "usann", "epätosi", "fałsz", "nepravda", "hamis", "yanlış", "ложь", "нет"}  # fmt: skip


class SkippedRow(JsonRecord):
    line: int
    reason: str


class ParsedGlossary:
    """The entries of a file, keyed by the glossary's language tags."""

    def __init__(
        self,
        name: str,
        source: str | None,
        targets: Sequence[str],
        known_languages: Sequence[str],
        origin: str,
        for_fill: bool,
    ) -> None:
        self.name, self.origin, self.for_fill = name, normalize_origin(origin), for_fill
        self.source = language_tags.canonicalize_tag(source) if source else ""
        self.known_languages = list(known_languages)
        """The glossary's target languages, plus those that the options and the file add."""
        self.targets = [self._resolve_target_language(target) for target in targets]
        self.entries = PackedEntries()
        self.skipped_rows: list[SkippedRow] = []
        self.language_mapping: dict[str, str] = {}
        """Maps the file's language names to the glossary's tags."""
        self.warnings: list[str] = []
        """Messages about assumptions made and content ignored."""
        self.status_labels = StatusLabelCollector()
        self.domain = ""
        self.style: dict[str, str] = {}
        self.removed_languages: Sequence[str] = ()
        """Languages removed from the glossary. An old file must not restore them."""
        self.aliases: Mapping[str, str] = {}
        """Maps the codes written by Amazon exports to the glossary's tags."""
        self.language_overrides: Mapping[str, str] = {}
        """Maps such codes to the tags that they are known to denote in this file."""
        self.column_specs: list[str] = []
        self.title_overrides: dict[str, str] = {}
        """The --columns specifications: positional in `column_specs`, by title in `title_overrides`."""
        self.resolved_titles: set[str] = set()
        """Titles that need no ambiguity check."""
        self.guessed_encoding, self.adds_synonyms = "", False
        self.is_usage_report = False
        """Whether `learn --output` wrote the file. Its translations are in use, but not approved."""
        self.revision = ""
        """The revision id of the export that the file derives from."""
        self.shown_parts: set[tuple[str, str]] = set()
        """(part, language) pairs: see `shows_part`. The language `*` stands for all."""
        self._tag_cache: dict[str, str | None] = {}

    @property
    def populated_languages(self) -> list[str]:
        """The target languages that the file has forms in."""
        return [tag for tag in self.declared_languages if tag in self.entries.languages]

    @property
    def declared_languages(self) -> list[str]:
        """The target languages that the file declares, including those with no forms."""
        return [tag for tag in dict.fromkeys(self.language_mapping.values()) if tag != self.source]

    def shows_part(self, part: str, language: str) -> bool:
        """Return whether the file can show `synonyms`, `forbidden` or `rejected` in `language` ('': the source)."""
        return not self.shown_parts.isdisjoint({(part, "*"), (part, language or self.source)})

    def mark_lossless(self, revision: str) -> None:
        """Record that the file is a lossless export of `revision`, which may be empty."""
        self.revision = revision
        self.shown_parts |= {(part, "*") for part in ("synonyms", "forbidden", "rejected")}

    def require_source_language(self) -> None:
        if not self.source:
            raise InputError(f"{self.name} names no source language. Pass --from, and --to if it has translations.")

    def get_undeclared_target_languages(self, expected_count: int) -> list[str]:
        """Return the languages of `expected_count` translation columns whose language the file does not declare."""
        if self.for_fill:
            raise InputError(
                f"{self.name} does not say what its second column holds. Pass --columns term,definition or --columns "
                f"term,{(*self.known_languages, 'de')[0]}. If its commas are part of the terms, pass --columns term."
            )
        if len(self.targets) != expected_count:
            raise InputError(
                f"{self.name} does not say which language its translations are in. "
                "Pass --to with one language for each column, or say what each holds with --columns."
            )
        return self.targets

    def select_source_language(self, names: Sequence[str], declared_source: str | None = None) -> None:
        """Select the source language among `names`. `en-GB` matches `en` if the file has no other English variety."""
        tags = {name: tag for name in names if (tag := try_canonicalize_tag(name))}
        if not self.source:
            declared_tag = try_canonicalize_tag(declared_source or "") or ""
            matching_tags = [tag for tag in tags.values() if tag == declared_tag] or [
                tag for tag in tags.values() if declared_tag and _are_related_languages(tag, declared_tag)
            ]
            non_target_tags = [tag for tag in tags.values() if not language_tags.find_matching_tag(tag, self.targets)]
            matching_tags = [tag for tag in matching_tags if tag in non_target_tags]
            self.source = next(iter(matching_tags or non_target_tags), "") or language_tags.canonicalize_tag(names[0])
        if not any(language_tags.find_matching_tag(tag, [self.source]) for tag in tags.values()):
            related_names = [name for name, tag in tags.items() if _are_related_languages(tag, self.source)]
            if len({tags[name] for name in related_names}) == 1 and not language_tags.find_matching_tag(
                related_names[0], self.known_languages
            ):
                self._tag_cache[related_names[0]] = self.language_mapping[related_names[0]] = self.source

    def resolve_language(self, name: str, line: int = 0) -> str | None:
        """Return the glossary's tag for the file's language `name`, or None if the language is excluded."""
        if name not in self._tag_cache:
            try:
                self._tag_cache[name] = self._map_language(name)
            except InputError as error:
                raise InputError(f"Line {line}: {error}" if line else str(error)) from error
        return self._tag_cache[name]

    def _map_language(self, name: str) -> str | None:
        if len(self.declared_languages) >= MAX_LANGUAGES + 1 or len(self._tag_cache) > 10 * MAX_LANGUAGES:
            raise InputError(f"{self.name} has over {MAX_LANGUAGES} languages. Choose some with --to.")
        if not name:
            raise InputError("A term does not say its language: xml:lang is missing.")
        tag = language_tags.canonicalize_tag(self.language_overrides.get(name.casefold(), name))
        # A target may be a variety of the source, as en-US is of en. Otherwise the two are one language.
        if tag == self.source or (
            tag not in self.known_languages and language_tags.find_matching_tag(tag, [self.source])
        ):
            tag = self.source
        elif not language_tags.find_matching_tag(tag, self.known_languages) and language_tags.find_matching_tag(
            tag, self.removed_languages
        ):
            self.warnings.append(
                f"Left out {name}, which was removed from the glossary. To add it again: --to {name} --overwrite."
            )
            return None
        elif (
            self.aliases.get(tag) in self.known_languages
            and self._resolve_target_language(tag, add=False) not in self.known_languages
        ):
            raise self.build_ambiguous_code_error(name)
        elif (tag := self._resolve_target_language(tag)) not in self.targets and self.targets and not self.for_fill:
            self.warnings.append(f"Left out {name}, which --to does not name.")
            return None
        self.language_mapping[name] = tag
        return tag

    def build_ambiguous_code_error(self, code: str) -> InputError:
        aliased_tag = self.aliases[language_tags.canonicalize_tag(code)]
        return InputError(
            f"{code!r} could mean {code}, or {aliased_tag} as an export for Amazon wrote it. "
            f"Say which, as in --columns '{code}={aliased_tag}' or --columns '{code}={code}'."
        )

    def remap_languages[T](self, values_by_name: Mapping[str, list[T]], line: int = 0) -> dict[str, list[T]]:
        """Return `values_by_name` keyed by the glossary's tags."""
        result: dict[str, list[T]] = {}
        for name, values in values_by_name.items():
            if values and (tag := self.resolve_language(name, line)):
                result[tag] = [*result.get(tag, ()), *values]
        return result

    def set_metadata(self, names: Sequence[str], domain: str, style: Mapping[str, str]) -> None:
        """Record the glossary-level languages, `domain` and `style` of an exported file."""
        for name in names:
            self.resolve_language(name)
        self.domain, self.style = (
            domain,
            {tag: text for name, text in style.items() if (tag := self.resolve_language(name))},
        )

    def _resolve_target_language(self, name: str, *, add: bool = True) -> str:
        tag = language_tags.find_matching_tag(name, self.known_languages) or language_tags.canonicalize_tag(name)
        if tag == "no" and "no" not in self.known_languages and "nb" in self.known_languages:
            return "nb"  # Amazon and Google use `no` for Bokmål.
        if add and tag not in self.known_languages:
            self.known_languages.append(tag)
        return tag

    def verify_checksum(self, form: TermForm, checksum: str) -> TermForm:
        """Treat a machine translation as manually edited if `checksum` does not match."""
        if checksum and checksum != compute_digest(clean_text(form.text), size=3):
            form.origin, form.stale = self.origin, False
        return form

    def add_entry(self, entry: GlossaryEntry) -> None:
        if not self.status_labels.extract_drafts(entry):
            self.skip_row(entry.line, "its term is marked as not approved")
            return
        if not entry.terms:
            self.skip_row(entry.line, "no source term" if entry.forms else "no terms")
            return
        entry.terms = move_primary_term_first(entry.terms)
        self.entries.append(entry)
        if len(self.entries) > MAX_ENTRIES:
            raise InputError(f"{self.name} is over the limit of {MAX_ENTRIES:,} entries. Split it.")

    def skip_row(self, line: int, reason: str) -> None:
        self.skipped_rows.append(SkippedRow(line, reason))
        if len(self.skipped_rows) > MAX_ENTRIES:
            raise InputError(f"{self.name} is over the limit of {MAX_ENTRIES:,} entries. Split it.")


def try_canonicalize_tag(name: str) -> str | None:
    try:
        return language_tags.canonicalize_tag(name)
    except InputError:
        return None


def _are_related_languages(first_tag: str, second_tag: str) -> bool:
    return language_tags.get_base_language(first_tag) == language_tags.get_base_language(
        second_tag
    ) and language_tags.get_script(first_tag) == language_tags.get_script(second_tag)


def normalize_origin(text: str) -> str:
    """Casefold `text`.

    Otherwise `Scraped` would rank as a custom origin, and `Agency` would bypass a retired `agency`.
    """
    return text.casefold()


def compute_form_checksum(form: TermForm) -> str:
    """Return the checksum exported with an unapproved `form`. A mismatch on import indicates a manual edit."""
    return "" if form.is_approved else compute_digest(form.text, size=3)


def parse_boolean(text: str) -> bool | None:
    """Parse a localized spreadsheet boolean. Return None for any other `text`."""
    word = text.strip().casefold()
    return True if word in _TRUE_VALUES else False if word in _FALSE_VALUES else None


def move_primary_term_first(terms: list[TermForm]) -> list[TermForm]:
    """Return `terms` with the preferred term, or else an admitted one, first."""
    if len(terms) < 2 or terms[0].status == "preferred":
        return terms
    primary_term = min(terms, key=get_status_rank)
    return [primary_term, *(form for form in terms if form is not primary_term)]
