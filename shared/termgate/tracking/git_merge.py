"""A Git merge driver for the tracked file, for the cases where Git's line-based merge fails."""

from contextlib import suppress
from pathlib import Path

from termgate import git
from termgate.errors import InputError
from termgate.formats.tracked.document import GlossaryDocument, ParseCache
from termgate.formats.tracked.records import encode_record
from termgate.termbase.list_merge import merge_lists
from termgate.tracking.file_sync import read_tracked_file
from termgate.tracking.merging import merge_concept


def merge_files(base_path: Path, our_path: Path, their_path: Path, cache: ParseCache | None = None) -> list[str]:
    """Write the merge to `our_path` and return its conflicts. If there are any, it has Git's line-based result."""
    our_data = read_tracked_file(our_path)
    line_result = git.merge_lines(base_path, our_path, their_path)
    our_path.write_bytes(line_result)
    with suppress(InputError):
        GlossaryDocument(line_result, "", cache)
        return []
    try:
        ours = GlossaryDocument(our_data, "ours", cache)
        cache = ours.build_cache()
        theirs = GlossaryDocument(read_tracked_file(their_path), "theirs", cache)
        base_data = read_tracked_file(base_path)
        base = (
            GlossaryDocument(base_data, "base", cache)
            if base_data
            else GlossaryDocument.create("base", ours.header.source)
        )
        if conflicts := _merge_documents(base, ours, theirs):
            return conflicts
        # Both sides may have added one term under different ids, or one may have removed a language.
        # `cache` shares the snapshot that the merge changed, so it would skip that validation.
        GlossaryDocument(data := ours.serialize(), "merged")
    except InputError as error:
        return [str(error)]
    our_path.write_bytes(data)
    return []


def _merge_documents(base: GlossaryDocument, ours: GlossaryDocument, theirs: GlossaryDocument) -> list[str]:
    """Merge `theirs` into `ours`, and return the conflicts."""
    base_texts, our_texts, their_texts = (document.get_entry_texts() for document in (base, ours, theirs))
    changes, texts, messages = {}, {}, list[str]()
    for key in base_texts | their_texts:
        base_text, our_text, their_text = (each.get(key, "").strip() for each in (base_texts, our_texts, their_texts))
        if their_text in (base_text, our_text):
            continue
        record, conflicts = merge_concept(*(document.snapshot.get_concept(key) for document in (base, ours, theirs)))
        changes[key] = encode_record(record)
        messages += (conflict.format_message("ours", "theirs") for conflict in conflicts)
        if our_text == base_text and their_text:  # Retains their comments.
            texts[key] = their_texts[key]
    pulls = merge_lists(*(list(document.header.pulled.items()) for document in (base, ours, theirs)))
    if len(dict(pulls)) < len(pulls) or ours.header.source != theirs.header.source:
        messages.append("both sides changed `pulled` or `source`")
    ours.update_header(merge_lists(*(document.header.languages for document in (base, ours, theirs))), dict(pulls))
    ours.update_entries(changes, texts)
    return messages
