"""The synthesized stack. Its bundles hold the project's code and no libraries, which saves minutes."""

import json
import subprocess
import sys
from functools import cached_property
from pathlib import Path
from typing import Any

from termgate.settings import PublishSettings, Settings, parse_settings_table
from termgate.settings.discover import DiscoverSettings
from termgate.settings.stack import StackSettings
from tests.fakes import FakeVendors

ROOT = Path(__file__).resolve().parents[2]


def build_test_settings() -> Settings:
    stack_config = FakeVendors.build_settings()
    stack_config.discover = parse_settings_table(
        {
            "sites": [{"url": "http://127.0.0.1/"}],
            "model": {"provider": "openai", "model": "gpt-6-luna"},
        },
        DiscoverSettings,
    )
    stack_config.stack = StackSettings(nightly_budget=2, alarm_email="glossary@example.com", review=True)
    stack_config.models["judge"].header_env = {"x-gateway-key": "GATEWAY_KEY"}
    deepl = PublishSettings(nightly=True, base_url="http://127.0.0.1/", key_env="DEEPL_API_KEY")
    stack_config.publish = {"deepl": deepl, "amazon": PublishSettings(nightly=True)}
    return stack_config


class SynthesizedAssembly:
    def __init__(self, directory: Path) -> None:
        self.directory = directory / "cdk.out"
        if not (directory / "done").exists():
            # Use a subprocess, so that the CDK's memory is released when it exits.
            subprocess.run([sys.executable, "-m", __spec__.name, directory], cwd=ROOT, check=True)
            (directory / "done").touch()
        self.path = self.directory / "termgate.template.json"
        self.template = json.loads(self.path.read_text())

    def get_resources(self, resource_type: str) -> dict[str, Any]:
        """Properties by logical id."""
        return {
            key: r.get("Properties", {}) for key, r in self.template["Resources"].items() if r["Type"] == resource_type
        }

    @cached_property
    def lambda_properties(self) -> dict[str, Any]:
        """Properties by handler, such as `run.plan`."""
        return {
            f["Handler"].removeprefix("functions."): f for f in self.get_resources("AWS::Lambda::Function").values()
        }

    def get_code_directory(self, handler: str) -> Path:
        return self.directory / f"asset.{self.lambda_properties[handler]['Code']['S3Key'].removesuffix('.zip')}"

    @cached_property
    def state_machine_definition(self) -> Any:
        [machine] = self.get_resources("AWS::StepFunctions::StateMachine").values()
        parts = machine["DefinitionString"]["Fn::Join"][1]
        return json.loads("".join(part if isinstance(part, str) else "_" for part in parts))


def synthesize_assembly(directory: Path) -> None:
    from aws_cdk import App

    from infra import app, bundle

    app.synthesize_template(
        App(outdir=str(directory / "cdk.out")), build_test_settings(), lambda b: bundle.copy_code(b, directory / b.name)
    )


if __name__ == "__main__":
    synthesize_assembly(Path(sys.argv[1]))
