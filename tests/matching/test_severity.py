"""Which missing translations are errors, and which word is reported in their place."""

import pytest

from termgate.errors import InputError
from termgate.matching import TranslationSegment, check_segments, require_translations
from termgate.matching.segment_check import get_language_rules
from termgate.matching.word_associations import WordAssociations
from tests.matching.matcher_factory import build_matcher


def classify_findings(term_matcher, source, target):
    findings = check_segments(term_matcher, [TranslationSegment(source, target)]).findings
    for finding in findings:
        assert finding.found_start is None or target[finding.found_start : finding.found_end] == finding.found
    return [(finding.severity, finding.found) for finding in findings]


@pytest.mark.parametrize(
    ("language", "term", "form", "source", "target", "found"),
    [
        (
            "es",
            "hepatitis A",
            "hepatitis A",
            "Hepatitis A affects children.",
            "La hepatitis B afecta a niños.",
            "hepatitis B",
        ),
        ("de", "stage 2", "Stadium 2", "Stage 2 lasts 3 days.", "Stadium 3 dauert 2 Tage.", "Stadium 3"),
        ("ja", "type 1 diabetes", "1型糖尿病", "Type 1 diabetes", "2型糖尿病の1例", "2型糖尿病"),
        ("de", "pressure", "Druck", "Check the pressure.", "Prüfen Sie den Unterdruck.", "Unterdruck"),
        (
            "de",
            "pressure",
            "Druck",
            "Set the pressure, then lock the pressure.",
            "Druck einstellen, dann Überdruck sperren.",
            "Überdruck",
        ),
        ("de", "sterile", "steril", "Use sterile gauze.", "Verwenden Sie nicht-sterile Gaze.", "nicht-sterile"),
        ("fr", "toxic", "toxique", "A toxic gas.", "Un gaz non toxique.", "non toxique"),
        ("es", "invasive", "invasivo", "An invasive test.", "Un examen no invasivo.", "no invasivo"),
        ("sv", "dose", "dos", "Take a dose.", "Ta en överdos.", "överdos"),
        ("ja", "specific", "特異的", "A specific reaction", "非特異的な反応", "非特異的"),
        ("zh-Hans", "effect", "作用", "The effect is strong.", "副作用很强。", "副作用"),
        ("de", "visible", "sichtbar", "The layer is visible", "Die Ebene ist unsichtbar", "unsichtbar"),
        ("fr", "encrypted", "chiffré", "The disk is encrypted", "Le disque est déchiffré", "déchiffré"),
        ("ru", "valid", "действительный", "The key is valid", "Ключ недействителен", "недействителен"),
        ("ja", "install", "インストール", "Install the app", "アプリをアンインストール", "アンインストール"),
        ("ru", "type 2 diabetes", "диабет 2 типа", "Type 2 diabetes for 2 years", "Диабет 1 типа 2 года", "Диабет 1"),
        ("fr", "arthritis", "arthrite", "Arthritis", "Arthrose", "Arthrose"),
        ("fr", "ileum", "iléum", "The ileum", "L'ilium", "ilium"),
        ("zh-Hans", "hypertension", "高血压", "Hypertension", "血压", "血压"),
        ("de", "host", "Wirt", "We call it the host.", "Wir nennen es den Träger.", "Träger"),
    ],
)
def test_near_miss_is_an_error(language, term, form, source, target, found):
    assert classify_findings(build_matcher((term, form), target=language), source, target) == [("error", found)]


@pytest.mark.parametrize(
    ("language", "term", "form", "source", "target"),
    [
        ("es", "vitamin D", "vitamina D", "Take vitamin D.", "Tome vitaminas A, C y D."),
        ("de", "type 2 diabetes", "Typ-2-Diabetes", "Type 2 diabetes", "Diabetes vom Typ II"),
        ("pl", "in progress", "W toku", "It is in progress.", "To jest w toku."),
        ("de", "page", "Seite", "Add a child page", "Unterseite hinzufügen"),
        ("ja", "invasive", "侵襲的", "A non-invasive test", "非侵襲的な検査"),
        ("zh-Hans", "save", "保存", "Do not save", "不保存"),
        ("de", "old file", "alte Datei", "In the old file", "In der alten Datei"),
        ("de", "mute", "stummschalten", "Muted users", "Stummgeschaltete Nutzer"),
        ("de", "unlock", "Sperre aufheben", "Unlock all 3 files", "Sperre für alle 3 Dateien aufheben"),
        ("pl", "weld seam", "szew", "The weld seam length", "Długość szwu"),
        ("pl", "block", "zasunąć", "Blocked doors", "Zasunięte drzwi"),
        ("ru", "read", "читать", "You read it", "Вы читаете это"),
    ],
)
def test_correct_variant_has_no_finding(language, term, form, source, target):
    assert classify_findings(build_matcher((term, form), target=language), source, target) == []


@pytest.mark.parametrize(
    ("source", "target", "expected"),
    [
        ("Rename the folder", "Das Verzeichnis umbenennen", [("error", "Verzeichnis")]),
        ("Rename the folder", "Umbenennen", [("warning", "")]),
        ("Rename folder", "Folder umbenennen", [("error", "Folder")]),
        ("Share the folder", "Die Datei freigeben", [("error", "Datei")]),
        ("Open the folder. Then close the folder.", "Öffne den Ordner. Schließe dann die Mappe.", [("error", "Mappe")]),
        ("Open the folder. Then close the folder.", "Öffne den Ordner. Schließe ihn dann.", []),
        ("Move the folder into the folder", "Verschiebe den Ordner in die Mappe", [("error", "Mappe")]),
        (
            "Open the folder, since the folder may contain older drafts",
            "Öffne den Ordner, da die Mappe ältere Entwürfe enthalten kann",
            [("error", "Mappe")],
        ),
        ("Open the folder and close the folder", "Öffne den Ordner und schließe ihn", []),
        ("Edit the smart folder", "Den Smart-Folder bearbeiten", [("warning", "Smart-Folder")]),
        (
            "{n, plural, one {# folder} other {# folders}}",
            "{n, plural, one {# Ordner} other {# Mappen}}",
            [("error", "Mappen")],
        ),
        (
            "{n, plural, one {# folder} other {# folders}}",
            "{n, plural, few {# Mappen} other {# Ordner}}",
            [("error", "Mappen")],
        ),
        ("{n, plural, =0 {Empty} other {# folders}}", "{n, plural, =0 {Leer} other {# Ordner}}", []),
        ("Folder: {n, plural, one {#} other {# +}}", "Mappe: {n, plural, one {#} other {# +}}", [("error", "Mappe")]),
    ],
)
def test_replacement_is_distinguished_from_omission(source, target, expected):
    assert classify_findings(build_matcher(("folder", "Ordner"), ("file", "Datei")), source, target) == expected


def test_word_with_the_same_root_is_a_warning_unless_it_translates_another_term():
    assert classify_findings(build_matcher(("save", "salvare"), target="it"), "Saving", "Salvataggio") == [
        ("warning", "Salvataggio")
    ]
    term_matcher = build_matcher(("save", "salvare"), ("rescue", "salvataggio"), target="it")
    assert classify_findings(term_matcher, "Saving", "Salvataggio") == [("error", "Salvataggio")]


def test_translation_inside_a_longer_term_counts_only_if_that_term_is_unrelated():
    term_matcher = build_matcher(
        ("product", "produit"), ("product type", "type de produit"), ("by-catch", "produit annexe"), target="fr"
    )
    assert classify_findings(term_matcher, "Product", "Type de produit") == [("error", "Type de produit")]
    assert classify_findings(term_matcher, "Side product", "Produit annexe") == []


def test_other_strings_identify_the_replacement():
    term_matcher, associations = build_matcher(("folder", "klasör"), target="tr"), WordAssociations("en", "tr")
    for pair in (("Delete folder", "Dizini sil"), ("Delete", "Sil"), ("Delete it", "Onu sil")):
        associations.add_string(*pair)
    rules = get_language_rules(term_matcher)
    result = rules.inspect_segment("Delete folder", term_matcher.find_spans("Delete folder"), "Dizini sil")
    assert [(f.reason, f.found) for f in rules.list_findings(result, associations)] == [("replaced", "Dizini")]


@pytest.mark.parametrize(
    ("part_of_speech", "source", "target", "severity"),
    [
        ("noun", "Label the samples", "Proben beschriften", "warning"),
        ("noun", "Print the label", "Den Aufkleber drucken", "error"),
        ("verb", "Print the label", "Den Aufkleber drucken", "warning"),
        ("adjective", "It labels samples", "Es beschriftet Proben", "warning"),
    ],
)
def test_other_part_of_speech_is_a_warning(part_of_speech, source, target, severity):
    term_matcher = build_matcher(("label", "Etikett", {"notes": {"partOfSpeech": part_of_speech}}))
    assert [found_severity for found_severity, _ in classify_findings(term_matcher, source, target)] == [severity]


def test_neighbor_in_one_definition_selects_the_sense():
    term_matcher = build_matcher(
        ("mole", "Muttermal", {"definition": "A dark spot on the skin"}),
        ("mole", "Maulwurf", {"definition": "An animal that digs in a garden"}),
    )
    assert classify_findings(term_matcher, "A mole on your skin", "Ein Maulwurf auf der Haut") == [
        ("error", "Maulwurf")
    ]
    assert classify_findings(term_matcher, "A mole on your skin", "Ein Muttermal auf der Haut") == []
    assert classify_findings(term_matcher, "A large mole", "Ein großer Maulwurf") == []


def test_forbidden_translation_gives_one_finding():
    findings = check_segments(build_matcher(("scar", "Narbe|!Mal")), [TranslationSegment("A scar", "Ein Mal")]).findings
    assert [finding.kind for finding in findings] == ["forbidden"]


def test_unchecked_segments_and_terms_are_named():
    term_matcher = build_matcher(("scar", "Narbe"), ("Botox", "Botox"), "filler")
    segments = [("A scar.", "A scar", "copy"), ("Botox", "Botox", "name"), ("A filler", "Ein Füller", "other")]
    report = check_segments(term_matcher, [TranslationSegment(*segment) for segment in segments])
    assert (report.findings, report.skipped, report.skipped_segments) == ([], {"untranslated": 1}, ["copy"])
    assert (report.segments, report.untranslated_terms) == (2, ["filler"])
    with pytest.raises(InputError, match="no translations in de"):
        require_translations(build_matcher("filler"))


@pytest.mark.parametrize(
    ("term", "text", "matched_texts"),
    [
        ("factor 8", "Factor VIII levels", ["Factor VIII"]),
        ("grade III burn", "a grade 3 burn", ["grade 3 burn"]),
        ("IV line", "a 4 line poem", []),
        ("alpha wave", "α-waves", ["α-waves"]),
        ("Down's syndrome", "Down syndrome", ["Down syndrome"]),
        ("Hodgkin lymphoma", "Hodgkin's lymphoma", ["Hodgkin's lymphoma"]),
        ("edema", "oedema", ["oedema"]),
        ("tumour", "tumors", ["tumors"]),
        ("sterilize", "sterilised", ["sterilised"]),
        ("computed tomography (CT) scan", "CT or a CT scan", ["CT scan"]),
        ("US", "PLEASE TELL US TODAY", []),
        ("US", "A US scan", ["US"]),
    ],
)
def test_source_term_variants(term, text, matched_texts):
    assert [match.text for match in build_matcher(term).match(text)] == matched_texts


def test_coordinated_terms_share_their_head():
    matches = build_matcher("front axle", "rear axle").match("Grease the front and rear axles")
    assert [(match.text, match.term) for match in matches] == [("front", "front axle"), ("rear axles", "rear axle")]


@pytest.mark.parametrize(
    ("language", "term", "form", "source", "target", "expected"),
    [
        ("de", "toxic", "giftig", "A non-toxic paint", "Eine giftige Farbe", [("error", "giftige")]),
        ("de", "toxic", "giftig", "A non-toxic paint", "Eine nicht giftige Farbe", []),
        ("fr", "sterile", "stérile", "Non-sterile gloves", "Gants stériles", [("error", "stériles")]),
        ("fr", "sterile", "stérile", "Non-sterile gloves", "Gants qui ne sont pas stériles", []),
        ("ja", "specific", "特異的", "A non-specific reaction", "特異的な反応", [("error", "特異的")]),
        ("es", "non-invasive", "no invasivo", "A non-invasive test", "Un examen invasivo", [("error", "invasivo")]),
        ("pl", "non-flammable", "niepalny", "Non-flammable gas", "Gaz palny", [("error", "palny")]),
        ("tr", "sterile", "steril", "Non-sterile gloves", "Steril olmayan eldiven", []),
    ],
)
def test_dropped_negation_is_an_error(language, term, form, source, target, expected):
    assert classify_findings(build_matcher((term, form), target=language), source, target) == expected


def test_translation_of_a_longer_term_does_not_also_translate_a_separate_term():
    term_matcher = build_matcher(("valve", "Ventil"), ("safety valve", "Sicherheitsventil"), ("pump", "Pumpe"))
    source = "Mount the valve beside the safety valve"
    assert classify_findings(term_matcher, source, "Das Ventil neben dem Sicherheitsventil montieren") == []
    assert classify_findings(term_matcher, source, "Die Pumpe neben dem Sicherheitsventil montieren") == [
        ("error", "Pumpe")
    ]


def test_unexplained_repetition_is_a_warning_in_a_corpus():
    term_matcher, associations = build_matcher(("folder", "Ordner")), WordAssociations("en", "de")
    for number in range(30):
        associations.add_string(f"Move {number}", f"Verschiebe {number}")
    rules, source = get_language_rules(term_matcher), "Move the folder into the folder"
    result = rules.inspect_segment(source, term_matcher.find_spans(source), "Verschiebe den Ordner in die Mappe")
    assert [(f.severity, f.reason) for f in rules.list_findings(result, associations)] == [("warning", "repeated")]
    # In a document, the previous sentence does not excuse another word.
    source, spans = "Move the folder", term_matcher.find_spans("Move the folder")
    result = rules.inspect_segment(source, spans, "Verschiebe die Mappe", preceding_spans=spans)
    assert [(f.severity, f.found) for f in rules.list_findings(result, associations)] == [("error", "Mappe")]


@pytest.mark.parametrize(
    ("target", "severity"),
    [
        ("Appliquez toujours deux petites couches de crème", "warning"),
        ("Appliquez deux petites couches de Zorex", "error"),
    ],
)
def test_name_is_replaced_only_by_a_name(target, severity):
    term_matcher = build_matcher(("Dermix", "Dermix"), target="fr")
    findings = classify_findings(term_matcher, "Always apply two thin layers of Dermix", target)
    assert [found_severity for found_severity, _ in findings] == [severity]


def test_other_terms_translation_inside_a_compound_is_an_error():
    term_matcher = build_matcher(("user", "käyttäjä"), ("language", "kieli"), target="fi")
    assert classify_findings(term_matcher, "User account", "Kielitili") == [("error", "Kielitili")]


@pytest.mark.parametrize(("plural", "reason"), [("قوانین", "related_word"), ("دستورها", "replaced")])
def test_recurring_word_is_an_inflection_only_if_it_resembles_the_translation(plural, reason):
    term_matcher, associations = build_matcher(("rule", "قانون"), target="fa"), WordAssociations("en", "fa")
    for source, word in (("Delete rules", "حذف"), ("Edit rules", "ویرایش"), ("Save rules", "ذخیره")):
        associations.add_string(source, f"{word} {plural}")
    rules = get_language_rules(term_matcher)
    result = rules.inspect_segment("Edit rules", term_matcher.find_spans("Edit rules"), f"ویرایش {plural}")
    assert [(f.reason, f.found) for f in rules.list_findings(result, associations)] == [(reason, plural)]


@pytest.mark.parametrize(
    ("language", "term", "form", "source", "target", "expected"),
    [
        ("de", "encrypted", "verschlüsselt", "It isn’t encrypted", "Es ist unverschlüsselt", ["warning"]),
        ("ru", "hepatitis B", "гепатит B", "A hepatitis B vaccine", "Вакцина от гепатита В", []),
    ],
)
def test_equivalent_negation_or_letter_is_no_error(language, term, form, source, target, expected):
    findings = classify_findings(build_matcher((term, form), target=language), source, target)
    assert [severity for severity, _ in findings] == expected
