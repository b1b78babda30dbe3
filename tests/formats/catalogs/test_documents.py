"""Documents, tables and TOML files, read through `read_translations`."""

from pathlib import Path

import pytest
import xlsxwriter

from termgate.errors import InputError
from termgate.formats.catalogs import CatalogReadFailure, iter_dependent_translations, read_translations
from tests.formats.documents.document_builders import build_docx, build_pdf, build_word_paragraph

SOURCE, TARGET = "Shut the valve.", "Ventil schließen."


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_files(contents_by_path):
    for name, content in contents_by_path.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)


def summarize_files(*paths, **options):
    return [
        str(file)
        if isinstance(file, CatalogReadFailure)
        else (file.path, file.passed_over or [(file.language, m.source, m.target) for m in file.messages])
        for file in read_translations(paths, **options)
    ]


@pytest.mark.parametrize(
    ("source_path", "target_path"),
    [
        ("docs/en/a/b.md", "docs/de/a/b.md"),
        ("docs/en/docs/a.md", "docs/de/docs/a.md"),
        ("docs/a.md", "docs/de/a.md"),
        ("a.md", "a.de.md"),
        ("a.en.html", "a.de.html"),
        ("Guide EN.txt", "Guide DE.txt"),
        ("README.md", "README_de.md"),
        ("README.md", "docs/README.de.md"),
        ("README.md", "translations/de/README.md"),
        ("content/a.md", "content.de/a.md"),
        ("content/english/a.md", "content/german/a.md"),
        ("site/docs/a/b.mdx", "site/i18n/de/docusaurus-plugin-content-docs/current/a/b.mdx"),
        ("versioned_docs/version-2/a.md", "i18n/de/docusaurus-plugin-content-docs/version-2/a.md"),
        ("blog/a.md", "i18n/de/docusaurus-plugin-content-blog/a.md"),
    ],
)
def test_layout_is_paired(source_path, target_path):
    write_files({source_path: SOURCE, target_path: TARGET})
    assert summarize_files(".") == summarize_files(target_path) == [(target_path, [("de", SOURCE, TARGET)])]
    assert list(iter_dependent_translations([source_path], "en", [])) == [Path(target_path)]


def test_skipped_documents_are_named_and_other_files_are_ignored():
    ignored_names = [
        "README.md",
        "how.md",
        "how-to.md",
        "docs/api/a.md",
        "io/README.md",
        "docs/en/a.md",
        "docs/en/d.rst",
    ]
    names = [*ignored_names, "docs/de/a.md", "docs/en/b.md", "docs/de/c.md", "docs/de/d.rst"]
    write_files({name: TARGET if "/de/" in name else SOURCE for name in names})
    write_files({"data.csv": "id,no,to\n1,2,3\n", "pyproject.toml": "["})
    assert summarize_files(".") == [
        ("docs/de/a.md", [("de", SOURCE, TARGET)]),
        ("docs/de/c.md", "with no source"),
        ("docs/de/d.rst", "in a format that termgate does not read"),
        ("docs/en/b.md", "with no translation"),
    ]


def test_source_and_target_can_be_files_or_directories():
    write_files({"old/a.md": SOURCE, "old/b.md": SOURCE, "new/a_de.md": TARGET})
    expected_file = ("new/a_de.md", [("de", SOURCE, TARGET)])
    assert summarize_files("old/b.md", "new/a_de.md") == [expected_file]
    assert summarize_files("old", "new", language="de") == [expected_file, ("old/b.md", "with no translation")]
    with pytest.raises(InputError, match="Pass --to"):
        summarize_files("old/a.md", "old/b.md")


def test_two_projects_are_not_source_and_target():
    for project in "ab":
        write_files({f"{project}/README.md": SOURCE, f"{project}/README.de.md": TARGET})
    assert [path for path, _ in summarize_files("a", "b", language="de")] == ["a/README.de.md", "b/README.de.md"]


def test_unreadable_document_is_reported_once_and_others_are_read():
    write_files({f"{tag}/a.pdf": build_pdf([[TARGET]]) for tag in ("de", "fr")} | {"en/a.pdf": build_pdf([None])})
    write_files(
        {
            "en/b.docx": build_docx(build_word_paragraph(SOURCE)),
            "fr/b.docx": build_docx(build_word_paragraph("Fermez.")),
        }
    )
    assert summarize_files(".") == [
        "en/a.pdf: The file has no text layer. If it is scanned, run OCR on it first.",
        ("fr/b.docx", [("fr", SOURCE, "Fermez.")]),
    ]


def test_omitted_copied_and_added_text_is_listed_and_not_paired():
    copied, omitted = "This paragraph was never translated at all.", "Order part 77 or 78 from a dealer in your region."
    write_files(
        {
            "a.md": f"# Care\n\nUse 20 ml. Wait 5 minutes.\n\n{omitted}\n\n{copied}\n",
            "a.de.md": f"# Pflege\n\n20 ml verwenden.\n5 Minuten warten.\n\n{copied}\n\nStand: 2031.\n",
        }
    )
    [file] = read_translations(["."])
    assert [(m.key, m.target, m.line) for m in file.messages] == [
        ("Care", "Pflege", 1),
        ("Care", "20 ml verwenden.", 3),
        ("Care", "5 Minuten warten.", 4),
    ]
    assert [(text.reason, text.path, text.line) for text in file.unaligned] == [
        ("untranslated", "a.md", 5),
        ("unaligned", "a.de.md", 8),
    ]
    assert file.skipped == {"untranslated": 2, "unaligned": 1}


def test_mostly_unaligned_pair_is_failure():
    source = "\n\n".join(f"Tighten bolt {number} to {number * 3} Nm before you continue." for number in range(10, 22))
    write_files({"a.md": source, "a.de.md": "Willkommen!\n\nHier entsteht bald eine neue Seite."})
    [failure] = summarize_files(".")
    assert failure.startswith("a.de.md: Most of the text cannot be aligned")


def test_cues_of_one_sentence_are_joined():
    def build_subtitles(*texts):
        return "".join(f"{n}\n00:00:{n}0,000 --> 00:00:{n}5,000\n{text}\n\n" for n, text in enumerate(texts, 1))

    write_files({"a.srt": build_subtitles("Hello.", "Now shut the relief", "valve by hand.")})
    write_files({"a.de.srt": build_subtitles("Hallo.", "Jetzt von Hand", "das Ventil schließen.")})
    [file] = read_translations(["."])
    assert [(m.source, m.location, m.line) for m in file.messages] == [
        ("Hello.", "cue 1", 3),
        ("Now shut the relief valve by hand.", "cue 2-3", 7),
    ]


@pytest.mark.parametrize(
    "header",
    [
        "keys,en,de",
        "id,English,German",
        "sku,name_en,name_de",
        "sku,Name (EN),Name (DE)",
        "sku,name,name_de",
        "sku,en name,de-DE name",
        "Price list\n\nsku,en,de",
    ],
)
def test_table_columns_are_paired(header):
    write_files({"a.csv": f"{header}\nv1,{SOURCE},{TARGET}\nv2,Seal,\n"})
    [file] = read_translations(["."])
    assert [(m.source, m.target, m.location) for m in file.messages] == [(SOURCE, TARGET, "column C")]
    assert (file.language[:2], file.skipped) == ("de", {"untranslated": 1})


def test_workbook_messages_name_their_cells():
    with xlsxwriter.Workbook("a.xlsx") as workbook:
        sheet = workbook.add_worksheet("Parts")
        sheet.write_row(1, 1, ["title_en", "title_de", "text_de", "text_en", "category", "category_id"])
        sheet.write_row(2, 1, ["Valve", "Ventil", TARGET, SOURCE, "Pumps", "p"])
    [file] = read_translations(["a.xlsx"])
    assert [(m.source, m.location) for m in file.messages] == [("Valve", "cell Parts!C3"), (SOURCE, "cell Parts!D3")]


def test_glossary_in_directory_is_not_read_as_translations():
    write_files({"a.csv": "en,de\nvalve,Ventil\n", "b.csv": "id,en,de,definition\n1,valve,Ventil,A tap\n"})
    assert summarize_files(".") == [("a.csv", "that seem to be glossaries")]
    assert summarize_files("a.csv") == [("a.csv", [("de", "valve", "Ventil")])]


def test_unreadable_workbook_is_named_with_cause():
    write_files({"a.xlsx": b"\xd0\xcf\x11\xe0", "b.csv": "a,b\n1,2\n"})
    [(path, reason)] = summarize_files(".")
    assert (path, "password" in reason) == ("a.xlsx", True)
    assert "no columns for en and another language" in summarize_files("b.csv")[0]


def test_toml_messages_have_lines_and_plural_forms():
    write_files(
        {
            "i18n/en.toml": '[seals]\ndescription = "A count"\none = "A seal"\nother = "Seals"\n[shut]\nother = "Shut"',
            "i18n/de.TOML": 'shut = "Zu"\n[seals]\nhash = "x"\none = "Dichtung"\nother = "Dichtungen"',
            "i18n/fr.toml": "a = 1\nb =",
        }
    )
    file, failure = read_translations(["."])
    assert [(m.source, m.target, m.line) for m in file.messages] == [
        ("Shut", "Zu", 1),
        ("A seal", "Dichtung", 4),
        ("Seals", "Dichtungen", 5),
    ]
    assert str(failure).startswith("i18n/fr.toml:2: This is not valid TOML")
