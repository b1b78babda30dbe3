import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from termgate.languages.normalization import clean_text, is_same_form, is_same_term, make_comparison_key, make_index_key

LANGUAGES = ["ar", "de", "en", "es", "fr", "id", "ja", "ko", "pt", "ru", "th", "tr", "vi", "zh-Hans", "zh-Hant"]

EQUIVALENT_PAIRS = [
    ("ar", "إزالة الشعر", "ازالة الشعر"),
    ("ar", "جِلْد", "جلد"),
    ("ar", "جـــلد", "جلد"),
    ("ar", "فيتامين ب١٢", "فيتامين ب12"),
    ("de", "Skin Booster", "Skinbooster"),
    ("de", "CO₂-Laser", "CO2 Laser"),
    ("de", "HAUTPFLEGE", "Hautpflege"),
    ("en", "follow-up visit", "Follow up visit."),
    ("en", "crow’s feet", "crow's feet"),
    ("en", "Botox®", "botox"),
    ("en", "ＬＡＳＥＲ", "laser"),
    ("en", "COVID-19", "COVID 19"),
    ("es", "¿Depilación láser?", "depilación láser"),
    ("fr", "contour de l’œil", "Contour de l'oeil"),
    ("fr", "« peeling »", "peeling"),
    ("fr", unicodedata.normalize("NFD", "épilation"), "Épilation"),
    ("id", "anak-anak", "Anak anak"),
    ("ja", "ﾚｰｻﾞｰ", "レーザー"),
    ("ja", "にきび", "ニキビ"),
    ("ja", "ケミカル・ピーリング", "ケミカルピーリング"),
    ("ja", "ＣＯ２レーザー", "CO2 レーザー"),
    ("ko", "지방 이식", "지방이식"),
    ("ko", unicodedata.normalize("NFD", "여드름"), "여드름"),
    ("pt", "Pós-operatório", "pós operatório"),
    ("ru", "отёк", "Отек"),
    ("ru", "моло́чная кислота", "молочная кислота"),
    ("th", "น้ำ", "นํ้า"),
    ("th", "เเผล", "แผล"),
    ("th", "ร่อง\u200bแก้ม", "ร่อง แก้ม"),
    ("tr", "İltihap", "iltihap"),
    ("tr", "IŞIK TEDAVİSİ", "ışık tedavisi"),
    ("vi", "trẻ hoá", "trẻ hóa"),
    ("vi", "thuỷ đậu", "Thủy đậu"),
    ("zh-Hans", "激光 脱毛。", "激光脱毛"),
    ("zh-Hans", "维生素Ｂ１２", "维生素B12"),
    ("zh-Hant", "臺灣", "台灣"),
    ("zh-Hant", "裏面", "裡面"),
]
DISTINCT_PAIRS = [
    ("ar", "على", "علي"),
    ("ar", "دَيْن", "دِين"),
    ("ru", "за́мок", "замо́к"),
    ("ar", "كرة", "كره"),
    ("de", "Maße", "Masse"),
    ("de", "schon", "schön"),
    ("en", "C", "C++"),
    ("en", "C++", "C#"),
    ("en", "2.5", "25"),
    ("en", "2.5", "2 5"),
    ("en", "1-2", "12"),
    ("en", "10²", "102"),
    ("en", "1½", "11/2"),
    ("en", "-5", "5"),
    ("en", "Rh-", "Rh"),
    ("en", "Rh+", "Rh-"),
    ("en", ".NET", "NET"),
    ("en", "!=", "="),
    ("en", '12"', "12'"),
    ("en", "5%", "5"),
    ("en", "MW", "mW"),
    ("en", "US", "us"),
    ("en", "5 Pa", "5 pa"),
    ("en", "Mg content", "mg content"),
    ("en", "I/O", "IO"),
    ("es", "año", "ano"),
    ("fr", "côte", "côté"),
    ("id", "anak", "anak-anak"),
    ("ja", "ビル", "ビール"),
    ("ja", "はだ", "はた"),
    ("ja", "バン", "パン"),
    ("ko", "달", "탈"),
    ("pt", "avó", "avô"),
    ("ru", "мой", "мои"),
    ("th", "ไม่", "ไม้"),
    ("th", "ขาว", "ข่าว"),
    ("tr", "kır", "kir"),
    ("tr", "KIRMIZI", "KİRMİZİ"),
    ("vi", "mắt", "mặt"),
    ("vi", "da", "đa"),
    ("zh-Hans", "高血压", "低血压"),
    ("zh-Hant", "頭髮", "頭發"),
]


@pytest.mark.parametrize(("language", "first", "second"), EQUIVALENT_PAIRS)
def test_equivalent_spellings_match(language, first, second):
    assert is_same_form(clean_text(first), clean_text(second), language)
    assert make_index_key(first, language) == make_index_key(second, language)


@pytest.mark.parametrize(("language", "first", "second"), DISTINCT_PAIRS)
def test_distinct_spellings_do_not_match(language, first, second):
    assert not is_same_form(first, second, language)


def test_word_boundary_distinguishes_terms():
    assert not is_same_term("re-sign", "resign", "en")
    assert is_same_term("re-sign", "Re sign", "en")


languages = st.sampled_from(LANGUAGES)
texts = st.text(max_size=20) | st.text("".join(a + b for _, a, b in EQUIVALENT_PAIRS + DISTINCT_PAIRS), max_size=12)


@given(texts)
def test_cleaning_is_idempotent_and_returns_nfc(text):
    assert clean_text(clean_text(text)) == clean_text(text) == unicodedata.normalize("NFC", clean_text(text))


@given(texts, languages)
def test_key_ignores_unicode_composition_and_surrounding_whitespace(text, language):
    assert make_comparison_key(clean_text(f" {unicodedata.normalize('NFD', text)}\t"), language) == make_comparison_key(
        clean_text(text), language
    )


@given(texts, texts, languages)
def test_equivalence_is_symmetric_and_implies_equal_index_keys(first, second, language):
    for variant in (second, first.upper(), first.title()):
        assert is_same_form(first, variant, language) == is_same_form(variant, first, language)
        if is_same_term(first, variant, language):
            assert make_index_key(first, language) == make_index_key(variant, language)


@given(st.text("abcdefg XYZ0123", min_size=1, max_size=12), languages)
def test_key_ignores_character_width(text, language):
    full_width_text = "".join("\u3000" if letter == " " else chr(ord(letter) + 0xFEE0) for letter in text)
    assert make_comparison_key(full_width_text, language) == make_comparison_key(text, language)


@given(st.integers(-999, 999), st.integers(-999, 999), languages)
def test_different_numbers_have_different_keys(first, second, language):
    assert (
        make_comparison_key(f"type {first / 10}", language) == make_comparison_key(f"type {second / 10}", language)
    ) == (first == second)
