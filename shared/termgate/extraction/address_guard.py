"""SSRF protection for the crawler. Pages, sitemaps, redirects and DNS responses are all untrusted."""

import socket
from collections.abc import Callable, Iterable
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import urljoin, urlsplit

from urllib3.util import parse_url

from termgate.errors import TermgateError

Resolver = Callable[[str, int], list[str]]

MAX_URL_LENGTH = 2_000
DEFAULT_PORTS = {"http": 80, "https": 443}
_TRACKING_PARAMETERS = ("utm_", "fbclid=", "gclid=")
_NAT64 = ip_network("64:ff9b::/96")
_UNICAST = ip_network("2000::/3")
# Ranges that `is_global` accepts in some Python versions: protocol assignments, 6to4 and Teredo tunnels.
_RESERVED_NETWORKS = [ip_network(block) for block in ("192.0.0.0/24", "192.88.99.0/24", "2001::/23", "2002::/16")]


class FetchError(TermgateError):
    """A URL could not be fetched, or is blocked."""


class AddressRefusedError(FetchError):
    """The URL is blocked, so no request was sent."""


def normalize_url(link: str, base: str = "") -> str | None:
    """Return the canonical ASCII URL for `link`, or None if it is not HTTP(S) or contains a user name."""
    try:
        url = parse_url(urljoin(base, link.strip()))
        if url.scheme not in DEFAULT_PORTS or not url.host or url.auth is not None or url.port == 0:
            return None
        query = "&".join(part for part in (url.query or "").split("&") if not part.startswith(_TRACKING_PARAMETERS))
        port = None if url.port == DEFAULT_PORTS[url.scheme] else url.port
        text = url._replace(port=port, path=url.path or "/", query=query or None, fragment=None).url
        # Later checks use `urlsplit`, so both parsers must return the same host.
        hosts_match = urlsplit(text).hostname == url.host.strip("[]")
    except ValueError:
        return None
    return text if hosts_match and len(text) <= MAX_URL_LENGTH else None


def normalize_netloc(host: str) -> str:
    """Convert a configured `host` (`Example.com`, `::1`, or a full URL) to its canonical netloc."""
    if host.count(":") > 1 and "[" not in host and "/" not in host:
        host = f"[{host}]"
    return urlsplit(normalize_url(host if "://" in host else f"http://{host}") or "").netloc


def is_public_address(address: str) -> bool:
    ip = ip_address(address)
    if isinstance(ip, IPv6Address):
        if ip.ipv4_mapped or ip in _NAT64:
            ip = IPv4Address(ip.packed[-4:])
        elif ip not in _UNICAST:
            return False
    return ip.is_global and not ip.is_multicast and not any(ip in block for block in _RESERVED_NETWORKS)


def resolve_host(host: str, port: int) -> list[str]:
    return [str(address_info[4][0]) for address_info in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)]


class AddressGuard:
    def __init__(self, allow_private: Iterable[str] = (), resolver: Resolver = resolve_host) -> None:
        self._allowed, self._resolver = {normalize_netloc(host) for host in allow_private} - {""}, resolver

    def is_private_allowed(self, url: str) -> bool:
        """Return whether `url` may resolve to a private address.

        An allowlist entry without a port matches every port.
        """
        parts = urlsplit(url)
        return not self._allowed.isdisjoint((parts.netloc, normalize_netloc(parts.hostname or "")))

    def resolve_allowed_addresses(self, url: str) -> list[str]:
        """Resolve and validate the host of `url`. Connect only to the returned addresses: a second DNS lookup may
        differ.
        """
        parts = urlsplit(url)
        host = parts.hostname or ""
        try:
            ip_addresses = list(dict.fromkeys(self._resolver(host, parts.port or DEFAULT_PORTS[parts.scheme])))
        except OSError, UnicodeError:
            ip_addresses = []
        if not ip_addresses:
            raise FetchError(f"the host {host} was not found")
        if not self.is_private_allowed(url) and (
            private_addresses := [address for address in ip_addresses if not is_public_address(address)]
        ):
            raise AddressRefusedError(
                f"{private_addresses[0]} is not a public address. If the site is yours, pass --allow-private {host}, "
                "or list it in `allow_private` under [discover]"
            )
        return ip_addresses
