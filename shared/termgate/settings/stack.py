"""The `[stack]` table of `termgate.toml`: how the service is deployed."""

from typing import Annotated, Literal

from msgspec import Meta

from termgate.settings.common import Amount, SettingsSection


class StackSettings(SettingsSection):
    name: Annotated[str, Meta(pattern=r"^[A-Za-z][A-Za-z0-9-]{0,39}$")] = "termgate"
    nightly: Annotated[str, Meta(pattern=r"^(([01][0-9]|2[0-3]):[0-5][0-9]|off)$")] = "02:00"
    """The time of the nightly run in UTC, or `off`."""
    nightly_budget: Amount | None = None
    """US dollars per glossary. Defaults to `budget` in `[run]`."""
    batch_api: bool = True
    """Whether the nightly run waits for the providers' half-price batch APIs."""
    alarm_email: Annotated[str, Meta(pattern=r"^([^@\s]+@[^@\s]+)?$")] = ""
    min_agreement: Annotated[float, Meta(ge=0, le=1)] = 0.3
    """An alarm is triggered when the generators' first-attempt agreement rate is below this value."""
    api_rate: Annotated[int, Meta(ge=1, le=10_000)] = 100
    """Requests per second for each route. The burst limit is twice this value."""
    review: bool = False
    """Whether the stack serves the review page to invited reviewers."""
    log_days: Literal[1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1827, 3653] = 30
    table: Annotated[str, Meta(pattern=r"^([A-Za-z0-9_.-]{3,255})?$")] = ""
    """An existing table to use: one retained from a deleted stack, or a point-in-time restore."""
