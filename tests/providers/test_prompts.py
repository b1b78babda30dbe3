import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from termgate.model import GeneratorResponse, Glossary, JudgeVerdict
from termgate.providers.base import BackTranslationQuery, GenerationQuery, JudgeQuery, PromptConcept
from termgate.providers.chat import Completion
from termgate.providers.prompts.back_translate import BackTranslationTask
from termgate.providers.prompts.generate import GenerationTask
from termgate.providers.prompts.judge import JudgeTask
from termgate.providers.service_factory import LiveServiceFactory
from termgate.settings import ModelSettings
from tests.fakes import GENERATOR_A, FakeVendors
from tests.providers.question_builders import GLOSSARY, build_generation_queries

JUDGE_QUERIES = [JudgeQuery(PromptConcept("c", "scar"), "de", "Narbe")]
FORMS = st.text('ab "\\,]}皮😀', min_size=1).map(str.strip).filter(bool)
JSON = st.recursive(
    st.none() | st.integers(0, 2) | st.sampled_from(["1", "de x", "1 yes de", "1 no", "!noise", ""]),
    lambda inner: st.lists(inner) | st.dictionaries(st.just("items"), inner),
)


def create_generator(glossary=GLOSSARY, **roles):
    return LiveServiceFactory(FakeVendors.build_settings(**roles), {}).create_generator("generator_a", glossary)


@given(st.lists(FORMS, min_size=4, max_size=4), st.booleans(), st.data())
def test_truncated_response_never_yields_partial_translation(forms, escaped, data):
    rows = [[str(n + 1), f"de {forms[2 * n]}", f"ja {forms[2 * n + 1]}"] for n in range(2)]
    text = json.dumps({"items": rows}, ensure_ascii=escaped)
    truncated_text = text[: data.draw(st.integers(0, len(text)))]
    answers = (
        create_generator()
        .parse_completion(build_generation_queries(2), Completion(truncated_text, "m", None, "cut_off"))
        .answers
    )
    complete_indexes = [
        n for n in range(4) if json.dumps(rows[n // 2][1 + n % 2], ensure_ascii=escaped) in truncated_text
    ]
    assert all(answer == GeneratorResponse(forms[n]) for n, answer in answers.items())
    assert len(set(forms)) < 4 or list(answers) == complete_indexes


@given(JSON)
def test_parsers_accept_arbitrary_json(reply):
    for task, questions in (
        (GenerationTask, build_generation_queries(1)),
        (JudgeTask, JUDGE_QUERIES),
        (BackTranslationTask, [BackTranslationQuery("x", "de")]),
    ):
        assert task(GLOSSARY).parse_response(questions, reply).keys() <= set(range(len(questions)))


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([["1", "ja 皮", "de Haut"]], {0: GeneratorResponse("Haut"), 1: GeneratorResponse("皮")}),
        ([[1, "DE: de novo"], ["1", "ja 皮"]], {0: GeneratorResponse("de novo"), 1: GeneratorResponse("皮")}),
        ([["1", "Haut", "皮"]], {}),
        ([["1", "de ", "fr peau", "ja 皮"]], {1: GeneratorResponse("皮")}),
        ([["1", "de Haut", "de Haut", "ja 皮", "ja 肌"]], {0: GeneratorResponse("Haut")}),
        ([["1", "de !noise", "ja 皮"]], {0: GeneratorResponse(noise=True), 1: GeneratorResponse("皮")}),
        ([["1", "!noise"], ["1", "de Haut"]], {1: GeneratorResponse(noise=True)}),
    ],
)
def test_translations_are_matched_by_id_and_language(rows, expected):
    assert GenerationTask(GLOSSARY).parse_response(build_generation_queries(1), {"items": rows}) == expected


@pytest.mark.parametrize(
    ("item", "verdict"),
    [
        (["1 Yes de."], JudgeVerdict(True)),
        (["1: no de, too broad"], JudgeVerdict(False, "too broad")),
        (["1 no de"], JudgeVerdict(False)),
        (["1 !unclear it defines a wound"], JudgeVerdict(False, "it defines a wound", unclear=True)),
        (["1 yes"], None),
        (["1 yesterday de"], None),
        (["1 yes de, but only in Austria"], None),
        (["1 no de too broad", "1 yes de"], None),
        (["1 yes de2"], None),
        (["11 yes de"], None),
    ],
)
def test_judge_accepts_only_unqualified_yes_with_label(item, verdict):
    assert JudgeTask(GLOSSARY).parse_response(JUDGE_QUERIES, {"items": item}).get(0) == verdict


def test_judge_ranks_by_label_order_and_omits_unlisted_labels():
    questions = [JudgeQuery(PromptConcept("c", "scar"), tag, "x") for tag in ("de", "de", "no", "no", "zh-Hans", "fr")]
    verdicts = JudgeTask(GLOSSARY).parse_response(questions, {"items": ["1 no no2 a wound", "1 yes de2 no de zh-Hans"]})
    accepted_verdict = JudgeVerdict(True)
    assert verdicts == {
        0: JudgeVerdict(True, rank=1),
        1: accepted_verdict,
        2: accepted_verdict,
        3: JudgeVerdict(False, "a wound"),
        4: accepted_verdict,
    }


def test_judge_payload_escapes_back_translation_separator():
    scar = PromptConcept("c", "scar")
    questions = [JudgeQuery(scar, "de", "Narbe ← scar"), JudgeQuery(scar, "zh-Hans", "疤", "mark", "it is odd")]
    [concept_payload] = JudgeTask(GLOSSARY).build_payload(questions)["concepts"]
    assert concept_payload["forms"] == ["de Narbe <- scar", "Hans 疤 ← mark"]
    assert concept_payload["hints"] == {"Hans": {"doubt": "it is odd"}}
    assert JudgeTask(GLOSSARY).parse_response(questions, {"items": ["1 yes Hans"]}) == {1: JudgeVerdict(True)}


def test_json_is_parsed_after_reasoning_text_and_in_code_fence():
    text = '<think>{"items": maybe}</think>\n```json\n{"items": [["1", "de Haut"]]}\n```'
    assert create_generator().parse_completion(build_generation_queries(1), Completion(text, "m", None)).answers == {
        0: GeneratorResponse("Haut")
    }


def test_partitioning_respects_concept_boundaries_and_size_limits():
    by_language = sorted(build_generation_queries(60), key=lambda question: question.language)
    requests = create_generator().partition_questions(by_language)
    assert [len({by_language[n].subject.id for n in request}) for request in requests] == [34, 26]
    assert sorted(n for request in requests for n in request) == list(range(120))
    long_questions = [GenerationQuery(PromptConcept(str(n), "t", "皮" * 5000), "de") for n in range(25)]
    assert max(map(len, create_generator().partition_questions(long_questions))) <= 6


def test_prompt_version_depends_on_all_request_inputs():
    services = [
        create_generator(Glossary("g", "en")),
        create_generator(Glossary("g", "fr")),
        create_generator(Glossary("g", "en", domain="law")),
        create_generator(Glossary("g", "en", style={"de": "Swiss"})),
        create_generator(
            Glossary("g", "en"), generator_a=ModelSettings(provider="openai", model=GENERATOR_A, effort="high")
        ),
    ]
    assert len({service.prompt_version for service in services}) == 5
    assert create_generator(Glossary("other", "en", ["ko"])).prompt_version == services[0].prompt_version
