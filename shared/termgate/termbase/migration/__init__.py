"""Convert the history of formats 1 and 2 to format 3.

Concepts need no conversion, so reads and runs never wait for it. It runs when history is first needed, is idempotent,
and tolerates writes that were made in format 3 before it.
"""

from termgate.model import Glossary
from termgate.storage import FORMAT
from termgate.termbase.termbase import Termbase


def migrate_glossary(termbase: Termbase) -> None:
    if termbase.glossary.format == FORMAT or termbase.reload_glossary().format == FORMAT:
        return
    from termgate.termbase.migration import log_pages, pending_undos

    def set_format(glossary: Glossary) -> None:
        glossary.format = FORMAT

    # These writes must not join a changeset of the caller.
    plain_termbase = termbase.writer.termbase if termbase.writer else termbase
    log_pages.migrate_log_pages(plain_termbase)
    pending_undos.migrate_pending_undos(plain_termbase)
    termbase.update_glossary(set_format)


def ensure_before_images(termbase: Termbase) -> None:
    """Migrate a glossary from format 1, which has no creation time and whose log has no before-images."""
    if not termbase.glossary.created and termbase.glossary.format != FORMAT:
        migrate_glossary(termbase)
