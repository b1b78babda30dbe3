"""Helpers that invoke the resolver with API Gateway events."""

import json
from typing import NamedTuple


class ApiResponse(NamedTuple):
    status: int
    headers: dict
    body: str

    @property
    def json(self):
        return json.loads(self.body)


def send_request(app, method, path, query=None, body=None, headers=None):
    query = {name: [str(v) for v in (vs if isinstance(vs, list) else [vs])] for name, vs in (query or {}).items()}
    event = {
        "httpMethod": method,
        "path": path,
        "headers": headers,
        "queryStringParameters": {name: values[-1] for name, values in query.items()} or None,
        "multiValueQueryStringParameters": query or None,
        "body": body if body is None or isinstance(body, str) else json.dumps(body),
        "isBase64Encoded": False,
    }
    result = app.resolve(event, None)
    assert not result["isBase64Encoded"]
    return ApiResponse(
        result["statusCode"], {name: v[0] for name, v in result["multiValueHeaders"].items()}, result["body"]
    )


def send_get_request(app, path, headers=None, **query):
    return send_request(app, "GET", path, query, headers=headers)


def send_post_request(app, path, **body):
    return send_request(app, "POST", path, body=body)
