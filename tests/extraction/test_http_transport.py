import datetime
import gzip
import ssl
import time
import tracemalloc

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from termgate.extraction import http_transport
from termgate.extraction.address_guard import FetchError
from termgate.extraction.http_transport import PageRequest, send_page_request
from tests.extraction.site_server import serve_pages

OK_STATUS_LINE = b"HTTP/1.0 200 OK\r\n"


def fetch_from_server(server, url="http://clinic.test", timeout_seconds=20):
    return send_page_request(PageRequest(f"{url}:{server.server_port}/", ["127.0.0.1"], {}, 100_000, timeout_seconds))


def test_request_uses_validated_address_and_host_header():
    with serve_pages({"/": lambda h: h.wfile.write(OK_STATUS_LINE + b"\r\n" + h.headers["Host"].encode())}) as server:
        assert fetch_from_server(server).body.decode() == f"clinic.test:{server.server_port}"


def test_size_limit_applies_during_decompression():
    compressed_body = gzip.compress(bytes(50_000_000), 1)
    with serve_pages(
        {"/": lambda h: h.wfile.write(OK_STATUS_LINE + b"Content-Encoding: gzip\r\n\r\n" + compressed_body)}
    ) as server:
        tracemalloc.start()
        with pytest.raises(FetchError, match="larger than 100,000 bytes"):
            fetch_from_server(server)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    assert peak < 10_000_000


@pytest.mark.parametrize("start", [OK_STATUS_LINE + b"X-Slow: ", OK_STATUS_LINE + b"\r\n"])
def test_slow_response_times_out(start):
    def write_slow_response(handler):
        handler.wfile.write(start)
        while True:
            handler.wfile.write(b"x")
            time.sleep(0.02)

    with serve_pages({"/": write_slow_response}) as server, pytest.raises(FetchError, match="no whole reply"):
        fetch_from_server(server, timeout_seconds=0.3)


def test_truncated_body_raises_fetch_error():
    reply = OK_STATUS_LINE + b"Content-Length: 90\r\n\r\nhalf"
    with serve_pages({"/": lambda h: h.wfile.write(reply)}) as server, pytest.raises(FetchError, match="broken"):
        fetch_from_server(server)


def test_tls_verifies_certificate_and_hostname(tmp_path, monkeypatch):
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=clinic.test")
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    certificate_builder = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName("clinic.test")]), False)
    pem, file = serialization.Encoding.PEM, tmp_path / "site.pem"
    private_key_bytes = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    file.write_bytes(certificate_builder.sign(key, hashes.SHA256()).public_bytes(pem) + private_key_bytes)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(file)
    with serve_pages({"/": "hello"}, tls=context) as server:
        with pytest.raises(FetchError, match="certificate"):
            fetch_from_server(server, "https://clinic.test")
        client_context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        client_context.load_verify_locations(file)
        monkeypatch.setattr(http_transport, "_get_tls_context", lambda: client_context)
        assert fetch_from_server(server, "https://clinic.test").body == b"hello"
        with pytest.raises(FetchError, match="mismatch"):
            fetch_from_server(server, "https://other.test")
