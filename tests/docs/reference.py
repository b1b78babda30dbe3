"""Generates the command reference from the CLI help. `make reference` writes it to docs/commands.md."""

from pathlib import Path

import click

from termgate.cli import COMMANDS, main

REFERENCE_PATH = Path(__file__).resolve().parents[2] / "docs" / "commands.md"
COMMON_OPTIONS = ("--db", "--stack", "--glossary", "--config", "--json", "--verbose", "--help")

INTRODUCTION = """\
# Command reference

This page is generated from the commands' help by `make reference`.

Every command that works on a glossary takes these options, which are not repeated below.

| Option | Meaning |
|---|---|
| `--db FILE` | The local store. The default is `./termgate.db`. |
| `--stack NAME` | Work on a [deployed stack](deploy.md) instead. |
| `--glossary NAME` | Which glossary, if the store holds several |
| `--config FILE` | The settings. The default is `./termgate.toml`. |
| `--json` | Print the result as JSON. |
| `-v`, `--verbose` | Show requests, retries and tracebacks on standard error. It never shows a key. |

The exit status is 0 for success, 1 for a finding or a job that was cut short, and 2 for bad input.
"""


def iter_command_sections(command, parent, name):
    context = click.Context(command, parent, info_name=name, terminal_width=110, max_content_width=110)
    formatter = context.make_formatter()
    command.format_usage(context, formatter)
    command.format_help_text(context, formatter)
    command_parameters = [
        parameter for parameter in command.get_params(context) if not set(parameter.opts) & set(COMMON_OPTIONS)
    ]
    if options := [record for parameter in command_parameters if (record := parameter.get_help_record(context))]:
        with formatter.section("Options"):
            formatter.write_dl(options)
    yield f"### {context.command_path.removeprefix('termgate ')}\n\n```text\n{formatter.getvalue().strip()}\n```\n"
    for child in command.list_commands(context) if isinstance(command, click.Group) else ():
        yield from iter_command_sections(command.get_command(context, child), context, child)


def render_reference():
    root, parts = click.Context(main, info_name="termgate"), [INTRODUCTION]
    for title, group in COMMANDS.items():
        rows = "".join(f"| [`{name}`](#{name}) | {summary} |\n" for name, summary in group.items())
        parts.append(f"## {title}\n\n| Command | |\n|---|---|\n{rows}")
        parts += [
            section for name in group for section in iter_command_sections(main.get_command(root, name), root, name)
        ]
    return "\n".join(parts)


if __name__ == "__main__":
    REFERENCE_PATH.write_text(render_reference(), encoding="utf-8")
