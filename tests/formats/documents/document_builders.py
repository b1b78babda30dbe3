"""Minimal DOCX, PPTX and PDF files."""

import io
import zipfile
import zlib

NAMESPACES = (
    'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" '
    'xmlns:a="http://schemas.openxmlformats.org/drawingml/2006/main" '
    'xmlns:p="http://schemas.openxmlformats.org/presentationml/2006/main" '
    'xmlns:r="http://schemas.openxmlformats.org/officeDocument/2006/relationships" '
    'xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006"'
)


def build_relationships(*relationships):
    elements = (
        f'<Relationship Id="r{index}" Type="http://example.test/{kind}" Target="{target}"/>'
        for index, (kind, target) in enumerate(relationships)
    )
    return f"<Relationships>{''.join(elements)}</Relationships>"


def build_archive(parts):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, xml in parts.items():
            archive.writestr(name, xml)
    return buffer.getvalue()


def build_word_paragraph(text, style=""):
    return f'<w:p><w:pPr><w:pStyle w:val="{style}"/></w:pPr><w:r><w:t>{text}</w:t></w:r></w:p>'


def build_docx(body, footnotes=""):
    related_parts = [("styles", "styles.xml"), ("footnotes", "footnotes.xml"), ("header", "header1.xml")]
    style = '<w:style w:styleId="Titre1"><w:name w:val="heading 1"/></w:style>'
    return build_archive(
        {
            "_rels/.rels": build_relationships(("officeDocument", "word/document.xml")),
            "word/_rels/document.xml.rels": build_relationships(*related_parts),
            "word/document.xml": f"<w:document {NAMESPACES}><w:body>{body}</w:body></w:document>",
            "word/styles.xml": f"<w:styles {NAMESPACES}>{style}</w:styles>",
            "word/footnotes.xml": f"<w:footnotes {NAMESPACES}>{footnotes}</w:footnotes>",
            "word/header1.xml": f"<w:hdr {NAMESPACES}>{build_word_paragraph('Page header')}</w:hdr>",
        }
    )


def build_shape(text, placeholder="body"):
    return (
        f'<p:sp><p:nvSpPr><p:nvPr><p:ph type="{placeholder}"/></p:nvPr></p:nvSpPr>'
        f"<p:txBody><a:p><a:r><a:t>{text}</a:t></a:r></a:p></p:txBody></p:sp>"
    )


def build_pptx(slides, notes=""):
    """Store `slides` in parts whose names have the reverse order. `notes` belongs to the last slide."""
    names = [f"slides/slide{len(slides) - index}.xml" for index in range(len(slides))]
    slide_ids = "".join(f'<p:sldId id="{256 + index}" r:id="r{index}"/>' for index in range(len(slides)))
    return build_archive(
        {
            "_rels/.rels": build_relationships(("officeDocument", "/ppt/presentation.xml")),
            "ppt/_rels/presentation.xml.rels": build_relationships(*(("slide", name) for name in names)),
            "ppt/presentation.xml": f"<p:presentation {NAMESPACES}>{slide_ids}</p:presentation>",
            "ppt/slides/_rels/slide1.xml.rels": build_relationships(("notesSlide", "../notes.xml")),
            "ppt/notes.xml": f"<p:notes {NAMESPACES}>{notes}</p:notes>",
            **{f"ppt/{name}": f"<p:sld {NAMESPACES}>{xml}</p:sld>" for name, xml in zip(names, slides, strict=True)},
        }
    )


def build_pdf(pages, trailer=b""):
    """Each of `pages` is a list of lines, or None for a page that has only an image."""
    kids = " ".join(f"{4 + 2 * index} 0 R" for index in range(len(pages)))
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]>>".encode(),
        b"<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>",
    ]
    for lines in pages:
        content = "BI /W 1 /H 1 /BPC 8 /CS /G ID x EI"
        if lines is not None:
            content = "BT /F 10 Tf 14 TL 40 800 Td " + " ".join(f"({line}) '" for line in lines) + " ET"
        stream = zlib.compress(content.encode("cp1252"))
        objects += [
            b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Resources<</Font<</F 3 0 R>>>>/Contents %d 0 R>>"
            % (len(objects) + 2),
            b"<</Length %d/Filter/FlateDecode>>stream\n%b\nendstream" % (len(stream), stream),
        ]
    data, cross_references = b"%PDF-1.4\n", b"0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        cross_references += b"%010d 00000 n \n" % len(data)
        data += b"%d 0 obj\n%b\nendobj\n" % (number, content)
    size = len(objects) + 1
    ending = b"trailer<</Size %d/Root 1 0 R%b>>\nstartxref\n%d\n%%%%EOF\n" % (size, trailer, len(data))
    return data + b"xref\n0 %d\n" % size + cross_references + ending
