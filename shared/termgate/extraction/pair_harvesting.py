"""Scrapes term pairs from a site's translated pages. They are written to a file, never to the glossary."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from urllib.parse import urlsplit

import msgspec

from termgate.errors import InputError
from termgate.extraction import page_alignment
from termgate.extraction.address_guard import AddressGuard
from termgate.extraction.brand_spellings import BrandSpelling, find_brand_spellings
from termgate.extraction.crawler import SiteCrawler, get_start_url, get_url_directory
from termgate.extraction.language_detection import detect_page_language
from termgate.extraction.page_alignment import BlockAlignment
from termgate.extraction.page_fetcher import PageFetcher
from termgate.extraction.page_parser import SourcePage, is_different_language
from termgate.extraction.service import resolve_discover_options
from termgate.extraction.site_corpus import SiteCorpus
from termgate.files import write_atomically
from termgate.formats.glossaries.tables import escape_formula, write_csv
from termgate.languages import language_tags, script_validation
from termgate.languages.normalization import make_index_key, normalize_words
from termgate.languages.rules.phrases import create_phrase_parser
from termgate.languages.rules.phrases.base import PhraseParser
from termgate.languages.word_lists import get_particles
from termgate.model import SCRAPED, Glossary, Progress
from termgate.providers.base import Embedder, Vector
from termgate.providers.dispatch import text_caches
from termgate.providers.dispatch.job_setup import create_dispatcher, validate_budget
from termgate.providers.dispatch.request_dispatcher import RequestDispatcher
from termgate.providers.service_factory import LiveServiceFactory
from termgate.settings import FILE_NAME
from termgate.settings.discover import SiteSettings
from termgate.storage.sqlite import SqliteStore
from termgate.termbase import Termbase
from termgate.workspace import Workspace

MIN_SCORE = 0.75


class HarvestedPair(msgspec.Struct):
    source: str
    language: str
    target: str
    score: float
    """Cosine similarity."""
    source_url: str
    target_url: str


class HarvestReport(msgspec.Struct):
    source: str
    origin: str = SCRAPED
    pages: dict[str, int] = {}
    """The number of pages read, by language."""
    paired_pages: dict[str, int] = {}
    cost: float = 0
    problems: list[str] = []
    skipped: list[str] = []
    overrides: list[BrandSpelling] = []
    """Suggested overrides. They are not applied."""
    pairs: list[HarvestedPair] = []


def harvest_term_pairs(
    workspace: Workspace,
    url: str,
    translations: Mapping[str, str],
    output: str | Path | None = None,
    *,
    source: str | None = None,
    pages: int | None = None,
    min_score: float = MIN_SCORE,
    allow_private: Iterable[str] = (),
    budget: float | None = None,
    on_progress: Progress | None = None,
) -> HarvestReport:
    """Scrape term pairs from `url` and `translations`, which maps each language to the URL of the same page."""
    settings = workspace.run_settings
    options, limit = resolve_discover_options(settings, allow_private, pages=pages), validate_budget(budget, settings)
    glossary = workspace.draft_termbase(source).glossary
    # Without a glossary, cache pages and vectors in memory: harvesting must not create a glossary.
    termbase = workspace.find_termbase() or Termbase(SqliteStore(":memory:"), glossary)
    sites = _build_language_sites(glossary, url, translations)
    if output and not Path(output).parent.is_dir():
        raise InputError(f"Cannot write {output}: there is no directory {Path(output).parent}.")
    if output and Path(output).suffix.lower() not in (".csv", ""):
        raise InputError(f"A harvest is written as CSV: name the file {Path(output).stem}.csv.")
    providers = LiveServiceFactory(settings)
    if (embedder := providers.create_embedder()) is None:
        raise InputError(f"Harvesting aligns by meaning, so it needs [models.embedder] in {FILE_NAME}.")
    providers.validate_model(settings.models["embedder"], keys=True)
    fetcher, report = (
        PageFetcher(AddressGuard(options.allow_private), delay=options.delay),
        HarvestReport(glossary.source),
    )
    for site in sites.values():
        fetcher.validate_url(get_start_url(site))

    def report_progress(count: int) -> None:
        if on_progress:
            on_progress(sum(report.pages.values()) + count, None)

    pages_by_language: dict[str, list[SourcePage]] = {}
    for language, site in sites.items():
        # One language's directory is often nested in another's, as /ja/ is in /.
        site.exclude = [f"{path}*" for other in sites.values() if (path := _get_nested_directory(site, other))]
        crawler = SiteCrawler(termbase, fetcher, site, language, options.pages)
        crawl_result = crawler.crawl_pages(report_progress)
        _validate_site_language(site, crawl_result.pages, crawler.language, language)
        pages_by_language[language], report.pages[language] = crawl_result.pages, len(crawl_result.pages)
        report.skipped += crawl_result.skipped[:20]
        report.problems += [crawl_result.abort_reason] if crawl_result.abort_reason else []
    dispatcher, source_pages = create_dispatcher(termbase, "harvest", limit), pages_by_language.pop(glossary.source)
    for language, target_pages in pages_by_language.items():
        links = list(_iter_block_alignments(termbase, dispatcher, embedder, source_pages, target_pages, language))
        report.paired_pages[language] = len({source_url for _, source_url, _ in links})
        report.pairs += _select_confident_pairs(links, glossary.source, language, min_score)
        spellings: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for link, _, _ in links:
            spellings[link.source][link.target] += 1
        corpora = SiteCorpus(source_pages, glossary.source), SiteCorpus(target_pages, language)
        report.overrides += find_brand_spellings(termbase, *corpora, spellings)
    ledger = dispatcher.budget.read_ledger()
    report.cost = ledger.total_cost
    report.problems += [ledger.message] if ledger.trouble else []
    if not report.pairs:
        report.problems.append("No pair was found, so no file was written.")
    elif output:
        write_harvest_csv(report, Path(output))
    return report


def _build_language_sites(glossary: Glossary, url: str, translations: Mapping[str, str]) -> dict[str, SiteSettings]:
    if not translations:
        raise InputError("Name at least one translation, as in ja=https://example.com/ja/.")
    sites = {glossary.source: SiteSettings(url=url)}
    for name, address in translations.items():
        tag = language_tags.find_matching_tag(
            name, [*glossary.languages, glossary.source]
        ) or language_tags.canonicalize_tag(name)
        if tag in sites:
            raise InputError(f"{tag} is given twice, or is the source language.")
        sites[tag] = SiteSettings(url=address)
    if len({get_start_url(site) for site in sites.values()}) < len(sites):
        raise InputError("Each language needs an address of its own.")
    return sites


def _validate_site_language(
    site: SiteSettings, pages: list[SourcePage], declared_language: str, expected_language: str
) -> None:
    """Raise `InputError` if `pages` are not in `expected_language`. A multilingual embedder aligns any language, so no
    later step would detect this.
    """
    if (
        is_different_language(declared_language, expected_language)
        and detect_page_language(pages, declared_language, expected_language) != expected_language
    ):
        raise InputError(
            f"{site.url} is marked as {declared_language}, and its text does not read as {expected_language}. "
            f"Give the address of the pages in {expected_language}."
        )


def _get_nested_directory(site: SiteSettings, other: SiteSettings) -> str:
    site_url, other_url = (urlsplit(get_start_url(entry)) for entry in (site, other))
    inner, outer = get_url_directory(other_url.geturl()), get_url_directory(site_url.geturl())
    return inner if site_url.netloc == other_url.netloc and inner != outer and inner.startswith(outer) else ""


def _iter_block_alignments(
    termbase: Termbase,
    dispatcher: RequestDispatcher,
    embedder: Embedder,
    sources: list[SourcePage],
    targets: list[SourcePage],
    language: str,
) -> Iterator[tuple[BlockAlignment, str, str]]:
    source_blocks, target_blocks = (
        {page.url: page_alignment.extract_label_blocks(page) for page in side} for side in (sources, targets)
    )
    texts = (block.text for side in (source_blocks, target_blocks) for blocks in side.values() for block in blocks)
    vectors: dict[str, Vector] = text_caches.fetch_embeddings(termbase, dispatcher, embedder, texts)
    source_blocks, target_blocks = (
        {url: [b for b in page_blocks if b.text in vectors] for url, page_blocks in s.items()}
        for s in (source_blocks, target_blocks)
    )
    pairs = page_alignment.pair_pages_by_url(sources, targets, language)
    paired_urls = set(pairs.values())
    pairs |= page_alignment.pair_pages_by_content(
        {url: blocks for url, blocks in source_blocks.items() if url not in pairs},
        {url: blocks for url, blocks in target_blocks.items() if url not in paired_urls},
        vectors,
    )
    for source_url, target_url in pairs.items():
        yield from (
            (link, source_url, target_url)
            for link in page_alignment.align_blocks(source_blocks[source_url], target_blocks[target_url], vectors)
        )


def _select_confident_pairs(
    links: Sequence[tuple[BlockAlignment, str, str]], source: str, language: str, min_score: float
) -> list[HarvestedPair]:
    """Return one pair for each source term: its most frequent translation on the site."""
    pairs_by_source: dict[str, dict[str, list[HarvestedPair]]] = {}
    parser = create_phrase_parser(source)
    for link, source_url, target_url in links:
        if (
            link.mutual
            and link.similarity >= min_score
            and _is_term(link.source, parser)
            and _is_translation(link, language)
        ):
            pair = HarvestedPair(
                link.source, language, link.target, round(min(1.0, link.similarity), 3), source_url, target_url
            )
            by_target = pairs_by_source.setdefault(make_index_key(link.source, source), {})
            by_target.setdefault(make_index_key(link.target, language), []).append(pair)
    return [
        max(pairs_by_target.values(), key=lambda pairs: (len(pairs), pairs[0].score))[0]
        for pairs_by_target in pairs_by_source.values()
    ]


def _is_term(text: str, parser: PhraseParser) -> bool:
    """Return whether `text` is a term. Short phrases ("Why choose us") help alignment but are not terms."""
    linking_words = get_particles(parser.language)
    parts = text.split()
    content_words = [
        word for index, word in enumerate(parts) if not (0 < index < len(parts) - 1 and word in linking_words)
    ]
    return len(content_words) <= 4 and (
        parser.is_unspaced_script or not any(map(parser.is_function_word, content_words))
    )


def _is_translation(link: BlockAlignment, language: str) -> bool:
    """Reject untranslated text, which has the highest similarity, and mismatched numbers, which barely affect an
    embedding.
    """
    source_words, target_words = (normalize_words(text, language) for text in (link.source, link.target))
    if set(target_words) <= set(source_words) or script_validation.has_wrong_script(link.target, language, link.source):
        return False
    if link.target.isascii() and script_validation.has_suspicious_script(link.target, language):
        return False
    return set(filter(str.isdigit, source_words)) <= set(filter(str.isdigit, target_words))


def write_harvest_csv(report: HarvestReport, path: Path) -> None:
    """Write one row for each source term, in the format that `import` and `compare` read."""
    tags = list(report.paired_pages)
    rows: dict[str, dict[str, HarvestedPair]] = {}
    for pair in report.pairs:
        rows.setdefault(make_index_key(pair.source, report.source), {})[pair.language] = pair
    records = [
        [report.source, *tags, "origin", "url", *(f"{name} [{tag}]" for tag in tags for name in ("score", "url"))]
    ]
    for row in rows.values():
        first, pairs = next(iter(row.values())), [row.get(tag) for tag in tags]
        evidence = [cell for pair in pairs for cell in ((str(pair.score), pair.target_url) if pair else ("", ""))]
        records.append([first.source, *(p.target if p else "" for p in pairs), SCRAPED, first.source_url, *evidence])
    with write_atomically(path) as temporary_path:
        write_csv(temporary_path, ([escape_formula(cell) for cell in record] for record in records))
