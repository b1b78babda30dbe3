"""Routes that upload and download a glossary file with the code of `import` and `export`.

Files travel as Base64 in JSON, so that they pass through API Gateway like any other request.
"""

import io
import zipfile
from base64 import b64encode
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import msgspec
from flask import abort, get_template_attribute, render_template
from flask.typing import ResponseReturnValue

from termgate.errors import InputError
from termgate.formats.glossaries import FORMATS, export_glossary
from termgate.importing.file_import import FileImport
from termgate.importing.import_log import list_imports
from termgate.importing.report import ImportReport
from termgate.operations.import_rollback import undo_import
from termgate.review.authorization import get_current_reviewer, require_concept_permission
from termgate.review.deployment_options import DeploymentOptions
from termgate.review.list_routes import get_editable_languages
from termgate.review.overview import SnapshotProvider
from termgate.review.request_helpers import JsonResponse, RecordId, parse_request_body, require_permissions
from termgate.settings import Settings
from termgate.termbase import Termbase
from termgate.termbase.index import compute_digest
from termgate.workspace import Workspace

UPLOAD_PATH = "/files/upload"
MAX_LISTED_IMPORTS = 20
_SUFFIXES = {"xlsx": "xlsx", "tbx": "tbx", "tbx2": "tbx", "tbx3": "tbx", "json": "json", "tmx": "tmx", "omegat": "txt"}
"""The file name suffix of each export format that is not CSV."""


class _UploadRequest(msgspec.Struct):
    name: Annotated[str, msgspec.Meta(pattern=r"^(?!\.+$)[^/\\:\x00-\x1f]{1,80}$")]
    content: bytes
    language: str = ""
    """As `import --to`: the language of a file that names none, or the only one to take."""
    encoding: str = ""
    sheet: str = ""
    columns: str = ""
    preview_hash: str = ""
    """The hash of the preview that the reviewer confirmed. If it is empty or outdated, nothing is imported."""


class _DownloadRequest(msgspec.Struct):
    format: str
    languages: dict[str, bool] = {}
    approved_only: bool = False


class _UndoUploadRequest(msgspec.Struct):
    id: RecordId


class FileController:
    def __init__(
        self, termbase: Termbase, overview: SnapshotProvider, options: DeploymentOptions, workspace: Workspace | None
    ) -> None:
        """Without `workspace`, uploads use the default settings."""
        self._termbase, self._overview, self._options = termbase, overview, options
        self._workspace = workspace or Workspace(glossary=termbase.glossary.name, settings=Settings())
        self._workspace.store = termbase.store

    def get_routes(self) -> dict[str, Callable[[], ResponseReturnValue]]:
        return {
            "GET /files": self.render_files,
            f"POST {UPLOAD_PATH}": self.handle_upload,
            "POST /files/undo": self.handle_undo,
            "POST /files/download": self.handle_download,
        }

    def render_files(self) -> str:
        reviewer = get_current_reviewer()
        records = sorted(list_imports(self._termbase), key=lambda record: -record.when)
        imports = [record for record in records if reviewer.is_owner or record.who == reviewer.name]
        return render_template(
            "files.html",
            snapshot=self._overview.get_snapshot(),
            formats=list(FORMATS),
            imports=imports[:MAX_LISTED_IMPORTS],
            max_upload_bytes=self._options.max_upload_bytes,
        )

    def handle_upload(self) -> JsonResponse:
        require_concept_permission()
        body, reviewer = parse_request_body(_UploadRequest), get_current_reviewer()
        if len(body.content) > self._options.max_upload_bytes:
            raise InputError(f"{body.name} is over the limit of {self._options.max_upload_bytes:,} bytes.")
        with _create_temporary_path(body.name) as path:
            path.write_bytes(body.content)
            file_import = FileImport(
                self._workspace,
                path,
                targets=[body.language] if body.language else [],
                reviewer=reviewer.name,
                dry_run=not body.preview_hash,
                encoding=body.encoding or None,
                sheet=body.sheet or None,
                columns=body.columns or None,
            )
            report = file_import.report
            self._validate_import(report)
            preview_hash = _hash_preview(report)
            if body.preview_hash == preview_hash:
                file_import.apply_import()
                return {"message": f"Imported {body.name}: {report.added:,} added, {report.updated:,} updated."}
            html = get_template_attribute("upload_preview.html", "render_upload_preview")(report, preview_hash)
        warning = "Nothing was imported, because the glossary changed after the preview. Check the new preview."
        return {"preview_html": str(html), "warning": warning if body.preview_hash else ""}

    def _validate_import(self, report: ImportReport) -> None:
        require_permissions({*report.mapping.values(), *report.new_languages} - {report.source})
        if len(report.rows) > self._options.max_upload_rows:
            raise InputError(
                f"The file has {len(report.rows):,} entries, and this page takes {self._options.max_upload_rows:,}. "
                "Split it, or use `termgate import`."
            )

    def handle_undo(self) -> JsonResponse:
        require_concept_permission()
        import_id, reviewer = parse_request_body(_UndoUploadRequest).id, get_current_reviewer()
        own_ids = [record.id for record in list_imports(self._termbase) if record.who == reviewer.name]
        if not reviewer.is_owner and import_id not in own_ids:
            abort(403, "You can undo only your own uploads.")
        report = undo_import(self._termbase, import_id, actor=reviewer.name)
        message = (
            f"Undone: the import of {report.record.file}. {report.deleted:,} deleted, {report.reverted:,} reverted."
        )
        return (
            {"warning": f"{message} Later changes were kept in {len(report.kept):,}."}
            if report.kept
            else {"message": message}
        )

    def handle_download(self) -> JsonResponse:
        body, termbase = parse_request_body(_DownloadRequest), self._termbase
        termbase.reload_glossary()
        languages = [termbase.resolve_language(name) for name, is_selected in body.languages.items() if is_selected]
        require_permissions(languages)
        # `export_glossary` reads an empty list as every language.
        if not languages and (any(get_editable_languages(termbase)) or not get_current_reviewer().is_owner):
            raise InputError("Select at least one language.")
        with _create_temporary_path(f"{termbase.glossary.name}.{_SUFFIXES.get(body.format, 'csv')}") as path:
            report = export_glossary(
                termbase, path, format=body.format, languages=languages, approved_only=body.approved_only
            )
            name, content = self._pack_files([Path(file) for file in report.files])
        omissions = [f"Left out, {entry.reason}: {_summarize_terms(entry.terms)}" for entry in report.left_out]
        return {"name": name, "content": b64encode(content).decode(), "omissions": omissions}

    def _pack_files(self, paths: list[Path]) -> tuple[str, bytes]:
        """Return the name and content of the download: one file as it is, or a ZIP of several or of a large one."""
        max_bytes = self._options.max_download_bytes
        if len(paths) == 1 and paths[0].stat().st_size <= max_bytes:
            return paths[0].name, paths[0].read_bytes()
        with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            for path in paths:
                archive.write(path, path.name)
        if buffer.tell() > max_bytes:
            raise InputError(
                f"The download is over {max_bytes:,} bytes. Select fewer languages, or use `termgate export`."
            )
        return f"{self._termbase.glossary.name}.zip", buffer.getvalue()


@contextmanager
def _create_temporary_path(name: str) -> Iterator[Path]:
    """Yield a path called `name` in a new directory, and remove that directory from the messages of input errors."""
    with TemporaryDirectory() as directory:
        path = Path(directory, name)
        try:
            yield path
        except InputError as error:
            error.args = (str(error).replace(str(path), name),)
            raise


def _hash_preview(report: ImportReport) -> str:
    rows = [(row.line, row.action, row.term, row.detail) for row in report.rows]
    return compute_digest(repr([rows, report.new_languages, [(c.line, c.glossary) for c in report.conflicts]]))


def _summarize_terms(terms: list[str]) -> str:
    return "; ".join(terms[:3]) + (f"; and {len(terms) - 3:,} more" if terms[3:] else "")
