"""`termgate mcp`"""

from importlib.util import find_spec

import click

from termgate.cli.check_helpers import resolve_termbase, terms_option
from termgate.cli.options import pass_workspace
from termgate.errors import InputError
from termgate.workspace import Workspace


@click.command("mcp")
@terms_option
@pass_workspace
def run_mcp_command(workspace: Workspace, as_json: bool, terms: str | None) -> None:
    """Serve the glossary to a coding agent, over standard input and output.

    The agent can look up terms, find them in a text, check a translation, and propose a term to the inbox. It cannot
    change a translation. With --terms there is no inbox. To add it to Claude Code:

    claude mcp add termgate -- termgate mcp
    """
    if find_spec("mcp") is None:
        raise InputError("This needs the MCP SDK: install termgate with its extra, as termgate[mcp].")
    termbase = resolve_termbase(workspace, terms)

    from termgate.mcp.server import build_server

    before_call = (lambda: None) if terms else workspace.synchronize_file
    build_server(termbase, f"{workspace.actor}'s agent", has_inbox=not terms, before_call=before_call).run("stdio")
