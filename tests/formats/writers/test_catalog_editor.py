import json
from pathlib import Path

import polib
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree

from termgate.formats.catalogs.format_detection import parse_catalog
from termgate.formats.writers.catalog_editor import create_catalog_editor
from termgate.formats.writers.file_editor import StringRewrite
from termgate.formats.writers.text_edits import UnwritableError

XLIFF_1 = '<xliff version="1.2"><file source-language="en" target-language="fr"><body>\n{}</body></file></xliff>'
XLIFF_2 = '<xliff version="2.0" srcLang="en" trgLang="fr"><file id="f">\n<unit id="a">{}</unit></file></xliff>'
STRINGSDICT = (
    "<plist><dict><key>a</key><dict><key>NSStringLocalizedFormatKey</key><string>Voir %#@n@ ici</string>\n"
    "<key>n</key><dict><key>one</key><string>{}</string></dict></dict></dict></plist>"
)
XCSTRINGS = '{"sourceLanguage": "en", "strings": {"a": {"localizations": {"fr": {"stringUnit": {%s}}}}}}'


def rewrite_catalog(name, data, old="le dossier", new="l'élément", mark=True):
    """Replace `old` with `new` in every string. Return the new bytes and the errors."""
    editor = create_catalog_editor(Path(name), data)
    rewrites = [
        StringRewrite(message, message.target.replace(old, new), mark)
        for file in parse_catalog(name, data, True)[1]
        for message in file.messages
        if old in message.target
    ]
    assert rewrites
    return editor.file.encode_text(editor.apply_rewrites(rewrites)), [r.error for r in rewrites if r.error]


CASES = [
    (
        "fr.po",
        '#: a.c:1\n#| msgid "x"\nmsgid "Open"\nmsgstr ""\n"Ouvrir le "\n"dossier \\"%s\\""\n\nmsgid "b"\nmsgstr "c"\n',
        '#: a.c:1\n#, fuzzy\n#| msgid "x"\nmsgid "Open"\nmsgstr ""\n"Ouvrir l\'"\n"élément \\"%s\\""\n\n'
        'msgid "b"\nmsgstr "c"\n',
    ),
    (
        "fr.po",
        '#, c-format\nmsgid "a"\nmsgid_plural "b"\nmsgstr[0] "le dossier"\nmsgstr[1] "le dossier %d"\n',
        '#, fuzzy, c-format\nmsgid "a"\nmsgid_plural "b"\nmsgstr[0] "l\'élément"\nmsgstr[1] "l\'élément %d"\n',
    ),
    (
        "fr.po",
        '#, fuzzy\n#~ msgid "x"\n#~ msgstr "y"\n\nmsgctxt "c"\nmsgid "a"\nmsgstr "le dossier"',
        '#, fuzzy\n#~ msgid "x"\n#~ msgstr "y"\n\n#, fuzzy\nmsgctxt "c"\nmsgid "a"\nmsgstr "l\'élément"',
    ),
    (
        "fr.json",
        '{ // "le dossier"\n"le dossier" : "le dossier", "b": ["é\\/ le dossier\\n"],}',
        '{ // "le dossier"\n"le dossier" : "l\'élément", "b": ["é\\/ l\'élément\\n"],}',
    ),
    ("fr.json", '{"a": "\\u00C0 \\ud83d\\ude00 le dossier"}', '{"a": "\\u00C0 \\ud83d\\ude00 l\'\\u00e9l\\u00e9ment"}'),
    (
        "fr.yml",
        "fr:\n  a: &x le dossier # é\n  b: 'Voir le dossier'\n  c: \"le\n    dossier\\_!\"\n"
        "  d: |\n    le dossier\n  e: *x\n",
        "fr:\n  a: &x l'élément # é\n  b: 'Voir l''élément'\n  c: \"l'élément\\_!\"\n  d: |\n    l'élément\n  e: *x\n",
    ),
    (
        "m_fr.properties",
        "# le dossier\na = Voir \\\n   le dossier\nb:le dossier {0}\n",
        "# le dossier\na = Voir \\\n   l'\\u00e9l\\u00e9ment\nb:l''\\u00e9l\\u00e9ment {0}\n",
    ),
    (
        "fr.toml",
        '"le dossier" = "le dossier" # "le dossier"\nb = \'le dossier\'\nc = """\nle dossier"""\n',
        '"le dossier" = "l\'élément" # "le dossier"\nb = "l\'élément"\nc = """\nl\'élément"""\n',
    ),
    ("fr.strings", '/* = "a" */\n"le dossier" = "le dossier";\n', '/* = "a" */\n"le dossier" = "l\'élément";\n'),
    (
        "fr.ftl",
        "a = Voir le dossier { $n ->\n    [one] un\n   *[other] deux\n }\n    .title =\n      le dossier {$x}\n",
        "a = Voir l'élément { $n ->\n    [one] un\n   *[other] deux\n }\n    .title =\n      l'élément {$x}\n",
    ),
    (
        "values-fr/strings.xml",
        '<resources>\n<string name="a">J\\\'ai le <b>dossier</b> <xliff:g xmlns:xliff="x">%s</xliff:g></string>\n'
        '<plurals name="b"><item\n quantity="one"><![CDATA[<i>le dossier</i>]]></item></plurals></resources>',
        '<resources>\n<string name="a">J\\\'ai l\\\'<b>élément</b> <xliff:g xmlns:xliff="x">%s</xliff:g></string>\n'
        '<plurals name="b"><item\n quantity="one"><![CDATA[<i>l\\\'élément</i>]]></item></plurals></resources>',
    ),
    (
        "fr.xlf",
        XLIFF_1.format(
            '<trans-unit id="a" approved="yes"><source>a</source>'
            "<target state='final'><ph>&lt;br></ph>le dossier &amp; <x/></target></trans-unit>"
        ),
        XLIFF_1.format(
            '<trans-unit id="a" approved="no"><source>a</source>'
            '<target state="needs-review-translation"><ph>&lt;br></ph>l\'élément &amp; <x/></target></trans-unit>'
        ),
    ),
    (
        "fr.xlf",
        XLIFF_2.format('<segment state="final"><source>a</source><target>le dossier</target></segment>'),
        XLIFF_2.format(
            '<segment state="translated" subState="termgate:needs-review"><source>a</source>'
            "<target>l'élément</target></segment>"
        ),
    ),
    (
        "fr.ts",
        "<TS><message><source>a</source><translation><numerusform>le dossier</numerusform>"
        "<numerusform>le dossier</numerusform></translation></message></TS>",
        '<TS><message><source>a</source><translation type="unfinished"><numerusform>l\'élément</numerusform>'
        "<numerusform>l'élément</numerusform></translation></message></TS>",
    ),
    (
        "a.xcstrings",
        XCSTRINGS % '"state": "translated", "value": "le dossier {}"',
        XCSTRINGS % '"state": "needs_review", "value": "l\'élément {}"',
    ),
    (
        "a.fr.resx",
        '<root><!-- <value>le dossier</value> --><data name="a"><value>le dossier</value></data></root>',
        '<root><!-- <value>le dossier</value> --><data name="a"><value>l\'élément</value></data></root>',
    ),
    (
        "a.tmx",
        '<tmx><tu><tuv xml:lang="fr"><seg>le dossier</seg></tuv></tu></tmx>',
        '<tmx><tu><tuv xml:lang="fr"><seg>l\'élément</seg></tuv></tu></tmx>',
    ),
    (
        "a.stringsdict",
        STRINGSDICT.format("le dossier"),
        STRINGSDICT.format("l'élément"),
    ),
    (
        "a.strings",
        "<plist><dict><key>a</key><string>le dossier</string></dict></plist>",
        "<plist><dict><key>a</key><string>l'élément</string></dict></plist>",
    ),
    (
        "a.stringsdict",
        "<plist><dict><key>a</key><dict><key>one</key><string>le dossier</string></dict></dict></plist>",
        "<plist><dict><key>a</key><dict><key>one</key><string>l'élément</string></dict></dict></plist>",
    ),
]


@pytest.mark.parametrize("newline", ["\n", "\r\n"], ids=["lf", "crlf"])
@pytest.mark.parametrize(("name", "before", "expected"), CASES, ids=[case[0] for case in CASES])
def test_only_the_changed_words_and_the_review_state_are_edited(name, before, expected, newline):
    data, errors = rewrite_catalog(name, before.replace("\n", newline).encode())
    assert (data.decode(), errors) == (expected.replace("\n", newline), [])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
def test_encoding_and_bom_are_preserved(encoding):
    bom = "\ufeff" * (encoding == "utf-16-be")
    data, _ = rewrite_catalog("fr.strings", f'{bom}"a" = "le dossier";\n'.encode(encoding))
    assert data == f'{bom}"a" = "l\'élément";\n'.encode(encoding)


def test_character_outside_the_declared_encoding_is_escaped_or_refused():
    xml = b'<?xml version="1.0" encoding="ISO-8859-1"?><root><data name="a"><value>le dossier</value></data></root>'
    assert b"l'\xe9&#339;uvre" in rewrite_catalog("a.resx", xml, new="l'éœuvre")[0]
    po = b'msgid ""\nmsgstr "Content-Type: text/plain; charset=ISO-8859-1\\n"\n\nmsgid "a"\nmsgstr "le dossier"\n'
    data, (error,) = rewrite_catalog("fr.po", po, new="l'œuvre")
    assert (data, "encoding" in error) == (po, True)


@pytest.mark.parametrize("value", ["No", "a: b", "'x", "12"])
def test_plain_yaml_scalar_is_quoted_if_its_type_would_change(value):
    assert yaml.safe_load(rewrite_catalog("fr.yml", b"a: le dossier\n", new=value)[0]) == {"a": value}


def test_equal_strings_on_one_line_are_distinguished_by_key():
    data = b'{"a":"dossier","b":"dossier","c":"dossier"}'
    message = parse_catalog("fr.json", data, True)[1][0].messages[1]
    text = create_catalog_editor(Path("fr.json"), data).apply_rewrites([StringRewrite(message, "fichier")])
    assert text == '{"a":"dossier","b":"fichier","c":"dossier"}'


def test_rewrite_that_would_break_the_file_does_not_block_the_others():
    data = b"a = un\nb = deux\nc = trois\n"
    messages = parse_catalog("fr.ftl", data, True)[1][0].messages
    rewrites = [StringRewrite(message, text) for message, text in zip(messages, ["1", "{", "3"], strict=True)]
    assert create_catalog_editor(Path("fr.ftl"), data).apply_rewrites(rewrites) == "a = 1\nb = deux\nc = 3\n"
    assert [bool(rewrite.error) for rewrite in rewrites] == [False, True, False]


def test_edit_across_inline_markup_is_refused():
    data = b'<resources><string name="a">Voir <b>le</b> <i>dossier</i></string></resources>'
    assert rewrite_catalog("values-fr/a.xml", data, new="ceci") == (data, ["the change crosses inline markup"])


def test_file_that_changed_meanwhile_is_not_replaced(tmp_path):
    path = tmp_path / "fr.json"
    editor = create_catalog_editor(path, b'{"a": "b"}')
    path.write_text('{"a": "edited"}')
    with pytest.raises(UnwritableError, match="changed"):
        editor.replace_file('{"a": "c"}')
    assert ([*tmp_path.iterdir()], path.read_text()) == ([path], '{"a": "edited"}')


@pytest.mark.parametrize(
    ("name", "template", "read_value"),
    [
        ("fr.json", '{"a": "x le dossier y"}', lambda data: json.loads(data)["a"]),
        ("fr.yml", "a: x le dossier y\n", lambda data: yaml.safe_load(data)["a"]),
        ("fr.yml", "a: 'x le dossier y'\n", lambda data: yaml.safe_load(data)["a"]),
        ("fr.po", 'msgid "a"\nmsgstr "x le dossier y"\n', lambda data: polib.pofile(data.decode())[0].msgstr),
        (
            "a.resx",
            '<root><data name="a"><value>x le dossier y</value></data></root>',
            lambda data: etree.fromstring(data).findtext(".//value"),
        ),
    ],
)
@given(words=st.lists(st.text("ab\"'\\&<>#:é語]", min_size=1, max_size=4), min_size=1, max_size=3))
def test_another_parser_reads_the_new_text(name, template, read_value, words):
    data, errors = rewrite_catalog(name, template.encode(), new=" ".join(words))
    assert (read_value(data), errors) == (f"x {' '.join(words)} y", [])
