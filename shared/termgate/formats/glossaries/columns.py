"""Infer the role and language of each column from a table's header."""

import re
from bisect import bisect
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from termgate.errors import InputError
from termgate.formats.glossaries.language_names import is_language, resolve_language_name
from termgate.languages.normalization import clean_text

_TITLES_BY_ROLE = {
    "term": "term, terms, source, source term, source text, src, word, phrase, headword, preferred term, t term",
    "target": "target, target term, target text, tgt, translation, translations, translated, übersetzung, traduction, "
    "traducción, tradução, traduzione, перевод, 译文, 翻译, 譯文, 訳語, 번역, 번역문",
    "definition": "definition, definitions, description, def, desc, descr, meaning, concept definition, explanation",
    "id": "id, term id, entry id, identifier, uuid",
    "group": "cid, concept id, e id",
    "number": "no, nr, number, row, ignore, location",
    "synonyms": "synonym, synonyms, alias, aliases, variants, admitted",
    "forbidden": "forbidden, is forbidden, forbidden term, forbidden terms, deprecated, do not use, avoid, banned",
    "status": "status, approval, term info, t evaluation, statut, estado, stato, freigabe, статус, ステータス, 状态",
    "approved": "approved, is approved, reviewed, verified, validated, confirmed, signed off, freigegeben, validé",
    "draft": "draft, is draft, fuzzy, needs review",
    "flags": "flags, extra flags, weblate flags",
    "category": "category, subject, subject field, domain, concept subject, entry subject, e domains",
    "do_not_translate": "do not translate, dont translate, dnt, non translatable, untranslatable, no translate",
    "translatable": "translatable, translate, concept translatable",
    "case_sensitive": "case sensitive, match case",
    "origin": "origin",
    "made_by": "made by",
    "preferred": "preferred, is preferred",
    "source_language": "source language, source lang",
    "target_language": "target language, target lang, language, lang, locale, language code, l code",
    "note": "note, notes, comment, comments, concept note, context, example, usage, pos, part of speech, tag, tags, "
    "abbreviation, gender, type, tid, url, concept url, concept figure, key, ref, term example, word class",
}


def _normalize_title(text: str) -> str:
    return re.sub(r"[\W_]", "", text.casefold())


_ROLE_BY_TITLE = {
    _normalize_title(spelling): role for role, spellings in _TITLES_BY_ROLE.items() for spelling in spellings.split(",")
}
_NOTE_NAMES = dict.fromkeys(("pos", "partofspeech", "wordclass"), "partOfSpeech")
_NOTE_NAMES |= dict.fromkeys(("conceptnote", "notes", "comment", "comments"), "note")
_STATUS_TITLE_PATTERN = re.compile(r".+(status|approval)|(review|approval|workflow|term|translation)(state|stage)")
_BRACKETED_TITLE_PATTERN = re.compile(r"(.+?)\s*[\[(]([^\[\]]+)[\])]")
_TERM_LEVEL_ROLES = ("status", "forbidden", "preferred", "synonyms", "approved")


class TableColumn(NamedTuple):
    title: str
    role: str
    """A key of `_TITLES_BY_ROLE`, or `unknown`."""
    language: str = ""
    """The language name as spelled in the file."""
    note: str = ""
    """The key under which the cell is stored as a note."""


def parse_column_title(title: str, known_languages: Sequence[str]) -> TableColumn:
    """Parse a `title` such as `de`, `German`, `definition`, `Term [de]`, `German (de)` or `de_description`."""
    if len(title := clean_text(title)) > 80:
        return TableColumn(title, "unknown", note=title[:80])
    splits = [(title[: split.start()], title[split.end() :]) for split in re.finditer(r"[\s_:.-]+", title)]
    bracket_match = _BRACKETED_TITLE_PATTERN.fullmatch(title)
    label_language_pairs = (
        [(bracket_match[1], bracket_match[2]), (bracket_match[2], bracket_match[1])]
        if bracket_match
        else [split[::-1] for split in splits]
    )
    for label, language in (
        (*label_language_pairs, *splits, (title, ""))
        if bracket_match or _normalize_title(title) not in _ROLE_BY_TITLE
        else [(title, "")]
    ):
        role = _ROLE_BY_TITLE.get(
            word := _normalize_title(label), "status" if _STATUS_TITLE_PATTERN.fullmatch(word) else ""
        )
        if role and ((name := language and resolve_language_name(language, known_languages)) or label == title):
            role = "term" if name and role == "target" else role
            return TableColumn(title, role, name, _NOTE_NAMES.get(word, label.casefold()))
    if name := resolve_language_name(title, known_languages):
        return TableColumn(title, "term", name)
    if bracket_match and is_language(bracket_match[2], known_languages):
        return TableColumn(title, "note", bracket_match[2], bracket_match[1])
    return TableColumn(title, "unknown", note=title)


def parse_header(
    cells: Sequence[str], sample: Sequence[Sequence[str]], source: str, known_languages: Sequence[str]
) -> list[TableColumn]:
    """Parse the header `cells`. `id` is Indonesian and `no` is Norwegian, unless they contain numbers or precede the
    terms.
    """
    columns = [parse_column_title(cell, [source, *known_languages]) for cell in cells]
    terms = [(index, table_column) for index, table_column in enumerate(columns) if table_column.role == "term"]
    for index, tag in [(index, cell.casefold()) for index, cell in enumerate(cells) if cell.casefold() in ("id", "no")]:
        # A cell that equals another in its row is an untranslated term, such as B12.
        values = [row[index] for row in sample if index < len(row) and row[index] and row.count(row[index]) == 1]
        if values and all(re.fullmatch(r"\S*\d\S*", value) for value in values):
            continue
        follows_term_column = bool(terms) and terms[0][0] < index
        if any(not table_column.language for _, table_column in terms):
            is_language_column = follows_term_column and (
                tag in known_languages or len(terms) > 1 or any(" " in value for value in values)
            )
        elif (
            not (is_language_column := follows_term_column or not terms or tag in (source, *known_languages))
            and not source
        ):
            raise InputError(f"The first column, {tag!r}, may or may not be a language. Name the source with --from.")
        if is_language_column:
            columns[index] = TableColumn(cells[index], "term", cells[index])
    return _assign_row_language_roles(columns, sample, known_languages)


def _assign_row_language_roles(
    columns: list[TableColumn], sample: Sequence[Sequence[str]], known_languages: Sequence[str]
) -> list[TableColumn]:
    """Beside a `target` column, a column of language names gives each row's language, whatever its title."""
    roles = [table_column.role for table_column in columns]
    if "target" not in roles or "target_language" in roles:
        return columns
    indexes = []
    for index in (index for index, role in enumerate(roles) if role == "unknown"):
        values = [row[index] for row in sample if index < len(row) and row[index]]
        if sum(is_language(value[:80], known_languages) for value in values) * 2 > len(values):
            indexes.append(index)
    for index in indexes[-2:]:
        is_source = index != indexes[-1] or _normalize_title(columns[index].title).startswith(("src", "source"))
        columns[index] = TableColumn(columns[index].title, "source_language" if is_source else "target_language")
    return columns


def inherit_column_languages(columns: Sequence[TableColumn]) -> list[TableColumn]:
    """Give repeated columns, statuses between terms, and Phrase notes the language of the preceding term column."""
    is_phrase = any(table_column.title.casefold() == "cid" for table_column in columns)
    term_indexes = [index for index, table_column in enumerate(columns) if table_column.role == "term"]
    block_counts = Counter(
        title
        for _, title in {
            (bisect(term_indexes, index), c.title.casefold()) for index, c in enumerate(columns) if c.title
        }
    )
    result, previous_language = [], ""
    for index, table_column in enumerate(columns):
        inherits_language = block_counts[table_column.title.casefold()] > 1 or (
            table_column.role in _TERM_LEVEL_ROLES and (is_phrase or index < term_indexes[-1])
        )
        inherits_language = table_column.role != "term" and (
            inherits_language or (is_phrase and table_column.role in ("note", "unknown"))
        )
        result.append(table_column._replace(language=table_column.language or previous_language * inherits_language))
        previous_language = table_column.language or previous_language
    return result
