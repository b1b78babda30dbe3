"""The `discover` operation on a workspace, shared by the CLI and the Python API."""

import os
from collections.abc import Iterable
from pathlib import Path

import msgspec

from termgate.errors import InputError
from termgate.extraction.crawler import get_start_url
from termgate.extraction.discovery_report import DiscoveryReport
from termgate.extraction.local_files import list_source_files, read_source_files
from termgate.extraction.settings import get_glossary_sites
from termgate.extraction.term_discovery import DiscoverySource, TermDiscoveryJob
from termgate.model import Progress
from termgate.providers.dispatch.job_setup import create_dispatcher, validate_budget
from termgate.settings import FILE_NAME, Settings, parse_settings_table
from termgate.settings.discover import DiscoverSettings, SiteSettings
from termgate.workspace import Workspace


def resolve_discover_options(
    settings: Settings, allow_private: Iterable[str], **overrides: int | None
) -> DiscoverSettings:
    """Return the `[discover]` settings with the command's options applied."""
    changes = {name: value for name, value in overrides.items() if value is not None}
    options = parse_settings_table(msgspec.to_builtins(settings.discover) | changes, DiscoverSettings, "Options")
    options.allow_private = [*options.allow_private, *allow_private]
    for site in options.sites if "pages" in changes else ():
        site.pages = None
    return options


def discover_terms(
    workspace: Workspace,
    sources: str | Path | Iterable[str | Path] = (),
    *,
    source: str | None = None,
    pages: int | None = None,
    terms: int | None = None,
    allow_private: Iterable[str] = (),
    budget: float | None = None,
    use_model: bool = True,
    dry_run: bool = False,
    on_progress: Progress | None = None,
) -> DiscoveryReport:
    """Extract terms from the URLs, files and directories in `sources`, or from the registered sites if it is empty."""
    settings = workspace.run_settings
    options, limit = (
        resolve_discover_options(settings, allow_private, pages=pages, terms=terms),
        validate_budget(budget, settings),
    )
    options.model = options.model if use_model else None
    termbase = workspace.draft_termbase(source)
    glossary_sites = get_glossary_sites(termbase, settings)
    registered_sites = {
        get_start_url(site): site
        for site in options.sites
        if any(site.url == glossary_site.url for glossary_site in glossary_sites)
    }
    source_names = [sources] if isinstance(sources, str | Path) else dict.fromkeys(sources)
    if not (
        selected_sources := [_resolve_source(name, registered_sites) for name in source_names]
        or list(registered_sites.values())
    ):
        raise InputError(f"Name an address, a file or a folder, or register a site in {FILE_NAME}: [[discover.sites]].")
    finder = TermDiscoveryJob(termbase, settings, options, os.environ, dry_run=dry_run)
    if len(selected_sources) == 1 and isinstance(selected_sources[0], SiteSettings):
        finder.fetcher.validate_url(get_start_url(selected_sources[0]))
    dispatcher = None
    if not dry_run:
        finder.termbase = workspace.save_termbase(termbase)
        dispatcher = (
            create_dispatcher(finder.termbase, "discover", limit) if finder.extractor or finder.embedder else None
        )
    return finder.process_sources(
        selected_sources, dispatcher, actor=workspace.actor, on_progress=on_progress, file_reader=read_source_files
    )


def _resolve_source(name: str | Path, registered_sites: dict[str, SiteSettings]) -> DiscoverySource:
    if isinstance(name, str) and "://" in name:
        site = SiteSettings(url=name)
        return registered_sites.get(get_start_url(site), site)
    list_source_files(Path(name))
    return Path(name)
