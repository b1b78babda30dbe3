"""The read API: a REST API that takes only signed requests."""

from aws_cdk import Size
from aws_cdk import aws_apigateway as apigateway
from aws_cdk import aws_iam as iam
from constructs import Construct

from functions import environment
from infra.bundle import BundleSpec
from infra.functions import LambdaFactory
from infra.nag_suppressions import suppress_nag_rules
from infra.storage import StorageConstruct, build_allow_statement
from termgate.api.routes import ROUTES

STAGE = "v1"


class ReadApiConstruct(Construct):
    def __init__(
        self,
        scope: Construct,
        name: str,
        *,
        functions: LambdaFactory,
        tables: StorageConstruct,
        glossary: str | None,
        rate: int,
    ) -> None:
        super().__init__(scope, name)

        def create_integration(
            title: str, handler: str, statements: list[iam.PolicyStatement]
        ) -> apigateway.Integration:
            function = functions.create_function(
                self,
                title,
                handler=handler,
                bundle=BundleSpec("api"),
                permissions=statements,
                memory_mb=1769,  # One full vCPU, and enough memory for a language of 100,000 concepts.
                timeout_seconds=29,
                variables={environment.GLOSSARY: glossary} if glossary else {},
            )
            return apigateway.LambdaIntegration(function, allow_test_invoke=False)

        read = create_integration("Read", "api.read", tables.build_read_statements("cache/"))
        download = create_integration("Download", "api.download", tables.build_cache_statements())
        self.rest_api = apigateway.RestApi(
            self,
            "Default",
            rest_api_name=scope.node.id,
            endpoint_types=[apigateway.EndpointType.REGIONAL],
            default_method_options=apigateway.MethodOptions(authorization_type=apigateway.AuthorizationType.IAM),
            deploy_options=apigateway.StageOptions(
                stage_name=STAGE, throttling_rate_limit=rate, throttling_burst_limit=2 * rate
            ),
            min_compression_size=Size.kibibytes(1),
            cloud_watch_role=False,
        )
        self.rest_api.node.try_remove_child("Endpoint")  # The stack outputs the URL under a fixed name.
        for route in ROUTES:
            resource = self.rest_api.root.resource_for_path(route.path)
            resource.add_method(route.method, download if route.path == "/download" else read)
        route_arns = [self.rest_api.arn_for_execute_api(route.method, route.path, STAGE) for route in ROUTES]
        self.caller_policy = iam.ManagedPolicy(
            self,
            "Callers",
            description="Call the termgate read API",
            statements=[build_allow_statement(["execute-api:Invoke"], route_arns)],
        )
        logging_reason = "API Gateway's own logs need an account-wide role. The functions log every request."
        suppress_nag_rules(
            self.rest_api,
            {
                "APIG1": logging_reason,
                "APIG6": logging_reason,
                "APIG2": "The functions validate every request against the types of the OpenAPI document.",
                "APIG3": "Unsigned requests are refused, and signed ones are throttled.",
                "COG4": "Callers are services, authorised by IAM.",
            },
        )
