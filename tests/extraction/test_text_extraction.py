import pytest
from hypothesis import given
from hypothesis import strategies as st

from termgate.extraction import statistical_extraction
from termgate.extraction.candidate_filter import filter_candidates
from termgate.extraction.language_detection import detect_page_language
from termgate.extraction.local_files import read_source_files
from termgate.extraction.model_extraction import ExtractedTerm, TermExtractionPrompt, split_passages
from termgate.extraction.noise_filter import strip_term_noise
from termgate.extraction.page_parser import PageBlock, SourcePage, build_document_page, parse_html_page
from termgate.extraction.site_corpus import SiteCorpus
from termgate.formats.documents.reader import parse_text_document
from termgate.model import Glossary


@pytest.mark.parametrize(
    ("raw", "term"),
    [
        ("Ultherapy 300 shots", "Ultherapy"),
        ("Botox from $199", "Botox"),
        ("Botox 50 units / 120 EUR", "Botox"),
        ("2 sessions of microneedling", "microneedling"),
        ("Filler 20% off", "Filler"),
        ("Thread lift (most popular!)", "Thread lift"),
        ("Thread lift - book today!", "Thread lift"),
        ("★ NEW HydraFacial®", "HydraFacial"),
        ("3.1. Boot loader", "Boot loader"),
        ("【人気】ボトックス 50単位 9,800円", "ボトックス"),
        ("울쎄라 300샷 99만원", "울쎄라"),
        ("水光针2ml", "水光针"),
        *((noise, "") for noise in ("en", "KR", "zh-Hant", "EN / JP", "日本語", "Botox | Filler", "$300", "300 shots")),
    ],
)
def test_strip_term_noise_removes_prices_and_labels(raw, term):
    assert strip_term_noise(raw) == term


@pytest.mark.parametrize(
    "term",
    ["type 2 diabetes", "CO2 laser", "5% glucose solution", "vitamin B12", "E. coli", "poly(lactic acid)", "SPF 50",
     "C++", "MS", "5G", "2.4 GHz band", "TCP/IP", "de-icer", "3분기", "3次元", "癌", "24 hour urine test", "Rh-",
     "Wi-Fi 6", "802.11g", "Windows 3.x"],
)  # fmt: skip
def test_strip_term_noise_preserves_valid_terms(term):
    assert strip_term_noise(term) == term


@given(st.lists(st.sampled_from(["Botox", " ", "(", ")", "300", "shots", "$", "円", "-", "NEW", "1.", "필러", "!"])))
def test_strip_term_noise_returns_subsequence(tokens):
    remaining_characters = iter("".join(tokens))
    assert all(letter in remaining_characters for letter in strip_term_noise("".join(tokens)))


def parse_markdown_page(url, text):
    return build_document_page(url, parse_text_document(".md", text))


def parse_text_page(url, text):
    return build_document_page(url, parse_text_document(".txt", text))


def get_block_texts(page):
    return [block.text for block in page.blocks]


def test_html_parser_retains_headings_and_removes_boilerplate():
    markup = """<html><body><nav>Menu</nav><article><header class="titlepage"><h1>Scars</h1></header>
        <p>A <b>keloid</b> is a <span>raised</span> <span>scar</span>. Run <code>heal</code>.</p><pre>listing</pre>
        <div><span class="name">Peel</span><span class="price">Ask us</span></div></article></body></html>"""
    assert get_block_texts(parse_html_page("a.html", markup)) == [
        "Scars",
        "A keloid is a raised scar. Run `heal`.",
        "Peel",
        "Ask us",
    ]


def test_parse_markdown_and_wrapped_text():
    source = "---\nslug: x\n---\n# Scars\nA *keloid*\n[scar](http://a.test).\n```\ncode\n```\n- Peel {a}\n"
    assert parse_markdown_page("a.md", source).blocks == [
        ("Scars", "heading"),
        ("A keloid scar.", "text"),
        ("Peel {a}", "item"),
    ]
    long_line = "This line is long enough that an editor wrapped it inside hyaluronic"
    assert get_block_texts(parse_text_page("a.txt", f"Peel\nLaser\n{long_line}\r\nacid.")) == [
        "Peel",
        "Laser",
        f"{long_line} acid.",
    ]


@given(st.text(max_size=200), st.sampled_from(["en", "ja", "ko", "zh-Hant", "th", "sw"]))
def test_extracted_terms_occur_in_source_text(text, language):
    pages = [
        parse_page("a", f"{text}\n\n{text} x") for parse_page in (parse_html_page, parse_markdown_page, parse_text_page)
    ]
    corpus = SiteCorpus(pages, language)
    for item in filter_candidates(
        corpus, [ExtractedTerm(term, "") for term in statistical_extraction.extract_corpus_terms(corpus)], "statistics"
    ):
        assert item.count
        assert item.context


def test_candidates_must_match_whole_words_in_one_block():
    lines = ["Botox", "Filler", "Botox Filler", "Lip fillers last. Our scarves are warm.", "Type `peel` here."]
    corpus = SiteCorpus([SourcePage("a", [PageBlock(line) for line in lines])], "en")
    proposed = ["lip filler", "Lip fillers", "Botox Filler", "Filler Botox", "car", "peel", "invented"]
    [item] = filter_candidates(corpus, [ExtractedTerm(term, "") for term in proposed], "model")
    assert (item.term, item.context) == ("lip filler", "Lip fillers last.")


def test_edit_changes_only_one_passage():
    blocks = [PageBlock(f"Paragraph {number} " + "of some length " * 12) for number in range(300)]
    before, after = (
        split_passages(SiteCorpus([SourcePage("a", page_blocks)], "en"))
        for page_blocks in (blocks, [PageBlock("News."), *blocks])
    )
    assert len(before) > 10
    assert len(set(after) - set(before)) == 1


def test_truncated_or_malformed_response_item_is_ignored():
    term = {"term": "scar", "definition": "x" * 5_000}
    reply = {"items": [{"terms": [term], "id": 1}, {"terms": 3, "id": 2}, {"terms": [], "id": 9}, {"terms": [term]}]}
    assert TermExtractionPrompt(Glossary("g", "en")).parse_response(["a", "b", "c"], reply) == {
        0: [ExtractedTerm("scar", "")]
    }


@pytest.mark.parametrize("tag", ["article", 'section class="content"', 'div class="entry-content widget"', "form"])
def test_html_parser_extracts_all_sections(tag):
    text = "This explains at some length what the treatment does to the skin, and how long recovery takes."
    cards = "".join(f"<{tag}><h2>Card {n}</h2><p>{n}. {text}</p></{tag.split()[0]}>" for n in range(3))
    main = f'<div class="content-sidebar-wrap"><main>{cards}</main></div>'
    page = parse_html_page("a.html", f'<html><body>{main}<div class="site-footer"><p>Call us</p></div></body></html>')
    assert get_block_texts(page) == [part for n in range(3) for part in (f"Card {n}", f"{n}. {text}")]


def test_terms_without_articles_are_extracted():
    text = """Blepharoplasty removes excess skin. Recovery from blepharoplasty is quick. Many choose blepharoplasty.
        Spider veins fade slowly. We treat spider veins with light. Ask about spider veins.
        We use Juvéderm Voluma for cheeks. Juvéderm Voluma lasts two years. Patients like Juvéderm Voluma.
        We treat rosacea. Lasers calm rosacea. Tenants owe ground rent. Ground rent rises yearly.
        Your skin may tingle. Your lips may tingle. The gel is hypoallergenic. Our creams are hypoallergenic.
        Moisturize the area. Always moisturize the scar."""
    scores = statistical_extraction.extract_corpus_terms(SiteCorpus([SourcePage("a", [PageBlock(text)])], "en"))
    strong_terms = {text for text, term in scores.items() if term.is_strong}
    assert strong_terms == {"blepharoplasty", "spider vein", "Juvéderm Voluma", "rosacea", "ground rent", "skin"}


GERMAN = "Das Plasma wird aus Ihrem Blut gewonnen und in die Haut gespritzt. Die Behandlung dauert nur eine Stunde."
ENGLISH = "The plasma is drawn from your blood and injected into the skin. The treatment takes only an hour."
THAI = "พลาสมาถูกสกัดจากเลือดของคุณและฉีดเข้าสู่ผิวหนัง การรักษาใช้เวลาเพียงหนึ่งชั่วโมง"


@pytest.mark.parametrize(
    ("text", "declared_language", "expected_language", "detected_language"),
    [
        (GERMAN, "de-DE", "fr", "de-DE"),
        (GERMAN, "en_US", "de", "de"),
        (GERMAN, "en", "fr", None),
        (GERMAN, "ja", "fr", None),
        (THAI, "en", "th", "th"),
        (f"{GERMAN} {ENGLISH}", "de", "en", None),
        ("Die Haut", "de", "en", None),
        ("", "de", "en", None),
    ],
)
def test_language_detection_requires_unambiguous_text(text, declared_language, expected_language, detected_language):
    assert (
        detect_page_language([SourcePage("a", [PageBlock(text)])], declared_language, expected_language)
        == detected_language
    )


def test_untranslated_text_yields_no_terms():
    blocks = [PageBlock("Guided partitioning", "heading"), PageBlock("파티션 도구", "heading")]
    assert list(statistical_extraction.extract_corpus_terms(SiteCorpus([SourcePage("a", blocks)], "ko"))) == [
        "파티션 도구"
    ]


STRINGS = [
    "Page", "Delete page", "Are you sure you want to delete this page?", "The page '%(title)s' has been saved.",
    "Save draft", "A draft of the site was saved.", "Choose a site", "Add a <b>child page</b>", "No child pages",
    "This locale cannot be deleted.", "The locale cannot be changed.", "The upload wasn't saved.",
    "Your upload wasn't sent.", "Edit settings.json", "Open settings.json", "&Publish", "_Publish...",
]  # fmt: skip


def test_extract_ui_terms_returns_product_vocabulary():
    scores = statistical_extraction.extract_ui_terms(STRINGS, "en")
    assert set(list(scores)[:7]) == {"page", "draft", "site", "child page", "locale", "upload", "publish"}


@pytest.mark.parametrize(
    ("language", "text", "term"),
    [
        ("en", "Our clinic offers laser toning. Laser toning brightens skin.", "laser toning"),
        ("en", "Engineers tune load balancing daily. Load balancing spreads traffic.", "load balancing"),
        ("en", "Turn on rate limiting. Without rate limiting, clients stall.", "rate limiting"),
        ("en", "The cache uses write barriers and more. Write barriers protect data.", "write barrier"),
        ("fr", "Nous traitons par laser fractionné. Avec laser fractionné, tout guérit.", "laser fractionné"),
    ],
)
def test_phrase_with_two_occurrences_is_extracted(language, text, term):
    assert term in statistical_extraction.extract_corpus_terms(
        SiteCorpus([SourcePage("a", [PageBlock(text)])], language)
    )


def test_terms_are_extracted_from_catalog_strings(tmp_path):
    file = tmp_path / "messages.pot"
    file.write_text("".join(f'#: key.py\nmsgid "{text}"\nmsgstr ""\n\n' for text in STRINGS))
    assert statistical_extraction.extract_corpus_terms(
        SiteCorpus(read_source_files([file], "en", 10).pages, "en")
    ) == statistical_extraction.extract_ui_terms(STRINGS, "en")


def test_target_catalog_resolves_to_source_strings(tmp_path):
    (tmp_path / "en.json").write_text('{"k": "Delete page"}')
    (tmp_path / "de.json").write_text('{"k": "Seite löschen"}')
    for language, text in (("en", "Delete page"), ("de", "Seite löschen")):
        (page,) = read_source_files([tmp_path / "de.json"], language, 10).pages
        assert [block.text for block in page.blocks] == [text]
