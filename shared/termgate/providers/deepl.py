"""Adapter for DeepL's text translation API, Free and Pro."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import msgspec

from termgate.languages import vendor_codes
from termgate.providers import error_mapping
from termgate.providers.connection import CONNECT_TIMEOUT_SECONDS, ProviderConnection

if TYPE_CHECKING:
    import httpx2


class _DeepLTranslation(msgspec.Struct):
    text: str


class _DeepLResponse(msgspec.Struct):
    translations: list[_DeepLTranslation]


def get_base_url(key: str) -> str:
    return "https://api-free.deepl.com" if key.endswith(":fx") else "https://api.deepl.com"


def send_http_request(connection: ProviderConnection, method: str, path: str, **options: Any) -> bytes:
    """Send one request, with no retries, and return the response body."""

    def build_client(key: str) -> httpx2.Client:
        import httpx2

        from termgate.providers.deadlines import create_deadline_hooks

        return httpx2.Client(
            base_url=connection.settings.base_url or get_base_url(key),
            headers=({"Authorization": f"DeepL-Auth-Key {key}"} if key else {}) | connection.headers,
            timeout=httpx2.Timeout(connection.timeout_seconds, connect=CONNECT_TIMEOUT_SECONDS),
            event_hooks=create_deadline_hooks(connection.timeout_seconds),
        )

    client = connection.get_client(build_client)
    import httpx2

    try:
        response = client.request(method, path, **options)
    except httpx2.RequestError as error:
        raise error_mapping.map_transport_error(connection, error) from None
    if not response.is_success:
        raise error_mapping.map_http_error(connection, response)
    return response.content


class DeepLTranslator:
    model = "deepl"
    version = ""
    max_texts = 50
    max_bytes = 60_000

    def __init__(self, connection: ProviderConnection) -> None:
        self.connection = connection

    def supports_language_pair(self, source: str, target: str) -> bool:
        return bool(vendor_codes.to_deepl_source_code(source) and vendor_codes.to_deepl_target_code(target))

    def count_billable_characters(self, texts: Sequence[str], source: str, target: str) -> int:
        return sum(map(len, texts))

    def translate_texts(self, texts: Sequence[str], source: str, target: str) -> list[str]:
        body = {
            "text": list(texts),
            "source_lang": vendor_codes.to_deepl_source_code(source),
            "target_lang": vendor_codes.to_deepl_target_code(target),
            # A term is not a sentence: disable splitting at periods, added punctuation and capitalization.
            "split_sentences": "0",
            "preserve_formatting": True,
        }
        reply = error_mapping.decode_response(
            self.connection, send_http_request(self.connection, "POST", "/v2/translate", json=body), _DeepLResponse
        )
        return [item.text for item in reply.translations]
