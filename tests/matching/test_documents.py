"""`check`, `changes`, `match`, `learn` and `discover` on documents."""

from pathlib import Path

import pytest
from lxml import html

from termgate import Client, InputError
from termgate.matching import check_texts
from termgate.matching.sentence_pairs import pair_sentences
from tests.formats.documents.document_builders import build_pptx, build_shape
from tests.matching.matcher_factory import build_matcher

SOURCE = "# Care\n\nShut the valve at 6 bar.\n\nOrder part 77 from a dealer.\n\nClean the valve 2 times a day.\n"
TARGET = "# Pflege\n\nDas Ventil bei 6 bar schließen.\n\nDen Hahn 2 Mal am Tag reinigen.\n"


def write_file(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


@pytest.fixture
def project(cli):
    assert cli("import", write_file("terms.csv", "en,de\nvalve,Ventil\n")).status == 0
    write_file("docs/en/care.md", SOURCE)
    write_file("docs/de/care.md", TARGET)


def test_check_reports_repeated_term_and_omitted_paragraph(project, cli):
    result = cli("check", "docs", "--json")
    [finding] = result.json["findings"]
    assert (result.status, finding["path"], finding["line"]) == (1, "docs/de/care.md", 5)
    assert (finding["source"], finding["target"]) == (SOURCE.splitlines()[-1], TARGET.splitlines()[-1])
    assert [(text["reason"], text["line"]) for text in result.json["unaligned"]] == [("untranslated", 5)]
    assert "Order part 77" in cli("check", "docs").err


def test_baseline_survives_edit_elsewhere(project, cli):
    cli("check", "docs", "--baseline", "known.json", "--update-baseline")
    write_file("docs/en/care.md", SOURCE.replace("# Care", "# Daily care\n\nRead all 9 steps."))
    write_file("docs/de/care.md", TARGET.replace("# Pflege", "# Tägliche Pflege\n\nAlle 9 Schritte lesen."))
    result = cli("check", "docs", "--baseline", "known.json", "--json")
    assert (result.status, result.json["known"]) == (0, 1)


def test_html_report_marks_terms_and_escapes_text(project, cli):
    write_file("docs/de/care.md", TARGET.replace("reinigen", "reinigen &lt;script&gt;"))
    result = cli("check", "docs", "--format", "html")
    page = html.fromstring(result.out)
    assert result.status == 1
    assert page.xpath("//td[@lang='en']/mark/text()") == ["valve"]
    assert page.xpath("string(//td[@lang='de'])") == "Den Hahn 2 Mal am Tag reinigen <script>."
    assert "Order part 77" in page.text_content()
    assert page.xpath("//script | //link | //*[@src]") == []


def test_changes_lists_outdated_sentences(project, cli):
    result = cli("changes", "docs", "--since", "2000-01-01")
    assert "docs/de/care.md:5" in result.out


def test_match_skips_code_and_reports_positions(project, cli):
    write_file("a.md", "```\nvalve\n```\n\n> A [**valve**](valve)")
    assert cli("match", "a.md").out == "5:8: valve → Ventil\n"
    write_file("a.pptx", build_pptx([build_shape("Hello"), build_shape("A valve")]))
    with Client() as client:
        assert [match.location for match in client.match_file("a.pptx", "de")] == ["slide 2"]


def test_learn_and_discover_read_documents(project, cli):
    assert cli("learn", "docs/en/care.md", "docs/de/care.md", "--json").json["strings"] == {"de": 3}
    write_file("slides/a.pptx", build_pptx([build_shape(f"Check the relief valve {n} times.") for n in range(5)]))
    assert cli("discover", "slides", "--no-model").status == 0
    assert "relief valve" in cli("inbox", "list").out


def test_check_texts_lists_unaligned_text_and_skips_code():
    matcher, code = build_matcher(("valve", "Ventil")), "```\nopen the valve right now\n```\n"
    report = check_texts(matcher, SOURCE + code, TARGET + code)
    assert [(finding.line, finding.text) for finding in report.findings] == [(7, "valve")]
    assert (report.skipped, report.unaligned[0].path) == ({"untranslated": 1}, "source")
    with pytest.raises(InputError, match="cannot be aligned"):
        check_texts(matcher, "\n".join(f"Shut valve {n} at once, then wait." for n in range(10, 30)), "Hallo!\nBald.")


def test_string_with_split_sentence_is_paired():
    source = "Shut valve 12 and wait until the gauge shows 0 bar. Open valve 14."
    target = "Ventil 12 schließen. Warten, bis die Anzeige 0 bar zeigt. Ventil 14 öffnen."
    assert [(source[slice(*span)][:4], text[-8:]) for span, text in pair_sentences(source, target)] == [
        ("Shut", " zeigt. "),
        ("Open", " öffnen."),
    ]
