"""Tests of the direction configuration per model family. Inference needs torch, so it is not tested."""

from types import SimpleNamespace as Fake

import pytest

from termgate.errors import InputError
from termgate.providers.local import DirectionConfig, resolve_direction

T5 = Fake(model_type="t5", is_gated_act=False), None
FLAN = Fake(model_type="t5", is_gated_act=True), None
MARIAN = Fake(model_type="marian"), Fake(source_lang="de", target_lang="eng", supported_language_codes=[])
M2M_IDS, NLLB_IDS = {"en": 1, "zh": 2}, {"eng_Latn": 1, "zho_Hant": 2, "kor_Hang": 3, "arb_Arab": 4}
M2M = Fake(model_type="m2m_100"), Fake(lang_code_to_id=M2M_IDS, get_lang_id=M2M_IDS.get)
NLLB = (
    Fake(model_type="m2m_100"),
    Fake(unk_token_id=0, convert_tokens_to_ids=lambda codes: [NLLB_IDS.get(code, 0) for code in codes]),
)


@pytest.mark.parametrize(
    ("model", "source", "target", "expected"),
    [
        (T5, "en", "de-AT", DirectionConfig("translate English to German: {}")),
        (T5, "de", "en", None),
        (FLAN, "de", "en", DirectionConfig("Translate to English: {}")),
        (FLAN, "en", "ja", None),
        (MARIAN, "de", "en", DirectionConfig()),
        (MARIAN, "en", "de", None),
        (M2M, "en", "zh-Hans", DirectionConfig(source_code="en", first_token=2)),
        (M2M, "en", "de", None),
        (NLLB, "zh-Hant", "ko", DirectionConfig(source_code="zho_Hant", first_token=3)),
        (NLLB, "ar", "en", DirectionConfig(source_code="arb_Arab", first_token=1)),
        (NLLB, "en", "de", None),
    ],
)
def test_resolve_direction_per_model_family(model, source, target, expected):
    assert resolve_direction(*model, source, target) == expected


def test_unsupported_model_type_raises_input_error():
    with pytest.raises(InputError, match="gpt2 is not"):
        resolve_direction(Fake(model_type="gpt2", name_or_path="gpt2"), None, "en", "de")
