"""Features of each catalog format's specification, and the counts of the strings that a reader skips."""

import json

import pytest

from termgate.formats.catalogs import read_translations
from termgate.languages.markup import strip_markup
from termgate.languages.tokenization import fold_token, split_pieces


@pytest.fixture
def read_pairs(tmp_path):
    def write_and_read(files, **options):
        """Return the (source, target) pairs and the skip counts of the only translation in `files`."""
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        [file] = read_translations([tmp_path], **options)
        return [(message.source, message.target) for message in file.messages], file.skipped

    return write_and_read


def build_xliff1(body):
    return f'<xliff><file source-language="en" target-language="de">{body}</file></xliff>'


def build_xliff2(target, state="final", source="Cart"):
    segment = f'<segment state="{state}"><source>{source}</source><target>{target}</target></segment>'
    return f'<xliff srcLang="en" trgLang="de"><file><unit id="1">{segment}</unit></file></xliff>'


def build_plist(node, root="<plist>{}</plist>"):
    if isinstance(node, str):
        return f"<string>{node}</string>"
    items = "".join(f"<key>{key}</key>{build_plist(value, '{}')}" for key, value in node.items())
    return root.format(f"<dict>{items}</dict>")


def build_unit(text, state="translated"):
    return {"stringUnit": {"state": state, "value": text}}


def build_xcstrings(entries):
    return {"L.xcstrings": json.dumps({"sourceLanguage": "en", "strings": entries})}


@pytest.mark.parametrize(
    ("charset", "escaped", "expected"),
    [
        ("UTF-8", r"T\303" + '"\n"' + r"\274r", "Tür"),
        ("UTF-8", r"T\xc3\xbcr", "Tür"),
        ("ISO-8859-1", r"T\374r", "Tür"),
        ("UTF-8", r"C:\\303 \134n", r"C:\303 \n"),
    ],
)
def test_po_byte_escapes_are_decoded_after_domain_directive(read_pairs, charset, escaped, expected):
    text = f'msgid ""\nmsgstr "Content-Type: text/plain; charset={charset}"\n'
    text += f'domain "shop"\nmsgid "Door"\nmsgstr "{escaped}"\n'
    assert read_pairs({"de.po": text}) == ([("Door", expected)], {})


@pytest.mark.parametrize(
    "state", ["needs-l10n", "needs-adaptation", "needs-review-translation", "needs-review-l10n", "initial"]
)
def test_xliff_draft_is_read_only_with_fuzzy_option(read_pairs, state):
    unit = f'<trans-unit id="1"><source>Cart</source><target state="{state}">Korb</target></trans-unit>'
    files = {"a.xlf": build_xliff2("Korb", state) if state == "initial" else build_xliff1(unit)}
    assert read_pairs(files) == ([], {"fuzzy": 1})
    assert read_pairs(files, fuzzy=True) == ([("Cart", "Korb")], {})


def test_xliff2_initial_copy_of_source_is_untranslated(read_pairs):
    assert read_pairs({"a.xlf": build_xliff2("Cart", "initial")}, fuzzy=True) == ([], {"untranslated": 1})


@pytest.mark.parametrize("attribute", ['translate="no"', 'mtype="protected"'])
def test_xliff_protected_span_is_placeholder(read_pairs, attribute):
    name = f'<mrk {attribute}>Cart <ph id="1"/>Pro</mrk>'
    files = {"a.xlf": build_xliff2(f"{name} <mrk>kaufen</mrk>", source=f"Buy {name}")}
    assert read_pairs(files) == ([("Buy \ufffc", "\ufffc kaufen")], {})


def test_xliff_source_that_is_resname_is_resolved_in_source_language_file(read_pairs):
    unit = '<trans-unit id="{0}" resname="{0}"><source>{1}</source><target>{2}</target></trans-unit>'
    english = build_xliff1(unit.format("cart.title", "Cart", "") + unit.format("Pay", "Checkout", ""))
    german = build_xliff1(unit.format("cart.title", "cart.title", "Korb") + unit.format("b", "Pay", "Zahlen"))
    files = {"m.en.xlf": english.replace('"de"', '"en"'), "m.de.xlf": german}
    assert read_pairs(files) == ([("Cart", "Korb"), ("Pay", "Zahlen")], {})


def test_symlinked_language_directory_is_read_once(tmp_path):
    for directory, text in (("app/locales/en", "Cart"), ("vendor", "Korb"), ("other/fr", "Panier")):
        (tmp_path / directory).mkdir(parents=True)
        (tmp_path / directory / "a.json").write_text(json.dumps({"k": text}))
    links = {"de": "../../vendor", "en_GB": "en", "it": "..", "backup": "../../other", "de/nl": "../app/locales"}
    for name, target in links.items():
        (tmp_path / "app/locales" / name).symlink_to(target)
    assert [(file.language, file.messages[0].target) for file in read_translations([tmp_path / "app"])] == [
        ("de", "Korb")
    ]


def test_android_items_are_read_or_counted(read_pairs):
    template = """<resources><item type="string" name="a">{0}</item><item type="id" name="b"/>
        <style name="s"><item name="c">bold</item></style><array name="d"><item>@string/a</item><item>{0}</item></array>
        <string name="e" translatable="false">x</string></resources>"""
    files = {"values/a.xml": template.format("Cart"), "values-de/a.xml": template.format("Korb")}
    assert read_pairs(files) == ([("Cart", "Korb")] * 2, {"references": 1, "not to be translated": 1})


def test_strings_file_may_be_xml_property_list(read_pairs):
    files = {"en.lproj/L.strings": '"k" = "Cart";', "de.lproj/L.strings": build_plist({"k": "Korb"})}
    assert read_pairs(files) == ([("Cart", "Korb")], {})


def test_stringsdict_variants_are_whole_sentences(read_pairs):
    english = {"NSStringLocalizedFormatKey": "Carts: %1$#@n@", "n": {"one": "one", "other": "%d"}}
    german = {"NSStringLocalizedFormatKey": "Noch %#@n@", "n": {"one": "ein Korb", "other": "%d Körbe"}}
    files = {f"{tag}.lproj/L.stringsdict": build_plist({"k": node}) for tag, node in (("en", english), ("de", german))}
    assert read_pairs(files) == ([("Carts: one", "Noch ein Korb"), ("Carts: %d", "Noch %d Körbe")], {})


def test_xcstrings_substitutions_are_whole_sentences_on_either_side(read_pairs):
    def build_plural(sentence, text):
        return build_unit(sentence) | {"substitutions": {"n": {"variations": {"plural": {"other": build_unit(text)}}}}}

    entries = {
        "%d carts left": {"localizations": {"de": build_plural("Noch %#@n@", "%arg Körbe")}},
        "k": {"localizations": {"en": build_plural("Empty %#@n@", "%arg carts"), "de": build_unit("Körbe leeren")}},
    }
    expected = [("%d carts left", "Noch %arg Körbe"), ("Empty %arg carts", "Körbe leeren")]
    assert read_pairs(build_xcstrings(entries)) == (expected, {})


def test_xcstrings_skipped_strings_are_counted(read_pairs):
    entries = {
        "Show cart": {"localizations": {"de": {"stringSet": {"state": "translated", "values": ["Korb", "Kasse"]}}}},
        "a": {"extractionState": "stale", "localizations": {"de": build_unit("x")}},
        "b": {"shouldTranslate": False, "localizations": {"de": build_unit("x")}},
        "c": {"localizations": {"de": build_unit("x", "new")}},
        "d": {},
    }
    expected_counts = {"alternative wordings": 1, "obsolete": 1, "not to be translated": 1, "untranslated": 2}
    assert read_pairs(build_xcstrings(entries)) == ([("Show cart", "Korb")], expected_counts)


def test_go_i18n_plural_forms_are_paired(read_pairs):
    files = {
        "en.yaml": "- id: k\n  translation: {one: cart, other: carts}",
        "pl.yaml": "- id: k\n  translation: {one: koszyk, few: koszyki}",
    }
    assert read_pairs(files) == ([("cart", "koszyk"), ("carts", "koszyki")], {})


def test_json_keys_that_resemble_metadata_are_read(read_pairs):
    files = {"en.json": '{"@me": "Me", "smartlingo": "Word"}', "de.json": '{"@me": "Ich", "smartlingo": "Wort"}'}
    assert read_pairs(files) == ([("Me", "Ich"), ("Word", "Wort")], {})


def test_yaml_mapping_alias_supplies_source_strings(read_pairs):
    files = {"en.yml": "a: &x\n  k: Cart\nb:\n  <<: *x", "de.yml": "a:\n  k: Korb\nb:\n  k: Wagen"}
    assert read_pairs(files) == ([("Cart", "Korb"), ("Cart", "Wagen")], {})


def test_i18next_reference_is_expanded_unless_both_sides_have_it(read_pairs):
    english = {"cart": "cart", "a": "New cart", "b": "Old $t(cart)", "c": "My $t(cart)"}
    german = {"cart": "Korb", "a": 'Neuer $t(cart, {"count": 1})', "b": "Alter Wagen", "c": "Mein $t(cart)"}
    pairs, _ = read_pairs({"en.json": json.dumps(english), "de.json": json.dumps(german)})
    assert pairs[1:] == [("New cart", "Neuer Korb"), ("Old cart", "Alter Wagen"), ("My $t(cart)", "Mein $t(cart)")]


def test_fluent_term_is_expanded_and_access_key_is_counted(read_pairs):
    files = {
        "en/a.ftl": "-cart = cart\na = New cart\n  .accesskey = N",
        "de/a.ftl": '-cart = { $case ->\n *[other] Korb\n}\na = Neuer { -cart(case: "x") }\n  .accesskey = N',
    }
    assert read_pairs(files) == ([("cart", "Korb"), ("New cart", "Neuer Korb")], {"access keys and styles": 1})


def test_qt_skipped_strings_are_counted(read_pairs):
    variants = "<lengthvariant>Warenkorb</lengthvariant><lengthvariant>Korb</lengthvariant>"
    messages = f"<message><source>Cart</source><translation>{variants}</translation></message>"
    messages += '<message><source>a</source><translation type="vanished">b</translation></message>'
    expected = [("Cart", "Warenkorb")], {"alternative wordings": 1, "obsolete": 1}
    assert read_pairs({"a.ts": f'<TS language="de">{messages}</TS>'}) == expected


@pytest.mark.parametrize(
    "code", ["[[cart]]", "[url=cart]", "[/color]", "%2$#@cart@", "%arg", '$t(shop:my-cart, {"count": 2})']
)
def test_catalog_placeholder_is_not_text(code):
    assert strip_markup(f"a {code} b [cart]") == "a \ufffc b [cart]"
    assert {"cart", "color"}.isdisjoint(fold_token(piece, "en") for piece in split_pieces(code))
