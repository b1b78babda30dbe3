"""Each document format yields its text, and nothing else, with its position."""

from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from termgate.errors import InputError
from termgate.formats.documents import office, pdf
from termgate.formats.documents.reader import parse_document, parse_text_document
from tests.formats.documents.document_builders import (
    build_docx,
    build_pdf,
    build_pptx,
    build_shape,
    build_word_paragraph,
)

MARKDOWN = """---
title: "Pump care"
slug: valve
---
import Tabs from '@theme/Tabs';

# The valve {#valve-id}

> Open the **relief
> valve** &amp; read [the guide](https://example.test/and) and `valve --open`.

```sh
valve --close
```

:::tip Before you start
Wear gloves.[^1]
:::

- ![A seal](seal.png)

| Part | Part |
|---|---|
| a \\| b | <code>valve</code> seat |

<div><p>Inline HTML</p></div>

[^1]: Nitrile gloves.
"""


def parse_blocks(suffix, text):
    return [(b.kind, b.text, text[slice(*b.span)]) for b in parse_text_document(suffix, text).blocks]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_markdown_blocks_exclude_code_keys_and_link_targets(line_end):
    quote = f"Open the **relief{line_end}> valve** &amp; read [the guide](https://example.test/and) and `valve --open`."
    assert parse_blocks(".mdx", MARKDOWN.replace("\n", line_end)) == [
        ("metadata", "Pump care", "Pump care"),
        ("heading", "The valve", "The valve"),
        ("paragraph", "Open the relief valve & read the guide and `valve --open`.", quote),
        ("heading", "Before you start", "Before you start"),
        ("paragraph", "Wear gloves.", "Wear gloves."),
        ("item", "A seal", "![A seal](seal.png)"),
        ("cell", "Part", "Part"),
        ("cell", "Part", "Part"),
        ("cell", "a | b", "a \\| b"),
        ("cell", "`valve` seat", "<code>valve</code> seat"),
        ("paragraph", "Inline HTML", "Inline HTML"),
        ("paragraph", "Nitrile gloves.", "Nitrile gloves."),
    ]


def test_indented_lines_are_code_except_in_admonitions():
    assert parse_blocks(".md", "Run:\n\n    valve --open\n") == [("paragraph", "Run:", "Run:")]
    assert parse_blocks(".md", "!!! note\n\n    Shut it.\n") == [("paragraph", "Shut it.", "Shut it.")]


def test_html_blocks_include_inline_markup_in_their_spans():
    text = """<head><title>R&amp;D</title><meta name="description" content="Pump care"><style>p {}</style></head>
    <ul><li><b>Shut</b> the v&#97;lve<br>now<li>Run <code>a &lt; b</code></ul><pre><code>valve</code></pre>
    <td><span translate="no">Acme</span> AT&T</td><p>安全<ruby>弁<rt>べん</rt></ruby>を\n閉じる"""
    assert parse_blocks(".html", text) == [
        ("metadata", "R&D", "R&amp;D"),
        ("metadata", "Pump care", "Pump care"),
        ("item", "Shut the valve now", "<b>Shut</b> the v&#97;lve<br>now"),
        ("item", "Run `a < b`", "Run <code>a &lt; b</code>"),
        ("cell", "`Acme` AT&T", '<span translate="no">Acme</span> AT&T'),
        ("paragraph", "安全弁を閉じる", "安全<ruby>弁<rt>べん</rt></ruby>を\n閉じる"),
    ]


@pytest.mark.parametrize(
    ("suffix", "text", "expected_markup"),
    [
        (".md", "See [this](relief-valve) *relief\nvalve*.", "relief\nvalve"),
        (".html", "<p title='relief valve'>A  relief&nbsp;valve.", "relief&nbsp;valve"),
        (".srt", "1\n00:00:01,000 --> 00:00:02,000\n<i>A relief</i>\nvalve\n", "relief</i>\nvalve"),
    ],
)
def test_text_range_maps_to_file_range(suffix, text, expected_markup):
    [block] = parse_text_document(suffix, text).blocks
    start = block.text.index("relief valve")
    assert text[slice(*block.to_file_span(start, start + len("relief valve")))] == expected_markup


def test_plain_text_joins_only_wrapped_lines():
    text = "Care\nAfter each shift, rinse the housing of the relief\nvalve.\n- Seals\n- Hoses\n"
    assert [text for _, text, _ in parse_blocks(".txt", text)] == [
        "Care",
        "After each shift, rinse the housing of the relief valve.",
        "Seals",
        "Hoses",
    ]


def test_subtitle_cues_have_numbers_and_times():
    text = "WEBVTT\n\nNOTE hidden\n\nintro\n01:02.500 --> 01:03.000 line:0\n<v Ana>Shut it\r\nnow.\r\n\r\n"
    [block] = parse_text_document(".vtt", text).blocks
    assert (block.text, block.location, block.start_seconds) == ("Shut it now.", "cue 1", 62.5)


FRAGMENTS = ["a b", "\n", "\n\n", "\r\n", "# ", "> ", "- ", "|", "|-|", "`", "*", "[", "](x)", "<b>", "<p>",
             "</p>", "&", "&amp;", "<code>", "</code>", "{#i}", ":::", "\t", "\\", "弁", "---"]  # fmt: skip


@given(st.lists(st.sampled_from(FRAGMENTS), max_size=25).map("".join), st.sampled_from([".md", ".html", ".txt"]))
def test_spans_are_ordered_and_disjoint(text, suffix):
    blocks = parse_text_document(suffix, text).blocks
    offsets = [0, *(offset for block in blocks for offset in block.span), len(text)]
    assert all(first <= second for first, second in pairwise(offsets))


def test_docx_has_tables_text_boxes_and_notes_but_no_headers_or_deletions():
    text_box = f"<w:txbxContent>{build_word_paragraph('Boxed')}</w:txbxContent>"
    body = (
        build_word_paragraph("Care", "Titre1")
        + "<w:p><w:r><w:t>Shut the val</w:t></w:r><w:del><w:r><w:delText>x</w:delText></w:r></w:del>"
        + f"<w:r><mc:Choice>{text_box}</mc:Choice><mc:Fallback>{text_box}</mc:Fallback><w:t>ve.</w:t></w:r></w:p>"
        + f"<w:tbl><w:tr><w:tc>{build_word_paragraph('Seal')}</w:tc></w:tr></w:tbl>"
    )
    data = build_docx(body, f'<w:footnote w:id="2">{build_word_paragraph("Daily.")}</w:footnote>')
    assert [(block.kind, block.text, block.location) for block in parse_document("a.docx", data).blocks] == [
        ("heading", "Care", "paragraph 1"),
        ("paragraph", "Boxed", "paragraph 2"),
        ("paragraph", "Shut the valve.", "paragraph 3"),
        ("cell", "Seal", "paragraph 4"),
        ("note", "Daily.", "footnote 1"),
    ]


def test_pptx_follows_slide_order_and_includes_notes():
    slides = [build_shape("Care", "title") + build_shape("Acme", "ftr"), build_shape("Shut it.")]
    blocks = parse_document("a.PPTX", build_pptx(slides, build_shape("Pause here."))).blocks
    assert [(block.text, block.location) for block in blocks] == [
        ("Care", "slide 1"),
        ("Shut it.", "slide 2"),
        ("Pause here.", "slide 2 notes"),
    ]


def test_pdf_joins_lines_across_pages_and_omits_headers():
    pages = [
        ["Acme manual", "After each shift, rinse the housing and", "the seat of the relief", "Page 1"],
        ["Acme manual", "valve. Dry it.", "Page 2"],
        None,
    ]
    document = parse_document("a.pdf", build_pdf(pages))
    assert [(block.text, block.location) for block in document.blocks] == [
        ("After each shift, rinse the housing and the seat of the relief valve.", "page 1"),
        ("Dry it.", "page 2"),
    ]
    assert document.pages_without_text == [3]


ENCRYPTION = b"/ID[<00><00>]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<%b>/U<%b>>>" % (b"11" * 32, b"22" * 32)


@pytest.mark.parametrize(
    ("name", "data", "expected_message"),
    [
        ("a.pdf", build_pdf([None]), "scanned"),
        ("a.pdf", build_pdf([["Text"]], ENCRYPTION), "encrypted"),
        ("a.pdf", build_pdf([["Text"]])[:-40], "truncated"),
        ("a.docx", build_docx("")[:-40], "truncated"),
        ("a.pptx", b"\xd0\xcf\x11\xe0", "encrypted"),
        ("a.srt", b"Only prose.", "no subtitle cues"),
        ("a.md", b"a\n" * 200_001, "200,000 lines"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unreadable_file_error_names_cause(name, data, expected_message):
    with pytest.raises(InputError, match=expected_message):
        parse_document(name, data)


def test_unpacked_size_and_pdf_memory_are_limited(monkeypatch):
    monkeypatch.setattr(office, "MAX_XML_BYTES", 10_000)
    with pytest.raises(InputError, match="would unpack"):
        parse_document("a.docx", build_docx("<w:p/>" * 2_000))
    monkeypatch.setattr(pdf, "MAX_MEMORY_BYTES", 1_000_000)
    with pytest.raises(InputError, match="MB of memory"):
        parse_document("a.pdf", build_pdf([["Text"]]))
