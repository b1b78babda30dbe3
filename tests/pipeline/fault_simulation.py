"""A seeded fault injection simulation: two overlapping runs interleaved in one thread, with concurrent user edits.

A stage crashes before or after any write, and is then retried, as Step Functions would do, or abandoned.
"""

import random
from collections import Counter

from termgate.editing import apply_term_correction
from termgate.gate.active_translations import get_active_translations
from termgate.pipeline import stages
from termgate.pipeline.run_records import RunRequest, TermInput
from termgate.providers.base import PROBE_TERM, TransientError
from termgate.providers.dispatch.budget import BudgetLedger
from termgate.providers.dispatch.response_cache import ResponseCache, build_cache_key
from termgate.providers.rate_limits import RateLimit, TokenCounts
from termgate.storage.table import encode
from termgate.termbase import Termbase
from termgate.termbase.index import compute_digest
from tests.glossary_factory import create_glossary
from tests.pipeline.scripted_providers import ScriptedBatchService, ScriptedProviders, create_test_context

TERMS = ["scar", "mole", "rash", "wart", "nose job", "rhinoplasty", "Click here"]
LANGUAGES = ["de", "fr"]
FORMS = {"mole": "Falsch", "rash": ("Ausschlag", "Exanthem"), "Click here": None}
FORMS |= dict.fromkeys(["nose job", "rhinoplasty"], "Nasen-OP")


class SimulatedCrash(BaseException):
    pass


class CrashingStore:
    """A store proxy that raises SimulatedCrash around a write. A multi-item write may be partly applied, as on
    DynamoDB.
    """

    def __init__(self, store, rng):
        self.store, self.rng, self.crash_probability = store, rng, 0.0

    def __getattr__(self, name):
        call = getattr(self.store, name)
        if name not in ("put", "compare_and_swap", "delete", "write_blob", "delete_blobs"):
            return call

        def write_or_crash(*arguments, **options):
            if self.rng.random() >= self.crash_probability:
                return call(*arguments, **options)
            crash_point = self.rng.choice(["before", "during", "after"])
            if crash_point == "during" and name in ("put", "compare_and_swap"):
                call(arguments[0], [item for item in arguments[1] if self.rng.random() < 0.5], **options)
            elif crash_point == "after":
                call(*arguments, **options)
            raise SimulatedCrash

        return write_or_crash


class LongReplyService(ScriptedBatchService):
    """Reports long replies, so that its requests are split, and merged again if its rate limit is low."""

    @property
    def rate_limit(self):
        return self.providers.rate

    def connect(self):
        pass

    def estimate_output_tokens(self, questions):
        return 5000 * len(questions)

    def estimate_total_tokens(self, questions):
        return TokenCounts(self.estimate_output_tokens(questions))


class LongReplyProviders(ScriptedProviders):
    rate = None

    def create_generator(self, role, glossary):
        return LongReplyService(self, role)

    def create_judge(self, glossary):
        return LongReplyService(self, "judge")


class FaultSimulation:
    def __init__(self, store, seed):
        self.rng = random.Random(seed)
        self.termbase = create_glossary(store, targets=LANGUAGES, name=f"seed-{seed}")
        self.crashing_store = CrashingStore(store, self.rng)
        providers_class = LongReplyProviders if seed % 2 else ScriptedProviders
        self.providers = providers_class(
            forms=FORMS, rejected_texts=["Falsch"], missing_roles=["embedder"] * (seed % 4 > 0)
        )
        self.providers.rate = RateLimit(tokens=1000) if seed % 3 == 0 else None
        self.providers.on_reply = self.inject_fault
        self.fault_probability, self.crash_probability = (
            self.rng.choice([0, 0.1, 0.3]),
            self.rng.choice([0.02, 0.08, 0.2]),
        )
        self.overrides, self.accepted, self.reports, self.duplicate_requests = {}, {}, [], []
        self.budget, self.crash_count = self.rng.choice([0.4, 3.0, 3.0]), 0

    def inject_fault(self, role, questions, reply):
        self.detect_duplicate_requests(role, questions)
        if self.rng.random() >= self.fault_probability:
            return
        match self.rng.choice(["429", "529", "timeout", "refusal", "cut_off"]):
            case "429":
                raise TransientError("429", throttled=True, retry_after=1)
            case "529":
                raise TransientError("529")
            case "timeout":
                raise TransientError("timeout", billed=True)
            case "refusal":
                reply.answers, reply.failure = {}, "refused"
            case "cut_off":
                reply.answers, reply.failure = dict(list(reply.answers.items())[: len(questions) // 2]), "cut_off"

    def detect_duplicate_requests(self, role, questions):
        """Record each question that is sent although the store has its response for this attempt."""
        for question in questions:
            if role == "back_translator":
                key = compute_digest("back_translator 1", question.form, question.language)
                stored = self.termbase.store.get(self.termbase.get_collection_name("backs"), [key])
            elif role == "embedder":
                stored = self.termbase.store.get(
                    self.termbase.get_collection_name("vectors"), [f"embedder 1:{compute_digest(question)}"]
                )
            elif question.subject.term == PROBE_TERM:
                stored = False
            else:
                slot = self.termbase.get_concepts([question.subject.id])[question.subject.id].slots[question.language]
                turn = slot.turn - (slot.attempts if role == "judge" else 0)
                cache_key = build_cache_key(
                    question.subject.id, "", turn, role, self.providers.create_generator(role, None), question
                )
                cached_responses = ResponseCache(self.termbase).table.get(cache_key.item_key) or {}
                stored = any(
                    p.fingerprint == cache_key.fingerprint and p.has_response for p in cached_responses.values()
                )
            if stored:
                self.duplicate_requests.append((role, encode(question)))

    def invoke_stage(self, stage, *arguments, max_attempts=3, **options):
        """Call `stage`, retrying after crashes. Return None if every attempt crashed."""
        for _ in range(max_attempts):
            stage_context = create_test_context(
                Termbase(self.crashing_store, self.termbase.glossary), self.providers, batch_size=3
            )
            self.crashing_store.crash_probability = self.crash_probability
            try:
                result = stage(stage_context, *arguments, **options)
                return stage(stage_context, *arguments, **options) if self.rng.random() < 0.1 else result
            except SimulatedCrash:
                self.crash_count += 1
        return None

    def simulate_execution(self, name, batch_api):
        """Simulate the state machine, yielding between steps."""
        request = RunRequest(
            id=name, terms=[TermInput(term) for term in TERMS], budget=self.budget, batch_api=batch_api
        )
        self.invoke_stage(stages.start_run, request, name, max_attempts=1000)
        wave = 0
        while not (
            plan := self.invoke_stage(
                stages.run_plan_stage, name, wave, capacity=2, execution_limit=2, max_attempts=1000
            )
        ).report:
            wave = plan.wave
            yield from self.interleave_generators([self.simulate_batch(batch) for batch in plan.batches])
            yield
        self.reports.append(plan.report)

    def simulate_batch(self, batch):
        steps = [(stages.run_generate_stage, "generator_a"), (stages.run_generate_stage, "generator_b")]
        self.rng.shuffle(steps)
        steps = [
            (stages.run_prepare_stage,),
            *steps,
            (stages.run_agree_stage,),
            (stages.run_back_translate_stage,),
            (stages.run_judge_stage,),
            (stages.run_commit_stage,),
        ]
        completed_steps = []
        while steps:
            stage, *role = step = steps.pop(0)
            yield
            if completed_steps and self.rng.random() < 0.05:  # A duplicate invocation that arrives late.
                repeated_stage, *repeated_role = self.rng.choice(completed_steps)
                self.invoke_stage(repeated_stage, batch, *repeated_role, max_attempts=1)
            result = self.invoke_stage(stage, batch, *role)
            completed_steps.append(step)
            if result is None or (result == "pending" and stage is not stages.run_generate_stage):
                return
            if result == "judge_again":
                steps = [(stages.run_judge_stage,), (stages.run_commit_stage,)]

    def interleave_generators(self, threads):
        while threads:
            thread = self.rng.choice(threads)
            try:
                yield next(thread)
            except StopIteration:
                threads.remove(thread)

    def simulate_user_edit(self):
        for _ in range(self.rng.randrange(30)):
            yield
        term, language = self.rng.choice(TERMS), self.rng.choice(LANGUAGES)
        if any(concept.term == term for concept in self.termbase):
            apply_term_correction(self.termbase, term, language, "override", [f"Eigen {term}"], actor="person")
            self.overrides[term, language] = f"Eigen {term}"

    def run_simulation(self):
        runs = [self.simulate_execution(name, self.rng.random() < 0.3) for name in ("one", "two")]
        for step, _ in enumerate(
            self.interleave_generators([*runs, self.simulate_user_edit(), self.simulate_user_edit()])
        ):
            assert step < 5000, "the runs do not end"
            if step % 4 == 0:
                self.assert_no_data_loss()
        self.assert_no_data_loss()
        self.assert_final_state()
        return self

    def assert_no_data_loss(self):
        for concept in self.termbase:
            for language, slot in concept.slots.items():
                slot_key, machine_texts = (
                    (concept.term, language),
                    [form.text for form in slot.forms if not form.is_approved],
                )
                if slot_key in self.overrides:
                    assert get_active_translations(concept, language).preferred.text == self.overrides[slot_key]
                if machine_texts or slot_key in self.accepted:
                    assert machine_texts == self.accepted.setdefault(slot_key, machine_texts)

    def assert_final_state(self):
        assert not self.duplicate_requests
        attempts_by_run = Counter()
        for concept in self.termbase:
            assert not concept.leases
            decisions = [decision for decision in self.termbase.list_decisions(concept) if decision.evidence]
            for language, slot in concept.slots.items():
                language_decisions = [decision for decision in decisions if decision.language == language]
                drops = [decision.attempt for decision in language_decisions if decision.action == "dropped"]
                assert drops == list(range(1, slot.attempts + 1))
                assert len({decision.who for decision in language_decisions}) == len(language_decisions), (
                    "one run made two attempts"
                )
                assert sum(decision.action == "accepted" for decision in language_decisions) == (
                    (concept.term, language) in self.accepted
                )
                attempts_by_run.update(decision.who for decision in language_decisions)
        for language in LANGUAGES:
            sharing_concepts = [c for c in self.termbase if "Nasen-OP" in self.accepted.get((c.term, language), [])]
            overridden = any((concept.term, language) in self.overrides for concept in sharing_concepts)
            assert (
                len(sharing_concepts) < 2
                or overridden
                or any(concept.slots[language].linked for concept in sharing_concepts)
            )
        for report in self.reports:
            ledger = self.termbase.get_table("ledgers", BudgetLedger).get(report.run)
            assert ledger.total_cost + ledger.unconfirmed <= self.budget + 1e-9
            assert not ledger.held
            assert (report.outcome == "complete") <= (report.failed_batches == 0)
            if not report.failed_batches:
                assert report.total.slot_count - report.total.unanswered >= attempts_by_run[report.run]
