"""How statuses, definitions and parts of speech are associated with terms."""

import pytest

from termgate.errors import InputError
from termgate.formats.glossaries.statuses import parse_status


@pytest.mark.parametrize(
    ("label", "expected_status"),
    [
        ("preferredTerm-admn-sts", "preferred"),
        ("Non-preferred", "admitted"),
        ("allowed", "admitted"),
        ("Not allowed", "forbidden"),
        ("don't use", "forbidden"),
        ("verboten", "forbidden"),
        ("nicht erlaubt", "forbidden"),
        ("approved", None),
    ],
)
def test_parse_status_maps_labels(label, expected_status):
    assert parse_status(label) == expected_status


def test_status_column_applies_to_preceding_term(glossary_harness):
    glossary_harness.import_content(
        "Term [en],Term [de],Status [de],Term [de],Status [de]\nscar,Narbe,preferred,Schramme,deprecated\n"
    )
    assert glossary_harness.list_forms("de") == [("Narbe", "preferred"), ("Schramme", "forbidden")]


def test_status_of_empty_term_cell_is_ignored(glossary_harness):
    glossary_harness.import_content("Term [en],Term [de],Status [de],Term [de],Status [de]\nscar,Narbe,,,deprecated\n")
    assert glossary_harness.list_forms("de") == [("Narbe", "preferred")]


def test_repeated_column_inherits_preceding_language(glossary_harness):
    glossary_harness.import_content(
        "English,Status,Definition,German,Status,Definition,French,Status,Definition\n"
        "scar,preferred,a mark,Schramme,deprecated,ein Mal,cicatrice,preferred,une marque\n"
        "mole,,,Muttermal,,ein Fleck\n"
    )
    scar, mole = glossary_harness.concepts
    assert glossary_harness.list_translations() == [("scar", {"fr": "cicatrice"}), ("mole", {"de": "Muttermal"})]
    assert (scar.terms[0].status, scar.definition, mole.definition) == ("preferred", "a mark", "")
    assert scar.notes == {"definition:de": "ein Mal", "definition:fr": "une marque"}


@pytest.mark.parametrize(
    ("column", "forbidden_value", "allowed_value"), [("status", "deprecated", "preferred"), ("forbidden", "yes", "no")]
)
def test_forbidden_translation_does_not_forbid_source_term(glossary_harness, column, forbidden_value, allowed_value):
    glossary_harness.import_content(
        f"en,de,{column}\nrefund,Retoure,{forbidden_value}\nrefund,Erstattung,{allowed_value}\n"
    )
    assert glossary_harness.concepts[0].terms[0].status == "preferred"
    assert glossary_harness.list_forms("de") == [("Erstattung", "preferred"), ("Retoure", "forbidden")]


def test_unapproved_and_unknown_statuses_import_as_drafts(glossary_harness):
    report = glossary_harness.import_content(
        "en,de,status\nskin,Pelle,Not approved\nscar,Narbe,approved\nchin,Kinn,B2\n"
    )
    assert glossary_harness.list_translations() == [("skin", {}), ("scar", {"de": "Narbe"}), ("chin", {})]
    assert ([cell.file for cell in report.drafts], "'B2'" in report.remarks[0]) == (["Pelle", "Kinn"], True)


def test_tbx_import_excludes_unapproved_and_forbidden_forms(glossary_harness):
    def build_tig_xml(text, label):
        return f'<tig><term>{text}</term><termNote type="administrativeStatus">{label}</termNote></tig>'

    german = (
        build_tig_xml("Schramme", "verboten") + build_tig_xml("Mal", "unapproved") + build_tig_xml("Narbe", "approved")
    )
    english = '<langSet xml:lang="en"><tig><term>scar</term></tig></langSet>'
    glossary_harness.import_tbx_body(f'<termEntry>{english}<langSet xml:lang="de">{german}</langSet></termEntry>')
    assert glossary_harness.list_translations() == [("scar", {"de": "Narbe"})]
    assert "Mal" not in dict(glossary_harness.list_forms("de"))


@pytest.mark.parametrize(
    ("text", "definitions"),
    [
        ("Term [en],POS [en],Term [de]\nbook,noun,Buch\nbook,verb,buchen\n", ["noun", "verb"]),
        ("English,German,Context\ncharge,Gebühr,billing\ncharge,aufladen,battery\n", ["billing", "battery"]),
        ("English,German,Category\nserver,Server,IT\nserver,Server,Web\n", [""]),
        ("English,German,POS\nscar,Narbe,noun\nscar,Wundmal,noun\n", [""]),
    ],
)
def test_homographs_without_definitions_split_by_attribute(glossary_harness, text, definitions):
    glossary_harness.import_content(text)
    assert [concept.definition.rpartition(" ")[2] for concept in glossary_harness.concepts] == definitions
    second_report = glossary_harness.import_content(text)
    assert (second_report.added, second_report.updated) == (0, 0)


def test_newline_in_translation_emits_warning(glossary_harness):
    assert "one term" in glossary_harness.import_content('en,de\nscar,"Narbe\nWundmal"\n').remarks[0]


def test_retired_origin_check_is_case_insensitive(glossary_harness):
    glossary_harness.import_content("en,de\nscar,Narbe\n", origin="agency")
    glossary_harness.termbase.update_glossary(lambda glossary: glossary.retired.append("agency"))
    with pytest.raises(InputError, match="retired"):
        glossary_harness.import_content("en,de\nscar,Schramme\n", origin="Agency", overwrite=True)


@pytest.mark.parametrize(
    ("text", "terms", "table"),
    [
        ("English,Status,German\nlist,deprecated,Liste\n", ["forbidden"], {"de": "Liste"}),
        ("English,German,Status,French\nlist,Leiste,rejected,liste\n", ["preferred"], {"fr": "liste"}),
        ("English,German,Usage\nlist,Leiste,forbidden\nlist,Liste,avoid in titles\n", ["preferred"], {"de": "Liste"}),
        ("en,de,DNT de,fr,DNT fr\nlist,Liste,FALSE,,TRUE\n", ["preferred"], {"de": "Liste", "fr": "list"}),
        ("English,German,SME,Note (new)\nlist,Liste,Kim,fine\n", ["preferred"], {"de": "Liste"}),
        (
            "Entry_ID,English_Def,English,Term_Info,German_Germany,Term_Info,German_Germany,Term_Info\n"
            "0,a series,list,CasePermissive;HalfPrefix,Leiste,CasePermissive;NonTerm,Liste,CasePermissive\n",
            ["preferred"],
            {"de-DE": "Liste"},
        ),
        (
            "E_ID|E_DOMAINS|L_CODE|T_TERM|T_EVALUATION\n7|IT|en|list|\n7|IT|de|Leiste|Deprecated\n7|IT|de|Liste|\n",
            ["preferred"],
            {"de": "Liste"},
        ),
    ],
)
def test_third_party_status_columns_are_parsed(glossary_harness, text, terms, table):
    glossary_harness.import_content(text)
    assert ([form.status for form in glossary_harness.concepts[0].terms], glossary_harness.list_translations()) == (
        terms,
        [("list", table)],
    )
    assert set(glossary_harness.termbase.glossary.languages) <= {"de", "de-DE", "fr"}


def test_unapproved_source_term_is_skipped(glossary_harness):
    report = glossary_harness.import_content("English,Status,German\nlist,not approved,Liste\nscar,,Narbe\n")
    assert (report.rows[0].detail, len(glossary_harness.concepts)) == ("its term is marked as not approved", 1)


@pytest.mark.parametrize(
    ("attribute", "on_entry", "on_language"),
    [(' weblate-flags="forbidden"', "", ""), ("", "rejected", ""), ("", "", "deprecated")],
)
def test_tbx_forbidden_status_applies_at_entry_or_language_level(glossary_harness, attribute, on_entry, on_language):
    glossary_harness.import_tbx_body(
        f'<termEntry{attribute}><descrip type="Status">{on_entry}</descrip>'
        '<langSet xml:lang="en"><tig><term>cream</term></tig></langSet><langSet xml:lang="de">'
        f'<descrip type="Status">{on_language}</descrip><tig><term>Sahne</term></tig></langSet></termEntry>'
    )
    assert (glossary_harness.concepts[0].terms[0].status, glossary_harness.list_forms("de")) == (
        "preferred",
        [("Sahne", "forbidden")],
    )


def test_conflicting_columns_for_same_language_are_rejected(glossary_harness):
    with pytest.raises(InputError, match="pt-PT"):
        glossary_harness.import_content("English,Portuguese,Portuguese (Brazil)\nscreen,ecrã,tela\n")


def test_homographs_match_by_translation_or_context(glossary_harness):
    glossary_harness.declare_source()
    glossary_harness.import_content("English,German,Context\ncancel,Abbrechen,Button\ncancel,Kündigen,Plan\n")
    glossary_harness.import_content("English,German,Context\ncancel,Abbrechen,Dialog\ncancel,Kündigen,Billing\n")
    assert glossary_harness.import_content("English,French,Context\ncancel,Résilier,Billing\n").updated == 1
    assert glossary_harness.list_translations() == [
        ("cancel", {"de": "Abbrechen"}),
        ("cancel", {"de": "Kündigen", "fr": "Résilier"}),
    ]


def test_different_part_of_speech_creates_homograph(glossary_harness):
    glossary_harness.import_content("English,German,POS\nbook,Buch,noun\nbook,Buch,n.\n")
    glossary_harness.import_content(verb := "English,German,POS\nbook,buchen,verb\n")
    assert glossary_harness.import_content(verb).unchanged == 1
    assert glossary_harness.list_translations() == [("book", {"de": "Buch"}), ("book", {"de": "buchen"})]


@pytest.mark.parametrize(
    ("title", "cell"),
    [
        *(("status", text) for text in ("not yet preferred", "suggested synonym", "preferred?", "not admitted")),
        *(
            (title, "draft")
            for title in ("State", "Statut", "Translation status", "Workflow stage", "QA status", "Sign-off")
        ),
        *((title, "no") for title in ("Is approved", "is_approved", "Verified")),
        ("approved", ""),
    ],
)
def test_form_without_recognized_approval_is_inactive(glossary_harness, title, cell):
    glossary_harness.import_content(f"en,de,{title}\nfee,Entgelt,{cell}\n")
    assert (glossary_harness.list_translations(), glossary_harness.termbase.glossary.languages) == (
        [("fee", {})],
        ["de"],
    )


def test_false_approval_cell_revokes_approval(glossary_harness):
    glossary_harness.declare_source()
    glossary_harness.import_content("en,de\nfee,Entgelt\ntax,Steuer\n")
    glossary_harness.import_content("en,de,approved,State\nfee,Entgelt,no,Ohio\ntax,Steuer,,Utah\n")
    assert glossary_harness.list_translations() == [("fee", {}), ("tax", {"de": "Steuer"})]


@pytest.mark.parametrize(
    "cell", ["Preferred translation", "erlaubte Benennung", "término preferido", "Approved (final)"]
)
def test_recognized_multiword_status_activates_form(glossary_harness, cell):
    glossary_harness.import_content(f"en,de,status\nfee,Entgelt,{cell}\n")
    assert glossary_harness.list_translations() == [("fee", {"de": "Entgelt"})]


@pytest.mark.parametrize("label", ["deprecated", "not approved"])
def test_forbidding_current_form_allows_replacement(glossary_harness, label):
    glossary_harness.declare_source()
    glossary_harness.import_content("en,de\nfee,Gebuhr\n")
    glossary_harness.import_content(f"en,de,status\nfee,Gebuhr,{label}\nfee,Entgelt,approved\n")
    assert glossary_harness.list_translations() == [("fee", {"de": "Entgelt"})]
