"""Import a file into a glossary."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from termgate.errors import InputError
from termgate.files import describe_path
from termgate.formats.glossaries import read_glossary
from termgate.importing import import_log
from termgate.importing.merge_base import FileBase, IncomingFile, RevisionBase
from termgate.importing.planning import plan_import
from termgate.importing.report import ImportReport, RowOutcome
from termgate.languages.normalization import clean_text
from termgate.model import IMPORTED, OVERRIDE, Progress, get_origin_rank
from termgate.termbase.export_log import ExportLog, hash_file, load_export_log, record_languages
from termgate.termbase.migration import ensure_before_images, migrate_glossary
from termgate.termbase.revisions import REVISION_PATTERN, resolve_revision_id
from termgate.workspace import Workspace


class FileImport:
    """The constructor parses and validates the file; only `apply_import` stores it. `options` go to `read_glossary`."""

    def __init__(
        self,
        workspace: Workspace,
        path: str | Path,
        *,
        source: str | None = None,
        targets: Sequence[str] = (),
        reviewer: str | None = None,
        approve: bool = False,
        overwrite: bool = False,
        base: str | Path | None = None,
        dry_run: bool = False,
        **options: Any,
    ) -> None:
        if options.get("origin", "").casefold() == OVERRIDE:
            raise InputError("An import cannot be labelled `override`: use `termgate override` for those.")
        self.workspace, existing_termbase = workspace, workspace.find_termbase()
        if existing_termbase:
            (ensure_before_images if dry_run else migrate_glossary)(existing_termbase)
        previous_languages = list(existing_termbase.glossary.languages) if existing_termbase else []
        export_log = load_export_log(existing_termbase) if existing_termbase else ExportLog()
        tags: Sequence[str] = ()
        if existing_termbase or source or workspace.settings.glossary.source:
            glossary = workspace.draft_termbase(source, targets).glossary
            source, tags = glossary.source, glossary.languages
        removed_tags = [tag for tag in export_log.languages if tag not in tags]
        options |= {"targets": targets, "removed_languages": removed_tags, "codes": export_log.codes}
        parsed_glossary = read_glossary(path, source=source, known_languages=tags, **options)
        if parsed_glossary.is_usage_report:
            raise InputError(f"{parsed_glossary.name} lists usage. To approve it, use `termgate approve`.")
        languages = parsed_glossary.declared_languages
        self.termbase = workspace.draft_termbase(parsed_glossary.source, [*parsed_glossary.targets, *languages])
        glossary = self.termbase.glossary
        glossary.domain = glossary.domain or parsed_glossary.domain
        glossary.style = parsed_glossary.style | glossary.style
        name, records = clean_text(Path(parsed_glossary.name).name), import_log.list_import_records(self.termbase)
        sources = workspace.settings.glossary.sources
        is_approved_origin = get_origin_rank(parsed_glossary.origin) == get_origin_rank(IMPORTED)
        file = IncomingFile(
            name,
            who=clean_text(reviewer or "")[:100] or workspace.actor,
            origin=parsed_glossary.origin if is_approved_origin else IMPORTED,
            approve=approve,
            overwrite=overwrite,
            source_path=next((s for s in sources if Path(s).resolve() == Path(path).resolve()), ""),
            is_unedited_export=bool(export_log.files) and hash_file(path) in export_log.files,
            earlier_import_ids={record.id for record in records if record.file == name},
            shows_part=parsed_glossary.shows_part,
        )
        if workspace.tracked_file and not workspace.stack:
            from termgate.tracking.branch_history import CommittedVersions

            file.list_committed_versions = CommittedVersions(workspace.tracked_file).list_versions
        if base:
            file.base = self._load_named_base(base, options)
        elif (version := import_log.find_source_version(records, file.source_path)) and version.has_rows:
            file.base = FileBase(import_log.load_rows(self.termbase, version.id))
        elif parsed_glossary.revision and existing_termbase:
            file.base = self._find_revision_base(parsed_glossary.revision)
        self._unrecorded_languages = [tag for tag in languages if tag not in export_log.languages]
        self.report = ImportReport(
            glossary=glossary.name,
            source=glossary.source,
            mapping=parsed_glossary.language_mapping,
            new_languages=[tag for tag in glossary.languages if tag not in previous_languages],
            remarks=parsed_glossary.warnings,
            rows=[RowOutcome(row.line, "skipped", detail=row.reason) for row in parsed_glossary.skipped_rows],
            file=name,
            has_base=file.base is not None,
        )
        self.plan = plan_import(self.termbase, parsed_glossary.entries, file, self.report)
        for code, tag in parsed_glossary.aliases.items():
            if code in languages and tag not in languages and self._has_misattributed_form(code, tag):
                raise parsed_glossary.build_ambiguous_code_error(code)
        if export_log.files and self.report.added and (file.base or self.report.unapproved) and not approve:
            self._preserve_machine_origins()

    def _find_revision_base(self, revision_id: str) -> RevisionBase | None:
        timestamp = resolve_revision_id(self.termbase, revision_id)
        return None if timestamp is None else RevisionBase(self.termbase, timestamp)

    def _load_named_base(self, base: str | Path, options: dict[str, Any]) -> RevisionBase | FileBase:
        """Return the base that `--base` names: a revision id, or a copy of the file from before the edits."""
        if REVISION_PATTERN.fullmatch(str(base)):
            if revision_base := self._find_revision_base(str(base)):
                return revision_base
            raise InputError(f"--base {base} is not a revision of this glossary.")
        glossary = self.termbase.glossary
        parsed_base = read_glossary(base, source=glossary.source, known_languages=glossary.languages, **options)
        draft = self.workspace.draft_termbase(glossary.source, [*glossary.languages, *parsed_base.declared_languages])
        plan = plan_import(draft, parsed_base.entries, IncomingFile(parsed_base.name))
        return FileBase({target.id: plan.encode_row(target) for target in plan.targets if target.is_stored})

    def _has_misattributed_form(self, language: str, other_language: str) -> bool:
        """Return whether the file has a form in `language` that the glossary has only in `other_language`."""
        for target in self.plan.targets:
            if target.is_stored and (candidate := self.plan.identity_resolver.get_candidate(target.id)):
                for form in self.plan.get_combined_entry(target).forms.get(language, ()):
                    tags = [tag for tag in (language, other_language) if candidate.has_recorded_form(tag, form.text)]
                    if tags == [other_language]:
                        return True
        return False

    def _preserve_machine_origins(self) -> None:
        """Keep the machine origins when a term is edited in an export without ids, which adds a concept."""
        entries, target_ids = self.plan.entries, {target.id for target in self.plan.targets}
        slots = (item for concept in self.termbase if concept.id not in target_ids for item in concept.slots.items())
        origins = {(tag, f.text): f.origin for tag, slot in slots for f in slot.forms if not f.is_approved}
        for entry_index in (index for target in self.plan.targets if not target.is_stored for index in target.rows):
            entry = entries[entry_index]
            for tag, form in ((tag, form) for tag, forms in entry.forms.items() for form in forms):
                form.origin = origins.get((tag, form.text), form.origin)
            entries[entry_index] = entry

    def apply_import(self, on_progress: Progress | None = None) -> None:
        self.termbase, self.report.dry_run = self.workspace.save_termbase(self.termbase), False
        if self._unrecorded_languages:
            record_languages(self.termbase, add=self._unrecorded_languages)
        self.plan.apply_plan(self.termbase, on_progress=on_progress, languages=self.report.new_languages)
        if self.report.import_id:
            self.termbase.store.delete_blobs([import_log.get_ineffective_import_blob(self.termbase)])


def import_file(
    workspace: Workspace,
    path: str | Path,
    *,
    dry_run: bool = False,
    on_progress: Progress | None = None,
    **options: Any,
) -> ImportReport:
    """Import the concepts and languages at `path`, creating the glossary if necessary.

    An invalid file changes nothing.
    """
    file_import = None
    try:
        file_import = FileImport(workspace, path, dry_run=dry_run, **options)
    finally:
        if not (dry_run or (file_import and file_import.report.has_changes)):
            _record_ineffective_import(workspace, path)
    if not dry_run:
        file_import.apply_import(on_progress)
    return file_import.report


def _record_ineffective_import(workspace: Workspace, path: str | Path) -> None:
    """Keep an undo without an id from reverting an earlier import instead of this one."""
    with suppress(InputError):  # The error of the import itself is the one to report.
        if termbase := workspace.find_termbase():
            name = clean_text(Path(describe_path(path)).name).encode(errors="replace")
            termbase.store.write_blob(import_log.get_ineffective_import_blob(termbase), name)
