import io
import zipfile

import openpyxl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from termgate.errors import InputError
from termgate.formats.glossaries import read_glossary, tables

CANONICAL_CSV = 'en,de,definition\nsize,Größe,"big, or small"\nswelling,Schwellung,raised\n'
EXPECTED = [("size", {"de": "Größe"}), ("swelling", {"de": "Schwellung"})]


def build_xlsx_bytes(**sheets):
    excel_workbook = openpyxl.Workbook()
    excel_workbook.remove(excel_workbook.active)
    for name, rows in sheets.items():
        worksheet = excel_workbook.create_sheet(name)
        for row in rows:
            worksheet.append(row)
    excel_workbook.save(file := io.BytesIO())
    return file.getvalue()


def parse_fill_input(tmp_path, text, name="terms.csv", **options):
    (tmp_path / name).write_text(text, encoding="utf-8")
    return read_glossary(tmp_path / name, source="en", for_fill=True, **options)


def list_source_terms(parsed_glossary):
    return [entry.terms[0].text for entry in parsed_glossary.entries]


@pytest.mark.parametrize(
    "file_content",
    [
        CANONICAL_CSV.encode("utf-8-sig"),
        CANONICAL_CSV.encode("utf-16"),
        CANONICAL_CSV.encode("cp1252"),
        CANONICAL_CSV.replace("\n", "\r"),
        CANONICAL_CSV.replace("\n", ",,\r\n\r\n"),
        CANONICAL_CSV.replace("ö", "o\u0308"),
        f"Glossary, spring edition\n\n{CANONICAL_CSV}",
        f"```csv\n{CANONICAL_CSV}```\n",
        "sep=;\nen;de;definition\nsize;Größe;big, or small\nswelling;Schwellung;raised",
        "English\tGerman\tDescription\nsize\tGröße\tbig, or small\nswelling\tSchwellung\traised\n",
        ',EN , Deutsch , Definition\n,size , Größe , "big, or small" \n,swelling,Schwellung,raised\n',
        'No.,German (de),English term,definition\n1,Größe,size,"big, or small"\n2,Schwellung,swelling,raised\n',
        build_xlsx_bytes(Cover=[["Read me"]], Terms=[[], ["", "en", "de", "definition"], ["", "size", "Größe",
                                             "big, or small"],
                                             ["", "swelling", "Schwellung", "raised"]]),
    ],
    ids=lambda _: "",
)  # fmt: skip
def test_encoding_and_layout_variants_parse_identically(glossary_harness, file_content):
    glossary_harness.import_content(file_content)
    assert glossary_harness.list_translations() == EXPECTED
    assert glossary_harness.concepts[0].definition == "big, or small"


@pytest.mark.parametrize("term", ["皮膚", "é", "µ±≤", "ก", "고혈압", "😀"])
def test_short_utf8_input_is_detected_as_utf8(tmp_path, term):
    assert list_source_terms(parse_fill_input(tmp_path, term)) == [term]


def test_detected_encoding_is_reported_and_overridable(glossary_harness, second_harness):
    data = "en,cs\nthread,vlákno řetězce\n".encode("cp1250")
    assert "--encoding" in glossary_harness.import_content(data).remarks[0]
    second_harness.import_content(data, encoding="cp1252")
    assert second_harness.list_translations() == [("thread", {"cs": "vlákno øetìzce"})]


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("t.txt", 'pain, chronic\nacne, cystic\n"smart" phone\n', ["pain, chronic", "acne, cystic", '"smart" phone']),
        ("t.txt", '"open quote\n3.5" disk\nscar\n', ['"open quote', '3.5" disk', "scar"]),
        ("t.csv", 'en\npain, chronic\n"acne, cystic"\nen\na;b;\n', ["pain, chronic", "acne, cystic", "en", "a;b;"]),
        ("t.csv", "scar\nen\npain, chronic\n", ["scar", "en", "pain, chronic"]),
        ("t.txt", "scar\n\nterm\n\nen\n\nmole\n", ["scar", "term", "en", "mole"]),
        ("t.csv", "term\nno\nid\n", ["no", "id"]),
        ("t.txt", "cat\ndog\n", ["cat", "dog"]),
        ("t.txt", "word\nGerman\n", ["word", "German"]),
    ],
)
def test_plain_lists_parse_one_term_per_line(tmp_path, name, text, expected):
    assert list_source_terms(parse_fill_input(tmp_path, text, name)) == expected


def test_fill_rejects_unlabeled_second_column(tmp_path):
    with pytest.raises(InputError, match="second column"):
        parse_fill_input(tmp_path, "scar,Narbe\nmole,Muttermal\n", targets=["de"])


@pytest.mark.parametrize(
    ("text", "known_languages", "languages", "id"),
    [
        ("en,ar,de,es,id,ja\nskin,جلد,Haut,piel,kulit,皮膚\n", [], ["ar", "de", "es", "id", "ja"], ""),
        ("id,term,definition\nskin-one,skin,cover\n", [], [], "skin-one"),
        ("id,term,definition\nskin,skin,cover\n", ["id"], [], "skin"),
        ("id,en,id\n7,skin,kulit\n", ["id"], ["id"], "7"),
        ("en,de,id\nskin,Haut,T-17\n", [], ["de"], "T-17"),
        ("en,id\nB12,B12\n", ["id"], ["id"], ""),
        ("no,en,no\n1,skin,hud\n", [], ["no"], ""),
        ("en,no\nskin,hud\n", ["nb"], ["nb"], ""),
        ("en,pos,tag,age,sku,fil\nskin,noun,a,b,c,balat\n", [], ["fil"], ""),
    ],
)
def test_id_and_no_headers_are_disambiguated_from_language_codes(tmp_path, text, known_languages, languages, id):
    parsed_glossary = parse_fill_input(tmp_path, text, known_languages=known_languages)
    assert (parsed_glossary.populated_languages, parsed_glossary.entries[0].id) == (languages, id)


def test_locale_names_map_to_glossary_languages(glossary_harness):
    glossary_harness.import_content("en,de,pt-BR,zh-Hant\nskin,,,\n")
    report = glossary_harness.import_content("en_US,de_DE,pt,pt_PT,zh-TW,Japanese\nskin,Haut,pele,pele,皮膚,皮膚\n")
    assert report.mapping == {"en_US": "en", "de_DE": "de", "pt": "pt-BR", "pt_PT": "pt-PT", "zh-TW": "zh-Hant",
                              "Japanese": "ja"}  # fmt: skip
    assert report.new_languages == ["pt-PT", "ja"]


def test_targets_option_filters_file_languages(glossary_harness):
    report = glossary_harness.import_content("en,de,fr\nscar,Narbe,cicatrice\n", targets=["fr"])
    assert glossary_harness.list_translations() == [("scar", {"fr": "cicatrice"})]
    assert "Left out de" in report.remarks[0]


@pytest.mark.parametrize(
    "text",
    [
        "TERM [en],Part of Speech [en],term [de],Description [de],Concept Definition\nPeel,noun,Peeling,Kur,acid\n",
        "de,case sensitive,term,translatable,description\nPeeling,false,Peel,true,acid\n",
        "term;description;casesensitive;translatable;forbidden;tags;en;en_description;de;de_description\n"
        "Peel;acid;no;yes;no;a,b;Peel;;Peeling;Kur\n",
        "term,description,translatable,casesensitive,abbreviation,forbidden,de\nPeel,acid,Yes,No,No,No,Peeling\n",
        "en,de,pos,description\nPeel,Peeling,noun,acid\n",
        "en,de,definition,source\nPeel,Peeling,acid,a handbook\n",
    ],
    ids=["crowdin", "phrase", "lokalise", "tolgee", "google", "provenance"],
)
def test_third_party_table_layouts_are_parsed(glossary_harness, text):
    glossary_harness.import_content(text)
    assert glossary_harness.list_translations() == [("Peel", {"de": "Peeling"})]
    assert (glossary_harness.concepts[0].definition, glossary_harness.concepts[0].names) == ("acid", ["Peel"])


def test_boolean_flags_and_forbidden_rows_are_parsed(glossary_harness):
    glossary_harness.import_content(
        "term;casesensitive;translatable;forbidden;en;de\nBotox;yes;no;no;;\nnose job;no;yes;yes;nose job;OP\n"
    )
    brand, slang = glossary_harness.concepts
    assert (brand.do_not_translate, brand.case_sensitive) == (True, True)
    assert [(form.text, form.status) for form in slang.terms] == [("nose job", "forbidden")]
    assert glossary_harness.list_forms("de", 1) == [("OP", "forbidden")]


def test_phrase_xlsx_rows_are_grouped_by_concept_id(glossary_harness):
    rows = [
        ["CID", "en", "forbidden", "de", "forbidden", "preferred"],
        ["k1", "bruise", False, "Hämatom", "FALSCH", "FALSCH"],
        ["k1", "contusion", False, "Bluterguss", "FALSCH", "WAHR"],
        ["k1", None, None, "Veilchen", "WAHR", "FALSCH"],
    ]
    glossary_harness.import_content(build_xlsx_bytes(Terms=rows), "in.xlsx")
    assert [concept.names for concept in glossary_harness.concepts] == [["bruise", "contusion"]]
    assert glossary_harness.list_forms("de") == [
        ("Bluterguss", "preferred"),
        ("Hämatom", "admitted"),
        ("Veilchen", "forbidden"),
    ]


def test_omegat_glossary_is_parsed(glossary_harness):
    text = "# Glossary -*- coding: utf-8 -*-\nmole\tMuttermal\tskin\nmole\tMol\tunit\nscar\tNarbe\n"
    glossary_harness.import_content(text, "glossary.txt", targets=["de"])
    assert glossary_harness.list_translations() == [
        ("mole", {"de": "Muttermal"}),
        ("mole", {"de": "Mol"}),
        ("scar", {"de": "Narbe"}),
    ]


def test_xlsx_numeric_cells_are_converted_to_text(glossary_harness):
    glossary_harness.import_content(build_xlsx_bytes(Terms=[["id", "en", "de"], [7, 404, 2.5]]), "in.xlsx")
    assert (glossary_harness.concepts[0].id, glossary_harness.list_translations()) == ("7", [("404", {"de": "2.5"})])


def test_unread_sheets_are_listed_in_warning(glossary_harness):
    workbook_data = build_xlsx_bytes(One=[["en"], ["scar"]], Two=[["en"], ["mole"]])
    assert "Two" in glossary_harness.import_content(workbook_data, "in.xlsx").remarks[0]
    glossary_harness.import_content(workbook_data, "in.xlsx", sheet="Two")
    assert [concept.term for concept in glossary_harness.concepts] == ["scar", "mole"]


def test_malformed_rows_are_reported_with_line_numbers(glossary_harness):
    report = glossary_harness.import_content('en,de\n"two\nlines",zwei\npain, chronic,Schmerz\nen,de\nscar,#N/A\n')
    assert [(row.line, row.action) for row in report.rows] == [
        (2, "added"),
        (4, "skipped"),
        (5, "skipped"),
        (6, "added"),
    ]
    assert glossary_harness.list_translations() == [("two lines", {"de": "zwei"}), ("scar", {})]


@pytest.mark.parametrize(
    ("content", "options", "error_pattern"),
    [
        ("", {}, "is empty"),
        ("en,de\n", {}, "nothing below its header"),
        ("en,de\n,Narbe\n", {}, "no source term"),
        ("fr,de\nride,Falte\n", {}, "no column for en"),
        ("source,target\nscar,Narbe\n", {}, "--to"),
        ("scar,Narbe\n", {"source": None}, "--from"),
        ("id,en\nkulit,skin\n", {"source": None}, "--from"),
        ('en,de\nscar,Narbe\n"mole,Mal\nskin,Haut\n', {}, "Line 3: a quote"),
        ("en,do not translate\nscar,perhaps\n", {}, "Line 2: .* yes or no"),
        (f"en\nscar\n{'x' * 251}\n", {}, "Line 3: .* limit is 250"),
        (f"en,de\nscar,{'x' * 200_000}\n", {}, "Line 2: a cell is over"),
        ("en" + ",x" * 2_000, {}, "2,000 columns"),
        ("en\nscar\n", {"encoding": "klingon"}, "Unknown encoding"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), {}, "not a text file"),
        (b"\xd0\xcf\x11\xe0" + bytes(100), {}, "password-protected"),
        (build_xlsx_bytes(Terms=[["en"], ["scar"]])[:500], {}, "not a readable XLSX"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_invalid_file_raises_input_error_without_creating_store(glossary_harness, content, options, error_pattern):
    with pytest.raises(InputError, match=error_pattern):
        glossary_harness.import_content(content, **options)
    assert not glossary_harness.workspace.path.exists()


def rewrite_sheet_xml(workbook_data, transform_xml):
    with (
        zipfile.ZipFile(io.BytesIO(workbook_data)) as source_archive,
        zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as output_archive,
    ):
        for name in source_archive.namelist():
            output_archive.writestr(
                name,
                transform_xml(source_archive.read(name)) if name.endswith("sheet1.xml") else source_archive.read(name),
            )
    return file.getvalue()


def test_zip_bombs_are_rejected(glossary_harness):
    workbook_data = build_xlsx_bytes(Terms=[["en"], ["scar"]])
    bomb = rewrite_sheet_xml(workbook_data, lambda xml: xml + b" " * 12_000_000)
    with pytest.raises(InputError, match="would unpack"):
        glossary_harness.import_content(bomb, "in.xlsx")
    size = next(m.file_size for m in zipfile.ZipFile(io.BytesIO(bomb)).infolist() if m.file_size > 1e6)
    with pytest.raises(InputError, match="not a readable XLSX"):
        glossary_harness.import_content(
            bomb.replace(size.to_bytes(4, "little"), (900).to_bytes(4, "little")), "in.xlsx"
        )
    with pytest.raises(InputError, match="Delete cells"):
        glossary_harness.import_content(
            rewrite_sheet_xml(workbook_data, lambda xml: xml.replace(b'r="A2"', b'r="XFD1048576"')), "in.xlsx"
        )


def test_shared_string_expansion_over_limit_is_rejected(glossary_harness):
    with xlsxwriter.Workbook(file := io.BytesIO()) as excel_workbook:
        excel_workbook.add_worksheet().write_column(0, 0, ["x" * 30_000] * 20_000)
    with pytest.raises(InputError, match="MB of text"):
        glossary_harness.import_content(file.getvalue(), "in.xlsx")


def test_cells_without_references_count_toward_cell_limit(glossary_harness):
    row_xml = b'<row r="1000000">' + b"<c><v>1</v></c>" * 100 + b"</row></sheetData>"
    with pytest.raises(InputError, match="Delete cells"):
        glossary_harness.import_content(
            rewrite_sheet_xml(build_xlsx_bytes(Terms=[["en"]]), lambda xml: xml.replace(b"</sheetData>", row_xml)),
            "in.xlsx",
        )


def test_xlsx_row_numbers_are_preserved(glossary_harness):
    assert (
        glossary_harness.import_content(build_xlsx_bytes(Terms=[[], [], [None, "en"], [], [None, "scar"]]), "in.xlsx")
        .rows[0]
        .line
        == 5
    )


def test_oversized_file_is_rejected_before_parsing(tmp_path):
    with (tmp_path / "big.csv").open("wb") as file:
        file.write(b"en\n" * 2000)
        file.truncate(200_000_001)
    with pytest.raises(InputError, match="200 MB"):
        read_glossary(tmp_path / "big.csv", source="en")


@given(st.text("'=+-@1.a ", max_size=6))
def test_unescape_formula_inverts_escape_formula(text):
    assert tables.unescape_formula(tables.escape_formula(text)) == text


def test_escape_formula_modifies_only_formulas():
    plain_texts = ["SPF 50+", "'tis", "-5", "+", "e-mail", "C++"]
    assert [tables.escape_formula(text) for text in plain_texts] == plain_texts
    assert [tables.escape_formula(text) for text in ("=1+1", "@SUM(A1)", "-2+3", "+cmd")] == [
        "'=1+1",
        "'@SUM(A1)",
        "'-2+3",
        "'+cmd",
    ]


def test_arabic_semicolon_separates_synonyms(glossary_harness):
    glossary_harness.import_content("en,ar\nscar,ندبة؛ أثر\n")
    assert glossary_harness.list_forms("ar") == [("ندبة", "preferred"), ("أثر", "admitted")]
