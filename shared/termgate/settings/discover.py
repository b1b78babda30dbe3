"""The `[discover]` table of `termgate.toml`."""

from typing import Annotated

from msgspec import Meta

from termgate.settings.common import ModelSettings, SettingsSection

MAX_PAGES = 10_000
PageLimit = Annotated[int, Meta(ge=1, le=MAX_PAGES)]


class SiteSettings(SettingsSection):
    url: Annotated[str, Meta(pattern=r"(?i)^https?://[^/\s]")]
    """Only pages in this URL's directory and its subdirectories are read."""
    auto_add: bool = False
    """Whether to add its terms to the glossary without review."""
    pages: PageLimit | None = None
    hosts: list[str] = []
    """Other hosts that belong to the site."""
    exclude: list[str] = []
    """Path patterns to exclude, such as `/blog/*`."""
    glossary: str | None = None


class DiscoverSettings(SettingsSection):
    sites: list[SiteSettings] = []
    pages: PageLimit = 200
    """The page budget of a site."""
    terms: Annotated[int, Meta(ge=1, le=10_000)] | None = None
    """The maximum candidates per site. If unset: unlimited with a model, or 200 with the statistical extractor."""
    delay: Annotated[float, Meta(ge=0, le=60)] | None = None
    """Seconds between requests. If unset: one, or none for an allowed private host."""
    allow_private: list[str] = []
    """Hosts that may have a private, loopback or link-local address."""
    budget_share: Annotated[float, Meta(ge=0, le=1)] = 0.2
    """The maximum fraction of the nightly run's budget that discovery may use."""
    model: ModelSettings | None = None
