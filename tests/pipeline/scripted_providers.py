"""In-process fake providers with scripted responses and faults. Each question costs $0.01."""

import hashlib
from collections import defaultdict

import numpy as np

from termgate.model import GeneratorResponse, JudgeVerdict
from termgate.pipeline import local_runner
from termgate.pipeline.run_records import RunRequest
from termgate.pipeline.stages import PipelineContext
from termgate.providers.base import ProviderResponse
from termgate.providers.dispatch.request_dispatcher import ExecutionLimits
from termgate.settings import RunSettings, Settings

PRICE_PER_QUESTION = 0.01


def build_fake_vector(text):
    numbers = np.frombuffer(hashlib.sha512(text.encode()).digest(), np.int8).astype(float)
    return (numbers / np.linalg.norm(numbers)).astype("<f2").tobytes()


class ScriptedService:
    prompt_version = "1"

    def __init__(self, providers, role):
        self.providers, self.role, self.model = providers, role, providers.get_model_name(role)

    def partition_questions(self, questions):
        return [list(range(index, min(index + 20, len(questions)))) for index in range(0, len(questions), 20)]

    def estimate_cost(self, questions):
        return PRICE_PER_QUESTION * len(questions)

    def estimate_max_cost(self, questions):
        return 2 * PRICE_PER_QUESTION * len(questions)

    def send_request(self, questions):
        reply = ProviderResponse({}, f"{self.model}-snapshot", self.estimate_cost(questions))
        reply.answers = {
            index: self.providers.build_response(self.role, question) for index, question in enumerate(questions)
        }
        self.providers.on_reply(self.role, questions, reply)
        self.providers.billed_cost += reply.cost
        self.providers.questions_by_role[self.role] += [questions[index] for index in reply.answers]
        return reply


class ScriptedBatchService(ScriptedService):
    batch_price_factor = 0.5

    def submit_batch(self, tag, requests):
        self.providers.jobs.append(
            {"tag": tag, "polls": 0, "replies": [self.send_request(request) for request in requests]}
        )
        return str(len(self.providers.jobs) - 1)

    def recover_batch(self, tag, requests, since):
        return next((str(index) for index, job in enumerate(self.providers.jobs) if job["tag"] == tag), None)

    def collect_batch(self, job_id, tag, requests):
        job_id = self.providers.jobs[int(job_id)]
        job_id["polls"] += 1
        if job_id["polls"] <= self.providers.pending_poll_count:
            return None
        return [
            None if self.providers.expire_jobs else ProviderResponse(r.answers, r.model, r.cost / 2)
            for r in job_id["replies"]
        ]


class ScriptedProviders:
    """By default both generators return the reversed term plus the language tag, which back-translates to the term."""

    def __init__(self, *, forms=None, back_translations=None, rejected_texts=(), missing_roles=(), embedder="embedder"):
        self.forms, self.back_translations, self.rejected_texts, self.missing_roles = (
            forms or {},
            back_translations or {},
            rejected_texts,
            missing_roles,
        )
        self.embedder_name = embedder
        self.questions_by_role, self.billed_cost = defaultdict(list), 0.0
        self.jobs, self.pending_poll_count, self.expire_jobs = [], 1, False
        self.on_reply = lambda role, questions, reply: None
        """A hook that may raise or modify the reply."""

    def build_response(self, role, question):
        if role == "embedder":
            return build_fake_vector(question)
        if role == "back_translator":
            return self.back_translations.get(question.form, question.form.removesuffix(question.language)[::-1])
        if role == "judge":
            return JudgeVerdict(
                question.form not in self.rejected_texts and question.subject.term not in self.rejected_texts, "so"
            )
        scripted_text = self.forms.get(question.subject.term, question.subject.term[::-1] + question.language)
        text = scripted_text[role == "generator_b"] if isinstance(scripted_text, tuple) else scripted_text
        return GeneratorResponse(noise=True) if text is None else GeneratorResponse(text)

    def has_role(self, role):
        return role not in self.missing_roles

    def get_model_name(self, role):
        return "" if not self.has_role(role) else self.embedder_name if role == "embedder" else role

    def validate_configuration(self, glossary, languages, *, keys=True, generating=True):
        pass

    def create_generator(self, role, glossary):
        return ScriptedBatchService(self, role)

    def create_back_translator(self, glossary):
        return ScriptedService(self, "back_translator")

    def create_judge(self, glossary):
        return ScriptedBatchService(self, "judge") if self.has_role("judge") else None

    def create_embedder(self):
        return ScriptedService(self, "embedder") if self.has_role("embedder") else None


def create_test_context(termbase, providers, **run):
    return PipelineContext(termbase, providers, Settings(run=RunSettings(**run)), ExecutionLimits(time_scale=0))


def run_scripted_fill(termbase, providers, *, batch_size=25, concurrency=4, **request):
    pipeline_context = create_test_context(termbase, providers, batch_size=batch_size, concurrency=concurrency)
    return local_runner.run_locally(pipeline_context, RunRequest(**{"budget": 1000} | request))
