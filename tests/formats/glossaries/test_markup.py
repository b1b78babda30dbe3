import pytest

from termgate.errors import InputError
from termgate.formats.parsers import xml

TBX_V2_DOCUMENT = """<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE martif SYSTEM "missing.dtd">
<martif type="TBX" xml:lang="en"><text><body><termEntry id="c1">
  <descrip type="subjectField">skin</descrip>
  <langSet xml:lang="de"><ntig><termGrp><term> Hämatom </term></termGrp></ntig></langSet>
  <langSet xml:lang="en">
    <descripGrp><descrip type="definition">blood under
      the skin</descrip></descripGrp>
    <tig><term>ecchymosis</term><termNote type="administrativeStatus">Obsolete</termNote></tig>
    <tig><term>bru<hi>ise</hi></term><termNote type="partOfSpeech">noun</termNote></tig>
  </langSet>
  <langSet xml:lang="de">
    <ntig><termGrp><term>Bluterguss</term><termNote type="administrativeStatus">preferred</termNote></termGrp></ntig>
    <tig><term>Veilchen</term><termNote type="administrativeStatus">notRecommended</termNote></tig>
  </langSet>
</termEntry></body></text></martif>"""

TBX_DCT_DOCUMENT = """<tbx type="TBX-Basic" style="dct" xml:lang="en" xmlns="urn:iso:std:iso:30042:ed-2"
  xmlns:min="http://www.tbxinfo.net/ns/min" xmlns:basic="http://www.tbxinfo.net/ns/basic"><text><body>
<conceptEntry id="c1"><min:subjectField>skin</min:subjectField>
  <transacGrp><date>2020-01-01</date></transacGrp><basic:definition>blood under the skin</basic:definition>
  <langSec xml:lang="en">
    <termSec><term>bruise</term><min:partOfSpeech>noun</min:partOfSpeech></termSec>
    <termSec><term>ecchymosis</term><min:administrativeStatus>supersededTerm-admn-sts</min:administrativeStatus></termSec>
  </langSec>
  <langSec xml:lang="de">
    <termSec><term>H&#228;matom</term><min:administrativeStatus>admittedTerm-admn-sts</min:administrativeStatus></termSec>
    <termSec><term>Bluterguss</term></termSec>
    <termSec><term>Veilchen</term><min:administrativeStatus>deprecatedTerm-admn-sts</min:administrativeStatus></termSec>
  </langSec>
</conceptEntry></body></text></tbx>"""


@pytest.mark.parametrize(
    "file_content",
    [TBX_V2_DOCUMENT, TBX_DCT_DOCUMENT, f"\ufeff\n{TBX_V2_DOCUMENT}", TBX_V2_DOCUMENT.replace("UTF-8",
     "UTF-16").encode("utf-16"), TBX_V2_DOCUMENT.replace("ä", "&auml;"),
     TBX_V2_DOCUMENT.replace("UTF-8", "ISO-8859-1").encode("latin-1")],
    ids=["v2", "dct", "bom", "utf-16", "named character", "latin-1"],
)  # fmt: skip
def test_tbx_dialects_parse_to_equal_concepts(glossary_harness, file_content):
    glossary_harness.import_content(file_content, "export.dat", source=None)
    (concept,) = glossary_harness.concepts
    assert (concept.id, concept.definition, concept.category, concept.notes) == (
        "c1",
        "blood under the skin",
        "skin",
        {},
    )
    assert [(form.text, form.status, form.notes) for form in concept.terms] == [
        ("bruise", "preferred", {"partOfSpeech": "noun"}),
        ("ecchymosis", "forbidden", {}),
    ]
    assert glossary_harness.list_forms("de") == [
        ("Bluterguss", "preferred"),
        ("Hämatom", "admitted"),
        ("Veilchen", "forbidden"),
    ]


def test_entries_without_source_term_are_reported(glossary_harness):
    report = glossary_harness.import_tbx_body(
        '<termEntry><descrip type="Translation needed">No</descrip>'
        '<langSet xml:lang="en-GB"><tig><term>Botox</term></tig></langSet></termEntry>\n'
        '<termEntry><langSet xml:lang="de"><tig><term>Narbe</term></tig></langSet></termEntry>\n<termEntry/>'
    )
    assert [(row.line, row.detail) for row in report.rows] == [(1, ""), (2, "no source term"), (3, "no terms")]
    assert glossary_harness.concepts[0].do_not_translate


def test_tmx_import_separates_locales_and_strips_inline_codes(glossary_harness):
    glossary_harness.import_content(
        '<tmx version="1.4"><header srclang="en-US"/><body><tu><tuv xml:lang="en-GB"><seg>colour</seg></tuv>'
        '<tuv xml:lang="EN-US"><seg><bpt i="1">&lt;b></bpt>color<ept i="1">&lt;/b></ept></seg></tuv>'
        '<tuv lang="fr"><seg>couleur</seg></tuv></tu></body></tmx>',
        "in.tmx",
        source=None,
    )
    assert glossary_harness.list_translations() == [("color", {"en-GB": "colour", "fr": "couleur"})]


def build_tbx_with_entities(declarations):
    return TBX_V2_DOCUMENT.replace('SYSTEM "missing.dtd"', f"[{declarations}]").replace("Veilchen", "&e9;")


NESTED_ENTITY_DECLARATIONS = '<!ENTITY e0 "ha">' + "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))


@pytest.mark.parametrize(
    ("content", "error_pattern"),
    [
        (build_tbx_with_entities(NESTED_ENTITY_DECLARATIONS), "declares XML entities"),
        (build_tbx_with_entities('<!ENTITY e9 SYSTEM "private.txt">'), "declares XML entities"),
        (TBX_V2_DOCUMENT.replace("Veilchen", "&e9;"), "unknown entity"),
        (TBX_V2_DOCUMENT.replace("Veilchen", "<hi>" * 300 + "</hi>" * 300), "depth"),
        (TBX_V2_DOCUMENT[:-30], "not well-formed"),
        (TBX_V2_DOCUMENT.replace('xml:lang="de"', ""), "Line 3: .*xml:lang"),
        (TBX_V2_DOCUMENT.replace('xml:lang="de"', 'xml:lang="Germann"'), "Line 3: Unknown language"),
        (TBX_V2_DOCUMENT.replace('xml:lang="en"', 'xml:lang="fr"'), "no terms in en. It has: de, fr"),
        ("<xliff/>", "not TBX, TMX"),
        ("<martif/>", "Found no terms"),
    ],
    ids=lambda value: value if len(value) < 40 else "",
)
def test_invalid_xml_is_rejected_without_creating_store(glossary_harness, content, error_pattern):
    (glossary_harness.directory / "private.txt").write_text("private")
    with pytest.raises(InputError, match=error_pattern):
        glossary_harness.import_content(content, "in.tbx")
    assert not glossary_harness.workspace.path.exists()


def test_external_dtd_is_not_loaded(glossary_harness):
    (glossary_harness.directory / "terms.dtd").write_text("not a DTD, and an error to read")
    dtd_uri = (glossary_harness.directory / "terms.dtd").as_uri()
    assert glossary_harness.import_content(TBX_V2_DOCUMENT.replace("missing.dtd", dtd_uri), "in.tbx").added == 1
    with pytest.raises(InputError, match="declares XML entities"):
        glossary_harness.import_content(
            build_tbx_with_entities(f'<!ENTITY % outside SYSTEM "{dtd_uri}"> %outside;'), "in.tbx"
        )


def test_xml_parser_enforces_entry_size_limit(glossary_harness, monkeypatch):
    monkeypatch.setattr(xml, "MAX_ENTRY_BYTES", 100_000)
    with pytest.raises(InputError, match="in or between its entries"):
        glossary_harness.import_tbx_body("<a/>" * 100_000)


@pytest.mark.parametrize(
    ("text", "error_pattern"),
    [
        ('{"source": "en", "concepts": [\n{"terms": ["scar"]},\n{"terms": ["mole"], "defn": ""}]}', "Line 3: .*defn"),
        ('{"source": "en", "version": 2, "concepts": []}', "upgrade"),
        ('{"source": "en", "concepts": [' + "[" * 100_000, "not a glossary"),
        ('[["scar"]]', "not a glossary"),
    ],
    ids=["misspelt", "newer", "deep", "list"],
)
def test_invalid_native_json_raises_input_error(glossary_harness, text, error_pattern):
    with pytest.raises(InputError, match=error_pattern):
        glossary_harness.import_content(text, "in.json")
