import http.client
import json
import socket
import subprocess
import sys

import pytest
import schemathesis
from hypothesis import given, settings
from hypothesis import strategies as st
from schemathesis import checks

from termgate.api import ROUTES, build_resolver, openapi
from termgate.api.server import create_wsgi_app
from termgate.storage.sqlite import SqliteStore
from tests.api.test_routes import create_clinic_glossary


@pytest.fixture(scope="module")
def server_port(tmp_path_factory):
    directory = tmp_path_factory.mktemp("served")
    create_clinic_glossary(SqliteStore(directory / "termgate.db")).store.close()
    program = [sys.executable, "-c", "from termgate.cli import main; main()", "serve", "--port", "0"]
    with subprocess.Popen(program, cwd=directory, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield int(server.stderr.readline().split("127.0.0.1:")[1].split()[0])
        finally:
            server.terminate()


def send_http_request(port, path, body=None, **headers):
    connection = http.client.HTTPConnection("127.0.0.1", port)
    try:
        connection.request("POST" if body else "GET", path, body, {n.replace("_", "-"): v for n, v in headers.items()})
        response = connection.getresponse()
        return response.status, json.loads(response.read() or "null"), response.headers
    finally:
        connection.close()


def test_routes_respond_over_http(server_port):
    assert send_http_request(server_port, "/lookup?term=mg%2FdL&to=de")[1]["translations"][0]["form"] == "mg/dl"
    assert send_http_request(server_port, "/lookup?term=%FF&to=de")[0] == 400
    body = '\ufeff{"source": "bruise", "target": "Hämatom", "to": "de"}'.encode()
    assert send_http_request(server_port, "/check", body)[1]["findings"] == []
    assert send_http_request(server_port, "/match", b" " * 3_000_000)[1]["error"] == "too_large"
    _, listing, headers = send_http_request(server_port, "/download?to=de")
    assert len(listing["entries"]) == 4
    assert send_http_request(server_port, "/download?to=de", If_None_Match=headers["ETag"])[0] == 304
    assert set(send_http_request(server_port, "/openapi.json")[1]["paths"]) == {route.path for route in ROUTES}


@pytest.mark.parametrize(("host", "status"), [("localhost:1", 200), ("a.example", 403), ("127.0.0.1.a.example", 403)])
def test_non_loopback_host_header_is_rejected(server_port, host, status):
    assert send_http_request(server_port, "/coverage", Host=host)[0] == status


def test_serve_reports_missing_store_and_port_in_use(cli, tmp_path):
    assert "no store" in cli("serve").err
    create_clinic_glossary(SqliteStore(tmp_path / "termgate.db")).store.close()
    with socket.create_server(("127.0.0.1", 0)) as bound_socket:
        result = cli("serve", "--port", bound_socket.getsockname()[1])
    assert (result.status, "--port" in result.err) == (2, True)


@pytest.fixture(scope="module")
def openapi_schema():
    app = create_wsgi_app(build_resolver(create_clinic_glossary(SqliteStore(":memory:")).store))
    loaded_schema = schemathesis.openapi.from_dict(openapi.build_document())
    loaded_schema.app = app
    return loaded_schema


@pytest.mark.parametrize(
    ("route", "mode"),
    [
        pytest.param(route, mode, id=f"{route.function}-{mode.value}")
        for route in ROUTES
        for mode in schemathesis.GenerationMode
        # /glossaries has no parameter that a request could get wrong.
        if route.path != "/glossaries" or mode == schemathesis.GenerationMode.POSITIVE
    ],
)
def test_generated_requests_conform_to_openapi_schema(openapi_schema, route, mode):
    @settings(max_examples=8)
    @given(openapi_schema[route.path][route.method].as_strategy(generation_mode=mode), st.booleans())
    def validate_case(case, real_glossary):
        parameters = case.body if route.method == "POST" else case.query
        if real_glossary and isinstance(parameters, dict) and "to" in parameters:
            parameters.update(to="de", glossary="default")  # Otherwise nearly every request returns 404.
        response_checks = [
            checks.not_a_server_error,
            checks.status_code_conformance,
            checks.response_schema_conformance,
        ]
        case.validate_response(case.call(headers={"Host": "localhost"}), checks=response_checks)

    validate_case()
