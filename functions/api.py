"""The read API. Only `download` may write, and only to the bucket's cache."""

import os
from functools import cache
from typing import Any

from aws_lambda_powertools.event_handler import APIGatewayRestResolver
from aws_lambda_powertools.utilities.typing import LambdaContext

from functions.environment import GLOSSARY, get_store, logger
from termgate import api

Event = dict[str, Any]


def read(event: Event, context: LambdaContext) -> Event:
    return _log_request(event, _get_resolver(downloads=False).resolve(event, context))


def download(event: Event, context: LambdaContext) -> Event:
    return _log_request(event, _get_resolver(downloads=True).resolve(event, context))


@cache
def _get_resolver(*, downloads: bool) -> APIGatewayRestResolver:
    publish = get_store().publish_document if downloads else None
    return api.build_resolver(
        get_store(), default_glossary=os.environ.get(GLOSSARY), publish=publish, save_views=downloads
    )


def _log_request(event: Event, response: Event) -> Event:
    """Log the request without its query, headers or response body, which contain user text, credentials and presigned
    URLs.
    """
    caller = event.get("requestContext", {}).get("identity", {}).get("userArn")
    logger.info("request", method=event["httpMethod"], path=event["path"], status=response["statusCode"], caller=caller)
    return response
