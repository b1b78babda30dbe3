import json
import subprocess

import polib
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from termgate.errors import InputError
from termgate.formats.catalogs import (
    CATALOG_FORMATS,
    CatalogReadFailure,
    format_detection,
    read_source_strings,
    read_translations,
)
from termgate.formats.catalogs.model import NO_LANGUAGE
from tests.formats.catalogs.sample_projects import PROJECTS, build_android_xml


@pytest.fixture
def catalog_reader(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write_and_read_catalogs(files, *paths, encoding="utf-8", **options):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode(encoding))
        return list(read_translations(paths or ["."], **options))

    return write_and_read_catalogs


def flatten_messages(results):
    assert [str(file) for file in results if isinstance(file, CatalogReadFailure)] == []
    return [(file.language, m.key, m.source, m.target, m.line) for file in results for m in file.messages]


@pytest.mark.parametrize("name", PROJECTS)
@pytest.mark.parametrize(("encoding", "line_ending"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_strings_are_paired_with_line_numbers(catalog_reader, name, encoding, line_ending):
    files, expected = PROJECTS[name]
    assert (
        flatten_messages(
            catalog_reader({path: text.replace("\n", line_ending) for path, text in files.items()}, encoding=encoding)
        )
        == expected
    )


def build_po_text(language=""):
    return f'msgid ""\nmsgstr "Language: {language}\\n"\n\nmsgid "a"\nmsgstr "b"\n'


def test_language_option_applies_only_to_explicit_files(catalog_reader):
    failure, polish_file = catalog_reader({"po/custom.po": build_po_text(), "po/pl.po": build_po_text()}, language="pl")
    assert ("which language it is in" in str(failure), polish_file.language) == (True, "pl")
    assert [file.language for file in catalog_reader({}, "po/custom.po", language="pl")] == ["pl"]


@pytest.mark.parametrize(
    ("path", "header", "language"),
    [
        ("locale/pt_BR/LC_MESSAGES/deep/er/app.po", "pt", "pt-BR"),
        ("locale/fr/LC_MESSAGES/app.po", "de", "fr"),
        ("po/sr@latin.po", "", "sr-Latn"),
        ("po/ca@valencia.po", "", "ca-valencia"),
        ("it/app.po", "de", "de"),
        ("src/app.po", "German", "de"),
        ("app-nl.po", "en", "nl"),
        ("locale/de_DE.UTF-8/LC_MESSAGES/app.po", "LANGUAGE", "de-DE"),
    ],
)
def test_po_language_is_resolved_from_path_and_header(catalog_reader, path, header, language):
    assert [file.language for file in catalog_reader({path: build_po_text(header)})] == [language]


@pytest.mark.parametrize(
    ("source", "translation", "language"),
    [
        ("en/en.json", "de/de.json", "de"),
        ("en-GB/en-GB.app.json", "de-DE/de-DE.app.json", "de-DE"),
        ("english.json", "German.json", "de"),
        ("en.json", "Chinese (Traditional).json", "zh-Hant"),
        ("english/app.json", "portuguese-brazilian/app.json", "pt-BR"),
        ("Base.lproj/app.json", "German.lproj/app.json", "de"),
        ("en.client.json", "bci.client.json", "bci"),
        ("EN.json", "DE.json", "de"),
        ("en.default.json", "de.json", "de"),
        ("en.json", "de_DE_formal.json", "de-DE"),
        ("en.json", "de_Formal.json", "de"),
        ("strings.i18n.json", "strings_de.i18n.json", "de"),
        ("intl_messages.arb", "intl_de.arb", "de"),
        ("app.json", "app.zh-CHT.json", "zh-Hant"),
    ],
)
def test_language_is_inferred_from_path_layout(catalog_reader, source, translation, language):
    assert flatten_messages(catalog_reader({source: '{"k": "a"}', translation: '{"k": "b"}'})) == [
        (language, "k", "a", "b", 1)
    ]


def test_non_catalog_files_are_skipped(catalog_reader):
    unrelated_files = [
        "package.json",
        "src/ts/tsconfig.json",
        "app/config.yml",
        "it/fixtures.json",
        "node_modules/x/de.po",
    ]
    unrelated_files += [".venv/de.po", "po/de.mo", "po/app.pot", "map.tmx", "res/layout/de.xml", "golang/test_it.json"]
    assert [
        file.path for file in catalog_reader({"po/de.po": build_po_text()} | dict.fromkeys(unrelated_files, "{"))
    ] == ["po/de.po"]


def test_git_ignored_paths_are_read_only_when_explicit(catalog_reader, tmp_path):
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    files = {
        ".gitignore": "build/\nfr.po\n",
        "po/de.po": build_po_text(),
        "po/fr.po": build_po_text(),
        "build/lib/po/de.po": build_po_text(),
    }
    assert [file.path for file in catalog_reader(files)] == ["po/de.po"]
    assert [file.path for directory in ("build", "build/lib") for file in catalog_reader({}, directory)] == [
        "build/lib/po/de.po"
    ] * 2


def test_regional_variant_of_source_language_is_target(catalog_reader):
    british_catalog = 'msgid "a"\nmsgstr "colour"\n'
    assert flatten_messages(catalog_reader({"en_GB.po": british_catalog, "de.po": build_po_text()})) == [
        ("de", "a", "a", "b", 5),
        ("en-GB", "a", "a", "colour", 2),
    ]


def test_explicit_file_resolves_source_and_filtered_files_are_skipped(catalog_reader):
    files = {"l/en.json": '{"k": "a"}', "l/de.json": '{"k": "b"}', "l/fr.json": "{"}
    assert flatten_messages(catalog_reader(files, "l/de.json", "l/en.json", "./l/de.json")) == [
        ("de", "k", "a", "b", 1)
    ]
    assert (
        len(flatten_messages(catalog_reader({}, language_filter=lambda tag: tag == "de")))
        == len(flatten_messages(catalog_reader({}, exclude=["l/f*"])))
        == 1
    )


@pytest.mark.parametrize(
    ("name", "text", "line"),
    [
        ("fr.po", 'msgid "a"\nmsgstr "b"\n\nmsgid "c"\nmsgstr "d\n', 5),
        ("fr.po", 'msgid "a"\nmsgstr "b"\n<<<<<<< HEAD\n', 3),
        ("fr.po", b'msgid ""\nmsgstr "Content-Type: text/plain; charset=UTF-8"\nmsgid "a"\nmsgstr "\xe9"', 4),
        ("fr.json", '{\n"a": "b"\n"c": "d"}', 3),
        ("fr.json", "[" * 100_000, 0),
        ("fr.yml", "a: b\nc: d: e\n", 2),
        ("fr.xlf", "<xliff>\n<file>\n</xliff>", 3),
        ("fr.strings", '"a" = "b";\n"c" = "d"\n"e" = "f";', 2),
        ("fr.ftl", "a = b\n\nc = {\n", 3),
        ("fr.mo", b"\xde\x12\x04\x95" + b"\xff" * 40, 0),
    ],
    ids=lambda value: str(value)[:10],
)
def test_malformed_file_is_reported_with_line_number(catalog_reader, name, text, line):
    valid_file, failure = catalog_reader({"locales/de.po": build_po_text(), f"locales/{name}": text})
    assert (valid_file.language, failure.path, failure.line) == ("de", f"locales/{name}", line)


def test_malformed_android_file_is_reported(catalog_reader):
    (failure,) = catalog_reader(
        {"res/values/a.xml": "<resources/>", "res/values-de/a.xml": "<<<<<<< HEAD\n<resources/>"}
    )
    assert (failure.path, failure.line) == ("res/values-de/a.xml", 1)


def test_malformed_source_file_is_reported_once(catalog_reader):
    results = catalog_reader({"en.json": "{", "de.json": '{"k": "b"}', "fr.json": '{"k": "c"}'})
    assert [file.path for file in results] == ["en.json"]


def test_missing_source_file_is_reported(catalog_reader):
    assert "no file in en" in catalog_reader({"locales/de.json": '{"k": "b"}'})[0].reason


def test_empty_and_missing_directories_are_reported(catalog_reader):
    assert "holds no files" in catalog_reader({"a/package.json": "{}"}, "a")[0].reason
    with pytest.raises(InputError, match="no file or directory b"):
        catalog_reader({}, "b")


def test_oversized_file_is_rejected(catalog_reader, monkeypatch):
    monkeypatch.setattr(format_detection, "MAX_CATALOG_BYTES", 10)
    assert "over the limit" in catalog_reader({"de.po": build_po_text()})[0].reason


def test_read_source_strings_excludes_headers_and_comments():
    assert [m.source for m in read_source_strings("a.pot", b'msgid ""\nmsgstr "A: b"\n#. c\nmsgid "d"\nmsgstr ""')] == [
        "d"
    ]
    assert [m.source for m in read_source_strings("en.yml", b"messages:\n  k: Open # c")] == ["Open"]
    assert read_source_strings("a.txt", b"msgid is a word.") is None


TEXT = st.text('ab "\\\n\tü#日=:', min_size=1, max_size=100).filter(str.strip)


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.dictionaries(TEXT, TEXT, min_size=1, max_size=5))
def test_parsers_round_trip_polib_and_json_output(strings):
    catalog = polib.POFile()
    catalog.metadata = {"Content-Type": "text/plain; charset=UTF-8"}
    catalog.extend(polib.POEntry(msgid=key, msgstr=text) for key, text in strings.items())
    serialized_catalogs = {
        ".po": str(catalog).encode(),
        ".mo": catalog.to_binary(),
        ".json": json.dumps(strings).encode(),
    }
    for suffix, data in serialized_catalogs.items():
        assert {m.key: m.target for m in CATALOG_FORMATS[suffix].read(data, False)[0].messages} == strings


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.sampled_from([item for files, _ in PROJECTS.values() for item in files.items()]), st.data())
def test_corrupted_input_raises_only_input_error(file, data):
    name, text = file
    offset = data.draw(st.integers(0, len(text)))
    corrupted_text = (
        text[:offset] + data.draw(st.text('"\\{}[]<>&:*\n', max_size=3)) + text[offset + data.draw(st.integers(0, 9)) :]
    )
    try:
        messages = read_source_strings(name, corrupted_text.encode())
    except InputError:
        return
    assert all(isinstance(message.source, str) for message in messages or ())


@pytest.mark.parametrize("suffix", [".po", ".json", ".strings", ".properties", ".yml"])
@pytest.mark.parametrize("fragment", [" ", "\n", "\\", '"', "/*", "# a\n", "\\\n"])
def test_repetitive_input_does_not_cause_catastrophic_backtracking(suffix, fragment):
    """A regex with catastrophic backtracking would not terminate on this input."""
    try:
        messages = read_source_strings(f"a{suffix}", ("a" + fragment * 100_000 + "termgate:").encode())
    except InputError as error:
        assert "a" + suffix in str(error)  # noqa: PT017
    else:
        assert all("termgate" in m.key + m.source or m.key.startswith("a") for m in messages)


@pytest.mark.parametrize(
    "entities",
    [
        '<!ENTITY e9 SYSTEM "secret.txt">',
        '<!ENTITY e0 "ha">' + "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9)),
    ],
    ids=["another file", "a billion"],
)
def test_external_and_recursive_xml_entities_are_rejected(catalog_reader, entities):
    files = {
        "secret.txt": "secret",
        "values/a.xml": build_android_xml('<!ENTITY e9 "a">'),
        "values-de/a.xml": build_android_xml(entities),
    }
    (failure,) = catalog_reader(files)
    assert (type(failure), failure.path) == (CatalogReadFailure, "values-de/a.xml")


@pytest.mark.parametrize(
    "name", ["l/jp.json", "l/Deutsch.json", "l/mexican_spanish.json", "m/jp/app.json", "m/a.xx_1.json"]
)
def test_unknown_language_file_is_reported(catalog_reader, name):
    sources = {"l/en.json": '{"k": "a"}', "m/en/app.json": '{"k": "a"}', "m/a.en.json": '{"k": "a"}'}
    unrelated_files = {"l/package.json": '{"name": "b"}', "l/template.json": '{"k": ""}', "l/copy.json": '{"k": "a"}'}
    assert [
        (file.path, file.passed_over) for file in catalog_reader(sources | unrelated_files | {name: '{"k": "b"}'})
    ] == [(name, NO_LANGUAGE)]
