"""Write glossaries for machine translation engines and OmegaT. Only programs read them, so nothing is escaped."""

import csv
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from types import SimpleNamespace

from termgate.errors import InputError
from termgate.formats.glossaries import tmx
from termgate.formats.glossaries.formulas import FORMULA_REASON, is_formula
from termgate.formats.glossaries.selection import ExportSelection, StagedOutput, get_part_path, to_regional_tag
from termgate.languages import vendor_codes
from termgate.languages.casing import is_case_compatible
from termgate.languages.lemmas import has_dictionary, is_in_dictionary
from termgate.model import Concept

MAX_ENGINE_FILE_BYTES = 10_000_000
AMAZON_TERM_BYTES = 200
AMAZON_TARGETS = 10
# DeepL and Google allow 1,024 bytes per term, which no term of MAX_TERM_LENGTH characters reaches.

RowFormatter = Callable[[Sequence[str]], str]
TranslationTable = dict[str, dict[str, str]]
"""Source term to language to target term."""


def write_deepl(selection: ExportSelection, path: Path, output: StagedOutput) -> None:
    _write_pairs(selection, list(get_deepl_languages(selection)), path, output)


def get_deepl_languages(selection: ExportSelection) -> dict[str, str]:
    """Map the selected languages that DeepL glossaries support to their DeepL codes."""
    return _get_supported_languages(selection, "DeepL has no glossaries", vendor_codes.to_deepl_glossary_code)


def write_google(selection: ExportSelection, path: Path, output: StagedOutput) -> None:
    """Write equivalent term sets, or for `.tsv` one unidirectional file per language."""
    tags = selection.languages
    if _is_tsv(path):
        _write_pairs(selection, tags, path, output)
        return
    format_row, translation_table = (
        create_csv_formatter(","),
        _remove_formulas(build_translation_table(selection, tags), path, selection),
    )
    header = format_row([to_regional_tag(tag) for tag in (selection.glossary.source, *tags)])
    _write_parts(
        [("", [header, *part]) for part in _split_by_size(map(format_row, _iter_rows(translation_table, tags)))],
        path,
        output,
    )


def write_amazon(selection: ExportSelection, path: Path, output: StagedOutput) -> None:
    names = get_amazon_languages(selection)
    source = vendor_codes.to_amazon_code(selection.glossary.source) or ""
    translation_table = _remove_formulas(build_amazon_translations(selection, list(names)), path, selection)
    files: list[tuple[str, Iterable[str]]] = []
    codes: list[dict[str, str]] = []
    for group in _group_languages(names):
        header, cells = [source, *(names[tag] for tag in group)], _iter_rows(translation_table, group)
        if path.suffix.lower() == ".tmx":
            files += [
                ("", tmx.iter_document_chunks(source, part))
                for part in _split_by_size(_format_translation_unit(header, row) for row in cells)
            ]
        else:
            format_row = create_csv_formatter("\t" if _is_tsv(path) else ",")
            files += [("", [format_row(header), *part]) for part in _split_by_size(map(format_row, cells))]
        codes += [{names[tag]: tag for tag in group if names[tag] != tag}] * (len(files) - len(codes))
    _write_parts(files, path, output)
    output.codes = dict(zip(output.files, codes, strict=True))


def get_amazon_languages(selection: ExportSelection) -> dict[str, str]:
    return _get_supported_languages(selection, "Amazon Translate does not translate", vendor_codes.to_amazon_code)


def build_amazon_translations(selection: ExportSelection, tags: Sequence[str]) -> TranslationTable:
    return build_translation_table(selection, tags, max_bytes=AMAZON_TERM_BYTES, ignore_case=True)


def _group_languages(codes: Mapping[str, str]) -> list[list[str]]:
    """Group languages so that no file repeats a code: de-DE and de-AT are both `de` for Amazon."""
    groups: list[list[str]] = []
    for tag, code in codes.items():
        group = next((g for g in groups if len(g) < AMAZON_TARGETS and code not in map(codes.get, g)), None)
        if group is None:
            groups.append(group := [])
        group.append(tag)
    return groups


def _format_translation_unit(languages: Sequence[str], row: Sequence[str]) -> str:
    variants = (tmx.format_variant(language, text) for language, text in zip(languages, row, strict=True) if text)
    return f"  <tu>\n{''.join(variants)}  </tu>\n"


def write_omegat(selection: ExportSelection, path: Path, output: StagedOutput) -> None:
    """Write all homographs and synonyms, since OmegaT shows translators every match."""
    if path.suffix.lower() not in (".txt", ".utf8", ""):
        raise InputError(f"OmegaT reads a glossary as UTF-8 only if it is named .txt: write {path.stem}.txt.")
    lines: dict[str, list[str]] = {tag: [] for tag in selection.languages}
    for concept, forms in selection.iter_exported_concepts(
        supported_parts=("definitions", "source synonyms", "target synonyms")
    ):
        if not any(active_forms.preferred for active_forms in forms.values()):
            selection.record_omission("no translation", concept.term)
            continue
        comment = [concept.definition] if concept.definition else []
        for name in concept.names:
            if name.startswith("#"):
                selection.record_omission("OmegaT takes a line that starts with # for a comment", name)
                continue
            for tag, active_forms in forms.items():
                lines[tag] += (_format_tsv_row([name, form.text, *comment]) for form in active_forms.allowed_forms)
    _write_parts(list(lines.items()), path, output)


def _get_supported_languages(
    selection: ExportSelection, error_prefix: str, get_code: Callable[[str], str | None]
) -> dict[str, str]:
    """Map the selected languages that the engine supports to its codes, and record the others as omitted."""
    if (source := get_code(selection.glossary.source)) is None:
        raise InputError(f"{error_prefix} from {selection.glossary.source}.")
    names = {tag: name for tag in selection.languages if (name := get_code(tag)) and name != source}
    if not names:
        raise InputError(f"{error_prefix} into {', '.join(selection.languages) or 'no language: add one'}.")
    for tag in selection.languages:
        if tag not in names:
            selection.record_omission(f"languages that {error_prefix} into", tag)
    return names


def build_translation_table(
    selection: ExportSelection, tags: Sequence[str], *, max_bytes: int | None = None, ignore_case: bool = False
) -> TranslationTable:
    """Select one translation per source term.

    Omit homographs that disagree, since the engine would apply one to both.
    """
    candidates_by_term: dict[str, tuple[str, list[tuple[bool, dict[str, str]]]]] = {}
    for concept, forms in selection.iter_exported_concepts(supported_parts=("source synonyms", "flags")):
        texts = {tag: form.text for tag in tags if (form := forms[tag].preferred)}
        if not texts:
            selection.record_omission("no translation", concept.term)
            continue
        for name in concept.names:
            if ignore_case and _requires_case_sensitivity(name, concept, selection.glossary.source):
                selection.record_omission("terms that are told apart by their case, which the engine ignores", name)
            else:
                candidates_by_term.setdefault(name.lower() if ignore_case else name, (name, []))[1].append(
                    (name != concept.term, texts)
                )
    translation_table: TranslationTable = {}
    for name, candidates in candidates_by_term.values():
        texts = (
            candidates[0][1]
            if len(candidates) == 1
            else _resolve_homograph_translations(name, candidates, tags, selection)
        )
        if max_bytes and any(len(text.encode()) > max_bytes for text in (name, *texts.values())):
            texts_within_limit = {
                tag: text for tag, text in texts.items() if max(len(text.encode()), len(name.encode())) <= max_bytes
            }
            selection.record_omission(
                f"over {max_bytes} bytes", f"{name} ({', '.join(t for t in texts if t not in texts_within_limit)})"
            )
            texts = texts_within_limit
        translation_table[name] = texts
    return translation_table


def _requires_case_sensitivity(name: str, concept: Concept, language: str) -> bool:
    """Return whether `name` is flagged case-sensitive, or is short and changes meaning with case: IT,
    WHO, mW, not MRI.
    """
    if concept.case_sensitive:
        return name.lower() != name.upper()
    if is_case_compatible(
        name, name.lower(), case_sensitive=False, is_single_word=" " not in name, is_sentence_start=False
    ):
        return False
    is_unit = name[0] in "mMpP" and not name.isupper()  # Milli or mega, pico or peta.
    if len(name) <= 2 or is_unit or not has_dictionary(language):
        return True
    return any(is_in_dictionary(word, language) for word in (name.lower(), name.capitalize()))


def _remove_formulas(translation_table: TranslationTable, path: Path, selection: ExportSelection) -> TranslationTable:
    """Omit formulas from CSV output.

    A spreadsheet may open the file, and an escaping apostrophe would alter the term.
    """
    if path.suffix.lower() in (".tsv", ".tmx"):
        return translation_table
    formulas = dict.fromkeys(
        text for name, texts in translation_table.items() for text in (name, *texts.values()) if is_formula(text)
    )
    if not formulas:
        return translation_table
    for text in formulas:
        selection.record_omission(f"{FORMULA_REASON} (write .tsv)", text)
    return {
        name: {tag: text for tag, text in texts.items() if text not in formulas}
        for name, texts in translation_table.items()
        if name not in formulas
    }


def _resolve_homograph_translations(
    name: str, candidates: list[tuple[bool, dict[str, str]]], tags: Sequence[str], selection: ExportSelection
) -> dict[str, str]:
    """Return the unambiguous translations of `name`. A concept's primary term outranks another concept's synonym."""
    resolved_translations = {}
    for tag in tags:
        language_candidates = [(is_synonym, texts[tag]) for is_synonym, texts in candidates if tag in texts]
        choices = {text for is_synonym, text in language_candidates if is_synonym == min(language_candidates)[0]}
        if len(choices) == 1:
            resolved_translations[tag] = next(iter(choices))
        if omitted_texts := list(
            dict.fromkeys(text for _, text in language_candidates if text != resolved_translations.get(tag))
        ):
            reason = "conflict: an engine takes one translation for a term, and several concepts have this one"
            selection.record_omission(reason, f"{name} ({tag}: {' / '.join(omitted_texts)})")
    return resolved_translations


def _iter_rows(translation_table: TranslationTable, tags: Sequence[str]) -> Iterator[list[str]]:
    for name, texts in translation_table.items():
        if any(cells := [texts.get(tag, "") for tag in tags]):
            yield [name, *cells]


def _write_pairs(selection: ExportSelection, tags: Sequence[str], path: Path, output: StagedOutput) -> None:
    translation_table = _remove_formulas(build_translation_table(selection, tags), path, selection)
    format_row = _format_tsv_row if _is_tsv(path) else create_csv_formatter(",")
    files = [
        (tag, part) for tag in tags for part in _split_by_size(map(format_row, _iter_rows(translation_table, [tag])))
    ]
    for tag in (tag for tag, part in files if not part):
        selection.record_omission("languages with no rows, whose files are empty", tag)
    _write_parts(files, path, output)


def _split_by_size(lines: Iterable[str]) -> list[list[str]]:
    """Split `lines` into one or more parts under `MAX_ENGINE_FILE_BYTES`, reserving space for a header."""
    parts: list[list[str]] = [[]]
    size = 0
    for line in lines:
        length = len(line.encode())
        if (size := size + length) > MAX_ENGINE_FILE_BYTES - 1_000:
            parts.append([])
            size = length
        parts[-1].append(line)
    return parts


def _write_parts(files: Sequence[tuple[str, Iterable[str]]], path: Path, output: StagedOutput) -> None:
    """Write `files`, numbering those that share a label."""
    labels = [label for label, _ in files]
    for index, (label, lines) in enumerate(files):
        number = str(labels[: index + 1].count(label)) if labels.count(label) > 1 else ""
        output.write_text(get_part_path(path, ".".join(filter(None, (label, number))), len(files)), lines)


def _is_tsv(path: Path) -> bool:
    return path.suffix.lower() == ".tsv"


def _format_tsv_row(cells: Sequence[str]) -> str:
    """Join `cells` without quoting, since stored text has no tabs or line breaks."""
    return "\t".join(cells) + "\n"


def create_csv_formatter(delimiter: str) -> RowFormatter:
    # `writerow` returns what its file's `write` does.
    return csv.writer(SimpleNamespace(write=str), delimiter=delimiter, lineterminator="\n").writerow
