"""Regression benchmark: the proportion of a fixed set of pairs that the production lookup answers."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import msgspec

from termgate.errors import InputError
from termgate.languages import language_tags
from termgate.languages.normalization import clean_text, is_same_form
from termgate.termbase import Termbase
from termgate.termbase.entries import GlossaryEntry
from termgate.termbase.index import compute_digest
from termgate.termbase.lookup import Translation, find_concepts, get_translation


class ExpectedPair(msgspec.Struct, gc=False):
    term: str
    language: str
    expected: list[str]
    """The acceptable translations. If empty, any translation is accepted."""
    concept: str = ""
    """An id or definition that disambiguates homographs."""


class LookupMiss(msgspec.Struct, gc=False):
    pair: ExpectedPair
    form: str | None
    """The translation that was returned instead, if any."""


class HitRateScore(msgspec.Struct):
    pairs: int
    answered: int
    as_expected: int
    """The number of pairs whose preferred translation is expected, after normalization."""
    answered_rate: float
    as_expected_rate: float
    digest: str
    """An order-independent hash of the pairs."""


class HitRateRegression(msgspec.Struct):
    language: str
    measure: str
    """`answered` or `as_expected`."""
    before: int
    now: int
    pairs: int


class HitRateReport(msgspec.Struct):
    """Hit rates by language. Its JSON encoding is the baseline format."""

    languages: dict[str, HitRateScore]
    misses: list[LookupMiss]


def extract_pairs(entries: Iterable[GlossaryEntry]) -> list[ExpectedPair]:
    pairs = (
        ExpectedPair(clean_text(entry.terms[0].text), language, expected, clean_text(entry.definition or entry.id))
        for entry in entries
        for language, forms in entry.forms.items()
        if (expected := [text for form in forms if form.status != "forbidden" and (text := clean_text(form.text))])
    )
    return list({_get_pair_key(pair): pair for pair in pairs}.values())


def read_pairs(
    termbase: Termbase, path: str | Path, targets: Sequence[str] = (), *, on_remark: Callable[[str], None] | None = None
) -> list[ExpectedPair]:
    """Read pairs from a file in any format that `import` supports. `on_remark` receives assumptions and skipped-row
    warnings.
    """
    from termgate.evaluation.reference_data import list_parse_warnings
    from termgate.formats import glossaries

    glossary = termbase.glossary
    parsed_glossary = glossaries.read_glossary(
        path, source=glossary.source, targets=targets, known_languages=glossary.languages
    )
    if on_remark:
        for remark in list_parse_warnings(parsed_glossary):
            on_remark(remark)
        if unknown_languages := [tag for tag in parsed_glossary.populated_languages if tag not in glossary.languages]:
            on_remark(f"The glossary has no {', '.join(unknown_languages)}, so all those pairs are misses.")
    pairs = extract_pairs(parsed_glossary.entries)
    pair_languages = {pair.language for pair in pairs}
    if missing := [tag for tag in parsed_glossary.targets if tag not in pair_languages]:
        raise InputError(f"{parsed_glossary.name} has no translations into {', '.join(missing)}.")
    if not pairs:
        raise InputError(
            f"{parsed_glossary.name} has terms but no translations: add a column for each language to check."
        )
    return pairs


def measure(termbase: Termbase, pairs: Iterable[ExpectedPair]) -> HitRateReport:
    """Measure the hit rate of `pairs`. A pair in a language that the glossary lacks is a miss."""
    by_language: dict[str, list[ExpectedPair]] = {}
    for pair in pairs:
        by_language.setdefault(pair.language, []).append(pair)
    # The two steps of `lookup`, so that a term is read once for all its languages.
    concepts = find_concepts(
        termbase, {pair.term for language_pairs in by_language.values() for pair in language_pairs}
    )
    result = HitRateReport({}, [])
    for language, language_pairs in by_language.items():
        glossary_language = language_tags.find_matching_tag(language, termbase.glossary.languages)
        translations = (
            {pair.term: [get_translation(c, glossary_language) for c in concepts[pair.term]] for pair in language_pairs}
            if glossary_language
            else {}
        )
        misses = [miss for pair in language_pairs if (miss := _detect_miss(pair, translations.get(pair.term, [])))]
        count, pairs_digest = len(language_pairs), compute_digest(*sorted(map(_get_pair_key, language_pairs)))
        answered, expected_count = count - sum(miss.form is None for miss in misses), count - len(misses)
        result.languages[language] = HitRateScore(
            count, answered, expected_count, answered / count, expected_count / count, pairs_digest
        )
        result.misses += misses
    return result


def _detect_miss(pair: ExpectedPair, translations: Sequence[Translation]) -> LookupMiss | None:
    matching_translations = [
        t for t in translations if pair.concept and pair.concept in (t.concept, t.definition)
    ] or translations
    forms = [answer.form for answer in matching_translations if answer.form]
    if any(not pair.expected or any(is_same_form(f, text, pair.language) for text in pair.expected) for f in forms):
        return None
    return LookupMiss(pair, forms[0] if forms else None)


def _get_pair_key(pair: ExpectedPair) -> str:
    return "\n".join([pair.term, pair.language, pair.concept, *sorted(pair.expected)])


def find_regressions(
    current: HitRateReport, baseline: HitRateReport, *, tolerance: float = 0, subset: bool = False
) -> list[HitRateRegression]:
    """Return the rates that fell by more than the fraction `tolerance`. With `subset`, `current` may omit languages."""
    tags = current.languages if subset else current.languages | baseline.languages
    digests = [{tag: score.digest for tag, score in run.languages.items()} for run in (current, baseline)]
    if changed := [tag for tag in tags if digests[0].get(tag) != digests[1].get(tag)]:
        raise InputError(
            f"The baseline was made from other pairs in {', '.join(changed)}, so the rates cannot be compared. "
            "Use the same pairs, or save a new baseline."
        )
    return [
        HitRateRegression(tag, name, before, after, score.pairs)
        for tag, score in current.languages.items()
        for name in ("answered", "as_expected")
        if ((before := getattr(baseline.languages[tag], name)) - (after := getattr(score, name))) / score.pairs
        > tolerance
    ]


def find_new_misses(current: HitRateReport, baseline: HitRateReport) -> list[LookupMiss]:
    """Return the pairs whose result is worse than in `baseline`."""
    baseline_forms = {_get_pair_key(miss.pair): miss.form for miss in baseline.misses}
    return [
        miss
        for miss in current.misses
        if (key := _get_pair_key(miss.pair)) not in baseline_forms
        or (miss.form is None and baseline_forms[key] is not None)
    ]


def save_baseline(result: HitRateReport, path: str | Path, *, subset: bool = False) -> None:
    """Write `result` to `path`. With `subset`, the file's other languages are preserved."""
    if Path(path).is_file() and Path(path).stat().st_size:
        # Raises unless the existing file is a baseline, so no other file is overwritten.
        previous = load_baseline(path)
        if subset:
            retained_misses = [miss for miss in previous.misses if miss.pair.language not in result.languages]
            result = HitRateReport(previous.languages | result.languages, retained_misses + result.misses)
    Path(path).write_bytes(msgspec.json.format(msgspec.json.encode(result)) + b"\n")


def load_baseline(path: str | Path) -> HitRateReport:
    try:
        return msgspec.json.decode(Path(path).read_text(encoding="utf-8-sig"), type=HitRateReport)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise InputError(f"{path} is not a baseline that `termgate hit-rate --save` wrote.") from error
