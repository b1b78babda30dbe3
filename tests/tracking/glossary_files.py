from termgate import Client

SETTINGS_TEXT = '[glossary]\nfile = "glossary.yaml"\n'
GLOSSARY_TEXT = """\
source: en
languages: [de, ja]

concepts:
  - term: draft
    de: Entwurf

  - term: folder
    definition: Contains files
    de: Ordner  # As in the file manager
"""


def replace_in_file(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))


def get_translations(term, language="de", stack=None):
    with Client(stack=stack) as client:
        return [translation.form for translation in client.lookup(term, language)]
