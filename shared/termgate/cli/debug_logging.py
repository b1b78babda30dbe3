"""Logs termgate's messages to stderr. SDK logging stays disabled because it includes headers."""

import logging
import os
import re

import click

from termgate.cli.output import print_stderr

logger = logging.getLogger("termgate")

_SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASSWORD|AUTH|CREDENTIAL", re.IGNORECASE)
_MIN_SECRET_LENGTH = 8


class _RedactingLogHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        """Print `record` with secrets redacted: a traceback can include a library message that contains an API key."""
        text = self.format(record)
        for name, value in os.environ.items():
            if _SECRET_NAME.search(name) and len(value.strip()) >= _MIN_SECRET_LENGTH:
                text = text.replace(value.strip(), f"<{name}>")
        print_stderr(text)


def enable_debug_logging(ctx: click.Context) -> None:
    if logger.level == logging.DEBUG:
        return
    handler = _RedactingLogHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(name)s: %(message)s", "%H:%M:%S"))
    logger.addHandler(handler)
    logger.setLevel(logging.DEBUG)

    @ctx.find_root().call_on_close
    def disable_debug_logging() -> None:
        logger.removeHandler(handler)
        logger.setLevel(logging.NOTSET)
