"""The `[check]` table of `termgate.toml`."""

from termgate.settings.common import SettingsSection


class CheckSettings(SettingsSection):
    terms: str = ""
    baseline: str = ""
    exclude: list[str] = []
    ignore_terms: list[str] = []
    ignore_keys: list[str] = []
    fuzzy: bool = False
    strict: bool = False
