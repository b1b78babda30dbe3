"""termgate's time and memory overhead in a run: in-process providers, SQLite on disk, `strict`, 11 languages.

python -m benchmarks.overhead [CONCEPTS:DIMENSIONS ...]

Terms are two to four synthetic words, and translations transliterate them into each language's script. The generators
differ on 10% of slots, and 35% of back-translations are a paraphrase or another concept. A text's vector is the sum of
its word vectors, so terms that share words are similar. The time covers adding, embedding and indexing the terms, the
run, and the providers' work. Each size is measured in a new process.
"""

import gc
import multiprocessing
import random
import resource
import sys
import tempfile
import time
import zlib
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np

from termgate.cli.output import print_table
from termgate.importing.planning import add_entries
from termgate.model import GeneratorResponse, Glossary, JudgeVerdict, Role, TermForm
from termgate.pipeline import local_runner
from termgate.pipeline.run_records import RunRequest
from termgate.pipeline.stages import PipelineContext, source_vectors
from termgate.pipeline.stages.embedding_distances import build_vector_matrix
from termgate.providers import base
from termgate.providers.dispatch.budget import BudgetLedger, RunBudget
from termgate.providers.dispatch.request_dispatcher import RequestDispatcher
from termgate.termbase.entries import GlossaryEntry
from termgate.workspace import Workspace

LETTERS = "bdfgklmnprstvzaeiou"
SCRIPTS = {
    "ar": "بتثجحخدذرزسشصضطظعغف",
    "de": "tsrpnmlkgfdbzväeöiü",
    "es": "dbgflknmrptszvéoáíu",
    "id": "gkbdfmlpnsrvtzeaoui",
    "ja": "カキクケコサシスセソタチツテトナニヌネ",
    "ko": "가나다라마바사아자차카타파하거너더러머",
    "ru": "бдфгклмнпрствзаеиоу",
    "th": "กขคงจฉชซดตถทนบปผพฟม",
    "vi": "kgdbmflnsptrzvăêịộư",
    "zh-Hans": "皮肤激光治疗手术注射脂肪面部眼鼻唇发体",
    "zh-Hant": "皮膚激光治療手術注射脂肪面部眼鼻唇髮體",
}
TO_SCRIPT = {tag: str.maketrans(LETTERS, letters) for tag, letters in SCRIPTS.items()}
FROM_SCRIPT = {tag: str.maketrans(letters, LETTERS) for tag, letters in SCRIPTS.items()}


class OverheadMeasurement(NamedTuple):
    slots_per_second: float
    peak_mb: float
    judged: float
    recall: float
    """The recall of the nearest-concept search, relative to an exact search."""


class _InProcessService[Q, A]:
    prompt_version = ""

    def __init__(self, model: str, answer: Callable[[Q], A]) -> None:
        self.model, self.answer = model, answer

    def partition_questions(self, questions: Sequence[Q]) -> list[list[int]]:
        return [list(range(len(questions)))]

    def estimate_cost(self, questions: Sequence[Q]) -> float:
        return 1e-9 * len(questions)

    def estimate_max_cost(self, questions: Sequence[Q]) -> float:
        return 2 * self.estimate_cost(questions)

    def send_request(self, questions: Sequence[Q]) -> base.ProviderResponse[A]:
        return base.ProviderResponse(
            dict(enumerate(map(self.answer, questions))), self.model, self.estimate_cost(questions)
        )


class SyntheticProviders:
    def __init__(self, concepts: int, dimensions: int) -> None:
        rng = random.Random(0)
        syllables = [consonant + vowel for consonant in LETTERS[:14] for vowel in LETTERS[14:]]
        self.words = sorted({"".join(rng.choices(syllables, k=rng.randint(2, 4))) for _ in range(5000)})
        terms: dict[str, None] = {}
        while len(terms) < concepts:
            terms[" ".join(rng.sample(self.words, rng.randint(2, 4)))] = None
        self.terms = list(terms)
        table = np.random.default_rng(0).standard_normal((len(self.words), dimensions), np.float32)
        self.vectors = dict(zip(self.words, table, strict=True))
        self.table = table

    def has_role(self, role: Role) -> bool:
        return True

    def get_model_name(self, role: Role) -> str:
        return role

    def validate_configuration(
        self, glossary: Glossary, languages: Sequence[str], *, keys: bool = True, generating: bool = True
    ) -> None:
        """Synthetic providers need no validation."""

    def create_generator(self, role: Role, glossary: Glossary) -> base.Generator:
        def generate_answer(question: base.GenerationQuery) -> GeneratorResponse:
            term = question.subject.term
            differs = role == "generator_b" and zlib.crc32((term + question.language).encode()) % 10 == 0
            return GeneratorResponse((term + "ta" * differs).translate(TO_SCRIPT[question.language]))

        return _InProcessService(role, generate_answer)

    def create_back_translator(self, glossary: Glossary) -> base.BackTranslator:
        return _InProcessService(
            "back_translator",
            lambda q: self.simulate_back_translation(q.form.translate(FROM_SCRIPT[q.language]), q.language),
        )

    def simulate_back_translation(self, term: str, language: str) -> str:
        checksum = zlib.crc32((language + term).encode())
        if checksum % 100 >= 35:
            return term
        start = self.terms[checksum % len(self.terms)] if checksum % 100 < 5 else term
        return f"{start.partition(' ')[2]} {self.words[checksum % len(self.words)]}"

    def create_judge(self, glossary: Glossary) -> base.Judge:
        return _InProcessService("judge", lambda question: JudgeVerdict(len(question.form) % 20 > 0))

    def create_embedder(self) -> base.Embedder:
        return _InProcessService("embedder", self.embed_text)

    def embed_text(self, text: str) -> base.Vector:
        rows = [
            self.vectors[word] if word in self.vectors else self.table[zlib.crc32(word.encode()) % len(self.table)]
            for word in text.split()
        ]
        total = sum(rows[1:], rows[0])
        return bytes((total / float(total @ total) ** 0.5).astype("<f2").tobytes())


def _measure_recall(context: PipelineContext, providers: SyntheticProviders) -> float:
    queries = [
        text for term in providers.terms[:1000] if (text := providers.simulate_back_translation(term, "de")) != term
    ]
    vectors = [providers.embed_text(text) for text in queries]
    exact_similarities = np.zeros(len(queries), np.float32)
    for start in range(0, len(providers.terms), 5000):
        chunk = build_vector_matrix([providers.embed_text(term) for term in providers.terms[start : start + 5000]])
        exact_similarities = np.maximum(exact_similarities, (build_vector_matrix(vectors) @ chunk.T).max(axis=1))
    dispatcher = RequestDispatcher(
        RunBudget(context.termbase.get_table("ledgers", BudgetLedger), "recall").open_ledger(1)
    )
    embedder = providers.create_embedder()
    search = source_vectors.load_vector_index(
        context.termbase, embedder, source_vectors.update_vector_index(context.termbase, embedder, dispatcher)
    )
    search_similarities = np.array(
        [1 - nearest[1] if nearest else 0 for nearest in search.find_nearest_concepts(vectors)]
    )
    return float((search_similarities > exact_similarities - 0.002).mean())


def measure_in_process(concepts: int, dimensions: int) -> OverheadMeasurement:
    gc.set_threshold(100_000, 20, 100)  # As the command line sets it.
    providers = SyntheticProviders(concepts, dimensions)
    with tempfile.TemporaryDirectory() as directory:
        workspace = Workspace(Path(directory) / "termgate.db")
        start_time = time.perf_counter()
        termbase = workspace.save_termbase(workspace.draft_termbase("en", list(SCRIPTS)))
        add_entries(termbase, (GlossaryEntry([TermForm(term, origin="imported")]) for term in providers.terms))
        context = PipelineContext(termbase, providers, workspace.settings)
        report = local_runner.run_locally(context, RunRequest(policy="strict"))
        seconds, peak = time.perf_counter() - start_time, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        total = report.total
        if report.outcome != "complete" or total.slot_count - total.unanswered != concepts * len(SCRIPTS):
            sys.exit(f"The run did not decide every slot: {report.outcome} {report.message}")
        return OverheadMeasurement(
            total.slot_count / seconds, peak, total.judged / total.slot_count, _measure_recall(context, providers)
        )


def measure_in_subprocess(concepts: int, dimensions: int) -> OverheadMeasurement:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(measure_in_process, concepts, dimensions).result()


def main() -> None:
    rows = []
    for size in sys.argv[1:] or ["2000:384"]:
        concepts, dimensions = map(int, size.split(":"))
        rate, peak, judged, recall = measure_in_subprocess(concepts, dimensions)
        rows.append([concepts, dimensions, round(rate), round(peak), f"{judged:.0%}", f"{recall:.1%}"])
    print_table(["Concepts", "Dimensions", "Slots a second", "Peak MB", "To the judge", "Rival recall"], rows)


if __name__ == "__main__":
    main()
