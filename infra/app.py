"""`cdk deploy` runs this. It reads ./termgate.toml, or the file given as `-c config=PATH`."""

import sys
from pathlib import Path

from aws_cdk import App, Validations
from cdk_nag import AwsSolutionsChecks

from infra import bundle
from infra.stack import TermgateStack
from termgate import settings as settings_file
from termgate.errors import InputError, TermgateError
from termgate.languages import language_tags
from termgate.model import Glossary
from termgate.operations.health_checks import list_configured_models
from termgate.providers.connection import extract_url_secrets
from termgate.providers.service_factory import LiveServiceFactory, validate_connection_settings
from termgate.settings import FILE_NAME, Settings


def validate_deployment_settings(settings: Settings) -> None:
    """Raise InputError for `settings` that would make every run fail."""
    for role, model in settings.models.items():
        if model.provider == "local":
            raise InputError(f"[models.{role}]: a local model does not fit in a Lambda function. Name a hosted one.")
    for model in (
        *list_configured_models(settings).values(),
        *(publish_settings.to_model_settings(name) for name, publish_settings in settings.publish.items()),
    ):
        validate_connection_settings(model, f"The model {model.model or model.provider}")
        if extract_url_secrets(model.base_url):
            raise InputError(
                f"The `base_url` of {model.model or model.provider} holds a secret, which the stack's template would "
                "show. Take it out, and name a variable for it in `key_env` or `header_env`."
            )
    glossary_settings = settings.glossary
    source, targets = (
        language_tags.canonicalize_tag(glossary_settings.source or "en"),
        language_tags.parse_tag_list(glossary_settings.languages),
    )
    providers = LiveServiceFactory(settings, {})
    providers.validate_configuration(Glossary("", source, targets), targets, keys=False)
    if extraction_model := settings.discover.model:
        providers.validate_model(extraction_model, keys=False)


def synthesize_template(app: App, settings: Settings, builder: bundle.BundleBuilder = bundle.build_bundle) -> Path:
    """Return the template's path. Raise if cdk-nag reports a finding that has no suppression reason."""
    settings = settings.omit_translator()
    validate_deployment_settings(settings)
    service = TermgateStack(app, settings=settings, builder=builder)
    Validations.of(app).add_plugins(AwsSolutionsChecks(app, write_suppressions_to_cloud_formation=True))
    return Path(app.synth().directory, service.template_file)


def main() -> None:
    app = App()
    path = Path(app.node.try_get_context("config") or FILE_NAME)
    try:
        if not path.exists():
            raise InputError(f"There is no {path}. Write one with `termgate init`, and name your models in it.")
        print(synthesize_template(app, settings_file.load_settings(path)), file=sys.stderr)
    except TermgateError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(error.status)


if __name__ == "__main__":
    main()
