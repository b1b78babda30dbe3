import pytest
from hypothesis import given
from hypothesis import strategies as st

from termgate.errors import InputError
from termgate.languages.normalization import clean_text
from termgate.matching import TranslationSegment, check_segments, check_texts, prompt_block
from tests.matching.matcher_factory import build_matcher


def collect_findings(term_matcher, source, target):
    return [(finding.kind, finding.text) for finding in check_texts(term_matcher, source, target).findings]


@pytest.mark.parametrize(
    ("language", "form", "valid_target", "invalid_target"),
    [
        ("ja", "麻酔", "麻酔が必要です。", "薬が必要です。"),
        ("ko", "마취", "마취가 필요합니다.", "약이 필요합니다."),
        ("de", "Bluterguss|Hämatom", "Ein Hämatom kann entstehen.", "Ein Fleck kann entstehen."),
        ("de", "Bluterguss", "Blutergüsse sind selten.", "Blut ist selten."),
        ("de", "Narbe", "Die Aknenarbenbehandlung hilft.", "Die Narkose hilft."),
        ("de", "Ohr", "Die Ohrmuschel.", "Das Rohr."),
        ("de", "Hautpflege", "Haut- und Haarpflege", "Haut und Haar"),
        ("de", "Laserpeeling", "Das Laser-Peeling", "Der Laser"),
        ("de", "örtliche Betäubung", "unter örtlicher Betäubung", "unter allgemeiner Betäubung"),
        ("de", "hinzufügen", "Fügen Sie es hinzu.", "Nehmen Sie es weg."),
        ("de", "Gefäß", "GEFÄSSE", "Gefahr"),
        ("de", "Hypertonie", "bei Hypertonien", "bei Hypotonie"),
        ("de", "Vitamin A", "Vitamin-A-Mangel", "Vitamin-D-Mangel"),
        ("de", "mW", "5 mW", "5 MW"),
        ("de", "Typ 1", "vom Typ 1.", "vom Typ 1.5"),
        ("nl", "litteken", "acnelittekens", "teken"),
        ("ru", "местная анестезия", "под местной анестезией", "под общей анестезией"),
        ("ru", "рубец", "без рубцов", "без рубашки"),
        ("ru", "отёк", "при отеках", "при ответах"),
        ("pl", "znieczulenie", "w znieczuleniu", "w zniszczeniu"),
        ("ar", "تخدير موضعي", "وبالتخدير الموضعي", "وبالتخدير العام"),
        ("ar", "البشرة", "لبشرتك", "لشعرك"),
        ("ar", "ندبة", "للنَّدبات", "للنتائج"),
        ("ar", "مرض", "من الأمراض", "من الأعراض"),
        ("fi", "käännös", "käännöksessä", "käyttäjä"),
        ("pl", "konto", "na koncie", "na koniu"),
        ("he", "צלקת", "והצלקות", "והכתמים"),
        ("tr", "kırışıklık", "KIRIŞIKLIĞINIZDAN", "karışıklık"),
        ("tr", "burun", "burnunuzda", "bunun"),
        ("tr", "yara izi", "yara izlerinden", "yara bandından"),
        ("es", "lesión cutánea", "las lesiones cutáneas", "las lesiones óseas"),
        ("es", "vitamina A", "la vitamina A", "la vitamina C"),
        ("fr", "soin du visage", "soins des visages", "soins du corps"),
        ("fr", "anesthésie locale", "l’anesthésie est locale", "l'anesthésie générale"),
        ("fr", "arthrite", "les arthrites", "l'arthrose"),
        ("fr", "général", "généraux", "génération"),
        ("fr", "œil", "les yeux", "les lieux"),
        ("it", "ruga profonda", "rughe profonde", "rughe sottili"),
        ("pt-BR", "injeção", "as injeções", "as infecções"),
        ("id", "suntik", "penyuntikannya", "pengobatannya"),
        ("id", "menghapus", "akan dihapuskan", "akan disimpan"),
        ("fi", "iho", "kasvojen ihollasi", "kasvoillasi"),
        ("ko", "국소 마취", "국소마취를 합니다", "전신 마취를 합니다"),
        ("ko", "주사하다", "주사합니다", "바릅니다"),
        ("ja", "腫れ", "腫れることがあります", "腫瘍があります"),
        ("ja", "フィラー", "ﾌｨﾗｰ注入", "ボトックス注入"),
        ("zh-Hans", "高血压", "患有高血压的人", "患有低血压的人"),
        ("th", "ยาชา", "ต้องใช้ยาชาก่อน", "ต้องใช้ยาก่อน"),
        ("vi", "mắt", "vùng mắt", "vùng mặt"),
        ("en", "scar", "scarring", "<scar> {scar} oscar"),
    ],
)
def test_check_accepts_inflections_and_rejects_other_words(language, form, valid_target, invalid_target):
    term_matcher = build_matcher(("thing", form), target=language)
    assert collect_findings(term_matcher, "A thing.", valid_target) == []
    assert collect_findings(term_matcher, "A thing.", invalid_target) == [("missing", "thing")]


def test_multiword_translation_requires_word_proximity():
    term_matcher = build_matcher(("local anesthesia", "anestesia local"), target="es")
    assert collect_findings(term_matcher, "local anesthesia", "Anestesia general en un hospital local") != []


def test_forbidden_translation_matches_inflections_and_compounds():
    term_matcher = build_matcher(("filler", "Filler|!Spachtelmasse"))
    assert collect_findings(term_matcher, "fillers", "Filler, Spachtelmassen, Hautspachtelmasse") == [
        ("forbidden", "Spachtelmassen"),
        ("forbidden", "Hautspachtelmasse"),
    ]


def test_forbidden_translation_is_scoped_to_its_concept():
    term_matcher = build_matcher(
        ("filler", "Filler|!Spachtelmasse"), ("putty", "Spachtelmasse"), ("peel", "chemisches Peeling|!Peeling")
    )
    assert collect_findings(term_matcher, "plaster", "Spachtelmasse") == []
    assert collect_findings(term_matcher, "filler and putty", "Filler und Spachtelmasse") == []
    assert collect_findings(term_matcher, "a peel", "ein chemisches Peeling") == []


def test_allowed_and_forbidden_spelling_variants_are_distinguished():
    term_matcher = build_matcher(("email", "E-Mail|!Email"))
    assert collect_findings(term_matcher, "emails", "E-Mail, E-Mails") == []
    assert collect_findings(term_matcher, "emails", "Email, Emails") == [
        ("forbidden", "Email"),
        ("forbidden", "Emails"),
    ]


def test_check_reports_forbidden_source_terms():
    term_matcher = build_matcher(("allowlist|!whitelist", "Positivliste"), ("!cheap", "!billig"))
    assert collect_findings(term_matcher, "a whitelist", "eine Positivliste") == [("forbidden_source", "whitelist")]
    assert collect_findings(term_matcher, "good value", "eine billige Sache") == [("forbidden", "billige")]


def test_longer_term_masks_nested_term_only_if_translated():
    term_matcher = build_matcher(("folder", "Ordner"), ("empty folder", ""), ("home folder", "Zuhause"))
    assert collect_findings(term_matcher, "An empty folder", "Ein leerer Ordner") == []
    assert collect_findings(term_matcher, "An empty &folder", "Eine leere Banane") == [("missing", "folder")]
    assert collect_findings(term_matcher, "The home folder", "Das Zuhause") == []


def test_matches_do_not_overlap_and_prompt_includes_nested_terms():
    term_matcher = build_matcher(("folder", "Ordner"), ("empty folder", ""))
    matches = term_matcher.match("A folder, an empty folder")
    assert [(m.start, m.text, m.form) for m in matches] == [(2, "folder", "Ordner"), (13, "empty folder", None)]
    assert [[(inner.start, inner.form) for inner in m.inner] for m in matches] == [[], [(19, "Ordner")]]
    assert '{"term":"folder","use":"Ordner"}' in prompt_block(matches[1:])


def test_untranslated_term_does_not_mask_overlapping_term():
    term_matcher = build_matcher(("folder", "Ordner"), ("empty folder", ""), ("folder name", "Verzeichnisname"))
    assert collect_findings(term_matcher, "An empty folder name", "Ein leerer Verzeichnisname") == []
    assert collect_findings(term_matcher, "An empty folder name", "Ein leerer Ordner") == [("missing", "folder name")]


def test_check_accepts_any_homograph_sense():
    term_matcher = build_matcher(("mole", "Muttermal"), ("mole", "Mol"), ("bank", "Ufer"), ("bank", ""))
    assert collect_findings(term_matcher, "a mole, a bank", "ein Mol, ein Geldhaus") == []
    assert check_texts(term_matcher, "a mole", "ein Tier").findings[0].expected == ["Muttermal", "Mol"]


@pytest.mark.parametrize(
    ("language", "valid_target", "invalid_target"),
    [("es", "el Aspirin", "la Aspirina"), ("tr", "Aspirin'in", "Asprin"), ("ja", "Aspirinを", "アスピリンを")],
)
def test_do_not_translate_requires_verbatim_term(language, valid_target, invalid_target):
    term_matcher = build_matcher(("Aspirin", "", {"do_not_translate": True}), target=language)
    assert collect_findings(term_matcher, "Aspirin", valid_target) == []
    assert collect_findings(term_matcher, "Aspirin", invalid_target) == [("missing", "Aspirin")]


def test_case_sensitive_flag_applies_to_translation():
    term_matcher = build_matcher(("iPhone", "iPhone", {"case_sensitive": True}))
    assert collect_findings(term_matcher, "iPhone", "des iPhones") == []
    assert collect_findings(term_matcher, "iPhone", "das Iphone") == [("missing", "iPhone")]


SCAR_MATCHER = build_matcher(("scar", "Narbe|!Mal"))


def test_sentence_alignment_reports_absolute_offsets():
    source, target = "A scar.\r\nA new scar.\r\nA scar.", "Eine Narbe.\n\nEin neuer Fleck.\nEin Mal.\n"
    report = check_texts(SCAR_MATCHER, source, target)
    missing, forbidden = report.findings
    assert (report.aligned_by, report.segments, report.terms) == ("sentence", 3, 3)
    assert (missing.line, missing.column, source[missing.start : missing.end]) == (2, 7, "scar")
    assert (forbidden.line, forbidden.column, target[forbidden.start : forbidden.end]) == (4, 5, "Mal")
    assert target[missing.found_start : missing.found_end] == missing.found == "Fleck"


def test_hard_wrapped_sentence_is_one_segment():
    source = "After the operation you may well find that a scar\nforms."
    report = check_texts(SCAR_MATCHER, source, "Nach der Operation kann es sein, dass sich eine\nNarbe bildet.")
    assert (report.segments, report.findings) == (1, [])


def test_unequal_line_counts_are_error_only_for_line_alignment():
    assert check_texts(SCAR_MATCHER, "Hi.\n\nA scar.", "Hallo. Eine Narbe.").segments == 2
    assert collect_findings(SCAR_MATCHER, "A scar.", "") == [("missing", "scar")]
    with pytest.raises(InputError, match="source has 2 and the target 1"):
        check_texts(SCAR_MATCHER, "a\nb", "c", "line")


def test_untranslated_segments_are_counted_as_skipped():
    report = check_segments(SCAR_MATCHER, [TranslationSegment("scar", " "), TranslationSegment("scar", "Fleck", "b")])
    assert (report.skipped, [finding.segment for finding in report.findings]) == ({"untranslated": 1}, ["b"])


EDGE_CASE_TEXT = st.text(" \n-\u0301aAsnİßé1.+<>{}'ーの的れ麻마다เก®ال")


@given(
    EDGE_CASE_TEXT.map(clean_text).filter(bool),
    EDGE_CASE_TEXT,
    st.sampled_from(["en", "de", "fr", "tr", "ar", "ja", "ko", "fi", "xx"]),
)
def test_verbatim_translation_always_passes_check(form, noise, language):
    term_matcher = build_matcher(("thing", form), target=language)
    assert collect_findings(term_matcher, "thing", f"({form})") == []
    assert len(collect_findings(term_matcher, "thing", noise)) <= 1


@pytest.mark.parametrize(
    ("language", "form", "valid_targets", "invalid_target"),
    [
        ("fr", "se connecter", "Veuillez vous connecter.|Connectez-vous", "Veuillez vous déconnecter."),
        ("fr", "S’inscrire", "Inscrivez-vous|Vous êtes inscrit", "Il s’installe"),
        ("de", "sich abmelden", "Bitte abmelden.|Melde dich ab|Du hast dich abgemeldet", "Melden Sie sich an"),
        ("nl", "zich aanmelden", "Meld je aan|om u aan te melden", "Meld je af"),
        ("es", "conectarse", "Conéctate|Conéctense|Debes conectarte|Se conecta", "Debe desconectarse"),
        ("pt-BR", "conectar-se", "Conecte-se|para se conectar|Conectado", "Desconecte-se"),
        ("it", "registrarsi", "Registrati|Si registri|Devi registrarti|Registratevi", "Devi ritirarti"),
        ("ro", "a se conecta", "Conectați-vă", "Deconectați-vă"),
        ("pl", "zalogować się", "Zaloguj się|Zalogowano", "Wyloguj się"),
        ("cs", "přihlásit se", "Musíte se nejprve znovu přihlásit", "Odhlaste se"),
        ("sk", "prihlásiť sa", "Prihláste sa", "Odhláste sa"),
        ("sv", "registrera sig", "Registrera dig", "Anmäl dig"),
        ("ru", "зарегистрироваться", "Зарегистрируйтесь|Вы зарегистрировались", "Зарядитесь"),
        ("uk", "підключитися", "Підключіться", "Відключіться"),
        ("es", "unidad SE", "unidades SE", "unidades"),
        ("de", "herunterladen", "Laden Sie es herunter|heruntergeladen", "Laden Sie es hoch"),
        ("de", "zurücksetzen", "Setzen Sie es zurück|zurückzusetzen", "Setzen Sie es ein"),
        ("de", "wiederherstellen", "Stellen Sie es wieder her|wiederhergestellt", "Stellen Sie es wieder ein"),
        ("de", "Konto hinzufügen", "Fügen Sie ein Konto hinzu|Konto hinzugefügt", "Fügen Sie ein Bild hinzu"),
    ],
)
def test_check_accepts_reflexive_and_separable_verbs(language, form, valid_targets, invalid_target):
    term_matcher = build_matcher(("thing", form), target=language)
    assert [
        valid_target
        for valid_target in valid_targets.split("|")
        if collect_findings(term_matcher, "A thing.", valid_target)
    ] == []
    assert collect_findings(term_matcher, "A thing.", invalid_target) == [("missing", "thing")]


@pytest.mark.parametrize(
    ("form", "valid_targets", "invalid_targets"),
    [
        (
            "ログ",
            "ログファイル|エラーログ|カタログのログ|アプリ ログを",
            "カタログを開く。|ブログ|ﾌﾞﾛｸﾞ|プログラム",
        ),
        ("ロック", "ロックします|ドアロック|ロックキー", "ブロックします|クロック"),
        ("キー", "キーペア|APIキーを|アクセスキー", "テキスト|スキー|キャンセル|キッチン"),
        ("ユーザー", "ユーザ名|ユーザグループ", "ユニット"),
        ("ユーザ", "ユーザー名|ユーザーグループ", "ユニット"),
        ("ファイル", "ログファイル|ネタファイル", "プロファイル"),
        ("アクセスログ", "アクセス・ログ|アクセス ログ", "アクセス・ブログ"),
        ("ビル", "オフィスビル", "ビール"),
    ],
)
def test_katakana_matches_compound_component_but_not_substring(form, valid_targets, invalid_targets):
    term_matcher = build_matcher(("thing", form), target="ja")
    assert [
        valid_target
        for valid_target in valid_targets.split("|")
        if collect_findings(term_matcher, "A thing.", valid_target)
    ] == []
    assert [
        invalid_target
        for invalid_target in invalid_targets.split("|")
        if not collect_findings(term_matcher, "A thing.", invalid_target)
    ] == []


def test_check_reads_icu_branches_and_ignores_icu_syntax():
    term_matcher, source = build_matcher(("file", "Datei|!File")), "{file, plural, one {file} other {files}}"
    assert collect_findings(term_matcher, source, "{file, plural, one {Datei} other {Dateien}}") == []
    assert collect_findings(term_matcher, source, "{datei, plural, one {File} other {Files}}") == [
        ("forbidden", "File"),
        ("forbidden", "Files"),
    ]
