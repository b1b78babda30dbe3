"""One discovery pass: read each source, extract its terms, and add the new ones to the inbox."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from termgate.editing import candidate_acceptance
from termgate.errors import InputError
from termgate.extraction import model_extraction, statistical_extraction
from termgate.extraction.address_guard import AddressGuard, FetchError
from termgate.extraction.candidate_filter import filter_candidates, merge_candidates
from termgate.extraction.crawler import CrawlResult, SiteCrawler
from termgate.extraction.definition_drafting import (
    DefinitionPrompt,
    DefinitionService,
    apply_definitions,
    request_definitions,
)
from termgate.extraction.discovery_report import DiscoveryReport
from termgate.extraction.language_detection import detect_page_language
from termgate.extraction.model_extraction import ExtractedTerm, ExtractionService, TermExtractionPrompt
from termgate.extraction.page_fetcher import PageFetcher
from termgate.extraction.page_parser import is_different_language
from termgate.extraction.sense_splitting import build_sense_queries
from termgate.extraction.similar_terms import SimilarTermFinder
from termgate.extraction.site_corpus import SiteCorpus
from termgate.extraction.term_lookup import TermLookup
from termgate.model import Progress
from termgate.providers.base import Embedder
from termgate.providers.dispatch.request_dispatcher import ExecutionLimits, PausedError, RequestDispatcher
from termgate.providers.service_factory import LiveServiceFactory
from termgate.settings import Settings
from termgate.settings.discover import MAX_PAGES, DiscoverSettings, SiteSettings
from termgate.termbase import Termbase, term_candidates
from termgate.termbase.index import compute_digest
from termgate.termbase.lookup import find_concepts
from termgate.termbase.term_candidates import TermCandidate

STATISTICAL_TERM_LIMIT = 200
_MAX_REPORTED_SKIPS = 50

DiscoverySource = SiteSettings | Path
FileReader = Callable[[Sequence[Path], str, int], CrawlResult]
"""Supplied by the caller, so that the nightly function's bundle needs no file parsers."""


class TermDiscoveryJob:
    """The constructor validates the model and its API key. With `dry_run`, nothing is stored and no provider request is
    sent.
    """

    def __init__(
        self,
        termbase: Termbase,
        settings: Settings,
        options: DiscoverSettings,
        keys: Mapping[str, str],
        *,
        limits: ExecutionLimits | None = None,
        dry_run: bool = False,
    ) -> None:
        self.termbase, self.options, self.dry_run = termbase, options, dry_run
        self.language = termbase.glossary.source
        self.fetcher = PageFetcher(AddressGuard(options.allow_private), limits or ExecutionLimits(), options.delay)
        self.report = DiscoveryReport(extractor=statistical_extraction.EXTRACTOR_NAME)
        self.extractor: ExtractionService | None = None
        self.definer: DefinitionService | None = None
        self.embedder: Embedder | None = None
        providers = LiveServiceFactory(settings, keys)
        if options.model:
            self.extractor = providers.create_chat_service(options.model, TermExtractionPrompt(termbase.glossary))
            self.definer = providers.create_chat_service(options.model, DefinitionPrompt(termbase.glossary))
            providers.validate_model(options.model, keys=not dry_run)
            self.report.extractor = self.extractor.model
        if providers.has_role("embedder") and not dry_run:
            try:
                providers.validate_model(settings.models["embedder"], keys=True)
                self.embedder = providers.create_embedder()
            except InputError as error:
                self.report.notes.append(f"Possible synonyms were sought by spelling only. {error}")

    def process_sources(
        self,
        sources: Sequence[DiscoverySource],
        dispatcher: RequestDispatcher | None,
        *,
        actor: str,
        on_progress: Progress | None = None,
        file_reader: FileReader | None = None,
    ) -> DiscoveryReport:
        """Extract terms from `sources`. An unreadable site is reported in `problems`, and the others are still
        processed.
        """
        crawlers = [(site, self._create_crawler(site)) for site in sources if isinstance(site, SiteSettings)]
        # All files form one corpus, because term scores depend on frequency across files.
        if file_reader and (paths := [path for path in sources if isinstance(path, Path)]):
            name = compute_digest(*sorted(str(path.resolve()) for path in paths), size=6)
            self._extract_candidates(
                name, ", ".join(map(str, paths)), file_reader(paths, self.language, MAX_PAGES), dispatcher
            )
        for site, crawler in crawlers:
            if self.report.unfinished:
                break
            try:
                crawl_result = crawler.crawl_pages(
                    lambda count: on_progress(self.report.pages + count, None) if on_progress else None
                )
            except FetchError as error:
                self.report.problems.append(str(error))
                continue
            if is_different_language(crawler.language, self.language):
                self._process_language_mismatch(crawler, crawl_result, dispatcher)
            else:
                self._auto_add_candidates(
                    site, self._extract_candidates(crawler.name, site.url, crawl_result, dispatcher), actor
                )
        for _, crawler in crawlers:
            crawler.close(unfinished=self.report.unfinished)
        if dispatcher:
            ledger = dispatcher.budget.read_ledger()
            self.report.cost = ledger.total_cost
            self.report.problems += [ledger.message] if ledger.trouble else []
        self.report.waiting = term_candidates.list_candidates(self.termbase, limit=0).total
        del self.report.skipped[_MAX_REPORTED_SKIPS:]
        return self.report

    def _create_crawler(self, site: SiteSettings) -> SiteCrawler:
        budget = site.pages or self.options.pages
        return SiteCrawler(self.termbase, self.fetcher, site, self.language, budget, save=not self.dry_run)

    def _process_language_mismatch(
        self, crawler: SiteCrawler, crawl_result: CrawlResult, dispatcher: RequestDispatcher | None
    ) -> None:
        """Process a site tagged with another language. The tag may be wrong, so terms are extracted but never added
        automatically.
        """
        site, declared_language = crawler.site, crawler.language
        if (
            not crawl_result.unfinished
            and detect_page_language(crawl_result.pages, declared_language, self.language) == declared_language
        ):
            self.report.problems.append(
                f"{site.url} is in {declared_language}, not {self.language}, so no term was taken from it."
            )
            return
        auto_add_note = " Its terms wait in the inbox, despite auto_add." if site.auto_add else ""
        self.report.notes.append(f"{site.url} is marked as {declared_language}, not {self.language}.{auto_add_note}")
        self._extract_candidates(crawler.name, site.url, crawl_result, dispatcher)

    def _extract_candidates(
        self, name: str, title: str, crawl_result: CrawlResult, dispatcher: RequestDispatcher | None
    ) -> list[TermCandidate]:
        """Extract the terms of one source and return its pending candidates."""
        report = self.report
        report.pages += len(crawl_result.pages)
        report.unchanged += crawl_result.unchanged
        report.skipped += crawl_result.skipped
        report.problems += [crawl_result.abort_reason] if crawl_result.abort_reason else []
        if crawl_result.is_truncated:
            report.notes.append(f"{title} has more than the {len(crawl_result.pages):,} pages that were read.")
        if crawl_result.unfinished:
            report.unfinished = True
            return []
        corpus = SiteCorpus(crawl_result.pages, self.language)
        if not corpus.blocks:
            report.problems.append(f"{title} has no text to read. Pages that only scripts fill in are not supported.")
            return []
        similar_term_finder = SimilarTermFinder(self.termbase, save=not self.dry_run)
        candidates = (
            self._extract_with_model(corpus, self.extractor, dispatcher)
            if self.extractor
            else self._extract_with_statistics(corpus, similar_term_finder)
        )
        return self._store_candidates(name, candidates, similar_term_finder, dispatcher)

    @property
    def _term_limit(self) -> int | None:
        return self.options.terms or (None if self.extractor else STATISTICAL_TERM_LIMIT)

    def _extract_with_model(
        self, corpus: SiteCorpus, extractor: ExtractionService, dispatcher: RequestDispatcher | None
    ) -> list[TermCandidate]:
        result, report = model_extraction.extract_model_terms(self.termbase, corpus, extractor, dispatcher), self.report
        report.passages += result.requested_count
        report.unread += result.pending_count
        report.estimate += result.estimate
        report.unfinished |= result.paused
        if result.refused_count:
            report.notes.append(f"{extractor.model} gave no usable answer for {result.refused_count:,} passages.")
        candidates = filter_candidates(corpus, result.drafts, extractor.model)
        return self._split_senses(corpus, candidates, result.drafts, None if result.pending_count else dispatcher)

    def _split_senses(
        self,
        corpus: SiteCorpus,
        candidates: list[TermCandidate],
        drafts: list[ExtractedTerm],
        dispatcher: RequestDispatcher | None,
    ) -> list[TermCandidate]:
        """Return `candidates`, with one definition for each sense of those that are not yet decided."""
        assert self.definer
        stored = term_candidates.get_inbox_table(self.termbase).get_many(item.id for item in candidates)
        concepts = find_concepts(self.termbase, (item.term for item in candidates))
        undecided = [i for i in candidates if not concepts[i.term] and stored.get(i.id, i).state == "waiting"]
        queries = build_sense_queries(corpus, undecided, drafts)
        senses, is_finished = request_definitions(self.termbase, queries, self.definer, dispatcher)
        self.report.unfinished |= not is_finished
        return [apply_definitions(i, senses[i.id]) if len(senses.get(i.id, ())) > 1 else i for i in candidates]

    def _extract_with_statistics(
        self, corpus: SiteCorpus, similar_term_finder: SimilarTermFinder
    ) -> list[TermCandidate]:
        rankings = statistical_extraction.extract_corpus_terms(corpus, similar_term_finder.glossary_terms)
        # Take twice the limit: glossary terms do not count toward it, and the candidate filter removes some terms.
        remaining_count, drafts = 2 * (self._term_limit or 0), []
        for term in (term for term, ranking in rankings.items() if ranking.is_strong or self.options.terms):
            drafts.append(ExtractedTerm(term, ""))
            if not (remaining_count := remaining_count - (similar_term_finder.glossary_terms.find_term(term) is None)):
                break
        return filter_candidates(corpus, drafts, statistical_extraction.EXTRACTOR_NAME, rankings)

    def _store_candidates(
        self,
        site: str,
        candidates: list[TermCandidate],
        similar_term_finder: SimilarTermFinder,
        dispatcher: RequestDispatcher | None,
    ) -> list[TermCandidate]:
        table = term_candidates.get_inbox_table(self.termbase)
        stored_candidates = {item.term: item for _, item in table.iter_records()}
        stored_names = TermLookup(list(stored_candidates), self.language)
        candidates_by_id: dict[str, TermCandidate] = {}
        term_count = 0
        for item in candidates:
            previous = stored_candidates.get(stored_names.find_term(item.term) or "")
            is_in_glossary = similar_term_finder.glossary_terms.find_term(item.term) is not None
            # Accepted and dismissed terms count toward the limit. Otherwise each crawl of the same text would add
            # lower-ranked terms.
            term_count += previous is not None or not is_in_glossary
            if self._term_limit is not None and term_count > self._term_limit:
                break
            if is_in_glossary:
                self.report.known += 1
            elif previous and previous.state != "waiting":
                self.report.dismissed += 1
            else:
                item.id, item.term = (previous.id, previous.term) if previous else (item.id, item.term)
                candidates_by_id.setdefault(item.id, item)
        self._attach_similar_terms(list(candidates_by_id.values()), similar_term_finder, dispatcher)

        def merge_if_pending(key: str, previous: TermCandidate | None) -> TermCandidate | None:
            return (
                None
                if previous and previous.state != "waiting"
                else merge_candidates(candidates_by_id[key], previous, site)
            )

        pending_candidates = list(
            (candidates_by_id if self.dry_run else table.update_many(candidates_by_id, merge_if_pending)).values()
        )
        self.report.terms += [item for item in pending_candidates if item.term not in stored_candidates]
        self.report.new = len(self.report.terms)
        return pending_candidates

    def _attach_similar_terms(
        self, items: list[TermCandidate], similar_term_finder: SimilarTermFinder, dispatcher: RequestDispatcher | None
    ) -> None:
        terms = [item.term for item in items]
        try:
            similar_terms = similar_term_finder.find_similar_concepts(terms, self.embedder, dispatcher)
        except PausedError:
            similar_terms, self.report.unfinished = similar_term_finder.find_similar_concepts(terms, None, None), True
        for item in items:
            item.similar = similar_terms[item.term]

    def _auto_add_candidates(self, site: SiteSettings, pending_candidates: list[TermCandidate], actor: str) -> None:
        """Accept candidates if `site.auto_add` is set. Possible synonyms, homographs and deleted terms stay pending."""
        if not site.auto_add or self.dry_run or self.report.unfinished:
            return
        previously_indexed = self.termbase.terms.find_concept_ids(
            (item.term, self.language) for item in pending_candidates
        )
        eligible_ids = [
            item.id
            for item in pending_candidates
            if not (item.similar or item.senses) and (item.term, self.language) not in previously_indexed
        ]
        accepted = {
            item.id: item
            for item in candidate_acceptance.accept_candidates(
                self.termbase, eligible_ids, actor=f"{actor} ({site.url[:100]})"
            )
        }
        self.report.added += [item.concept for item in accepted.values()]
        self.report.terms = [accepted.get(item.id, item) for item in self.report.terms]
