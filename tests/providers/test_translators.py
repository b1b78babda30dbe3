import pytest

from termgate.languages import vendor_codes
from termgate.providers.base import BackTranslationQuery, FatalError, TransientError
from termgate.providers.deepl import get_base_url
from termgate.providers.service_factory import LiveServiceFactory
from termgate.settings import ModelSettings
from tests.fakes import KEY
from tests.providers.question_builders import GLOSSARY, build_generation_queries, has_expected_answers

FORMS = [BackTranslationQuery(f"term {n}-zh", "zh-Hant") for n in range(3)]


@pytest.fixture(params=["amazon-translate", "deepl"])
def service_factory(request, fake_vendors):
    model = fake_vendors.deepl_settings if request.param == "deepl" else ModelSettings(provider=request.param)
    return LiveServiceFactory(fake_vendors.build_settings(back_translator=model, generator_a=model))


def test_back_translations_share_request_and_are_billed_per_character(service_factory, fake_vendors):
    service = service_factory.create_back_translator(GLOSSARY)
    reply = service.send_request(FORMS)
    (call,) = fake_vendors.log
    assert reply.answers == {0: "term 0", 1: "term 1", 2: "term 2"}
    price = {"deepl": 25, "amazon-translate": 15}[service.model]
    assert reply.cost == service.estimate_max_cost(FORMS) == pytest.approx(call.characters * price / 1e6)
    assert {"zh-TW", "en"} <= {*map(str, call.body.values())} or {"ZH", "EN-US"} <= {*map(str, call.body.values())}


def test_partitioning_groups_by_language_within_limits(service_factory):
    questions = [BackTranslationQuery("ก" * 250, "th")] * 60 + FORMS
    requests = service_factory.create_back_translator(GLOSSARY).partition_questions(questions)
    assert sorted(n for request in requests for n in request) == list(range(63))
    assert requests[-1] == [60, 61, 62]
    assert (
        max(map(len, requests))
        == {"deepl": 50, "amazon-translate": 13}[service_factory.get_model_name("back_translator")]
    )


@pytest.mark.parametrize("fault", ["missing", "extra"])
def test_line_count_mismatch_discards_response(service_factory, fake_vendors, fault):
    fake_vendors.inject_fault(fault)
    reply = service_factory.create_back_translator(GLOSSARY).send_request(FORMS)
    assert (reply.answers, reply.failure) == ({}, "cut_off")
    assert reply.cost > 0


def test_machine_translator_supports_generator_role(service_factory):
    questions = build_generation_queries(3, ["de"])
    reply = service_factory.create_generator("generator_a", GLOSSARY).send_request(questions)
    assert len(reply.answers) == 3
    assert has_expected_answers(questions, reply)


@pytest.mark.parametrize(
    ("fault", "error_type", "flag"),
    [
        ("throttle", TransientError, "throttled"),
        ("server_error", TransientError, None),
        ("dropped", TransientError, "billed"),
        ("unauthorised", FatalError, None),
        ("billing", FatalError, None),
    ],
)
def test_translator_errors_map_to_exception_types(service_factory, fake_vendors, fault, error_type, flag):
    fake_vendors.inject_fault(fault)
    with pytest.raises(error_type, match=r"^(DeepL|Amazon Translate) ") as exc_info:
        service_factory.create_back_translator(GLOSSARY).send_request(FORMS)
    assert {name for name in ("throttled", "billed") if getattr(exc_info.value, name, False)} == {flag} - {None}
    assert len(fake_vendors.log) == 1


def test_deepl_auth_header_and_base_url_depend_on_key(fake_vendors):
    LiveServiceFactory(fake_vendors.build_settings(back_translator=fake_vendors.deepl_settings)).create_back_translator(
        GLOSSARY
    ).send_request(FORMS)
    assert fake_vendors.log[0].headers["authorization"] == f"DeepL-Auth-Key {KEY}"
    assert (get_base_url("abc:fx"), get_base_url("abc")) == ("https://api-free.deepl.com", "https://api.deepl.com")


@pytest.mark.parametrize(
    ("tag", "amazon", "source", "target"),
    [
        ("de-CH", "de", "DE", "DE-CH"),
        ("de-AT", "de", "DE", "DE"),
        ("fr-CH", "fr", "FR", "FR"),
        ("zh-Hans", "zh", "ZH", "ZH-HANS"),
        ("zh-Hant-HK", "zh-TW", "ZH", "ZH-HANT"),
        ("zh-Hans-HK", "zh", "ZH", "ZH-HANS"),
        ("pt", "pt", "PT", "PT-BR"),
        ("pt-BR", "pt", "PT", "PT-BR"),
        ("pt-PT", "pt-PT", "PT", "PT-PT"),
        ("en-GB", "en", "EN", "EN-GB"),
        ("es-419", "es-MX", "ES", "ES-419"),
        ("fr-CA", "fr-CA", "FR", "FR-CA"),
        ("nb", "no", "NB", "NB"),
        ("fil", "tl", "TL", "TL"),
        ("tlh", None, None, None),
    ],
)
def test_language_tags_map_to_vendor_codes(tag, amazon, source, target):
    assert (
        vendor_codes.to_amazon_code(tag),
        vendor_codes.to_deepl_source_code(tag),
        vendor_codes.to_deepl_target_code(tag),
    ) == (
        amazon,
        source,
        target,
    )
