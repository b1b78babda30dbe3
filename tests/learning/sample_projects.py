"""Small translated projects."""

import json
from pathlib import Path

FRENCH = {
    "Child pages": "Sous-pages",
    "Add a child page": "Ajouter une sous-page",
    "Delete this child page?": "Supprimer cette sous-page ?",
    "The child page was moved.": "La sous-page a été déplacée.",
    "Copy the child pages": "Copier les sous-pages",
    "Publish the child page": "Publier la sous-page",
    "Copy this child page": "Copier cette page enfant",
    "Add a page": "Ajouter une page",
    "Delete this page?": "Supprimer cette page ?",
    "The page was moved.": "La page a été déplacée.",
    "Publish the page": "Publier la page",
    "Drafts": "Brouillons",
    "Add a draft": "Ajouter un brouillon",
    "Delete this draft?": "Supprimer ce brouillon ?",
    "Copy the draft": "Copier le brouillon",
    "Publish the draft": "Publier le brouillon",
}


def write_po_file(path, language, strings):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    quoted = [[json.dumps(text, ensure_ascii=False) for text in pair] for pair in dict(strings).items()]
    body = "".join(f"\nmsgid {source}\nmsgstr {target}\n" for source, target in quoted)
    path.write_text(f'msgid ""\nmsgstr "Language: {language}\\n"\n{body}', encoding="utf-8")
    return path


def get_usage_counts(report, term, language):
    """Return the string count of each translation of `term` from the JSON output of `termgate learn`."""
    [term_entry] = [item for item in report["terms"] if item["term"] == term]
    return {form["text"]: form["strings"] for form in term_entry["usage"].get(language, [])}
