"""`termgate pull`"""

from termgate.cli.stack_sync import build_stack_sync_command

run_pull_command = build_stack_sync_command(
    "pull",
    """Write the changes on the stack that --stack names to the tracked glossary file.

    Changes in the file that have not been pushed are retained. If users changed one value on both sides, nothing is
    written and the exit status is 1.
    """,
)
