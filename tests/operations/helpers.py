"""Builders and inspection helpers for glossaries with an origin to retire."""

from msgspec.structs import replace

from termgate.importing.planning import add_entries
from termgate.model import TermForm
from termgate.storage import iter_pages
from termgate.termbase.entries import GlossaryEntry
from termgate.termbase.lookup import lookup_translations
from termgate.termbase.termbase import COLLECTIONS
from termgate.workspace import Workspace
from tests.glossary_factory import create_glossary

LANGUAGES = ("de", "fr")


class SimulatedCrashError(BaseException):
    """Derives from BaseException so that no exception handler performs cleanup."""


def create_workspace(store, **options):
    workspace = Workspace(**options)
    workspace.store = store
    return workspace


def build_terms(count):
    return [f"term {number}" for number in range(count)]


def import_terms(termbase, names, origin, languages=LANGUAGES, prefix="alt"):
    entries = [
        GlossaryEntry(
            [TermForm(name, origin=origin)],
            forms={t: [TermForm(f"{prefix} {t} {name}", origin=origin)] for t in languages},
        )
        for name in names
    ]
    return add_entries(termbase, entries, actor="feeder")


def create_populated_termbase(store, count, origin="scraped", languages=LANGUAGES):
    termbase = create_glossary(store, targets=languages)
    import_terms(termbase, build_terms(count), origin, languages)
    return termbase


def write_recording(directory, names, *, noise=(), unrecorded=(), languages=LANGUAGES):
    """Write a recording in which both generators return `neu LANGUAGE TERM`, which back-translates to the term."""
    directory.mkdir(exist_ok=True)
    slots = [
        (n, t, "!noise" if n in noise else f"neu {t} {n}") for n in names if n not in unrecorded for t in languages
    ]
    rows = {
        "generations.tsv": ["term\tlanguage\ta\tb", *(f"{n}\t{t}\t{form}\t{form}" for n, t, form in slots)],
        "back_translations.tsv": ["language\tform\ttext", *(f"{t}\tneu {t} {n}\t{n}" for n, t, _ in slots)],
        "verdicts.tsv": ["term\tlanguage\tform\tverdict", *(f"{n}\t{t}\tneu {t} {n}\tyes" for n, t, _ in slots)],
    }
    for name, lines in rows.items():
        (directory / name).write_text("\n".join(lines) + "\n", encoding="utf-8")
    return directory


def lookup_translation(termbase, term, language="de"):
    [result] = lookup_translations(termbase, [term], language)[term]
    return result.form


def snapshot_concepts(termbase):
    """Return every concept by term, without its history and monotonic counters."""
    return {
        concept.term: replace(
            concept,
            log="",
            reworded=0,
            slots={tag: replace(slot, version=0, turn=0) for tag, slot in concept.slots.items()},
        )
        for concept in termbase
    }


def dump_stored_items(termbase):
    """Return the raw data and queue of every stored item."""
    return {
        (name, item.key): (item.data, item.queue)
        for name in COLLECTIONS
        for page in iter_pages(termbase.store, termbase.get_collection_name(name))
        for item in page
    }


def inject_crash_at_write(
    monkeypatch, store, write_number, methods=("put", "compare_and_swap", "delete"), predicate=lambda collection: True
):
    """Raise `SimulatedCrashError` on write `write_number` and every later one. Return the list of attempted writes."""
    writes = []

    def wrap_write_method(method):
        def write_or_crash(collection, *arguments, **options):
            if predicate(collection):
                writes.append(collection)
                if len(writes) >= write_number:
                    raise SimulatedCrashError
            return method(collection, *arguments, **options)

        return write_or_crash

    for name in methods:
        monkeypatch.setattr(store, name, wrap_write_method(getattr(store, name)))
    return writes


def create_step_observer(callback):
    """Return an `on_step` hook that calls `callback(step, done, total)` at each step's start and progress update."""

    def start_step(step):
        callback(step, 0, None)
        return lambda done, total: callback(step, done, total)

    return start_step
