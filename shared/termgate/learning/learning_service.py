"""The `learn` operation: read translation files, find each term's translations, and replace the stored evidence."""

from collections.abc import Iterable, Sequence
from functools import cache
from logging import getLogger
from pathlib import Path

from termgate.errors import InputError
from termgate.languages import language_tags
from termgate.learning import parallel_corpus
from termgate.learning.file_keys import is_removed
from termgate.learning.learning_report import LearnedTerm, LearningReport, TranslationInconsistency
from termgate.learning.process_pool import map_in_processes
from termgate.learning.sense_detection import detect_other_senses
from termgate.learning.source_occurrences import SourceCorpus
from termgate.learning.term_proposals import propose_terms
from termgate.learning.translation_finder import TranslationFinder
from termgate.learning.usage_counting import SlotEvidence, UsageCounter
from termgate.learning.usage_update import UsageUpdate
from termgate.matching.term_index import IndexedForm
from termgate.model import Concept, Progress, Slot, TermForm
from termgate.termbase import Termbase
from termgate.termbase.senses import get_part_of_speech
from termgate.termbase.term_candidates import TRANSLATIONS_SOURCE, TermCandidate, get_candidate_examples_key
from termgate.workspace import Workspace

log = getLogger(__name__)
_MIN_PARALLEL_STRINGS = 500


def learn_from_files(
    workspace: Workspace,
    paths: Iterable[str | Path],
    *,
    source: str | None = None,
    targets: Sequence[str] = (),
    propose: int | None = None,
    exclude: Sequence[str] = (),
    use_model: bool = True,
    budget: float | None = None,
    dry_run: bool = False,
    progress: Progress | None = None,
) -> LearningReport:
    """Learn term usage from `paths`. `propose` is the maximum number of terms to add to the inbox. By default, an empty
    glossary gets all that pass the quality cut-off, and any other gets none.

    A glossary with no target languages takes those of the files. `progress` counts languages.
    """
    paths, root_directory = list(paths), Path() if workspace.stack else workspace.path.parent
    termbase, translations, skipped_languages = _load_inputs(workspace, paths, source, targets, exclude, root_directory)
    concepts = list(termbase)
    proposed_terms = propose_terms(termbase, concepts, translations.strings, 0 if concepts and not propose else propose)
    definer, undefined_terms = None, [item for item in proposed_terms if not item.definition]
    if use_model and undefined_terms and not dry_run and workspace.run_settings.discover.model:
        from termgate.learning.proposal_definitions import ProposalDefiner  # It imports the providers, which is slow.

        definer = ProposalDefiner(termbase, workspace.run_settings, budget)
    proposed_concepts = list(map(_to_concept, proposed_terms))
    terms = {concept.id: concept for concept in (*concepts, *proposed_concepts)}
    sources = SourceCorpus(
        translations.strings,
        termbase.glossary.source,
        [
            [IndexedForm(concept.id, form, concept.case_sensitive) for concept in group for form in concept.terms]
            for group in (concepts, proposed_concepts)
        ],
        {concept.id: get_part_of_speech(concept) for concept in terms.values()},
    )

    @cache
    def is_replaced(file_key: str) -> bool:
        return file_key in translations.file_keys or is_removed(file_key, root_directory, paths, exclude)

    update = UsageUpdate(termbase, sources, terms, is_replaced)
    finder = TranslationFinder(sources, {key: concept.term for key, concept in terms.items()})
    # A pending candidate must not hide a glossary term, since it may never be accepted.
    counters = [
        (UsageCounter(visible, sources), [concept.id for concept in counted if concept.id in update.terms])
        for counted, visible in ((concepts, concepts), (proposed_concepts, list(terms.values())))
        if counted
    ]

    def collect_evidence(language: str) -> dict[str, SlotEvidence]:
        pairs, evidence = translations.languages[language], dict[str, SlotEvidence]()
        log.debug("Aligning %d strings in %s", len(pairs), language)
        new_forms, retained_files = finder.find_translations(pairs, language), update.get_retained_files(language)
        for counter, keys in counters:
            forms = {
                key: update.combine_translations(
                    key, language, new_forms.get(key, []), retained_files.get(key, {}).values()
                )
                for key in keys
            }
            evidence |= counter.count_usage(pairs, language, forms, retained_files)
        return evidence

    languages = list(translations.languages)
    is_large = sum(map(len, translations.languages.values())) >= _MIN_PARALLEL_STRINGS
    results = (map_in_processes if is_large else map)(collect_evidence, languages)
    for completed_count, (language, evidence) in enumerate(zip(languages, results, strict=True), 1):
        update.evidence[language] = evidence
        if progress:
            progress(completed_count, len(translations.languages))
    candidate_ids = {concept.id: item.id for concept, item in zip(proposed_concepts, proposed_terms, strict=True)}
    report = _build_report(translations, skipped_languages, candidate_ids, update)
    if not dry_run:
        update.save_to_termbase(termbase := workspace.save_termbase(termbase), proposed_terms)
        report.definitions = definer.define_candidates(termbase, undefined_terms, sources) if definer else None
    return report


def _to_concept(item: TermCandidate) -> Concept:
    """Return the concept that accepting `item` would create, with its examples key as its id."""
    return Concept(
        get_candidate_examples_key(item.id),
        [TermForm(item.term), *(TermForm(synonym, "admitted") for synonym in item.synonyms)],
        notes={"partOfSpeech": item.part_of_speech},
        slots={language: Slot(usage=usage) for language, usage in item.usage.items()},
        uses=item.counts.get(TRANSLATIONS_SOURCE, 0),
    )


def _load_inputs(
    workspace: Workspace,
    paths: list[str | Path],
    source: str | None,
    targets: Sequence[str],
    exclude: Sequence[str],
    root_directory: Path,
) -> tuple[Termbase, parallel_corpus.ParallelCorpus, list[str]]:
    """Return the updated termbase, the strings in its languages, and the skipped languages."""
    source = source or workspace.settings.glossary.source
    has_source_language = bool(source or workspace.find_termbase())
    glossary = workspace.draft_termbase(
        source if has_source_language else "en", targets if has_source_language else ()
    ).glossary
    target_tags = [
        language_tags.find_matching_tag(name, glossary.languages) or language_tags.canonicalize_tag(name)
        for name in targets
    ]
    target_tags = target_tags or glossary.languages
    skipped_languages = set()

    def accepts_language(tag: str) -> bool:
        if target_tags and language_tags.find_matching_tag(tag, target_tags) is None:
            skipped_languages.add(tag)
        return tag not in skipped_languages

    translations = parallel_corpus.read_parallel_corpus(
        paths,
        glossary.source if has_source_language else "",
        accepts_language,
        exclude,
        root_directory=root_directory,
        language=target_tags[0] if len(target_tags) == 1 else "",
    )
    skipped_languages.update(translations.group_by_language(target_tags, add=not target_tags))
    if not translations.languages:
        raise InputError(_describe_empty_input(paths, translations, target_tags, sorted(skipped_languages)))
    termbase = workspace.draft_termbase(translations.source, targets)
    termbase.glossary.languages += [tag for tag in translations.languages if tag not in termbase.glossary.languages]
    return termbase, translations, [] if targets else sorted(skipped_languages)


def _describe_empty_input(
    paths: list[str | Path],
    translations: parallel_corpus.ParallelCorpus,
    target_tags: list[str],
    skipped_languages: list[str],
) -> str:
    path_summary = ", ".join(map(str, paths[:3])) + (" and the rest" if len(paths) > 3 else "")
    if failures := translations.unreadable:
        failure_summary = f" {len(failures) - 1:,} more files cannot be read." if len(failures) > 1 else ""
        return f"Nothing could be learnt. {failures[0]}{failure_summary}"
    for reason, skipped_paths in translations.passed_over.items():
        other_languages = f" To learn {', '.join(skipped_languages[:20])}, pass --to." if skipped_languages else ""
        return f"Nothing could be learnt from files {reason}, such as {skipped_paths[0]}.{other_languages}"
    if skipped_languages:
        target_clause = f" in {', '.join(target_tags)}" if target_tags else ""
        return (
            f"{path_summary} has no translations{target_clause}. To learn "
            f"{', '.join(skipped_languages[:20])}, pass --to."
        )
    return (
        f"{path_summary} has no translated strings. If the source language is not "
        f"{translations.source or 'en'}, pass --from."
    )


def _build_report(
    translations: parallel_corpus.ParallelCorpus,
    skipped_languages: list[str],
    candidate_ids: dict[str, str],
    update: UsageUpdate,
) -> LearningReport:
    report = LearningReport(
        translations.source,
        translations.files,
        {language: len(strings) for language, strings in translations.languages.items()},
        dict(+translations.skipped),
        skipped_languages,
        translations.unreadable,
        translations.passed_over,
    )
    for key, concept in update.terms.items():
        usage = update.get_usage(key)
        use_count = update.count_uses(key, usage.values())
        term = LearnedTerm(candidate_ids.get(key, key), concept.term, key in candidate_ids, use_count, usage)
        report.terms += [term] if use_count else []
        slots = {language: update.evidence[language][key] for language in usage}
        senses_by_language = detect_other_senses(slots)
        for language, slot in slots.items():
            senses = senses_by_language.get(language, [])
            # The most likely errors come first.
            texts = [*(form.text for form in slot.usage[1:] if form.text not in senses), "", *senses]
            differing = [
                update.build_example(key, pair, text, pair.file)
                for text in texts
                for pair in slot.strings.get(text, ())
            ]
            if differing or len(slot.usage) > 1:
                error_count = sum(example.form not in senses for example in differing)
                is_verb = key in update.sources.verbs
                report.inconsistencies.append(
                    TranslationInconsistency(
                        term.id, term.term, language, slot.usage, differing, senses, is_verb, error_count
                    )
                )
    report.terms.sort(key=lambda term: (True, 0, "") if term.proposed else (False, -term.uses, term.term))
    report.inconsistencies.sort(
        key=lambda inconsistency: (
            not inconsistency.astray,
            len(inconsistency.forms) == 1,
            inconsistency.verb,
            -inconsistency.astray,
            -inconsistency.forms[0].strings,
            inconsistency.term,
        )
    )
    return report
