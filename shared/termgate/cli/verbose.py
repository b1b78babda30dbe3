"""The `--verbose` option."""

import click


def _handle_verbose(ctx: click.Context, parameter: click.Parameter, verbose: bool) -> None:
    if verbose:  # Importing `logging` takes a tenth of a short command's time.
        from termgate.cli.debug_logging import enable_debug_logging

        enable_debug_logging(ctx)


verbose_option = click.option(
    "-v",
    "--verbose",
    is_flag=True,
    expose_value=False,
    callback=_handle_verbose,
    help="Show requests, retries and tracebacks.",
)
