"""OpenAI, Anthropic, DeepL, Amazon Translate and Bedrock, faked at the HTTP layer for the real SDKs to talk to.

    behavior = FakeModelBehavior.from_recording(CLINIC)
    with FakeVendors(behavior).start_server() as fake:  # a threaded server on 127.0.0.1
        os.environ.update(fake.environment)  # the SDKs' base URLs and keys
        providers = LiveServiceFactory(fake.build_settings())
        fake.inject_fault("throttle", times=2, model=GENERATOR_A)
        ...
        fake.log  # one record per request: task, model, status, billed text and tokens

`fake.handle_request(...)` is the same without a socket, and `fake.gate` can delay or throttle each call.
The faults are listed in `faults.py`. A batch runs until `fake.finish_batches()`, unless `fake.polls` is set.
In tests, import the `fake_vendors` fixture from `tests.fakes.fixtures`.
"""

from tests.fakes.http_server import FakeHttpRequest, FakeHttpResponse, VendorCallRecord
from tests.fakes.model_behavior import FakeModelBehavior
from tests.fakes.vendors import EMBEDDER, GENERATOR_A, GENERATOR_B, JUDGE, KEY, FakeVendors

__all__ = [
    "EMBEDDER",
    "GENERATOR_A",
    "GENERATOR_B",
    "JUDGE",
    "KEY",
    "FakeHttpRequest",
    "FakeHttpResponse",
    "FakeModelBehavior",
    "FakeVendors",
    "VendorCallRecord",
]
