"""`termgate serve`"""

import logging

import click

from termgate.cli.options import pass_workspace
from termgate.cli.output import print_json, print_stderr
from termgate.errors import InputError
from termgate.workspace import Workspace


@click.command("serve")
@click.option("--port", type=click.IntRange(0, 65535), default=8787, show_default=True, help="0 picks a free one.")
@pass_workspace
def run_serve_command(workspace: Workspace, as_json: bool, port: int) -> None:
    """Run the read API on 127.0.0.1, until interrupted.

    It has the routes of the deployed API, and its OpenAPI document at /openapi.json.
    """
    from waitress.server import create_server

    from termgate.api import build_resolver
    from termgate.api.server import create_wsgi_app
    from termgate.termbase import GlossaryRegistry

    is_local = workspace.stack is None
    # A store of several glossaries needs no default, since each request can name one.
    if (
        workspace.name
        or (is_local and not workspace.path.exists())
        or not GlossaryRegistry(workspace.store).list_names()
    ):
        workspace.open()
    resolver = build_resolver(
        workspace.store, default_glossary=workspace.name, save_views=is_local, max_age=0 if is_local else 10
    )
    app = create_wsgi_app(resolver, workspace.synchronize_file)
    try:
        server = create_server(app, host="127.0.0.1", port=port, max_request_body_size=10**8)
    except OSError as error:
        raise InputError(f"Cannot listen on port {port}: {error.strerror}. Choose another with --port.") from error
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    url = f"http://127.0.0.1:{server.effective_port}"  # type: ignore[union-attr]
    if as_json:
        print_json({"url": url})
    print_stderr(f"Serving on {url} (Ctrl-C stops it). Try {url}/coverage or {url}/openapi.json")
    server.run()
