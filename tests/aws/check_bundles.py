"""Build the real bundles and run them on ministack: `python -m tests.aws.check_bundles` (Linux, a few minutes).

The arm64 bundles are built and their sizes checked. Bundles for this machine's architecture are then deployed: every
handler runs in a process that can import only its bundle, and the API is called over HTTP.
"""

import json
import os
import platform
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from urllib.request import Request, urlopen

import boto3
from aws_cdk import App
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from pytest_socket import socket_allow_hosts

from infra import app, bundle
from termgate.aws import StackDeployment
from termgate.review import invitations
from termgate.settings.discover import DiscoverSettings, SiteSettings
from termgate.termbase import GlossaryRegistry
from tests.aws.assembly import build_test_settings
from tests.aws.servers import start_local_server
from tests.credentials import use_dummy_credentials
from tests.fakes import KEY, FakeVendors
from tests.fakes.http_server import FakeHttpResponse, serve_http
from tests.review.session_helpers import ADD_CONCEPT_BODY, SessionTestClient, create_gateway_emulator, list_route_paths

MINISTACK = "ministack==1.5.33"
BUILD_DIRECTORY = bundle.ROOT / "build" / "check"
PAGE = "<html lang='en'><body><main><h1>Laser resurfacing</h1>" + "<p>Laser resurfacing treats acne scars.</p>" * 9
BACK_TRANSLATIONS = {"scar": "mark"}
"""A back-translation mismatch, which triggers the search for a conflicting concept."""

INVOKE_SCRIPT = """
import importlib, json, os, sys, types
def loopback_only(event, given):
    if event == "socket.getaddrinfo" and given[0] != "127.0.0.1":
        raise PermissionError(given[0])
    if event == "socket.connect" and given[1][0] != "127.0.0.1":
        raise PermissionError(given[1])
sys.addaudithook(loopback_only)
sys.path.insert(0, os.environ["LAMBDA_TASK_ROOT"])
module, _, name = sys.argv[1].rpartition(".")
context = types.SimpleNamespace(aws_request_id="check", get_remaining_time_in_millis=lambda: 900_000)
result = getattr(importlib.import_module(module), name)(json.load(sys.stdin), context)
print(json.dumps(result))
"""


def run_uv(*arguments):
    subprocess.run([sys.executable, "-m", "uv", "--quiet", *arguments], check=True)


@contextmanager
def start_ministack(directory):
    """Yields the runtime's Python."""
    run_uv("venv", "--python", bundle.PYTHON, directory)
    run_uv("pip", "install", "--python", directory, MINISTACK)
    server_variables = {"BIND_HOST": "127.0.0.1", "IOT_MTLS_ENABLED": "0", "SFTP_ENABLED": "0", "LOG_LEVEL": "ERROR"}
    with start_local_server(
        lambda port: ([directory / "bin" / "ministack"], server_variables | {"GATEWAY_PORT": str(port)})
    ) as url:
        os.environ["AWS_ENDPOINT_URL"] = url
        yield directory / "bin" / "python"


def deploy_template(template, endpoint_variables):
    account = boto3.client("sts").get_caller_identity()["Account"]
    s3, bucket = boto3.client("s3"), f"cdk-hnb659fds-assets-{account}-us-east-1"
    s3.create_bucket(Bucket=bucket)
    for asset in [path for path in template.parent.glob("asset.*") if path.is_dir()]:
        archive = shutil.make_archive(str(asset), "zip", asset)
        s3.put_object(Bucket=bucket, Key=f"{asset.name.removeprefix('asset.')}.zip", Body=Path(archive).read_bytes())
    body = json.loads(template.read_text())
    # ministack has no metric math.
    body["Resources"] = {key: r for key, r in body["Resources"].items() if "::CloudWatch::" not in r["Type"]}
    for resource in body["Resources"].values():
        # Functions that ministack runs must also call the fake vendors.
        if resource["Type"] == "AWS::Lambda::Function":
            resource["Properties"]["Environment"]["Variables"] |= endpoint_variables
    s3.put_object(Bucket=bucket, Key="template.json", Body=json.dumps(body))
    boto3.client("ssm").put_parameter(Name="/cdk-bootstrap/hnb659fds/version", Value="99", Type="String")
    stacks, url = boto3.client("cloudformation"), f"{os.environ['AWS_ENDPOINT_URL']}/{bucket}/template.json"
    stacks.create_stack(StackName="termgate", TemplateURL=url, Capabilities=["CAPABILITY_IAM"])
    while (stack := stacks.describe_stacks(StackName="termgate")["Stacks"][0])["StackStatus"].endswith("PROGRESS"):
        time.sleep(0.5)
    assert stack["StackStatus"] == "CREATE_COMPLETE", stack
    deployment = StackDeployment("termgate")
    for name in deployment.outputs["SecretsNeeded"].split():
        boto3.client("secretsmanager").create_secret(Name=name, SecretString=KEY)
    return deployment


def run_handlers(python, template):
    resources = json.loads(template.read_text())["Resources"].values()
    keys = {
        r["Properties"]["Handler"]: r["Properties"]["Code"]["S3Key"]
        for r in resources
        if r["Type"].endswith("::Function")
    }
    functions = {function["Handler"]: function for function in boto3.client("lambda").list_functions()["Functions"]}
    uninvoked_handlers = set(functions)

    def invoke_handler(name, event):
        handler = f"functions.{name}"
        root = template.parent / f"asset.{keys[handler].removesuffix('.zip')}"
        environment = os.environ | functions[handler]["Environment"]["Variables"] | {"LAMBDA_TASK_ROOT": str(root)}
        # -I and -S leave only the standard library on the path; -B simulates Lambda's read-only file system.
        command = [python, "-I", "-S", "-B", "-c", INVOKE_SCRIPT, handler]
        process = subprocess.run(command, input=json.dumps(event), env=environment, capture_output=True, text=True)
        assert process.returncode == 0, process.stderr
        uninvoked_handlers.discard(handler)
        print(f"ran {name} from its bundle")
        return json.loads(process.stdout.splitlines()[-1])

    execution_input = {"source": "en", "languages": ["de", "ja", "zh-Hant"], "terms": ["bruise", *BACK_TRANSLATIONS]}
    state = invoke_handler("run.start", {"input": execution_input, "execution": "check"})
    assert invoke_handler("discover.discover", state)["pages"] > 0
    state = invoke_handler("run.plan", state)
    for stage in ("prepare", "generate_a", "generate_b", "agree", "back_translate", "judge", "commit"):
        group = {"glossary": "default", "batches": state["groups"][0]}
        assert invoke_handler(f"batch.{stage}", group) == "done"
    state = invoke_handler("run.plan", state)
    assert (state["report"]["outcome"], state["report"]["languages"]["de"]["accepted"]) == ("complete", 2), state
    invoke_handler("run.report", state)
    for name, method, path, request, status in (
        ("api.read", "GET", "/lookup", {"term": "bruise", "to": "zh_TW"}, 200),
        ("api.read", "POST", "/check", {"source": "A scar.", "target": "疤痕", "to": "zh-Hant"}, 200),
        ("api.read", "POST", "/check", {"source": "A scar.", "target": "ダイアログ", "to": "ja"}, 200),
        ("api.read", "POST", "/match", {"text": "Bruises and scars.", "to": "de"}, 200),
        ("api.read", "GET", "/changes", {"since": "2020-01-01"}, 200),
        ("api.download", "GET", "/download", {"to": "de"}, 303),
    ):
        request_fields = {"body": json.dumps(request)} if method == "POST" else {"queryStringParameters": request}
        reply = invoke_handler(name, {"httpMethod": method, "path": path, **request_fields})
        assert reply["statusCode"] == status, reply
    assert invoke_handler("nightly.trigger", {"time": "2030-01-01T02:00:00Z"})["runs"]
    assert invoke_handler("publish.publish", {"detail": {"input": '{"glossary": "default"}'}})["amazon"]
    check_review_pages(partial(invoke_handler, "review.page"))
    assert not uninvoked_handlers, uninvoked_handlers


def check_review_pages(invoke):
    """Open every page as an invited reviewer."""
    termbase = GlossaryRegistry(StackDeployment("termgate").store).open_termbase()
    _, token = invitations.create_invitation(termbase, "Aiko", ["ja"], actor="", edits_concepts=True)
    session = SessionTestClient(
        create_gateway_emulator(invoke), f"/review/{invitations.get_glossary_path(termbase.glossary.name)}"
    )
    assert session.post_login(token).status_code == 200
    for path in list_route_paths(termbase, "GET"):
        assert session.get(f"{path}?id={next(iter(termbase)).id}&language=ja").status_code == 200, path
    added = session.post("/concept/add", ADD_CONCEPT_BODY)
    assert added.status_code == 200, added.text


def call_api():
    [api] = [api for api in boto3.client("apigateway").get_rest_apis()["items"] if api["name"] == "termgate"]
    base = f"{os.environ['AWS_ENDPOINT_URL']}/_aws/execute-api/{api['id']}/v1"
    request = AWSRequest("GET", f"{base}/lookup?term=BRUISE&to=de")
    SigV4Auth(boto3.Session().get_credentials(), "execute-api", "us-east-1").add_auth(request)
    with urlopen(Request(request.url, headers=dict(request.headers))) as response:
        reply = json.load(response)
    assert reply["translations"][0]["form"] == "bruise-de", reply
    print("GET /lookup over HTTP:", reply["status"])


def main():
    use_dummy_credentials()
    socket_allow_hosts(["127.0.0.1"], allow_unix_socket=True)
    site = serve_http(lambda request: FakeHttpResponse(200, PAGE.encode(), {"Content-Type": "text/html"}))
    with tempfile.TemporaryDirectory() as temporary_directory, FakeVendors().start_server() as fake, site as url:
        directory, stack_config = Path(temporary_directory), build_test_settings()
        for name in bundle.LIBRARIES:
            size = bundle.get_directory_size(bundle.build_bundle(bundle.BundleSpec(name), BUILD_DIRECTORY / "arm64"))
            print(f"{name} bundle for arm64: {size / 2**20:.0f} MiB")
            assert size <= 0.8 * bundle.MAX_BYTES, "a bundle keeps a fifth of the limit free"
        stack_config.discover = DiscoverSettings(sites=[SiteSettings(url=url, pages=1)], allow_private=["127.0.0.1"])
        stack_config.publish["deepl"].base_url = fake.url
        host_platform = bundle.PLATFORM.replace("aarch64", platform.machine())
        template = app.synthesize_template(
            App(outdir=str(directory / "out")),
            stack_config,
            lambda b: bundle.build_bundle(b, BUILD_DIRECTORY, host_platform),
        )
        fake.behavior.back = lambda form, _: BACK_TRANSLATIONS.get(term := form.rpartition("-")[0], term)
        endpoint_variables = {name: value for name, value in fake.environment.items() if value != KEY}
        os.environ.update(endpoint_variables)
        with start_ministack(directory / "ministack") as python:
            deploy_template(template, endpoint_variables | {"AWS_EC2_METADATA_DISABLED": "true"})
            run_handlers(python, template)
            call_api()


if __name__ == "__main__":
    main()
