"""Generate or extend the text of `termgate.toml`."""

import json
import re
from importlib.resources import files
from string import Template

import tomlkit

from termgate.settings import GlossarySettings


def render_template(glossary: GlossarySettings) -> str:
    template = Template(files("termgate.settings").joinpath("template.toml").read_text(encoding="utf-8"))
    return template.safe_substitute(
        name=f"name = {_format_value(glossary.name)}" if glossary.name else '# name = "default"',
        file=f"file = {_format_value(glossary.file)}" if glossary.file else '# file = "glossary.yaml"',
        source=_format_value(glossary.source or "en"),
        languages=_format_value(glossary.languages),
    )


def extend_settings(text: str, glossary: GlossarySettings) -> str:
    """Return the settings `text` with the non-empty values of `glossary`, and with example models if it has none.

    Languages are added to the existing ones. Everything else in `text` is retained.
    """
    document = tomlkit.parse(text)
    for key in ("name", "file", "source", "languages"):
        if value := getattr(glossary, key):
            table = document.setdefault("glossary", tomlkit.table())
            value = list(dict.fromkeys([*table.get(key, ()), *value])) if key == "languages" else value
            if table.get(key) != value:
                table[key] = value
    text = tomlkit.dumps(document)
    if "models" in document:
        return text
    sections = [part for part in render_template(glossary).split("\n\n") if re.search(r"^\[models\.", part, re.M)]
    return "\n\n".join([text.rstrip(), *sections]).lstrip() + "\n"


def _format_value(value: str | list[str]) -> str:
    return json.dumps(value, ensure_ascii=False)
