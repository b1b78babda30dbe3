"""Selection and lemmatization of existing translations."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from termgate.learning import aligned_occurrences
from termgate.learning.parallel_corpus import StringPair
from termgate.learning.phrase_lemmatization import PhraseLemmatizer
from termgate.learning.source_occurrences import SourceCorpus
from termgate.learning.tokenized_corpus import TokenizedCorpus
from termgate.learning.translation_finder import TranslationFinder
from termgate.learning.usage_counting import UsageCounter
from termgate.matching.term_index import IndexedForm
from termgate.model import Concept, TermForm
from tests.learning.sample_projects import FRENCH


def learn_usage(strings, language, *terms):
    sources = SourceCorpus(list(strings), "en", [[IndexedForm(term, TermForm(term), False) for term in terms]])
    pairs = [StringPair(index, target, "file", "file", "", 0, "") for index, target in enumerate(strings.values())]
    translations = TranslationFinder(sources, {term: term for term in terms}).find_translations(pairs, language)
    counter = UsageCounter([Concept(term, [TermForm(term)]) for term in terms], sources)
    return {
        term: slot.usage for term, slot in counter.count_usage(pairs, language, translations, {}).items() if slot.usage
    }


def learn_usage_counts(strings, language, *terms):
    return {
        term: {form.text: form.strings for form in usage}
        for term, usage in learn_usage(strings, language, *terms).items()
    }


SOURCES = [f"{verb} the {noun}" for noun in ("{}", "image", "user") for verb in ("Delete", "Open", "Copy")]


def build_strings(term, frames, nouns):
    """Pair `SOURCES` with the target `frames`, filled with `nouns`: the translations of `term`, image and user."""
    targets = [frame.format(noun) for noun in nouns.split("|") for frame in frames.split("|")]
    return dict(zip([source.format(term) for source in SOURCES], targets, strict=True))


@pytest.mark.parametrize(
    ("language", "term", "verbs", "nouns", "expected"),
    [
        ("ru", "page", "Удалить {}|Открыть {}|Копировать {}", "страницу|картинку|пользователя", "страница"),
        (
            "ru",
            "child page",
            "Удалить {}|Открыть {}|Копировать {}",
            "дочернюю страницу|фото|друга",
            "дочерняя страница",
        ),
        ("pl", "folder", "Usuń {}|Otwórz {}|Kopiuj {}", "teczkę|obraz|użytkownika", "teczka"),
        ("cs", "home page", "Smazat {}|Otevřít {}|Kopírovat {}", "domovskou stránku|obrázek|hosta", "domovská stránka"),
        ("fi", "page", "Poista {}|Avaa {}|Kopioi {}", "sivun|kuvan|käyttäjän", "sivu"),
        ("tr", "page", "{} sil|{} aç|{} kopyala", "Sayfayı|Resmi|Kullanıcıyı", "sayfa"),
        ("hu", "page", "Töröld {}|Nyisd {}|Másold {}", "az oldalt|a képet|a felhasználót", "oldal"),
        ("ar", "page", "حذف {}|فتح {}|نسخ {}", "الصفحة|الصورة|المستخدم", "صفحة"),
        ("ko", "page", "{} 삭제합니다|{} 엽니다|{} 복사합니다", "페이지를|이미지를|사용자를", "페이지"),
        ("th", "folder", "ลบ{}|เปิด{}|คัดลอก{}", "โฟลเดอร์|รูปภาพ|ผู้ใช้", "โฟลเดอร์"),
        ("ja", "log file", "{}を削除|{}を開く|{}をコピー", "ログファイル|画像|ユーザー", "ログファイル"),
        ("zh-Hans", "package", "删除{}|打开{}|复制{}", "软件包|图片|用户", "软件包"),
        ("de", "file system", "{} löschen|{} öffnen|{} kopieren", "Das Dateisystem|Das Bild|Den Gast", "Dateisystem"),
        ("fr", "password", "Supprimer {}|Ouvrir {}|Copier {}", "le mot de passe|l’image|le membre", "mot de passe"),
        ("es", "IP address", "Borrar {}|Abrir {}|Copiar {}", "la Dirección IP|la foto|el usuario", "dirección IP"),
    ],
)
def test_learned_translation_is_lemmatized(language, term, verbs, nouns, expected):
    strings = build_strings(term, verbs, nouns)
    assert learn_usage_counts(strings, language, term) == {term: {expected: 3}}


def test_inconsistent_translation_is_counted_and_inflections_are_merged():
    usage_by_term = learn_usage_counts(FRENCH, "fr", "child page", "draft")
    assert usage_by_term == {"child page": {"sous-page": 6, "page enfant": 1}, "draft": {"brouillon": 5}}


def test_blockwise_alignment_equals_single_block_alignment(monkeypatch):
    strings = {f"{source} {copy}": f"{target} {copy}" for copy in range(6) for source, target in FRENCH.items()}
    single_block_usage = learn_usage_counts(strings, "fr", "child page", "draft")
    monkeypatch.setattr(aligned_occurrences, "BLOCK_PAIR_COUNT", 1000)
    assert learn_usage_counts(strings, "fr", "child page", "draft") == single_block_usage
    assert single_block_usage["draft"] == {"brouillon": 30}


def test_compound_counts_toward_its_component():
    strings = {
        "Delete the package": "Paket löschen",
        "Open the packages": "Pakete öffnen",
        "Package list": "Paketliste",
        "Package size": "Paketgröße",
        "Delete the list": "Liste löschen",
        "Open the list": "Liste öffnen",
    }
    assert learn_usage_counts(strings, "de", "package") == {"package": {"Paket": 4}}


def test_translation_excludes_placeholders_markup_and_access_keys():
    strings = {
        "&Folder": "Ord&ner",
        "Delete <b>folder</b> %(name)s": "<b>Ordner</b> %(name)s löschen",
        "_Open folder {0}": "_Ordner {0} öffnen",
        "Delete {folder}": "{folder} löschen",
        "Open /usr/folder/": "/usr/folder/ öffnen",
    }
    assert learn_usage_counts(strings, "de", "folder") == {"folder": {"Ordner": 3}}


def test_verb_translation_is_not_counted_for_noun_term():
    strings = {
        "Delete the search": "Borrar la búsqueda",
        "Save this search": "Guardar esta búsqueda",
        "Your searches": "Sus búsquedas",
        "Search the list": "Examinar la lista",
        "Delete the list": "Borrar la lista",
        "Save this list": "Guardar esta lista",
    }
    assert learn_usage_counts(strings, "es", "search") == {"search": {"búsqueda": 3}}


@pytest.mark.parametrize(
    ("language", "inflected_text", "expected"),
    [
        ("fr", "partitions logiques", "partition logique"),
        ("fr", "réseaux de stockage", "réseau de stockage"),
        ("fr", "serveurs de noms", "serveur de noms"),
        ("pt", "versões anteriores", "versão anterior"),
        ("ru", "рабочих процессах", "рабочий процесс"),
        ("ru", "заполненную форму", "заполненная форма"),
        ("ru", "именем пользователя", "имя пользователя"),
        ("ru", "диалоговом окне", "диалоговое окно"),
        ("pl", "stronę podrzędną", "strona podrzędna"),
        ("pl", "dostępności", "dostępność"),
        ("uk", "меню", "меню"),
        ("fi", "säännöllisen lausekkeen", "säännöllinen lauseke"),
        ("hu", "titkosítás", "titkosítás"),
        ("tr", "kılavuz sayfasına", "kılavuz sayfası"),
        ("de", "ausgewählten Sammlung", "ausgewählte Sammlung"),
    ],
)
def test_noun_phrase_is_lemmatized(language, inflected_text, expected):
    assert (
        PhraseLemmatizer(TokenizedCorpus([inflected_text], language)).lemmatize_noun_phrase(inflected_text) == expected
    )


@pytest.mark.parametrize(
    ("language", "inflected_text", "expected"),
    [
        ("es", "particiones lógicas", "partición lógica"),
        ("it", "punti di accesso", "punto di accesso"),
        ("tr", "yer imleri", "yer imi"),
        ("ar", "حقول", "حقل"),
        ("sr", "лозинке", "лозинка"),
        ("el", "χρήστες", "χρήστης"),
    ],
)
def test_plural_phrase_is_singularized(language, inflected_text, expected):
    assert (
        PhraseLemmatizer(TokenizedCorpus([inflected_text], language)).lemmatize_noun_phrase(
            inflected_text, is_plural=True
        )
        == expected
    )


def test_unknown_word_is_lemmatized_by_suffix_analogy():
    strings = ["Podľa nastavenia", "Bez povolenia", "Do zariadenia", "Počas hašovania", "Počas spojenia", "hašovanie"]
    assert PhraseLemmatizer(TokenizedCorpus(strings, "sk")).lemmatize_noun_phrase("hašovania") == "hašovanie"


@pytest.mark.parametrize(
    ("language", "save", "pattern", "expected"),
    [
        ("pl", "Zapisz", "{verb} {noun}|obraz|plik|tekst", "zapisać"),
        ("fi", "Tallenna", "{verb} {noun}|kuva|tiedosto|teksti", "tallentaa"),
        ("tr", "Kaydet", "{noun} {verb}|Resmi|Dosyayı|Metni", "kaydetmek"),
        ("hu", "Mentés", "{noun} {verb}|Kép|Fájl|Szöveg", "mentés"),
    ],
)
def test_imperative_verb_is_converted_to_infinitive(language, save, pattern, expected):
    pattern, *nouns = pattern.split("|")
    targets = [pattern.format(verb=save.lower(), noun=noun) for noun in nouns]
    strings = dict(zip(["Save the image", "Save the file", "Save the text"], targets, strict=True))
    assert learn_usage_counts(strings | {"Save": save}, language, "save") == {"save": {expected: 4}}


@pytest.mark.parametrize(
    ("language", "term", "label", "mid_sentence_text", "expected"),
    [
        ("fr", "default", "Par défaut", "par défaut", "par défaut"),
        ("ca", "installation", "Instal·lació", "instal·lació", "instal·lació"),
        ("uk", "connection", "З'єднання", "з'єднання", "з'єднання"),
        ("de", "data", "Die Daten", "Daten", "Daten"),
    ],
)
def test_translation_retains_all_tokens(language, term, label, mid_sentence_text, expected):
    strings = {f"{word} {term}": f"{word} {mid_sentence_text}" for word in ("Linux", "Python", "Java", "Perl")}
    strings |= {word: word for word in ("Linux", "Python", "Java", "Perl")}
    source = f"The {term}" if language == "de" else term.capitalize()
    assert learn_usage_counts(strings | {source: label}, language, term) == {term: {expected: 5}}


def test_phrase_specific_translation_is_not_inconsistency():
    strings = {
        "Family": "Famille",
        "Add a family": "Ajouter une famille",
        "Delete the family": "Supprimer la famille",
        "Open the family": "Ouvrir la famille",
        "Add a tree": "Ajouter un arbre",
        "Delete the tree": "Supprimer l’arbre",
        "Add a family tree": "Ajouter un arbre généalogique",
        "Open the family tree": "Ouvrir l’arbre généalogique",
    }
    assert learn_usage_counts(strings, "fr", "family") == {"family": {"famille": 4}}


def test_untranslated_name_is_not_inconsistency():
    strings = {"Bug": "Fehler", "New bug": "Neuer Fehler", "Open the bug": "Den Fehler öffnen", "Open": "Öffnen"}
    strings |= {"Open Buddy Bug": "Buddy Bug öffnen", 'Open "bug"': "„bug“ öffnen"}
    assert learn_usage_counts(strings, "de", "bug") == {"bug": {"Fehler": 3}}


PIECES = ["page", "Pages", "child", ". ", "%s", "<b>", "페이지를", "ページ", "ที่", *"- \n&İßを页\u03011#"]
TEXTS = st.lists(st.sampled_from(PIECES) | st.characters(exclude_categories=["Cs"]), max_size=8).map("".join)


@pytest.mark.parametrize("language", ["ko", "ja", "ar", "af"])
@settings(max_examples=30)
@given(st.dictionaries(st.tuples(TEXTS, TEXTS).map(" page ".join) | TEXTS, TEXTS, min_size=1, max_size=6))
def test_usage_counts_are_sorted_and_bounded_for_arbitrary_strings(language, strings):
    for usage in learn_usage_counts(strings, language, "page", "child page").values():
        assert all(text == text.strip() != "" for text in usage)
        assert list(usage.values()) == sorted(usage.values(), reverse=True)
        assert 0 < max(usage.values()) <= len(strings)


def test_weak_adjective_ending_is_not_confirmed():
    frames = {"The {} is old": "Der {} ist alt", "The {} is new": "Der {} ist neu", "The {} is here": "Der {} ist da"}
    nouns = {"saved report": "gespeicherte Bericht", "text": "Text", "user": "Benutzer"}
    strings = {s.format(term): t.format(noun) for s, t in frames.items() for term, noun in nouns.items()}
    [form] = learn_usage(strings, "de", "saved report")["saved report"]
    assert (form.attested_text, form.doubt) == ("gespeicherte Bericht", "unconfirmed")


def test_cognate_breaks_alignment_tie():
    strings = {f"Book a peel {letter}.": f"Peeling {letter} buchen." for letter in "wxyz"}
    assert learn_usage_counts(strings, "de", "peel") == {"peel": {"Peeling": 4}}


def test_sentence_final_verb_is_not_learned_as_translation():
    strings = {
        "New folder": "Neuer Ordner",
        "Open folder": "Ordner öffnen",
        "Rename folder": "Ordner umbenennen",
        "Delete the folder?": "Das Verzeichnis löschen?",
        "Save draft": "Entwurf speichern",
        "Open draft": "Entwurf öffnen",
        "Delete the draft?": "Den Entwurf löschen?",
    }
    assert learn_usage_counts(strings, "de", "folder") == {"folder": {"Ordner": 3, "Verzeichnis": 1}}


@pytest.mark.parametrize(
    ("language", "inflected_text", "expected"),
    [
        ("pl", "podgrzewanego lusterka", "podgrzewane lusterko"),
        ("pl", "pompą hamulcową", "pompa hamulcowa"),
        ("pl", "zaworu spustowego zbiornika", "zawór spustowy zbiornika"),
        ("pl", "filtrowi kwarkownicowemu", "filtr kwarkownicowy"),
        ("ru", "Всемирной торговой организации", "Всемирная торговая организация"),
        ("ru", "горячих клавиш", "горячая клавиша"),
        ("eu", "ponpa hidraulikoaren", "ponpa hidrauliko"),
        ("eu", "garbiketan", "garbiketa"),
        ("eu", "motorrak", "motor"),
    ],
)
def test_phrase_is_converted_to_nominative(language, inflected_text, expected):
    assert (
        PhraseLemmatizer(TokenizedCorpus([inflected_text], language)).lemmatize_noun_phrase(inflected_text) == expected
    )


@pytest.mark.parametrize(
    ("term", "accusative", "label", "expected"),
    [
        ("page", "страницу", "", ("страница", "")),
        ("child page", "дочернюю страницу", "", ("дочернюю страницу", "unconfirmed")),
        ("child page", "дочернюю страницу", "Дочерняя страница", ("дочерняя страница", "")),
    ],
)
def test_phrase_is_confirmed_only_if_written_in_citation_form(term, accusative, label, expected):
    strings = build_strings(term, "Удалить {}|Открыть {}|Копировать {}", f"{accusative}|фото|друга")
    [form] = learn_usage(strings | ({term.capitalize(): label} if label else {}), "ru", term)[term]
    assert (form.attested_text, form.doubt) == expected


@pytest.mark.parametrize(
    ("language", "term", "frames", "nouns", "expected"),
    [
        ("ar", "arthritis", "حذف {}|فتح {}|نسخ {}", "التهاب المفاصل|الصورة|المستخدم", "التهاب المفاصل"),
        ("id", "vendor", "Hapus {}|Buka {}|Salin {}", "penjual|gambar|pengguna", "penjual"),
        ("fil", "drawer", "Burahin ang {}|Buksan ang {}|Kopyahin ang {}", "mga kahon|larawan|tao", "kahon"),
        ("pl", "quarker", "Usuń {}|Otwórz {}|Kopiuj {}", "kwarkownika|obraz|gościa", "kwarkownik"),
    ],
)
def test_citation_form_is_the_same_word(language, term, frames, nouns, expected):
    assert learn_usage(build_strings(term, frames, nouns), language, term)[term][0].text == expected


def test_adjective_is_cited_in_masculine_singular():
    nouns = {"rooms": "Pièces", "streets": "Rues", "machines": "Machines"}
    strings = nouns | {f"noisy {source}": f"{target} bruyantes" for source, target in nouns.items()}
    assert learn_usage_counts(strings, "fr", "noisy") == {"noisy": {"bruyant": 3}}


def test_neighbor_in_every_string_is_part_of_translation():
    strings = {
        "Replace the wiper": "Wymień pióro wycieraczki",
        "The wiper is broken": "Pióro wycieraczki jest uszkodzone",
        "Replace the filter": "Wymień filtr",
        "The filter is broken": "Filtr jest uszkodzony",
    }
    assert learn_usage_counts(strings, "pl", "wiper") == {"wiper": {"pióro wycieraczki": 2}}


def test_untranslated_strings_do_not_confirm_source_term():
    strings = {text: text for text in ("Backup", "Backup failed", "Delete backup")} | {"Delete": "Radera"}
    assert [form.doubt for form in learn_usage(strings, "sv", "backup")["backup"]] == ["unconfirmed"]


def test_label_of_action_in_progress_is_not_confirmed():
    nouns = {"files": "Dateien", "images": "Bilder", "users": "Benutzer"}
    strings = nouns | {f"Loading {source}": f"Lade {target}" for source, target in nouns.items()}
    strings = {
        source.replace("Loading", "Copying"): target.replace("Lade", "Kopiere") for source, target in strings.items()
    }
    assert learn_usage(strings | {"Copying": "Kopiere"}, "de", "copying")["copying"][0].doubt == "unconfirmed"


@pytest.mark.parametrize(("bare_stem", "expected"), [({"One link": "Lotune bat"}, "lotune"), ({}, "lotunea")])
def test_basque_label_loses_article_only_if_stem_is_attested(bare_stem, expected):
    strings = {"Link": "Lotunea", "Open the link": "Ireki lotunea", "Open": "Ireki"} | bare_stem
    assert learn_usage(strings, "eu", "link")["link"][0].text == expected


@pytest.mark.parametrize(("label", "expected"), [("Pacote", ""), ("Pacotes", "unconfirmed")])
def test_plural_label_of_singular_term_is_not_confirmed(label, expected):
    strings = {"Package": label, "New": "Novo", "New package": f"Novo {label}", "My package": f"Meu {label}"}
    assert learn_usage(strings, "pt", "package")["package"][0].doubt == expected


def test_translation_of_only_the_plural_is_not_confirmed():
    frames = {"Add {}": "Dodaj {}", "Hide {}": "Ukryj {}", "Show {}": "Pokaż {}"}
    nouns = {"holidays": "święta", "tasks": "zadania", "events": "wydarzenia"}
    strings = {s.format(term): t.format(noun) for s, t in frames.items() for term, noun in nouns.items()}
    [form] = learn_usage(strings, "pl", "holiday")["holiday"]
    assert form.text == "święto" or form.doubt
