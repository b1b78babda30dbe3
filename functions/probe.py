"""The checks of `termgate doctor --stack`, run inside a function and so with its IAM role. They write nothing."""

from collections.abc import Mapping

from functions.environment import get_store
from termgate.aws.probes import SECRETS_SUBJECT, STORE_SUBJECT, ProbeRequest
from termgate.operations.health_checks import HealthCheckResult, check_model
from termgate.providers.connection import ProviderConnection, list_secret_variables
from termgate.publishing.amazon import AmazonGlossaryClient
from termgate.publishing.deepl import DeepLGlossaryClient
from termgate.settings import Settings


def run_probe(request: ProbeRequest, settings: Settings, keys: Mapping[str, str]) -> HealthCheckResult:
    """Return an exception as a failed check, since a function error would trigger the stack's alarms."""
    try:
        return _check_subject(request, settings, keys)
    except Exception as error:  # noqa: BLE001
        return HealthCheckResult(request.subject, "failed", str(error) or type(error).__name__)


def _check_subject(request: ProbeRequest, settings: Settings, keys: Mapping[str, str]) -> HealthCheckResult:
    subject = request.subject
    if subject == STORE_SUBJECT:
        get_store().list_page("store", limit=1)
        get_store().read_blob("cache/doctor")
        return HealthCheckResult(subject, "ok", "It can read the table and the bucket.")
    if subject == SECRETS_SUBJECT:
        names = {name for model in settings.models.values() for name in list_secret_variables(model) if keys[name]}
        return HealthCheckResult(subject, "ok", f"It can read the models' secrets ({len(names)}).")
    for engine, publish_settings in settings.nightly_publish_settings.items():
        if subject == f"publish.{engine}":
            access = ProviderConnection(publish_settings.to_model_settings(engine), keys)
            (DeepLGlossaryClient if engine == "deepl" else AmazonGlossaryClient)(access).list_glossaries()
            return HealthCheckResult(subject, "ok", "It can list the engine's glossaries. Writing was not tested.")
    return check_model(subject, settings, keys, request.glossary, request.max_tokens)
