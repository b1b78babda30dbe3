"""Address guard tests with a fake resolver and a fake transport. No socket is opened."""

import gzip
import socket
import time
from ipaddress import IPv4Address

import pytest
from hypothesis import given
from hypothesis import strategies as st

from termgate.extraction import http_transport
from termgate.extraction.address_guard import (
    AddressGuard,
    AddressRefusedError,
    FetchError,
    is_public_address,
    normalize_url,
)
from termgate.extraction.crawler import SiteCrawler
from termgate.extraction.http_transport import PageResponse
from termgate.extraction.page_fetcher import PageFetcher
from termgate.providers.dispatch.request_dispatcher import ExecutionLimits
from termgate.settings.discover import SiteSettings
from tests.glossary_factory import create_glossary

PUBLIC_ADDRESS = "93.184.216.34"
START_URL = "https://clinic.test/"


@pytest.fixture(autouse=True)
def network_blocker(monkeypatch):
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: pytest.fail("a real look-up"))
    monkeypatch.setattr(http_transport, "_open_connection", lambda *_: pytest.fail("a real connection"))


class SleepRecordingLimits(ExecutionLimits):
    def __init__(self):
        super().__init__()
        self.sleep_durations = []

    def sleep_interruptibly(self, seconds):
        self.sleep_durations.append(round(seconds))


class FakeNetwork:
    def __init__(self, responses, names=None, allow=()):
        self.responses, self.dns_records, self.requests = responses, names or {}, []
        self.fetcher = PageFetcher(
            AddressGuard(allow, self.resolve_host), SleepRecordingLimits(), None, self.send_request
        )

    def resolve_host(self, host, port):
        addresses = self.dns_records.get(host, [PUBLIC_ADDRESS])
        return addresses if isinstance(addresses, list) else [next(addresses)]

    def send_request(self, request):
        self.requests.append(request)
        response = self.responses.get(request.url, PageResponse(404, {}))
        return response if isinstance(response, PageResponse) else PageResponse(200, {}, response.encode())

    def crawl_site(self, store, budget=20, **site):
        return SiteCrawler(
            create_glossary(store), self.fetcher, SiteSettings(url=START_URL, **site), "en", budget
        ).crawl_pages()

    @property
    def requested_urls(self):
        return [request.url for request in self.requests]


def build_html_page(*links):
    return "<html><body><p>Some text.</p>" + "".join(f'<a href="{link}">x</a>' for link in links) + "</body></html>"


def build_redirect(url):
    return PageResponse(302, {"location": url})


def build_sitemap(*urls, kind="url"):
    return "<set>" + "".join(f"<{kind}><loc>{url}</loc></{kind}>" for url in urls) + "</set>"


@pytest.mark.parametrize(
    "address",
    "127.0.0.1 10.0.0.5 172.16.3.4 192.168.1.1 169.254.7.7 100.64.0.1 0.0.0.0 224.0.0.1 192.0.0.192 255.255.255.255 "  # noqa: SIM905
    ":: ::1 fe80::1 fe80::1%eth0 fd00::7 fec0::1 ff02::1 ::ffff:10.0.0.5 ::10.0.0.5 64:ff9b::a00:5 64:ff9b:1::1 "
    "2002:a00:5:: 2001::1".split(),
)
def test_private_address_is_blocked_before_request(address, sqlite_store):
    network = FakeNetwork({START_URL: build_html_page()}, {"clinic.test": [PUBLIC_ADDRESS, address]})
    with pytest.raises(AddressRefusedError, match=r"--allow-private clinic\.test"):
        network.crawl_site(sqlite_store)
    assert network.requests == []


@given(st.integers(0, 2**32 - 1).map(IPv4Address))
def test_ipv4_mapped_address_has_same_classification(ip):
    assert is_public_address(f"::ffff:{ip}") == is_public_address(f"64:ff9b::{ip}") == is_public_address(str(ip))


def test_allowlist_matches_only_listed_hosts():
    guard = AddressGuard(["Wiki.test", "app.test:8000", "::1"], lambda host, port: ["10.0.0.5"])
    for url in ("http://wiki.test:81/", "http://app.test:8000/", "http://[::1]:90/"):
        assert guard.resolve_allowed_addresses(url) == ["10.0.0.5"]
    for url in ("http://app.test:8001/", "http://sub.wiki.test/", "http://10.0.0.5/"):
        with pytest.raises(AddressRefusedError):
            guard.resolve_allowed_addresses(url)


def test_dns_rebinding_to_private_address_is_blocked(sqlite_store):
    answers = iter([PUBLIC_ADDRESS, "2606:2800::1", *["10.0.0.5"] * 9])
    network = FakeNetwork(
        {START_URL: build_html_page("a"), f"{START_URL}a": build_html_page()}, {"clinic.test": answers}
    )
    crawl_result = network.crawl_site(sqlite_store)
    assert [request.addresses for request in network.requests] == [[PUBLIC_ADDRESS], ["2606:2800::1"]]
    assert "10.0.0.5 is not a public address" in crawl_result.skipped[0]


@pytest.mark.parametrize(
    "target",
    [
        "https://other.test/",
        "//other.test/",
        "https://clinic.test:8443/",
        "https://clinic.test@other.test/",
        "https://other.test\\@clinic.test/",
        "https://clinic.test.other.test/",
        "https://inner.clinic.test/",
        "file:///notes.txt",
    ],
)
def test_crawl_is_restricted_to_public_registered_hosts(target, sqlite_store):
    responses = {
        f"{START_URL}robots.txt": f"Sitemap: {target}\nSitemap: /index.xml\nSitemap: /moved.xml",
        f"{START_URL}index.xml": build_sitemap(target, f"{START_URL}pages.xml", kind="sitemap"),
        f"{START_URL}pages.xml": build_sitemap(target, f"{START_URL}listed"),
        f"{START_URL}moved.xml": build_redirect(target),
        f"{START_URL}listed": build_html_page(),
        f"{START_URL}away": build_redirect(target),
        START_URL: build_html_page(target, "away"),
    }
    network = FakeNetwork(responses, {"inner.clinic.test": ["10.0.0.5"]})
    crawl_result = network.crawl_site(sqlite_store, hosts=["inner.clinic.test"])
    assert [source_page.url for source_page in crawl_result.pages] == [START_URL, f"{START_URL}listed"]
    assert all(url.startswith(START_URL) for url in network.requested_urls)


@pytest.mark.parametrize("response", [build_redirect("https://other.test/robots.txt"), PageResponse(500, {})])
def test_unreadable_robots_txt_blocks_crawl(response, sqlite_store):
    network = FakeNetwork({f"{START_URL}robots.txt": response, START_URL: build_html_page()})
    with pytest.raises(FetchError):
        network.crawl_site(sqlite_store)
    assert network.requested_urls == [f"{START_URL}robots.txt"]


def test_robots_rules_apply_to_redirects_and_crawl_delay(sqlite_store):
    rules = "User-agent: termgate\nDisallow: /staff\nCrawl-delay: 7"
    network = FakeNetwork(
        {
            f"{START_URL}robots.txt": rules,
            START_URL: build_html_page("staff", "go"),
            f"{START_URL}go": build_redirect("/staff/list"),
        }
    )
    network.crawl_site(sqlite_store)
    assert not any("staff" in url for url in network.requested_urls)
    assert network.fetcher.limits.sleep_durations == [7] * (len(network.requests) - 1)


def test_throttled_request_is_retried_then_crawl_aborts(sqlite_store):
    network = FakeNetwork(
        {START_URL: build_html_page("a", "b"), f"{START_URL}a": PageResponse(429, {"retry-after": "9"})}
    )
    assert "busy" in network.crawl_site(sqlite_store).abort_reason
    assert network.fetcher.limits.sleep_durations == [1, 1, 1, 9, 9]
    assert f"{START_URL}b" not in network.requested_urls


def test_crawl_terminates_on_redirect_loops_and_broken_links(sqlite_store):
    network = FakeNetwork(
        {START_URL: build_html_page("loop", *map(str, range(500))), f"{START_URL}loop": build_redirect("loop")}
    )
    crawl_result = network.crawl_site(sqlite_store, budget=5)
    assert "redirects" in crawl_result.skipped[0]
    assert crawl_result.is_truncated
    assert len(network.requests) < 30


def test_gzip_sitemap_skips_translations_and_entities(sqlite_store):
    listing = (
        '<!DOCTYPE set [<!ENTITY secret "https://clinic.test/entity">]>'
        '<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9" xmlns:x="http://www.w3.org/1999/xhtml">'
        f"<url><loc>{START_URL}a</loc></url><url><loc>&secret;</loc></url>"
        f'<url><loc>{START_URL}ja</loc><x:link hreflang="ja" href="{START_URL}ja"/></url></urlset>'
    )
    network = FakeNetwork(
        {
            START_URL: build_html_page(),
            f"{START_URL}sitemap.xml": PageResponse(200, {}, gzip.compress(listing.encode())),
        }
    )
    network.crawl_site(sqlite_store)
    assert network.requested_urls[3:] == [f"{START_URL}a"]


@given(st.text("/\\@:#?[]%. \t\nah1é", max_size=14), st.sampled_from(["", "http://", "https://clinic.test"]))
def test_url_normalization_is_ascii_and_idempotent(suffix, prefix):
    if url := normalize_url(prefix + suffix, START_URL):
        assert url.isascii()
        assert url.isprintable()
        assert normalize_url(url) == url


def test_discover_rejects_private_host_before_writing(cli, monkeypatch, tmp_path):
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: [(0, 0, 0, "", ("127.0.0.1", 443))])
    result = cli("discover", START_URL, "--from", "en")
    assert (result.status, "--allow-private clinic.test" in result.err) == (2, True)
    assert list(tmp_path.iterdir()) == []


def test_crawl_timeout_returns_partial_result(sqlite_store, monkeypatch):
    network = FakeNetwork(
        {START_URL: build_html_page(*"abcdefgh"), **{START_URL + name: build_html_page() for name in "abcdefgh"}}
    )
    monkeypatch.setattr(time, "monotonic", lambda: 100.0 * len(network.requests))
    crawl_result = network.crawl_site(sqlite_store)
    assert ("too slow" in crawl_result.abort_reason, len(crawl_result.pages)) == (True, 5)
