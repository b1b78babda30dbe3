"""The review page for invited reviewers. It has an API of its own, so that the read API stays behind IAM."""

from aws_cdk import Size
from aws_cdk import aws_apigateway as apigateway
from constructs import Construct

from functions import environment
from infra.bundle import BundleSpec
from infra.functions import LambdaFactory
from infra.nag_suppressions import suppress_nag_rules
from infra.storage import StorageConstruct, build_allow_statement

STAGE = "review"
RATE_LIMIT = 20
"""Requests per second, across all clients. It bounds the cost that unauthenticated clients can cause."""


class ReviewApiConstruct(Construct):
    def __init__(
        self, scope: Construct, name: str, *, functions: LambdaFactory, tables: StorageConstruct, nightly_time: str
    ) -> None:
        super().__init__(scope, name)
        # An upload deletes the marker that an earlier import without effect left in the cache.
        delete_statement = build_allow_statement(["s3:DeleteObject"], [tables.bucket.arn_for_objects("cache/*")])
        function = functions.create_function(
            self,
            "Review",
            handler="review.page",
            bundle=BundleSpec("review"),
            permissions=[*tables.build_edit_statements(), delete_statement],
            memory_mb=1769,
            timeout_seconds=29,
            variables={} if nightly_time == "off" else {environment.NIGHTLY_TIME: nightly_time},
        )
        self.rest_api = apigateway.RestApi(
            self,
            "Default",
            rest_api_name=f"{scope.node.id}-review",
            endpoint_types=[apigateway.EndpointType.REGIONAL],
            deploy_options=apigateway.StageOptions(
                stage_name=STAGE, throttling_rate_limit=RATE_LIMIT, throttling_burst_limit=3 * RATE_LIMIT
            ),
            min_compression_size=Size.kibibytes(1),
            cloud_watch_role=False,
        )
        self.rest_api.node.try_remove_child("Endpoint")  # The stack outputs the URL under a fixed name.
        proxy_resource = self.rest_api.root.add_resource("{proxy+}")
        for method in ("GET", "POST"):
            proxy_resource.add_method(method, apigateway.LambdaIntegration(function, allow_test_invoke=False))
        logging_reason = "API Gateway's own logs need an account-wide role. The function logs every request."
        authorization_reason = (
            "Reviewers have no AWS identity. The function looks up their invitation at every request."
        )
        suppress_nag_rules(
            self.rest_api,
            {
                "APIG1": logging_reason,
                "APIG6": logging_reason,
                "APIG2": "The function validates every request.",
                "APIG3": "Requests are throttled, and show nothing without a session.",
                "APIG4": authorization_reason,
                "COG4": authorization_reason,
            },
        )
