"""The `termgate` CLI. Command modules are imported lazily to reduce startup time."""

import atexit
import gc
import importlib
import io
import keyword
import sys
from typing import Any

import click

from termgate.cli.output import print_stderr
from termgate.cli.verbose import verbose_option
from termgate.errors import TermgateError

# A command `hit-rate` is the function `run_hit_rate_command` of the module `termgate.cli.hit_rate`.
COMMANDS = {
    "Get started": {
        "demo": "Fill an example glossary from recorded responses",
        "init": "Write a commented termgate.toml",
        "doctor": "Test each configured model",
    },
    "Build a glossary": {
        "fill": "Add terms, and have models translate what is missing",
        "learn": "Find terms and translations in translated files",
        "discover": "Find terms in source-language pages",
        "inbox": "Accept or dismiss proposed source terms",
        "approve": "Activate the consistent translations that `learn` found",
        "import": "Merge a termbase or spreadsheet into the glossary",
        "imports": "List past imports",
        "conflicts": "Resolve the conflicts that imports left",
    },
    "Inspect it": {
        "status": "Show coverage and cost",
        "lookup": "Show a term's active translations",
        "explain": "Show why a translation was accepted or dropped",
        "changes": "List what changed, and the strings that are out of date",
    },
    "Review and edit it": {
        "review": "Open the review page, or exchange a review spreadsheet",
        "reviewer": "Invite, list or revoke reviewers",
        "concept": "Show, add, edit, merge or delete concepts",
        "override": "Set, forbid or remove translations by hand",
        "audit": "Have the judge check active translations",
        "reopen": "Give dropped slots new attempts",
    },
    "Apply it to your texts": {
        "check": "Find terminology errors in translations",
        "fix": "Rewrite the strings that have terminology errors",
        "translate": "Translate a document with the glossary's terms",
        "match": "Find the glossary's terms in a text",
    },
    "Keep it in Git": {
        "push": "Apply the tracked glossary file to a stack",
        "pull": "Write a stack's changes to the tracked file",
        "sync": "Overwrite the tracked file or the local store with the other",
        "merge-driver": "Merge two versions of the tracked file, for Git",
    },
    "Use it in other tools": {
        "export": "Write the glossary to a file",
        "publish": "Send the glossary to DeepL or Amazon Translate",
        "serve": "Run the read API on this machine",
        "mcp": "Serve the glossary to a coding agent",
    },
    "Measure quality": {
        "compare": "Have judges compare termgate with another source",
        "hit-rate": "Test lookups against fixed pairs, with no model",
        "calibrate": "Choose an embedder's thresholds from trusted pairs",
        "harvest": "Scrape term pairs from a translated site, for `compare`",
    },
    "Administer": {
        "backup": "Write a complete backup",
        "restore": "Restore a backup",
        "retire": "Replace every translation of one origin",
        "language": "Remove a language",
        "glossary": "List or delete glossaries",
    },
}


class LazyCommandGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for group in COMMANDS.values() for name in group]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        identifier = cmd_name.replace("-", "_")
        module = importlib.import_module(f"termgate.cli.{identifier}{'_' * keyword.iskeyword(identifier)}")
        command: click.Command = getattr(module, f"run_{identifier}_command")
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, group in COMMANDS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(12), summary) for name, summary in group.items()])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (TermgateError, OSError) as error:
            import logging

            logging.getLogger("termgate").debug("The command failed", exc_info=True)
            print_stderr(f"Error: {error}")
            ctx.exit(error.status if isinstance(error, TermgateError) else 2)


@click.group(cls=LazyCommandGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="termgate")
@verbose_option
def main() -> None:
    """Fill a multilingual glossary with only the translations that survive a gate.

    New here? Run `termgate demo`.
    """
    gc.set_threshold(100_000, 20, 100)  # With the default, a large glossary spends half its time in GC.
    atexit.register(gc.freeze)  # The final GC pass would take 10% of a short command's run time.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
