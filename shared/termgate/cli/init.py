"""`termgate init`"""

import tomllib
from contextlib import closing
from pathlib import Path

import click

from termgate.cli.options import OUTPUT, source_option, targets_option
from termgate.cli.output import print_json, print_stdout
from termgate.errors import InputError
from termgate.files import write_atomically
from termgate.languages import language_tags
from termgate.settings import FILE_NAME, GlossarySettings, Settings, load_settings, parse_settings_table
from termgate.settings.writing import extend_settings, render_template
from termgate.termbase.glossary_registry import DEFAULT_NAME, validate_glossary_name
from termgate.tracking.git_setup import configure_git
from termgate.workspace import DEFAULT_DB, Workspace


@click.command("init")
@source_option
@targets_option
@click.option("--file", "tracked_file", metavar="FILE", help="Keep the glossary in this YAML file, to commit to Git.")
@click.option("--glossary", metavar="NAME", help="The glossary's name.")
@click.option("--config", type=OUTPUT, default=FILE_NAME, show_default=True, help="Where to write the settings.")
@click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
def run_init_command(
    source: str | None, targets: list[str], tracked_file: str | None, glossary: str | None, config: Path, as_json: bool
) -> None:
    """Write a commented termgate.toml, or extend an existing one.

    An existing file gets the values of the options, and example models if it has none. With a tracked glossary file,
    this also makes Git ignore the store and merge that file with `termgate merge-driver`.
    """
    values = GlossarySettings(
        name=glossary and validate_glossary_name(glossary),
        file=tracked_file,
        source=source and language_tags.canonicalize_tag(source),
        languages=language_tags.parse_tag_list(targets),
    )
    old_text = _write_settings(config, values)
    written_paths = [] if config.read_bytes() == old_text else [config]
    is_tracked = bool(load_settings(config).glossary.file)
    if is_tracked:
        written_paths += _set_up_tracked_file(config)
    if as_json:
        print_json({"settings": str(config), "written": [str(path) for path in written_paths]})
        return
    names = ", ".join(path.name if path != config else str(path) for path in written_paths)
    print_stdout(f"Wrote {names}." if names else f"{config} is up to date.")
    if config in written_paths:
        print_stdout(
            f"To fill the glossary with models, check the languages, domain and models in {config}, then:\n"
            "  export OPENAI_API_KEY=... ANTHROPIC_API_KEY=...\n"
            "  termgate doctor\n"
            f"  termgate fill terms.txt{'' if targets else ' --to de,ja'} --dry-run"
        )


def _write_settings(config: Path, values: GlossarySettings) -> bytes | None:
    """Create or extend `config`, and return its previous content."""
    old_data = config.read_bytes() if config.exists() else None
    settings = load_settings(config) if config.exists() else Settings()
    if values.file and not settings.glossary.file:
        _adopt_stored_glossary(config, values, settings)
    text = render_template(values) if old_data is None else extend_settings(old_data.decode("utf-8-sig"), values)
    parse_settings_table(tomllib.loads(text), Settings, str(config))
    if values.file and not (config.parent / values.file).parent.is_dir():
        raise InputError(f"Cannot write {values.file}: its directory does not exist.")
    if old_data is None or text != old_data.decode("utf-8-sig"):
        with write_atomically(config) as temp_path:
            temp_path.write_bytes(text.encode())
    return old_data


def _adopt_stored_glossary(config: Path, values: GlossarySettings, settings: Settings) -> None:
    """Default `values` to the name and source language of the glossary in the local store, if there is one."""
    with closing(Workspace(config.with_name(DEFAULT_DB), glossary=values.name, settings=settings)) as workspace:
        if termbase := workspace.find_termbase():
            values.source = values.source or termbase.glossary.source
            values.name = values.name if termbase.glossary.name == DEFAULT_NAME else termbase.glossary.name


def _set_up_tracked_file(config: Path) -> list[Path]:
    with closing(Workspace(config.with_name(DEFAULT_DB), settings=config)) as workspace:
        path = workspace.require_tracked_file()
        is_new = not path.exists()
        if workspace.find_termbase() is None:
            workspace.save_termbase(workspace.draft_termbase(workspace.settings.glossary.source or "en"))
    return [path] * is_new + configure_git(path, config.parent)
