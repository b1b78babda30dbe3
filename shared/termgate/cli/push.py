"""`termgate push`"""

from termgate.cli.stack_sync import build_stack_sync_command

run_push_command = build_stack_sync_command(
    "push",
    """Apply the changes in the tracked glossary file to the stack that --stack names.

    Changes made on the stack since the last push are retained. If users changed one value on both sides, nothing is
    written and the exit status is 1.
    """,
)
