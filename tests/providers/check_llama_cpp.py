"""The OpenAI-compatible path against a server that we did not write.

    python -m tests.providers.check_llama_cpp MODEL.gguf [--server llama-server]

It starts llama.cpp on a loopback port with a small context. Any chat model will do: the answers are not marked.
"""

import argparse
import logging
import os
import socket
import subprocess
import time
from contextlib import contextmanager
from urllib.error import URLError
from urllib.request import urlopen

from msgspec.structs import replace
from pytest_socket import socket_allow_hosts

from termgate import Client
from termgate.model import Glossary
from termgate.operations.health_checks import run_health_checks
from termgate.providers.base import FatalError, GenerationQuery, PromptConcept
from termgate.providers.chat import _decode_partial_json
from termgate.providers.service_factory import LiveServiceFactory
from termgate.settings import ModelSettings, Settings
from tests.credentials import use_dummy_credentials

CONTEXT, KEY = 2048, "a-key-for-this-check"
KEYS = {"LLAMA_KEY": KEY}
GLOSSARY = Glossary("check", "en", ["de"])
WORDS = ["water", "house", "bread", "window"]


@contextmanager
def run_llama_server(program, model):
    with socket.socket() as probe_socket:
        probe_socket.bind(("127.0.0.1", 0))
        port = probe_socket.getsockname()[1]
    options = (
        f"--host 127.0.0.1 --port {port} -c {CONTEXT} -np 1 -t 1 --offline --api-key {KEY} --embeddings --pooling mean"
    )
    with subprocess.Popen([program, "-m", model, *options.split()], stderr=subprocess.DEVNULL) as process:
        try:
            while not is_server_ready(f"http://127.0.0.1:{port}/health"):
                assert process.poll() is None, "llama-server did not start"
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            process.kill()


def is_server_ready(url):
    try:
        with urlopen(url):
            return True
    except URLError:
        return False


def create_generator(model, keys=KEYS, **changes):
    settings = Settings(models={"generator_a": replace(model, **changes)})
    return LiveServiceFactory(settings, keys).create_generator("generator_a", GLOSSARY)


def build_questions(count, definition=""):
    return [GenerationQuery(PromptConcept(str(n), WORDS[n % len(WORDS)], definition), "de") for n in range(count)]


def check_json_modes(model):
    for mode in ("schema", "object"):
        service = create_generator(model, json_mode=mode)
        completion = service.chat.create_completion(service.build_prompt(build_questions(1)))
        assert 0 < completion.usage[0] <= service.estimate_prompt_tokens(build_questions(1)), completion
        if mode == "schema":  # llama.cpp accepts "object" but does not enforce it.
            assert list(_decode_partial_json(completion, service.task.schema)) == list(
                service.task.schema["properties"]
            )


def check_truncated_response(model):
    reply = create_generator(model, max_output=3).send_request(build_questions(2))
    assert (reply.failure, reply.answers) == ("cut_off", {}), reply


def check_context_overflow(model):
    long_questions = build_questions(20, "a thing that people meet with on most days of the year, " * 12)
    reply = create_generator(model).send_request(long_questions)
    assert reply.failure == "cut_off", reply
    assert "context size" in reply.message, reply
    limited_service = create_generator(model, context=CONTEXT, max_output=None)
    largest_request = [long_questions[n] for n in max(limited_service.partition_questions(long_questions), key=len)]
    prompt = limited_service.build_prompt(largest_request)
    completion = create_generator(model).chat.create_completion(
        type(prompt)(prompt.instructions, prompt.data, prompt.schema, 1)
    )
    assert completion.usage[0] + prompt.max_tokens <= CONTEXT, completion


def check_invalid_key(model):
    try:
        create_generator(model, {"LLAMA_KEY": "wrong"}).send_request(build_questions(1))
    except FatalError as error:
        error_message = str(error)
    else:
        error_message = "it was let in"
    assert "refused the key" in error_message, error_message


def build_settings(model):
    roles = ("generator_a", "generator_b", "back_translator", "judge", "embedder")
    return Settings(models={role: replace(model, model=role) for role in roles})


def check_doctor_command(model):
    results = list(run_health_checks(build_settings(model), KEYS, GLOSSARY, 0.01))
    for result in results:
        print(f"  {result.state} {result.subject}: {result.detail}")
    assert not any("HTTP" in result.detail for result in results)
    assert next(result.state for result in results if result.subject == "embedder") == "ok"


def check_fill_command(model):
    with Client(":memory:", settings=build_settings(model)) as client:
        report = client.fill(WORDS, to="de", source="en")
        forms = {concept.term: [form.text for form in concept.slots["de"].forms] for concept in client.termbase}
    print(f"  {report.outcome}. {report.message} Served: {forms}")
    assert "HTTP" not in report.message


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--server", default="llama-server")
    parser.add_argument("--verbose", action="store_true")
    arguments = parser.parse_args()
    use_dummy_credentials()
    os.environ.update(KEYS)
    socket_allow_hosts(["127.0.0.1"])
    logging.basicConfig(format="    %(message)s")
    logging.getLogger("termgate").setLevel(logging.DEBUG if arguments.verbose else logging.WARNING)
    with run_llama_server(arguments.server, arguments.model) as url:
        model = ModelSettings(provider="openai", model="m", base_url=url, key_env="LLAMA_KEY", max_output=60)
        for check in (
            check_invalid_key,
            check_json_modes,
            check_truncated_response,
            check_context_overflow,
            check_doctor_command,
            check_fill_command,
        ):
            print(check.__name__.removeprefix("check_"), flush=True)
            check(model)
    print("All passed.")


if __name__ == "__main__":
    main()
