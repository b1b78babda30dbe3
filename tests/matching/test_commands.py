import pytest

from termgate.model import TermForm
from tests.glossary_factory import add_test_concept, create_glossary

PO = r"""msgid ""
msgstr ""
"Language: de_DE\n"
"Content-Type: text/plain; charset=UTF-8\n"

msgid "A bruise may form."
msgstr "Ein Hämatom "
"kann entstehen."

msgctxt "count"
msgid "%(scar)s bruise"
msgid_plural "%(scar)s bruises"
msgstr[0] "%(scar)s Bluterguss"
msgstr[1] "%(scar)s Beulen"

#, fuzzy
msgid "One scar"
msgstr "Ein Strich"

msgid "No scar"
msgstr ""

msgid "Show S_car"
msgstr "Nar_be zeigen"

#~ msgid "Old scar"
#~ msgstr "Alter Strich"
"""

XLIFF_1 = """<?xml version="1.0" encoding="UTF-8"?>
<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2">
<file original="a" source-language="en-US" target-language="de" datatype="html"><body>
<trans-unit id="1"><source><g id="1">B</g>ruise<ph id="2">scar</ph></source>
  <target>Blut<bpt id="1">&lt;b></bpt>erguss<ept id="1">&lt;/b></ept><!-- Fleck --></target></trans-unit>
<trans-unit id="2"><source>A<x id="1"/>scar</source><target><mrk mtype="seg">Ein Strich</mrk></target>
  <alt-trans><target>Eine Narbe</target></alt-trans></trans-unit>
<trans-unit id="3"><source>scar</source><target state="needs-translation">scar</target></trans-unit>
<group translate="no"><trans-unit id="4"><source>scar</source><target>scar</target></trans-unit></group>
</body></file></xliff>
"""

XLIFF_2 = """<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" version="2.1" srcLang="en" trgLang="de">
<file id="f"><unit id="u">
<segment><source>A <pc id="1">scar</pc>.</source><target>Eine <sc id="1"/>Narbe<ec startRef="1"/>.</target></segment>
<ignorable><source>scar</source></ignorable>
<segment id="s"><source>A bruise.</source><target>Ein Hämatom, ein <mrk id="m">Fleck</mrk>.</target></segment>
<segment><source>A scar.</source></segment>
</unit></file></xliff>
"""


@pytest.fixture(autouse=True)
def populated_termbase(sqlite_store):
    termbase = create_glossary(sqlite_store)
    add_test_concept(
        termbase,
        "bruise",
        {"de": [TermForm("Bluterguss"), TermForm("Hämatom", "admitted"), TermForm("Fleck", "forbidden")]},
    )
    add_test_concept(termbase, "scar", {"de": "Narbe"})
    return termbase


@pytest.fixture
def file_writer(tmp_path):
    def write_file(name, text, encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return name

    return write_file


def summarize_findings(report):
    return [(finding["kind"], finding["text"], finding["segment"], finding["line"]) for finding in report["findings"]]


def test_match_prints_positions_and_translations(cli, file_writer):
    name = file_writer("a.txt", "Two\r\nsmall scars.", "utf-8-sig")
    assert cli("match", name, "--to", "de").out == "2:7: scars → Narbe  (term: scar)\n"
    assert cli("match", name, "--to", "ja", "--json").json["matches"][0]["start"] == 11
    assert '{"term":"scar","use":"Narbe"}' in cli("match", "-", "--to", "German", "--prompt", input="a scar").out


def test_check_exits_1_on_findings(cli, file_writer):
    source = file_writer("en.txt", "A bruise may form.")
    assert cli("check", source, file_writer("good.txt", "Ein Hämatom kann entstehen."), "--to", "de").status == 0
    result = cli("check", source, file_writer("bad.txt", "Ein Fleck kann entstehen."), "--to", "de")
    assert result.status == 1
    assert result.out.splitlines() == [
        'bad.txt:1: forbidden: "Fleck" for "bruise"; use "Bluterguss" or "Hämatom"',
        "    en: A bruise may form.",
        "    de: Ein Fleck kann entstehen.",
    ]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (PO, "utf-8"),
        (PO.replace("\n", "\r\n"), "utf-8-sig"),
        (PO.replace("UTF-8", "ISO-8859-15"), "iso-8859-15"),
        (PO.replace("kann ", "kann\u2028"), "utf-8"),
    ],
    ids=["plain", "windows", "legacy", "separator"],
)
def test_check_reads_po_file(cli, file_writer, text, encoding):
    report = cli("check", file_writer("de.po", text, encoding), "--json").json
    assert summarize_findings(report) == [("missing", "bruises", "count|%(scar)s bruise[1]", 14)]
    assert (report["segments"], report["terms"], report["skipped"]) == (4, 4, {"fuzzy": 1, "untranslated": 1})


def test_fuzzy_flag_includes_fuzzy_entries(cli, file_writer):
    assert "[One scar] missing" in cli("check", file_writer("de.po", PO), "--fuzzy").out


def test_check_reads_xliff_1(cli, file_writer):
    report = cli("check", file_writer("de.xlf", XLIFF_1), "--json").json
    assert summarize_findings(report) == [("missing", "scar", "2", 6)]
    assert (report["terms"], report["skipped"]) == (2, {"untranslated": 1, "not to be translated": 1})


def test_check_reads_xliff_2(cli, file_writer):
    report = cli("check", file_writer("de.xml", XLIFF_2), "--json").json
    assert summarize_findings(report) == [("forbidden", "Fleck", "u/s", 5)]
    assert (report["terms"], report["skipped"]) == (2, {"untranslated": 1})


@pytest.mark.parametrize(
    ("text", "options", "expected_message"),
    [
        ("Just a text.", [], "give the source and the target"),
        ("", [], "not a translation file"),
        ('msgid "a"\nnonsense\n', [], "input:2:"),
        ('msgid "a"\nmsgstr "b"\n', [], "Pass --to"),
        (PO.replace("UTF-8", "nonesuch"), [], "nonesuch"),
        (PO, ["--to", "ja"], "into de-DE, not ja"),
        (PO.replace("de_DE", "fr"), [], "no target language fr"),
        (XLIFF_2.replace('"en"', '"fr"'), [], "translated from fr"),
        (XLIFF_2[:200], [], "XML"),
        ("<html/>", [], "not a translation file"),
        ('<xliff><file target-language="de"><unit/></file><file><unit/></file></xliff>', [], "Nothing to check"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_invalid_input_prints_one_line_error(cli, file_writer, text, options, expected_message):
    result = cli("check", file_writer("input", text), *options)
    assert (result.status, len(result.err.splitlines())) == (2, 1)
    assert expected_message in result.err


def test_external_entity_is_rejected(cli, file_writer, tmp_path):
    file_writer("secret.txt", "Fleck")
    doctype = f'<!DOCTYPE xliff [<!ENTITY e SYSTEM "{(tmp_path / "secret.txt").as_uri()}">]>'
    result = cli("check", file_writer("de.xlf", doctype + XLIFF_2.replace("Fleck", "&e;")))
    assert (result.status, "entities" in result.err) == (2, True)
