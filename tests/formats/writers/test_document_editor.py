import pytest

from termgate.formats.catalogs import CatalogMessage
from termgate.formats.writers.editors import open_file_editor
from termgate.formats.writers.file_editor import StringRewrite
from termgate.formats.writers.text_edits import UnwritableError

CUES = "1\r\n00:00:01,000 --> 00:00:02,000\r\nVoir {}\r\n\r\n2\r\n00:00:02,000 --> 00:00:03,000\r\n{} ici.\r\n"


def rewrite_file(path, content, line, old, new, location=""):
    path.write_bytes(content.encode())
    rewrite = StringRewrite(CatalogMessage("", "", old, line, location=location), new)
    return open_file_editor(path).apply_rewrites([rewrite]), rewrite.error


@pytest.mark.parametrize(
    ("name", "before", "line", "expected"),
    [
        ("a.md", "Voir le dossier ici.\n\nVoir le dossier ici.\n", 3, "Voir le dossier ici.\n\nVoir l'élément ici.\n"),
        ("a.md", "> Oui. Voir le\n> [dossier](dossier) *ici*.\n", 1, "> Oui. Voir l'[élément](dossier) *ici*.\n"),
        ("a.md", "---\ntitle: Voir le dossier ici.\n---\n", 2, "---\ntitle: Voir l'élément ici.\n---\n"),
        ("a.html", "<p>Voir&nbsp;le <b id=a>dossier</b> ici.</p>", 1, "<p>Voir&nbsp;l'<b id=a>élément</b> ici.</p>"),
        ("a.txt", "Oui.\r\nVoir le dossier ici.", 2, "Oui.\r\nVoir l'élément ici."),
        ("a.srt", CUES.format("le dossier", "vide"), 3, CUES.format("l'élément", "vide")),
    ],
)
def test_only_the_changed_words_of_the_sentence_are_edited(tmp_path, name, before, line, expected):
    ending = " vide ici." if name == "a.srt" else " ici."
    result = rewrite_file(tmp_path / name, before, line, f"Voir le dossier{ending}", f"Voir l'élément{ending}")
    assert result == (expected, "")


@pytest.mark.parametrize(
    ("name", "before", "expected"),
    [
        ("a.md", "Voir `x` dossier", "Voir `x` R&D \\<i>\\*"),
        ("a.html", "<p>Voir <code>x</code> dossier</p>", "<p>Voir <code>x</code> R&amp;D &lt;i&gt;*</p>"),
    ],
)
def test_inserted_text_stays_text(tmp_path, name, before, expected):
    assert rewrite_file(tmp_path / name, before, 1, "Voir `x` dossier", "Voir `x` R&D <i>*") == (expected, "")


@pytest.mark.parametrize(
    ("name", "content", "line", "new"),
    [
        ("a.md", "| dossier | dossier |\n|---|---|\n", 1, "élément"),
        ("a.md", "---\ntitle: dossier\n---\n", 2, "a: b"),
        ("a.md", "dossier\n", 1, "# a"),
        ("a.md", "autre\n", 1, "élément"),
    ],
    ids=["ambiguous", "front-matter", "structure", "absent"],
)
def test_unsafe_edit_is_refused(tmp_path, name, content, line, new):
    text, error = rewrite_file(tmp_path / name, content, line, "dossier", new)
    assert (text, bool(error)) == (content, True)


def test_csv_cell_is_quoted_only_if_needed(tmp_path):
    content = 'key;en;fr\r\na;"x\r\ny";dossier\r\nb;dossier;dossier\r\n'
    for new, cell in (("élément", "élément"), ('a;"b', '"a;""b"')):
        result = rewrite_file(tmp_path / "a.csv", content, 4, "dossier", new, "column C")
        assert result == (content.replace("dossier;dossier", f"dossier;{cell}"), "")


def test_binary_format_has_no_editor(tmp_path):
    (tmp_path / "a.docx").write_bytes(b"PK")
    with pytest.raises(UnwritableError, match="not edited in place"):
        open_file_editor(tmp_path / "a.docx")
