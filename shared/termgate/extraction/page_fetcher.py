"""HTTP fetching with robots.txt rules, a delay between requests, and redirects restricted to the site's hosts."""

import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from protego import Protego

from termgate.errors import InputError
from termgate.extraction import http_transport
from termgate.extraction.address_guard import AddressGuard, AddressRefusedError, FetchError, normalize_url
from termgate.extraction.http_transport import PageRequest, PageResponse, PageTransport
from termgate.providers.dispatch.request_dispatcher import ExecutionLimits, PausedError

USER_AGENT = "termgate"
MAX_BYTES = 5_000_000
MAX_REDIRECTS = 5
REQUEST_TIMEOUT_SECONDS = 30
MAX_DELAY_SECONDS = 120
_MAX_ROBOTS_BYTES = 512_000
_REDIRECT_STATUSES = (301, 302, 303, 307, 308)
_THROTTLE_STATUSES = (429, 503)


class SiteThrottledError(FetchError):
    """The site is throttling requests, or requires a delay above `MAX_DELAY_SECONDS`."""


@dataclass
class PageFetcher:
    guard: AddressGuard = field(default_factory=AddressGuard)
    limits: ExecutionLimits = field(default_factory=ExecutionLimits)
    delay: float | None = None
    transport: PageTransport = http_transport.send_page_request
    _robots: dict[str, Protego | FetchError] = field(default_factory=dict)
    _last_request_times: dict[str, float] = field(default_factory=dict)

    def fetch_url(
        self,
        url: str,
        hosts: Collection[str],
        conditional_headers: Mapping[str, Mapping[str, str]] | None = None,
        *,
        content_types: tuple[str, ...] = (),
        max_bytes: int = MAX_BYTES,
        check_robots: bool = True,
    ) -> tuple[str, PageResponse]:
        """Return the final URL and its response. `conditional_headers` maps URLs to request headers.

        Raise `PausedError` once the deadline in `limits` has passed.
        """
        for _ in range(MAX_REDIRECTS + 1):
            if (host := urlsplit(url).netloc) not in hosts:
                raise AddressRefusedError(f"it leads to {host}, which is not one of the site's hosts")
            rules = self.get_robots_rules(url, hosts) if check_robots else None
            if rules and not rules.can_fetch(url, USER_AGENT):
                raise AddressRefusedError("robots.txt forbids it")
            headers = {"User-Agent": USER_AGENT, **(conditional_headers or {}).get(url, {})}
            response = self._send_with_retries(
                PageRequest(url, [], headers, max_bytes, REQUEST_TIMEOUT_SECONDS, content_types),
                self._get_delay(url, rules),
            )
            if response.status not in _REDIRECT_STATUSES:
                return url, response
            if not (redirect_url := normalize_url(response.headers.get("location", ""), url)):
                raise AddressRefusedError("it redirects to something that is not a web address")
            url = redirect_url
        raise FetchError(f"more than {MAX_REDIRECTS} redirects")

    def validate_url(self, url: str) -> None:
        """Raise `InputError` if the user-supplied `url` is blocked or unresolvable.

        Called before anything is stored.
        """
        try:
            self.guard.resolve_allowed_addresses(url)
        except FetchError as error:
            raise InputError(f"Cannot read {url}: {error}.") from error

    def get_robots_rules(self, url: str, hosts: Collection[str]) -> Protego:
        """Return the robots.txt rules for `url`. Per RFC 9309, a missing file allows all URLs and an unreachable one
        allows none.
        """
        robots_url = urlsplit(url)._replace(path="/robots.txt", query="").geturl()
        if robots_url not in self._robots:
            try:
                _, response = self.fetch_url(robots_url, hosts, max_bytes=_MAX_ROBOTS_BYTES, check_robots=False)
                if response.status >= 500:
                    raise FetchError(f"its robots.txt gives HTTP {response.status}")
                self._robots[robots_url] = Protego.parse(response.body.decode("utf-8-sig", "replace"))
            except FetchError as error:
                self._robots[robots_url] = error
        if isinstance(rules := self._robots[robots_url], FetchError):
            raise rules
        return rules

    def _get_delay(self, url: str, rules: Protego | None) -> float:
        default_delay = 0.0 if self.guard.is_private_allowed(url) else 1.0
        robots_delay = (rules.crawl_delay(USER_AGENT) or 0) if rules else 0
        if robots_delay > MAX_DELAY_SECONDS:
            raise SiteThrottledError(f"robots.txt asks for over {MAX_DELAY_SECONDS} seconds between requests")
        return max(default_delay if self.delay is None else self.delay, robots_delay)

    def _send_with_retries(self, request: PageRequest, delay: float) -> PageResponse:
        host = urlsplit(request.url).netloc
        for _ in range(3):
            if host in self._last_request_times:
                self.limits.sleep_interruptibly(self._last_request_times[host] + delay - time.monotonic())
            if self.limits.is_past_deadline or self.limits.cancelled.is_set():
                raise PausedError
            addresses = self.guard.resolve_allowed_addresses(request.url)
            try:
                response = self.transport(request._replace(addresses=addresses))
            finally:
                self._last_request_times[host] = time.monotonic()
            if response.status not in _THROTTLE_STATUSES:
                return response
            retry_after = response.headers.get("retry-after", "")[:10]
            delay = max(delay, int(retry_after) if retry_after.isdecimal() else 2 * delay + 2)
            if delay > MAX_DELAY_SECONDS:
                break
        raise SiteThrottledError(f"the site is busy (HTTP {response.status})")
