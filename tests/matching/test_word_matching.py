"""Matching of terms and translations in UI strings with markup and inflection."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from termgate.languages.lemmas import lemmatize_words
from termgate.languages.markup import DecodedText, strip_markup
from termgate.languages.parentheticals import expand_parenthetical_variants
from termgate.languages.tokenization import tokenize_words
from termgate.matching import check_texts
from tests.matching.matcher_factory import build_matcher


def get_matched_texts(text, *terms, language="en"):
    return [text[match.start : match.end] for match in build_matcher(*terms, source=language).match(text)]


def is_translation_accepted(language, form, translation):
    return not check_texts(build_matcher(("thing", form), target=language), "A thing.", translation, "text").findings


@pytest.mark.parametrize(
    ("term", "before", "matched_text", "after"),
    [
        ("R&D", "Our ", "R&amp;D", " team"),
        ("R&D", "Our ", "R&D", " team"),
        ("find & replace", "", "Find && Replace", ""),
        ("upload", "Note:", "upload", " it"),
        ("user account", "&lt; ", "user&nbsp;account", "&hellip;"),
        ("Gebühr", "&#8222;", "Geb&uuml;hr", "&#x201C;"),
        ("café", "", "caf&eacute;", "&nbsp;"),
        ("file", "Done.\\n", "File", " saved."),
        ("file", "Done.\\r\\n\\t", "File", "\\n"),
        ("file", "&", "File", "..."),
        ("file", "_", "File", ""),
        ("file", "~", "File", ""),
        ("exit", "", "E_xit", ""),
        ("save as", "", "Save &As", "…"),
        ("preferences", "", "P&references", ""),
        ("file", "", "File", "(&F)"),
        ("file", "%s", "File", "%1$d"),
        ("robots.txt", "Edit ", "robots.txt", "."),
        ("Node.js", "a ", "Node.js", "-based app"),
        ("max_connections", "Set ", "max_connections", " higher"),
        ("TCP/IP", "over ", "TCP/IP", "."),
        ("output", "input/", "output", ""),
        ("upload", "[", "upload", "](docs/upload.md)"),
        ("scar", "", "scarred", ""),
        ("strip", "", "stripping", ""),
        ("edit", "", "edited", ""),
        ("cancel", "", "cancelled", ""),
        ("region of interest (ROI)", "two ", "regions of interest", ""),
        ("region of interest (ROI)", "the ", "ROI", ""),
        ("region of interest (ROI)", "a ", "region of interest (ROI)", "."),
        ("ROI (region of interest)", "a ", "region of interest", ""),
        ("bookmark (verb)", "", "Bookmark", " it"),
        ("(to) log in", "Please ", "log in", "."),
        ("file(s)", "", "files", ""),
    ],
)
def test_term_matches_decoded_text(term, before, matched_text, after):
    (match,) = build_matcher(term).match(before + matched_text + after)
    assert (match.start, match.text) == (len(before), matched_text)


@pytest.mark.parametrize(
    "text",
    [
        "Edit settings.json or upload.tar.gz",
        ":upload is not in @:settings, upload() or [this][upload]",
        "In /var/app/upload/ or ~/upload or ./settings",
        "See [this](docs/upload.md), [that](upload) and docs/upload.md",
        "Run <code>git upload</code>, <pre class='a'>upload <b>settings</b></pre> or ``upload``",
        "C:\\new\\upload and \\\\host\\upload",
        "{ upload } { -upload(case: 1) } { NUMBER($upload) }",
        "{ $upload } ${upload} %UPLOAD% $t(upload) &upload; <!-- upload -->",
        "ftp://host/upload, www.example.org/a?upload=1&settings=2",
    ],
)
def test_code_and_urls_are_not_matched(text):
    assert get_matched_texts(text, "upload", "settings") == []


def test_false_inflections_do_not_match():
    assert get_matched_texts("She was scared. A striped shirt, hoping, taped.", "scar", "strip", "hop", "tap") == []


def test_parenthetical_is_not_indexed_as_term():
    assert get_matched_texts("a verb in the US", "bookmark (verb)", "color (US)") == []
    assert expand_parenthetical_variants("(R)-limonene") == ["(R)-limonene"]
    assert expand_parenthetical_variants("poly(lactic acid)") == ["poly(lactic acid)"]


def test_terms_differing_only_in_parenthetical_are_homographs():
    term_matcher = build_matcher(("lock (verb)", "sperren"), ("lock", "Sperre"))
    assert [match.form for match in term_matcher.match("Lock it")] == ["sperren", "Sperre"]


@pytest.mark.parametrize(
    ("language", "form", "valid_targets", "invalid_targets"),
    [
        ("de", "verschieben", "wurde verschoben|die Verschiebung", "wurde verschrieben|wurde verschont"),
        ("de", "abbrechen", "abgebrochen|bricht ab", "angebrochen"),
        ("de", "Änderung", "Sie können es ändern|wurde geändert", "die Ordnung"),
        ("de", "Einladung", "hat dich eingeladen|Laden Sie ihn ein", "ausgeladen"),
        ("de", "Import", "importieren|importiert", "Imperativ"),
        ("ru", "импорт", "импортировать|импортированы", "импульс"),
        ("fr", "nouveau", "nouvel|nouvelles", "nous"),
        ("de", "Zahlung", "Zahlungen|zahlen Sie", "eine Zahl"),
        ("de", "Drucker", "Druckern|Netzwerkdrucker", "drucken|Druck"),
        ("de", "Gebühr", "Geb&uuml;hr|Ge&bühr|Ge_bühr|Fertig.\\nGebühr", "/var/gebuehr/|<code>Gebühr</code>"),
        ("de", "entfernen (oder löschen)", "wurde entfernt", "oder"),
        ("nl", "opslaan", "is opgeslagen|Sla op", "is afgeslagen"),
        ("nl", "pagina's", "de pagina", "de site"),
        ("nl", "taal", "brontaal", "vertaal"),
        ("fr", "modifier", "la modification|modifiées", "le modèle"),
        ("fr", "soumettre", "a été soumis|Soumettez", "a été permis"),
        ("es", "publicar", "la publicación|publique", "la república"),
        ("es", "estación", "estaciones", "está|estar"),
        ("it", "rimuovere", "sono rimossi|Rimuovi", "sono promossi"),
        ("ru", "Переместить", "Страница была перемещена|перемещение|Переместите", "Страница была переведена"),
        ("ru", "день", "пять дней|два дня", "пять лет|денег"),
        ("ru", "выбрать", "Выберите", "Уберите"),
        ("ru", "заблокировать", "блокировка", "разблокировать"),
        ("pl", "zresetuj", "resetuje", "restartuje"),
        ("tr", "kabul et", "kabul edildi", "reddet"),
        ("en", "scar", "scarred", "scared"),
        ("ja", "ログ", "エラーログ|ログ(&L)", "ダイアログ|アナログ|ログイン"),
        ("ja", "ポート", "シリアルポート", "インポート|エクスポート|サポート"),
        ("ko", "로그", "로그를|시스템로그가|로그파일", "블로그|카탈로그|프로그램"),
        ("ko", "활성화", "재활성화", "비활성화"),
        ("ko", "권한들", "권한이", "권리가"),
        ("ko", "값", "기본값을", "가치"),
        ("th", "ยา", "ใช้ยาก่อน", "เขาพยายามมาก"),
        ("ko", "보내기", "메일을 보낼 수|보냈습니다|보내세요|보내려면|보냅니다", "보관합니다|내보냅니다"),
        ("ko", "파일 열기", "파일을 열 수 없습니다|파일을 엽니다|파일을 여세요", "파일 열 이름|파일 여백"),
        ("ko", "만들기", "만들었습니다|만든 사람|만듭니다", "만료"),
        ("ko", "바꾸다", "바꿔야|바꿨습니다|바꿀", "바탕"),
        ("ko", "편집기", "편집기를", "편집을|편집으로|편집은"),
        ("ru", "ось", "по оси|осей", "основа|осень"),
        ("pl", "tło", "tła|tłem", "tłum"),
        ("tr", "kayıt", "kaydınız", "kayak"),
        ("ar", "نقاط", "النقطة", "النقل"),
        ("ar", "تم إلغاؤه", "ألغينا طلبك بعد الإلغاء", "تم إرساله"),
        ("ar", "حساب", "الحسابات", "حسب"),
        ("ja", "割り当て解除", "割り当てを解除する", "割り当てを削除する"),
        ("de", "Abfrage", "um sie abzufragen", "Anfrage"),
        # Derivations of the translation.
        ("ru", "фильтр", "фильтрация|отфильтрованные", "фильм"),
        ("ru", "группа", "группировка|сгруппировать", "грунт"),
        ("ru", "сеть", "сетевой", "сетка"),
        ("ru", "встроить", "встраивать|встраиваемый", "встретить|устраивать"),
        ("pl", "usuń", "usuwanie|usunąłeś", "usługa"),
        ("de", "Metrik", "metrische", "Meter"),
        ("es", "contexto", "contextual", "contestar"),
        ("es", "conectar", "conexiones", "desconexión"),
        ("pt", "permitir", "permissão", "permuta"),
        ("pl", "logowanie", "zalogować", "wylogować"),
        ("es", "generar", "genera", "general"),
        ("tr", "seç", "seçili|seçilmemelidir|seçebileceği", "seçenek"),
        # Unrelated words that have the translation as a prefix.
        ("de", "Bild", "Bildern|Bildgröße|Bildausschnitt|Profilbildes|Bilderliste", "Bildung|Bildungsweg|Ausbildung"),
        ("de", "Konto", "Konten|Kontostand|Kontenliste|Benutzerkontos", "Kontakt|Kontingent|Kontrolle"),
        ("de", "Konten", "Konto|Kundenkonto", "Konzert"),
        ("de", "Sprache", "Sprachauswahl|Zielsprachen", "Sprung"),
        ("de", "Ort", "Standort|Ortsname", "Passwort|Export"),
        ("de", "prüfen", "Qualitätsprüfung|Prüfsumme", "Prügel"),
        ("sv", "konto", "kontot|kontoinställningar", "kontrollera"),
        ("sv", "källa", "källor|källkod", "kalla"),
        ("fi", "tila", "tilassa|tilarivi|oletustilaan", "tilaus|tilauksen"),
        ("tr", "sil", "silecektir|silinmiyor", "silah"),
        ("ar", "خط", "الخطوط", "الخطاب"),
        ("ar", "اسم العمود", "أسماء الأعمدة", "أسماء الصفوف"),
        ("tr", "ara", "arama", "aralık"),
        ("pt", "snapshots", "snapshot", "snap"),
        ("de", "Tab", "Tabs|Tableiste", "Tablet|Tabelle"),
        ("de", "Datum", "Daten|Datumsformat", "Datei"),
        ("ko", "탭", "새탭에서", "스탭"),
        ("fr", "jours", "jour", "journal"),
        ("pt", "conta", "contas", "contato"),
        ("es", "ventas", "venta", "ventana"),
        ("pl", "konto", "kontami|kontem", "kontakt|kontrola"),
        ("pl", "źródło", "źródłowy|źródłach", "źrebię"),
        ("ru", "страна", "странами", "страница"),
        ("ru", "форма", "формой", "формат"),
        ("ru", "пользователь", "пользовательский", "польза"),
        ("id", "peran", "perannya", "perangkat"),
        ("el", "διαγραφή", "διαγράψετε|διαγραφές|διαγράφεται", "διάγραμμα"),
        ("el", "ενημέρωση", "ενημερώθηκε|ενημερώσεις", "ενέργεια"),
        ("ko", "로그", "로그입니다|로그인 경우|로그파일을", "로그인|로그인하세요|로그인 화면|로그아웃"),
        ("ko", "문자", "문자를|문자인 값|문자수", "문자열|문자열을"),
        ("ja", "ログ", "ログファイル", "ログアウト|ログオン"),
    ],
)
def test_check_accepts_morphological_variants_and_rejects_substrings(language, form, valid_targets, invalid_targets):
    assert [
        valid_target
        for valid_target in valid_targets.split("|")
        if not is_translation_accepted(language, form, valid_target)
    ] == []
    assert [
        invalid_target
        for invalid_target in invalid_targets.split("|")
        if is_translation_accepted(language, form, invalid_target)
    ] == []


def test_short_term_does_not_match_as_substring():
    assert get_matched_texts("ダイアログのエラーログ", "ログ", language="ja") == ["ログ"]
    assert get_matched_texts("블로그와 카탈로그의 로그를", "로그", language="ko") == ["로그"]


def test_overlapping_term_translation_is_not_accepted():
    term_matcher = build_matcher(("character", "Zeichen"), ("string", "Zeichenkette"))

    def get_missing_terms(source, target):
        return [finding.term for finding in check_texts(term_matcher, source, target).findings]

    assert get_missing_terms("One character", "Eine Zeichenkette") == ["character"]
    assert get_missing_terms("One character", "Ein Sonderzeichen") == []
    assert get_missing_terms("A character string", "Eine Zeichenkette") == []


def test_markup_stripping_tokenization_and_lemmatization():
    assert strip_markup("<b>Da&tei</b> %(name)s R&amp;D<br/>ファイル(&F)") == "Datei \ufffc R&D\ufffcファイル"
    assert tokenize_words("La sous-page - l'image {n}", "fr") == ["La", "sous-page", "-", "l'image", "\ufffc"]
    assert tokenize_words("ログファイルを開く", "ja") == ["ログ", "ファイル", "を", "開く"]
    assert lemmatize_words(["pages", "Xyzzy"], "en-GB") == ["page", "Xyzzy"]
    assert lemmatize_words(["開く"], "ja") == ["開く"]


MARKUP_FRAGMENTS = [
    "&amp;",
    "&",
    "&#0;",
    "&#99999999;",
    "_",
    "~",
    "\\n",
    "\\ud800",
    "(&F)",
    "é",
    "a",
    " ",
    "<b>",
    "/",
    "{",
    "}",
]


@given(
    st.lists(st.sampled_from(MARKUP_FRAGMENTS)).map("".join), st.lists(st.sampled_from(MARKUP_FRAGMENTS)).map("".join)
)
def test_decoded_offsets_map_to_original_text(before, after):
    original = f"{before} 42 {after}"
    decoded = DecodedText(original)
    start = decoded.text.index(" 42 ") + 1
    assert decoded.to_original_span(start, start + 2) == (len(before) + 1, len(before) + 3)


@pytest.mark.parametrize(
    ("language", "form", "translation", "is_used"),
    [("it", "scegliere", "scelto", True), ("he", "קובץ", "הקבצים", True), ("ko", "파일", "프로파일", False)],
)
def test_check_handles_stem_changes_and_bound_prefixes(language, form, translation, is_used):
    assert is_translation_accepted(language, form, translation) == is_used


def test_prefix_overlap_does_not_mask_translation():
    term_matcher = build_matcher(("account", "conta"), ("contact", "contato"), target="pt")
    assert check_texts(term_matcher, "Your contacts", "Seus contatos").findings == []


@pytest.mark.parametrize(
    ("target", "sentences"),
    [
        ("Den Ordner löschen? Der Ordner ist nicht leer.", []),
        ("Den Ordner löschen? Er ist nicht leer.", []),
        ("Das Verzeichnis löschen? Der Ordner ist nicht leer.", [1]),
        ("Den Ordner löschen, obwohl er nicht leer ist?", []),
        ("Achtung! Der Ordner, den Sie löschen, ist nicht leer.", []),
        ("Das Verzeichnis löschen, obwohl es nicht leer ist?", [None]),
    ],
)
def test_translation_is_required_in_first_sentence_with_term(target, sentences):
    report = check_texts(build_matcher(("folder", "Ordner")), "Delete the folder? The folder is not empty.", target)
    assert ([finding.sentence for finding in report.findings], report.terms) == (sentences, 1)


@pytest.mark.parametrize(
    ("source", "target", "expected_missing"),
    [
        ("Only a SELECT query runs", "Nur eine SELECT-Abfrage läuft", []),
        ("Type SELECT to select it", "Tippen Sie SELECT zum Markieren", ["select"]),
        ("Now SELECT it", "Jetzt MARKIEREN", ["SELECT"]),
        ("SELECT: a file", "SELECT: eine Datei", ["SELECT"]),
        ("NOW SELECT IT", "JETZT SELECT", ["SELECT"]),
        ("Mind the GDPR", "Beachten Sie die GDPR", ["GDPR"]),
        ("Use postgresql+pg8000://select@host or DRIVER://SELECT", "Nimm das", []),
    ],
)
def test_uppercase_keyword_may_remain_untranslated(source, target, expected_missing):
    term_matcher = build_matcher(("select", "auswählen"), ("GDPR", "DSGVO"))
    assert [finding.text for finding in check_texts(term_matcher, source, target).findings] == expected_missing
