"""Amazon Translate custom terminologies: one per language, since a request takes one terminology and one target."""

import hashlib
import os
import re

from termgate.formats.glossaries import engines
from termgate.languages import vendor_codes
from termgate.providers.amazon import open_client
from termgate.providers.connection import ProviderConnection
from termgate.publishing.engine import BilingualDictionary, RemoteGlossary

# A terminology has no id, and its terms are readable only through a download URL, so its description stores an id and a
# digest of the terms.
_DESCRIPTION_TEMPLATE = "Published by termgate, which overwrites it. id={} terms={}"
_DESCRIPTION_PATTERN = re.compile(re.escape(_DESCRIPTION_TEMPLATE).replace(re.escape("{}"), r"(\w+)"))


class AmazonGlossaryClient:
    title = "Amazon Translate"
    is_multilingual = False
    get_language_code = staticmethod(vendor_codes.to_amazon_code)
    get_supported_languages = staticmethod(engines.get_amazon_languages)
    collect_translations = staticmethod(engines.build_amazon_translations)

    def __init__(self, connection: ProviderConnection) -> None:
        self.connection = connection

    def encode_dictionary(self, dictionary: BilingualDictionary) -> bytes:
        rows = [(dictionary.source, dictionary.target), *sorted(dictionary.terms.items())]
        return "".join(map(engines.create_csv_formatter(","), rows)).encode()

    def list_glossaries(self) -> list[RemoteGlossary]:
        with open_client(self.connection) as client:
            response = client.get_paginator("list_terminologies").paginate().build_full_result()
        remote_glossaries = []
        for terminology in response.get("TerminologyPropertiesList", []):
            match = _DESCRIPTION_PATTERN.fullmatch(terminology.get("Description", ""))
            digests = dict.fromkeys(terminology.get("TargetLanguageCodes", []), match[2] if match else "")
            remote_glossaries.append(RemoteGlossary(terminology["Name"], match[1] if match else "", digests))
        return remote_glossaries

    def has_dictionary(self, remote_glossary: RemoteGlossary, dictionary: BilingualDictionary) -> bool:
        return _hash_content(self.encode_dictionary(dictionary)) in remote_glossary.digests_by_language.values()

    def write_dictionary(
        self, name: str, remote_glossary: RemoteGlossary | None, dictionary: BilingualDictionary
    ) -> tuple[RemoteGlossary, int]:
        remote_glossary, content = (
            remote_glossary or RemoteGlossary(name, os.urandom(6).hex()),
            self.encode_dictionary(dictionary),
        )
        with open_client(self.connection) as client:
            properties = client.import_terminology(
                Name=name,
                MergeStrategy="OVERWRITE",
                Description=_DESCRIPTION_TEMPLATE.format(remote_glossary.id, _hash_content(content)),
                TerminologyData={"File": content, "Format": "CSV", "Directionality": "UNI"},
            )["TerminologyProperties"]
        return remote_glossary, len(dictionary.terms) - properties.get("SkippedTermCount", 0)

    def get_glossary_reference(self, remote_glossary: RemoteGlossary) -> str:
        return remote_glossary.name


def _hash_content(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]
