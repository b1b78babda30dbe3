"""Selects the `[discover]` sites of a glossary."""

from termgate.settings import Settings
from termgate.settings.discover import SiteSettings
from termgate.termbase import GlossaryRegistry, Termbase
from termgate.termbase.glossary_registry import DEFAULT_NAME

DISCOVERY_ROLE = "discovery"
"""The ledger role under which discovery costs are recorded."""


def get_glossary_sites(termbase: Termbase, settings: Settings) -> list[SiteSettings]:
    """Return the sites of `termbase`'s glossary. A site with no `glossary` belongs to the default glossary."""
    name, sites = termbase.glossary.name, settings.discover.sites
    default_name = settings.glossary.name
    if default_name is None and sites:
        default_name = name if GlossaryRegistry(termbase.store).list_names() in ([], [name]) else DEFAULT_NAME
    return [site for site in sites if (site.glossary or default_name) == name]
