"""DeepL multilingual glossaries. They are updated in place, so the glossary id is stable."""

from collections.abc import Sequence

import msgspec

from termgate.errors import ConflictError
from termgate.formats.glossaries import engines
from termgate.formats.glossaries.selection import ExportSelection
from termgate.languages import vendor_codes
from termgate.providers import error_mapping
from termgate.providers.connection import ProviderConnection
from termgate.providers.deepl import send_http_request
from termgate.publishing.engine import BilingualDictionary, RemoteGlossary

_GLOSSARIES_PATH = "/v3/glossaries"


class _DeepLDictionary(msgspec.Struct):
    target_lang: str
    entry_count: int = 0
    entries: str = ""


class _DeepLDictionaryList(msgspec.Struct):
    dictionaries: list[_DeepLDictionary]


class _DeepLGlossary(_DeepLDictionaryList):
    glossary_id: str
    name: str
    creation_time: str = ""

    def to_remote_glossary(self) -> RemoteGlossary:
        return RemoteGlossary(self.name, self.glossary_id, {item.target_lang.lower(): "" for item in self.dictionaries})


class _DeepLGlossaryList(msgspec.Struct):
    glossaries: list[_DeepLGlossary]


class DeepLGlossaryClient:
    title = "DeepL"
    is_multilingual = True
    get_language_code = staticmethod(vendor_codes.to_deepl_glossary_code)
    get_supported_languages = staticmethod(engines.get_deepl_languages)

    def __init__(self, connection: ProviderConnection) -> None:
        self.connection = connection

    def collect_translations(self, selection: ExportSelection, tags: Sequence[str]) -> engines.TranslationTable:
        return engines.build_translation_table(selection, tags)

    def encode_dictionary(self, dictionary: BilingualDictionary) -> bytes:
        return "\n".join(map("\t".join, dictionary.terms.items())).encode()

    def list_glossaries(self) -> list[RemoteGlossary]:
        """Return the account's glossaries, oldest first."""
        glossaries = error_mapping.decode_response(
            self.connection, send_http_request(self.connection, "GET", _GLOSSARIES_PATH), _DeepLGlossaryList
        ).glossaries
        return [
            item.to_remote_glossary()
            for item in sorted(glossaries, key=lambda item: (item.creation_time, item.glossary_id))
        ]

    def has_dictionary(self, remote_glossary: RemoteGlossary, dictionary: BilingualDictionary) -> bool:
        if dictionary.target not in remote_glossary.digests_by_language:
            return False
        try:
            content = send_http_request(
                self.connection,
                "GET",
                f"{_GLOSSARIES_PATH}/{remote_glossary.id}/entries",
                params=_build_language_params(dictionary),
            )
        except error_mapping.ResourceNotFoundError:
            return False
        remote_entries = "\n".join(
            item.entries
            for item in error_mapping.decode_response(self.connection, content, _DeepLDictionaryList).dictionaries
        )
        return set(filter(None, remote_entries.splitlines())) == set(map("\t".join, dictionary.terms.items()))

    def write_dictionary(
        self, name: str, remote_glossary: RemoteGlossary | None, dictionary: BilingualDictionary
    ) -> tuple[RemoteGlossary, int]:
        body = _build_language_params(dictionary) | {
            "entries": self.encode_dictionary(dictionary).decode(),
            "entries_format": "tsv",
        }
        if remote_glossary:
            content = send_http_request(
                self.connection, "PUT", f"{_GLOSSARIES_PATH}/{remote_glossary.id}/dictionaries", json=body
            )
            return remote_glossary, error_mapping.decode_response(
                self.connection, content, _DeepLDictionary
            ).entry_count
        try:
            content = send_http_request(
                self.connection, "POST", _GLOSSARIES_PATH, json={"name": name, "dictionaries": [body]}
            )
        except error_mapping.QuotaError as error:
            raise error_mapping.QuotaError(
                f"DeepL refused to create the glossary {name} (HTTP 456: quota exceeded). The plan limits the number "
                "of glossaries: delete one, upgrade the plan, or omit this language with --to or `languages`."
            ) from error
        created_glossary = error_mapping.decode_response(self.connection, content, _DeepLGlossary)
        # DeepL does not enforce unique names. If two runs create one concurrently, the later deletes its own.
        if (
            next((item.id for item in self.list_glossaries() if item.name == name), created_glossary.glossary_id)
            != created_glossary.glossary_id
        ):
            send_http_request(self.connection, "DELETE", f"{_GLOSSARIES_PATH}/{created_glossary.glossary_id}")
            raise ConflictError(f"Another run has just created {name} at DeepL. Publish again when it has finished.")
        return created_glossary.to_remote_glossary(), sum(item.entry_count for item in created_glossary.dictionaries)

    def get_glossary_reference(self, remote_glossary: RemoteGlossary) -> str:
        return remote_glossary.id


def _build_language_params(dictionary: BilingualDictionary) -> dict[str, str]:
    return {"source_lang": dictionary.source, "target_lang": dictionary.target}
