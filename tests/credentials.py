import os


def use_dummy_credentials() -> None:
    """Replace credentials in the environment so that tests cannot access a real account or provider."""
    for name in [name for name in os.environ if name.startswith(("AWS_", "OPENAI_", "ANTHROPIC_", "DEEPL_"))]:
        del os.environ[name]
    os.environ.update(
        AWS_ACCESS_KEY_ID="testing",
        AWS_SECRET_ACCESS_KEY="testing",
        AWS_DEFAULT_REGION="us-east-1",
        AWS_EC2_METADATA_DISABLED="true",
        AWS_CONFIG_FILE=os.devnull,
        AWS_SHARED_CREDENTIALS_FILE=os.devnull,
    )
