# ruff: noqa: E501
"""A small project in each catalog format, with its expected messages."""

import json


def build_android_xml(entities):
    return f'<!DOCTYPE resources [{entities}]>\n<resources><string name="k">&e9;</string></resources>'


def build_string_unit(key, text, state="translated"):
    return {key: {"stringUnit": {"state": state, "value": text}}}


XCSTRINGS = {
    "sourceLanguage": "en",
    "strings": {
        "Open": {"localizations": build_string_unit("de", "Öffnen") | build_string_unit("fr", "Ouvre", "needs_review")},
        "k": {
            "localizations": build_string_unit("en", "starred")
            | {"de": {"substitutions": {"n": {"variations": {"plural": build_string_unit("one", "hat")}}}}}
        },
        "n": {
            "localizations": {
                "en": {"variations": {"plural": build_string_unit("other", "%d files")}},
                "ru": {"variations": {"plural": build_string_unit("few", "%d файла")}},
            }
        },
    },
}


PROJECTS = {
    "po": (
        {"de.po": '# c\nmsgctxt "m"\nmsgid ""\n"A \\"b\\"\\n"\nmsgstr "Ä"\n\nmsgid "x"\nmsgid_plural "xs"\n'
                  'msgstr[0] "y"\nmsgstr[1] ""\n"ys"\n\n#, fuzzy\n#~ msgid "o"\n#~ msgstr "p"\n\nmsgid "q"\nmsgstr "r"'},
        [("de", 'm|A "b"\n', 'A "b"\n', "Ä", 5), ("de", "x[0]", "x", "y", 9), ("de", "x[1]", "xs", "ys", 10),
         ("de", "q", "q", "r", 18)],
    ),
    "po with identifiers": (
        {"en.po": 'msgid "k"\nmsgstr "Open"\n', "de.po": 'msgid "k"\nmsgstr "Öffnen"\n'},
        [("de", "k", "Open", "Öffnen", 2)],
    ),
    "xliff": (
        {"en/a.xlf": '<xliff><file source-language="en" target-language="de"><trans-unit id="1" resname="k">\n'
                  "<source>Open</source>\n<target>Öffnen</target></trans-unit></file>\n"
                  '<file source-language="en" target-language="fr"><trans-unit id="1"><source>Open</source>'
                  "<target>Ouvrir</target></trans-unit></file></xliff>"},
        [("de", "k", "Open", "Öffnen", 3), ("fr", "1", "Open", "Ouvrir", 4)],
    ),
    "tmx": (
        {"de_en.tmx": '<tmx><body><tu><tuv xml:lang="DE-DE"><seg>Öffnen</seg></tuv>\n'
                  '<tuv xml:lang="en-US"><seg>Open</seg></tuv></tu></body></tmx>'},
        [("de-DE", "1", "Open", "Öffnen", 1)],
    ),
    "nested json": (
        {"en.json": '{"a": {"b": "Open", "n": 1, "l": ["x", "y"]}}',
         "de.json": '{"a": {"l": ["ä \\"", \n"\\u00f6"],\n"b":\n"Öffnen", "gone": "z"}}'},
        [("de", "a.l.0", "x", 'ä "', 1), ("de", "a.l.1", "y", "ö", 2), ("de", "a.b", "Open", "Öffnen", 4)],
    ),
    "i18next": (
        {"locales/en/app.json": '{"f_one": "file", "f_other": "files"}', "locales/ru/app.json": '{"f_few": "файла"}'},
        [("ru", "f_few", "files", "файла", 1)],
    ),
    "json with comments": (
        {"en.json": '{/* "k": "no",\n*/ "k": "http://a, }", // b\n}', "de.json": '{ // c\n/* d\n*/ "k": "/* e */",\n}'},
        [("de", "k", "http://a, }", "/* e */", 3)],
    ),
    "a list of keys as the source": ({"en.json": '{"Open": ""}', "de.json": '{"Open": "Öffnen"}'}, [("de", "Open", "Open", "Öffnen", 1)]),
    "notes in the source only": (
        {"package.nls.json": '{"k": {"message": "Open", "comment": ["c"]}, "b": "x"}', "package.nls.de.json": '{"k": "Öffnen"}'},
        [("de", "k", "Open", "Öffnen", 1)],
    ),
    "languages side by side": (
        {"i18n/a.json": '{"k": {"en": "Open", "de": "Öffnen"}}', "i18n/b.yml": "en:\n  k: Close\nfr:\n  k: Fermer", "i18n/c.json": "{"},
        [("de", "k", "Open", "Öffnen", 1), ("fr", "k", "Close", "Fermer", 4)],
    ),
    "rails, split in two ways": (
        {"locales/en.yml": ":en:\n  :a: Open", "locales/views.en.yml": "en:\n  b: Close", "locales/de.yml": "de:\n  a: Öffnen\n  b: Zu"},
        [("de", "a", "Open", "Öffnen", 2), ("de", "b", "Close", "Zu", 3)],
    ),
    "android, split in two ways": (
        {f"res/{name}.xml": f'<resources><string name="{key}">{text}</string></resources>' for name, key, text in [
            ("values/strings", "a", "Open"), ("values/more", "b", "Close"), ("values-en/strings", "c", "x"),
            ("values-de/all", "a", "Öffnen"), ("values-mcc262-de-rAT-v21/strings", "b", "Zu")]},
        [("de", "a", "Open", "Öffnen", 1), ("de-AT", "b", "Close", "Zu", 1)],
    ),
    "a source in two layers": (
        {"m.properties": "a=Open\nb=Shut", "m_en.properties": "b=Close", "m_de.properties": "a=Öffnen\nb=Zu"},
        [("de", "a", "Open", "Öffnen", 1), ("de", "b", "Close", "Zu", 2)],
    ),
    "keys as text": ({"lang/de.json": '{"Open file": "Datei öffnen"}'}, [("de", "Open file", "Open file", "Datei öffnen", 1)]),
    "keys as text, in sections": (
        {"en.json": '{"Menu": {"Open it": "", "Shut it": "Close it"}}', "de.json": '{"Menu": {"Open it": "Auf", "Shut it": "Zu", "Gone now": "Weg"}}'},
        [("de", "Menu.Open it", "Open it", "Auf", 1), ("de", "Menu.Shut it", "Close it", "Zu", 1)],
    ),
    "extension": (
        {"_locales/en/messages.json": '{"k": {"message": "Open", "description": "d"}}',
         "_locales/pt_BR/messages.json": '{"k": {"description": "d",\n"message": "Abrir"}}'},
        [("pt-BR", "k", "Open", "Abrir", 2)],
    ),
    "descriptions that are text": (
        {"en.json": '{"k": {"message": "Open", "description": "It opens"}}', "de.json": '{"k": {"message": "Auf",\n"description": "Es öffnet"}}'},
        [("de", "k", "Open", "Auf", 1), ("de", "k.description", "It opens", "Es öffnet", 2)],
    ),
    "keys that look like languages": (
        {"en.yml": "id:\n  label: ID\nno:\n  label: Never", "de.yml": "no:\n  label: Nie\nid:\n  label: Kennung",
         "fr.yml": "id:\n  label: Code", "it.json": '{"a": {"id": "Codice", "no": "Mai"}}', "en.json": '{"a": {"id": "ID", "no": "Never"}}'},
        [("de", "no.label", "Never", "Nie", 2), ("de", "id.label", "ID", "Kennung", 4), ("fr", "id.label", "ID", "Code", 2),
         ("it", "a.id", "ID", "Codice", 1), ("it", "a.no", "Never", "Mai", 1)],
    ),
    "a root that is not the path's": (
        {"en.yml": "en:\n  k: Open", "de.yml": "en:\n  k: Auf", "nb.yml": "no:\n  k: Åpne"},
        [("de", "k", "Open", "Auf", 2), ("nb", "k", "Open", "Åpne", 2)],
    ),
    "android, with entities and a flavour": (
        {"src/main/res/values/a.xml": build_android_xml('<!ENTITY e9 "Open">'), "src/free/res/values-de/b.xml": build_android_xml('<!ENTITY e9 "Auf">')},
        [("de", "k", "Open", "Auf", 2)],
    ),
    "arb": (
        {"app_en.arb": '{"@@locale": "en", "k": "Open", "@k": {"description": "d"}}',
         "app_zh_TW.arb": '{"k": "開啟", "@k": {"description": "d"}}'},
        [("zh-Hant", "k", "Open", "開啟", 1)],
    ),
    "rails": (
        {"devise.en.yml": "en:\n  a:\n    yes: Open\n    b: &x Close\n    c: *x\n",
         "devise.no.yml": "no:\n  # c\n  a:\n    yes: >-\n      Åpne\n      nå\n    b: ~\n    c: Lukk\n"},
        [("no", "a.yes", "Open", "Åpne nå", 4), ("no", "a.c", "Close", "Lukk", 8)],
    ),
    "android": (
        {"res/values/strings.xml": '<resources><string name="k">"Don\'t"</string><string name="r">@string/k</string>'
                                   '<plurals name="p"><item quantity="other">files</item></plurals></resources>',
         "res/values-night/strings.xml": '<resources><string name="k">Dark</string></resources>',
         "res/values-b+sr+Latn/strings.xml": '<resources>\n<string name="k">N\\\'e\n  <b>to</b></string>\n'
                                             '<plurals name="p">\n<item quantity="few">fajla</item></plurals></resources>'},
        [("sr-Latn", "k", "Don't", "N'e to", 2), ("sr-Latn", "p[few]", "files", "fajla", 5)],
    ),
    "apple": (
        {"Base.lproj/L.strings": '/* "x" = "y"; */\n"k" = "Open \\"it\\"";',
         "de.lproj/L.strings": '// c\n\nk = "Öffnen; jetzt";\n'},
        [("de", "k", 'Open "it"', "Öffnen; jetzt", 3)],
    ),
    "storyboard": (
        {"de.lproj/Main.strings": '/* Class = "UILabel"; text = "Open"; ObjectID = "a-1"; */\n"a-1.text" = "Öffnen";',
         "de.lproj/InfoPlist.strings": 'CFBundleName = "Name";'},
        [("de", "a-1.text", "Open", "Öffnen", 2)],
    ),
    "properties with keys as text": ({"ui_de.properties": "Open\\ it=Öffnen"}, [("de", "Open it", "Open it", "Öffnen", 1)]),
    "rare language": ({"en.yml": "en:\n  k: Open", "cak.yml": "cak:\n  k: Tijaq"}, [("cak", "k", "Open", "Tijaq", 2)]),
    "stringsdict": (
        {f"{tag}.lproj/L.stringsdict": "<plist><dict><key>k</key><dict><key>n</key><dict><key>NSStringFormatValueTypeKey"
                                       f"</key><string>d</string>\n<key>other</key><string>{text}</string></dict></dict>"
                                       "</dict></plist>" for tag, text in (("en", "files"), ("de", "Dateien"))},
        [("de", "k.n[other]", "files", "Dateien", 2)],
    ),
    "xcstrings": (
        {"L.xcstrings": json.dumps(XCSTRINGS, ensure_ascii=False)},
        [("de", "Open", "Open", "Öffnen", 1), ("de", "k[substitutions][n][one]", "starred", "hat", 1),
         ("ru", "n[few]", "%d files", "%d файла", 1)],
    ),
    "properties": (
        {"m.properties": "a\\ b = Open \\\n   now\nc:Close", "m_de_CH.properties": "# c=d\n\nc Schlie\\u00dfen\na\\ b=Öffnen"},
        [("de-CH", "c", "Close", "Schließen", 3), ("de-CH", "a b", "Open now", "Öffnen", 4)],
    ),
    "fluent": (
        {"en-US/a.ftl": "# A folder\nk = Open { $x }\n  .title = Tip\nn = Has { $n ->\n *[other] files\n}",
         "cak/a.ftl": "k = Tijaq { $x }\n  .title = Na'oj\nn = K'o { $n ->\n  [one] jun\n *[other] taq\n}"},
        [("cak", "k", "Open { $x }", "Tijaq { $x }", 1), ("cak", "k.title", "Tip", "Na'oj", 2),
         ("cak", "n[one]", "Has files", "K'o jun", 4), ("cak", "n[other]", "Has files", "K'o taq", 5)],
    ),
    "resx": (
        {"R.resx": '<root><data name="k"><value>Open</value></data><data name="i" type="Icon"><value>a</value></data></root>',
         "R.de-DE.resx": '<root><data name="k">\n<value>Öffnen</value></data><data name="i" type="Icon"><value>a</value>'
                         "</data></root>"},
        [("de-DE", "k", "Open", "Öffnen", 2)],
    ),
    "qt": (
        {"main.ts": "export const de = 1;",
         "app_de.ts": '<!DOCTYPE TS><TS language="de"><context><name>W</name><message><source>&amp;Open</source>\n'
                      "<translation>Ö&amp;ffnen</translation></message><message><source>a</source>"
                      '<translation type="unfinished">b</translation></message><message><source>c</source>'
                      '<translation type="vanished">d</translation></message></context></TS>'},
        [("de", "W|&Open", "&Open", "Ö&ffnen", 2)],
    ),
}  # fmt: skip
