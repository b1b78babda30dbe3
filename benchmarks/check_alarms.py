"""Measures how often `check` reports findings on published translations, and how many injected errors it detects.

python -m benchmarks.check_alarms [DIRECTORY ...] [--show N]

Without directories, it installs the packages below into a temporary one. Each directory's PO and MO files form one
project. Its glossary consists of its short labels that recur in longer messages, and those messages are checked.
Translators are not always consistent, so the finding rate is an upper bound on false positives: `--show` prints a
sample for inspection.
"""

import argparse
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import polib

from termgate.gate.active_translations import ActiveTranslations
from termgate.matching import Matcher, TranslationSegment, check_segments
from termgate.model import TermForm
from termgate.termbase.views import LanguageRow

# The rules were tuned on Weblate, Django and Wagtail, then corrected for the false positives seen on these packages.
PACKAGES = {
    "ckan": "ckan==2.12.0",
    "cms": "django-cms==5.1.3",
    "oscar": "django-oscar==4.2.1",
    "sphinx": "sphinx==9.0.4",
}
LANGUAGES = ["de", "nl", "fr", "es", "it", "pt-BR", "ru", "pl", "fi", "tr", "ar", "id", "ja", "ko", "zh-Hans", "th"]
LOCALES = {"pt-BR": ["pt_BR"], "zh-Hans": ["zh_Hans", "zh_CN"], "id": ["id", "id_ID"], "tr": ["tr", "tr_TR"]}
LABEL = re.compile(r"[A-Za-z][a-z]{3,}(?: [A-Za-z][a-z]{2,}){0,2}")
COLUMNS = ("uses", "verbatim", "alarms", "warnings", "planted", "caught")


def load_messages(directory: Path, language: str) -> dict[str, str]:
    translations_by_source = {}
    for locale in LOCALES.get(language, [language]):
        files = {file.with_suffix(""): file for file in sorted(directory.glob(f"**/{locale}/LC_MESSAGES/*.[mp]o"))}
        for file in files.values():
            for entry in (polib.pofile if file.suffix == ".po" else polib.mofile)(str(file)).translated_entries():
                if entry.msgstr and entry.msgstr != entry.msgid:
                    translations_by_source[entry.msgid] = entry.msgstr
    return translations_by_source


def build_label_glossary(translations: dict[str, str], sentences: list[TranslationSegment]) -> dict[str, LanguageRow]:
    """Build a glossary of labels that occur in a sentence together with their translation. All their translations are
    allowed.
    """
    lowered = [(f" {s.source.lower()} ", s.target.lower()) for s in sentences]
    forms: dict[str, dict[str, TermForm]] = {}
    for label, form in translations.items():
        if LABEL.fullmatch(label) and len(form.split()) <= 4 and not re.search(r"[^\w\s'’\u0e31-\u0e4e-]|_", form):
            forms.setdefault(label.lower(), {}).setdefault(form.lower(), TermForm(form.strip()))
    rows = {}
    for term, allowed in forms.items():
        if any(text in target for source, target in lowered if f" {term} " in source for text in allowed):
            preferred, *admitted = allowed.values()
            rows[term] = LanguageRow(term, [TermForm(term)], ActiveTranslations(preferred, admitted), "accepted")
    return rows


def count_findings(directory: Path, language: str, counts: Counter[str], alarms: list[str]) -> None:
    translations = load_messages(directory, language)
    sentences = [
        TranslationSegment(source, target) for source, target in translations.items() if len(source.split()) >= 5
    ]
    matcher, rng = Matcher(build_label_glossary(translations, sentences), "en", language), random.Random(0)
    substitutes = [form.text for row in matcher.rows.values() for form in row.forms.allowed_forms]
    for sentence in sentences:
        report = check_segments(matcher, [sentence])
        counts.update(uses=report.terms, alarms=report.errors, warnings=len(report.findings) - report.errors)
        alarms += [
            f"{f.text} = {'|'.join(f.expected)} <> {sentence.target!r}"
            for f in report.findings
            if f.severity == "error"
        ]
        for concept in dict.fromkeys(match.concept for match in matcher.match(sentence.source)):
            allowed = [form.text for form in matcher.rows[concept].forms.allowed_forms]
            pattern = re.compile("|".join(map(re.escape, allowed)), re.IGNORECASE)
            if not pattern.search(sentence.target):
                counts["verbatim"] += 1
                continue
            # Inject an error: replace each occurrence of the correct translation with another term's.
            corrupted_segment = TranslationSegment(
                sentence.source,
                pattern.sub(rng.choice([d for d in substitutes if d not in allowed] or [""]), sentence.target),
            )
            is_detected = any(
                (finding.concept, finding.severity) == (concept, "error")
                for finding in check_segments(matcher, [corrupted_segment]).findings
            )
            counts.update(planted=1, caught=is_detected)


def format_table_row(name: str, counts: Counter[str]) -> str:
    uses, verbatim, alarms, warnings, injected_count, detected_count = (counts[column] for column in COLUMNS)
    return (
        f"| {name} | {uses:,} | {verbatim / max(uses, 1):.1%} | {alarms / max(uses, 1):.1%}"
        f" | {warnings / max(uses, 1):.1%} | {detected_count / max(injected_count, 1):.1%} of {injected_count:,} |"
    )


def print_report(directories: list[Path], sample_size: int) -> None:
    print("| Language | Terms checked | Alarms of a substring search | Errors | Warnings | Planted faults caught |")
    print("|---|---:|---:|---:|---:|---:|")
    total, sample = Counter[str](), []
    for language in LANGUAGES:
        counts, alarms = Counter[str](), list[str]()
        for directory in directories:
            count_findings(directory, language, counts, alarms)
        print(format_table_row(language, counts))
        total += counts
        sample += [f"{language}: {alarm}" for alarm in alarms]
    print(format_table_row("All", total))
    print(*sorted(random.Random(0).sample(sample, min(sample_size, len(sample)))), sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("directories", nargs="*", type=Path)
    parser.add_argument("--show", type=int, default=0, metavar="N", help="print N alarms, drawn at random")
    options = parser.parse_args()
    if options.directories:
        print_report(options.directories, options.show)
        return
    with tempfile.TemporaryDirectory() as directory:
        install = [
            "pip",
            "install",
            "-q",
            "--no-deps",
            "--only-binary",
            ":all:",
            "--target",
            directory,
            *PACKAGES.values(),
        ]
        subprocess.run([sys.executable, "-m", "uv", *install], check=True)
        print_report([Path(directory, name) for name in PACKAGES], options.show)


if __name__ == "__main__":
    main()
