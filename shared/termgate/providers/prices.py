"""List prices in US dollars, as of January 2027. `[prices]` in the settings overrides and extends them."""

import ipaddress
from collections.abc import Mapping
from urllib.parse import urlsplit

from termgate.settings import ModelPrice, ModelSettings

MILLION = 1_000_000

PRICES = {
    "gpt-6-luna": ModelPrice(input=0.10, output=0.50),
    "gpt-6.1-terra": ModelPrice(input=1, output=5),
    "gpt-6.2-sol": ModelPrice(input=2, output=10),
    "gpt-6.3-astra": ModelPrice(input=8, output=40),
    "claude-haiku-5-5": ModelPrice(input=0.10, output=0.50),
    "claude-sonnet-5-6": ModelPrice(input=2, output=10),
    "claude-opus-5-6": ModelPrice(input=4, output=20),
    "claude-fable-5-2": ModelPrice(input=8, output=40),
    "text-embedding-3-small": ModelPrice(input=0.02),
    "text-embedding-3-large": ModelPrice(input=0.13),
    "cohere.embed-multilingual-v3": ModelPrice(input=0.10),
    "amazon.titan-embed-text-v2:0": ModelPrice(input=0.02),
    "amazon-translate": ModelPrice(characters=15),
    "deepl": ModelPrice(characters=25),
}


def get_price(model: ModelSettings, overrides: Mapping[str, ModelPrice]) -> ModelPrice | None:
    """Return None for a hosted model with no known price. A listed model keeps its price behind a private proxy."""
    name = model.model or model.provider
    if name in overrides:
        return overrides[name]
    if model.provider == "local":
        return ModelPrice()
    return PRICES.get(name, ModelPrice() if is_private_url(model.base_url) else None)


def is_private_url(url: str) -> bool:
    """Return whether the host of `url` is on the loopback or a private network, without a DNS lookup."""
    host = urlsplit(url).hostname or ""
    try:
        return not ipaddress.ip_address(host).is_global
    except ValueError:
        return bool(host) and ("." not in host or host.endswith((".localhost", ".local", ".internal", ".lan")))
