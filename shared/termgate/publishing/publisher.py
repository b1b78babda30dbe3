"""Publishes dictionaries to an engine. Writes only to remote glossaries that this store has a record of creating."""

import os
import re
import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from logging import getLogger
from typing import Literal, get_args

import msgspec
from msgspec.structs import replace

from termgate.errors import ConflictError, InputError, TermgateError
from termgate.formats.glossaries.engines import MAX_ENGINE_FILE_BYTES
from termgate.formats.glossaries.exporting import ExportOmission
from termgate.formats.glossaries.selection import ExportSelection
from termgate.model import JsonRecord
from termgate.providers import amazon
from termgate.providers.base import TransientError
from termgate.providers.connection import ProviderConnection
from termgate.providers.error_mapping import QuotaError
from termgate.providers.service_factory import validate_connection_settings
from termgate.publishing.amazon import AmazonGlossaryClient
from termgate.publishing.deepl import DeepLGlossaryClient
from termgate.publishing.engine import BilingualDictionary, PublishingEngine, RemoteGlossary
from termgate.settings import EngineName, PublishSettings, Settings
from termgate.termbase import Termbase
from termgate.termbase.glossary_registry import DEFAULT_NAME
from termgate.termbase.index import compute_digest
from termgate.workspace import Workspace

REMOTE_NAME_PREFIX = "termgate-"
RETRY_DELAYS_SECONDS = (1.0, 2.0, 5.0, 15.0)
_PENDING_ID = "?"
PLACEHOLDER_TERMS = {"termgateplaceholder": "termgateplaceholder"}
"""Replaces a dictionary that has no terms left. Deleting it would fail every translation request that names it."""

_log = getLogger(__name__)


class NothingToPublishError(InputError):
    pass


class PublicationRecord(JsonRecord):
    """Stored for each engine and name."""

    names: dict[str, str] = {}
    """The remote glossary name of each language."""
    ids: dict[str, list[str]] = {}
    """The ids of the remote glossaries created under each name, in any account or region."""


class PublishedLanguage(msgspec.Struct):
    language: str
    action: Literal["created", "updated", "unchanged", "cleared", "kept", "failed"]
    """`cleared`: it has no terms now. `kept`: it was removed from the glossary, and the engine keeps its terms."""
    terms: int
    name: str
    use: str = ""
    """DeepL's `glossary_id` or Amazon's `TerminologyNames`. Empty in a dry run if the glossary does not exist yet."""
    skipped: int = 0
    """The number of submitted terms that the engine did not accept."""
    error: str = ""
    """The reason, if `action` is `failed`."""


class PublishReport(msgspec.Struct):
    engine: str
    dry_run: bool
    languages: list[PublishedLanguage]
    left_out: list[ExportOmission]


class PartialPublishError(TermgateError):
    """A quota blocked some languages. The others in `report` were published."""

    def __init__(self, report: PublishReport) -> None:
        failures = (
            f"{result.language} was not published: {result.error}" for result in report.languages if result.error
        )
        super().__init__(" ".join(failures))
        self.report = report


def publish_glossary(
    termbase: Termbase,
    engine: EngineName,
    settings: PublishSettings,
    *,
    keys: Mapping[str, str] = os.environ,
    dry_run: bool = False,
    adopt: bool = False,
) -> PublishReport:
    """Publish `termbase` to `engine`. With `adopt`, overwrite a same-name glossary published from another store."""
    connection = ProviderConnection(settings.to_model_settings(engine), keys)
    validate_connection_settings(connection.settings, f"[publish.{engine}]")
    client: PublishingEngine = (
        DeepLGlossaryClient(connection) if engine == "deepl" else AmazonGlossaryClient(connection)
    )
    selection = ExportSelection(termbase, settings.languages, settings.approved_only)
    dictionaries = _build_dictionaries(client, selection)
    if engine == "amazon":
        amazon.validate_aws_session(connection)
    name = _build_remote_name(settings.name or termbase.glossary.name)
    languages = _GlossaryPublisher(termbase, client, f"{engine}:{name}", name, dry_run).publish_dictionaries(
        dictionaries, adopt
    )
    if not languages:
        approved = "approved " if settings.approved_only else ""
        raise NothingToPublishError(f"The glossary has no {approved}translations that {client.title} can take.")
    omissions = [ExportOmission(reason, terms) for reason, terms in selection.omissions.items()]
    report = PublishReport(engine, dry_run, languages, omissions)
    if any(result.error for result in languages):
        raise PartialPublishError(report)
    return report


def publish_from_workspace(
    workspace: Workspace,
    engine: EngineName,
    *,
    targets: Sequence[str] = (),
    approved_only: bool | None = None,
    name: str | None = None,
    dry_run: bool = False,
    adopt: bool = False,
) -> PublishReport:
    """Publish the workspace's glossary. Omitted arguments default to the engine's table in the settings."""
    if engine not in get_args(EngineName):
        raise InputError(f"The engine must be {' or '.join(get_args(EngineName))}, not {engine!r:.60}.")
    defaults = workspace.run_settings.publish.get(engine, PublishSettings())
    settings = replace(
        defaults,
        languages=list(targets) or defaults.languages,
        approved_only=defaults.approved_only if approved_only is None else approved_only,
        name=name or defaults.name,
    )
    return publish_glossary(workspace.open(), engine, settings, dry_run=dry_run, adopt=adopt)


def publish_to_nightly_engines(termbase: Termbase, settings: Settings, keys: Mapping[str, str]) -> list[PublishReport]:
    """Publish to every nightly engine, even if one fails. A stack's other glossaries keep their names and languages."""
    reports, error_messages = [], []
    is_declared_glossary = termbase.glossary.name == (settings.glossary.name or DEFAULT_NAME)
    for engine, configured_settings in settings.nightly_publish_settings.items():
        effective_settings = (
            configured_settings if is_declared_glossary else replace(configured_settings, name="", languages=[])
        )
        try:
            reports.append(publish_glossary(termbase, engine, effective_settings, keys=keys))
        except NothingToPublishError as error:
            _log.warning("%s", error)
        except TermgateError as error:
            error_messages.append(str(error))
    if error_messages:
        raise TermgateError(" ".join(error_messages))
    return reports


def _build_remote_name(name: str) -> str:
    """Build an ASCII name, as Amazon requires. A digest suffix keeps non-ASCII names distinct."""
    words = re.findall(r"[A-Za-z0-9]+", name)
    return REMOTE_NAME_PREFIX + "-".join(words if words and name.isascii() else [*words, compute_digest(name, size=3)])


def _build_dictionaries(engine: PublishingEngine, selection: ExportSelection) -> dict[str, BilingualDictionary]:
    codes, source = engine.get_supported_languages(selection), engine.get_language_code(selection.glossary.source) or ""
    translations, dictionaries = engine.collect_translations(selection, list(codes)), {}
    for tag, code in codes.items():
        dictionaries[tag] = BilingualDictionary(
            source, code, {term: texts[tag] for term, texts in translations.items() if tag in texts}
        )
        if (size := len(engine.encode_dictionary(dictionaries[tag]))) > MAX_ENGINE_FILE_BYTES:
            raise InputError(f"The terms in {tag} take {size / 1e6:.1f} MB, and {engine.title} takes 10 MB a language.")
    return dictionaries


class _GlossaryPublisher:
    def __init__(self, termbase: Termbase, engine: PublishingEngine, key: str, name: str, dry_run: bool) -> None:
        self.engine, self.key, self.name, self.dry_run = engine, key, name, dry_run
        self.table = termbase.get_table("publications", PublicationRecord)
        self.record = self.table.get(key) or PublicationRecord()
        self.targets = termbase.glossary.languages
        self.remote_glossaries: dict[str, RemoteGlossary | None] = {}

    def publish_dictionaries(
        self, dictionaries: Mapping[str, BilingualDictionary], adopt: bool
    ) -> list[PublishedLanguage]:
        """Verify ownership of every remote glossary, then write `dictionaries`."""
        names, remote_glossaries = self._assign_remote_names(), _call_with_retries(self.engine.list_glossaries)
        selected_tags = [tag for tag in names if tag in dictionaries or tag not in self.targets]
        self.remote_glossaries = {
            name: self._find_owned_glossary(name, remote_glossaries, adopt)
            for name in dict.fromkeys(map(names.__getitem__, selected_tags))
        }
        self._save_record(names)
        results = (self._publish_language(tag, names[tag], dictionaries.get(tag)) for tag in selected_tags)
        return [result for result in results if result]

    def _assign_remote_names(self) -> dict[str, str]:
        """Map languages to stable remote names. On a multilingual engine, a second variant (pt-PT) gets its own."""
        names = dict(self.record.names)
        for tag in self.targets:
            if tag not in names and (code := self.engine.get_language_code(tag)):
                is_code_in_use = any(
                    self.engine.get_language_code(other) == code and name == self.name for other, name in names.items()
                )
                names[tag] = self.name if self.engine.is_multilingual and not is_code_in_use else f"{self.name}-{tag}"
        return names

    def _find_owned_glossary(
        self, name: str, remote_glossaries: Sequence[RemoteGlossary], adopt: bool = False
    ) -> RemoteGlossary | None:
        """Return this store's remote glossary for `name`, or None if the name is unused."""
        ids, title = self.record.ids.get(name, []), self.engine.title
        same_name_glossaries = [
            remote_glossary for remote_glossary in remote_glossaries if remote_glossary.name == name
        ]
        # DeepL's id survives a rename. Amazon's is only part of the description, which a copy would have too.
        if owned_glossaries := [
            remote_glossary
            for remote_glossary in remote_glossaries
            if remote_glossary.id in ids and (self.engine.is_multilingual or remote_glossary in same_name_glossaries)
        ]:
            return owned_glossaries[0]
        if not same_name_glossaries:
            return None
        if len(same_name_glossaries) > 1 or not same_name_glossaries[0].id:
            raise InputError(f"{title} has a glossary named {name} that termgate did not make: pass another --name.")
        if not adopt and _PENDING_ID not in ids:
            raise InputError(
                f"{title} has a glossary named {name} that was not published from this store. Pass another --name, "
                "or --adopt if it is this glossary's and may be overwritten."
            )
        return same_name_glossaries[0]

    def _save_record(self, names: Mapping[str, str] = {}, pending_name: str = "") -> None:
        def update_record(stored_record: PublicationRecord | None) -> PublicationRecord:
            record = stored_record or PublicationRecord()
            record.names = {**names, **record.names}
            for name, remote_glossary in self.remote_glossaries.items():
                ids = {*record.ids.get(name, []), *([remote_glossary.id] if remote_glossary else [])} - {_PENDING_ID}
                record.ids[name] = sorted(ids | {_PENDING_ID} if name == pending_name else ids)
            return record

        if not self.dry_run:
            self.record = self.table.update(self.key, update_record)

    def _publish_language(
        self, tag: str, name: str, dictionary: BilingualDictionary | None
    ) -> PublishedLanguage | None:
        engine, remote_glossary = self.engine, self.remote_glossaries[name]
        has_language = bool(
            remote_glossary
            and (not engine.is_multilingual or engine.get_language_code(tag) in remote_glossary.digests_by_language)
        )
        if not dictionary:
            return (
                PublishedLanguage(tag, "kept", 0, name, engine.get_glossary_reference(remote_glossary))
                if remote_glossary and has_language
                else None
            )
        result = PublishedLanguage(tag, "updated" if has_language else "created", len(dictionary.terms), name)
        if not dictionary.terms:
            if not has_language:
                return None
            result.action, dictionary = "cleared", dictionary._replace(terms=PLACEHOLDER_TERMS)
        if remote_glossary and _call_with_retries(partial(engine.has_dictionary, remote_glossary, dictionary)):
            result.action = "unchanged"
        elif not self.dry_run:
            try:
                remote_glossary, accepted_count = _call_with_retries(partial(self._write_dictionary, name, dictionary))
            except QuotaError as error:
                return replace(result, action="failed", error=str(error))
            result.skipped = max(0, result.terms - accepted_count)
        result.use = engine.get_glossary_reference(remote_glossary) if remote_glossary else ""
        _log.debug("%s: %s in %s is %s, with %d terms", engine.title, tag, name, result.action, result.terms)
        return result

    def _write_dictionary(self, name: str, dictionary: BilingualDictionary) -> tuple[RemoteGlossary, int]:
        if not self.remote_glossaries[name] and _PENDING_ID in self.record.ids.get(name, []):
            # The last attempt may have created it.
            self.remote_glossaries[name] = self._find_owned_glossary(name, self.engine.list_glossaries())
        if not self.remote_glossaries[name]:
            self._save_record(pending_name=name)
        try:
            remote_glossary, accepted_count = self.engine.write_dictionary(
                name, self.remote_glossaries[name], dictionary
            )
        except ConflictError, QuotaError:
            self._save_record()  # Clear the pending id: another run created the glossary.
            raise
        self.remote_glossaries[name] = remote_glossary
        self._save_record()
        return remote_glossary, accepted_count


def _call_with_retries[T](call: Callable[[], T]) -> T:
    for delay_seconds in RETRY_DELAYS_SECONDS:
        try:
            return call()
        except TransientError as error:
            _log.debug("%s Trying again.", error)
            time.sleep(min(60, error.retry_after or delay_seconds))
    return call()
