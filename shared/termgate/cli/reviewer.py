"""`termgate reviewer`"""

import time

import click
import msgspec

from termgate.cli.options import pass_workspace, targets_option
from termgate.cli.output import print_json, print_stderr, print_stdout, print_table
from termgate.errors import InputError
from termgate.languages.language_tags import get_display_name
from termgate.review import invitations
from termgate.termbase import Termbase
from termgate.workspace import Workspace

url_option = click.option("--url", metavar="ADDRESS", help="Where reviewers reach the page. It is remembered.")


@click.group("reviewer")
def run_reviewer_command() -> None:
    """Let linguists elsewhere use the review page.

    \b
      termgate reviewer invite Aiko --to ja --url https://glossary.example.org
      termgate reviewer serve
      termgate reviewer revoke Aiko
    """


@run_reviewer_command.command("invite")
@click.argument("name")
@targets_option
@click.option("--concepts", is_flag=True, help="Also let them add, edit, merge and delete concepts.")
@click.option("--days", type=click.IntRange(1, 365), default=invitations.DEFAULT_EXPIRY_DAYS, show_default=True,
              help="How long the link works.")  # fmt: skip
@url_option
@pass_workspace
def run_reviewer_invite_command(
    workspace: Workspace, name: str, targets: list[str], concepts: bool, days: int, url: str | None, as_json: bool
) -> None:
    """Print a personal link that may change only some languages. It replaces any earlier one in that name."""
    termbase = workspace.open()
    address = _resolve_review_url(workspace, termbase, url)
    previous_invitations = invitations.find_invitations_by_name(termbase, name).values()
    invitation, token = invitations.create_invitation(
        termbase, name, targets, actor=workspace.actor, edits_concepts=concepts, days=days
    )
    invitations.ensure_site_config(termbase, url)
    link = f"{address}/join#{token}"
    if as_json:
        print_json({"link": link, **_serialize_invitation(invitation)})
        return
    print_stdout(link)
    print_stderr(
        f"{invitation.name} may change {_format_permissions(invitation)} until {_format_date(invitation.expires)}."
    )
    if any(entry.person == invitation.person for entry in previous_invitations):
        print_stderr("The earlier link in that name no longer works. This one has its undo list and unsaved text.")
    print_stderr("Send the link privately: whoever has it acts in that name. It cannot be shown again.")
    if not workspace.stack:
        print_stderr("It works while `termgate reviewer serve` runs.")


def _resolve_review_url(workspace: Workspace, termbase: Termbase, url: str | None) -> str:
    site = invitations.get_site_config(termbase)
    configured_url = invitations.validate_site_url(url) if url else site.address if site else ""
    if not workspace.deployment:
        return configured_url or (site and site.listen_address) or f"http://127.0.0.1:{invitations.DEFAULT_PORT}"
    if stack_url := workspace.deployment.review_url:
        return f"{configured_url or stack_url}/{invitations.get_glossary_path(termbase.glossary.name)}"
    if not configured_url:
        raise InputError("This stack serves no review page. Set `review = true` under [stack], and deploy again.")
    return configured_url


@run_reviewer_command.command("list")
@pass_workspace
def run_reviewer_list_command(workspace: Workspace, as_json: bool) -> None:
    """Show each invited reviewer's permissions, progress and last activity."""
    from termgate.review.overview import SnapshotProvider
    from termgate.review.progress import compute_reviewer_progress

    termbase = workspace.open()
    snapshot = SnapshotProvider(termbase).get_snapshot()
    reviewers = compute_reviewer_progress(snapshot, snapshot.languages, invitations.list_invitations(termbase))
    invited = [(reviewer.invitation, reviewer) for reviewer in reviewers if reviewer.invitation]
    if as_json:
        print_json(
            [
                _serialize_invitation(invitation)
                | {
                    "decided": p.decided_count,
                    "remaining": p.remaining_count,
                    "done": p.is_done,
                    "last_active": p.last_active or None,
                }
                for invitation, p in invited
            ]
        )
    elif invited:
        rows = (
            (
                invitation.name,
                _format_permissions(invitation),
                progress.decided_count,
                "done" if progress.is_done else progress.remaining_count,
                _format_date(progress.last_active, "%Y-%m-%d %H:%M") if progress.last_active else "never",
                invitation.state,
                _format_date(invitation.expires),
                invitation.invited_by,
            )
            for invitation, progress in invited
        )
        header = ("Reviewer", "May change", "Decided", "To sign off", "Last active", "Link", "Until", "Invited by")
        print_table(header, rows)
    else:
        print_stdout("Nobody is invited.")


@run_reviewer_command.command("revoke")
@click.argument("name")
@pass_workspace
def run_reviewer_revoke_command(workspace: Workspace, name: str, as_json: bool) -> None:
    """End a reviewer's link and sessions at once. Their decisions stay."""
    invitations.revoke_invitation(workspace.open(), name)
    print_json({"revoked": name}) if as_json else print_stdout(f"Revoked the link of {name}.")


@run_reviewer_command.command("serve")
@url_option
@click.option("--host", default="127.0.0.1", show_default=True, help="Where to listen for the proxy.")
@click.option("--port", type=click.IntRange(0, 65535), default=invitations.DEFAULT_PORT, show_default=True,
              help="The port to listen on.")  # fmt: skip
@pass_workspace
def run_reviewer_serve_command(workspace: Workspace, url: str | None, host: str, port: int, as_json: bool) -> None:
    """Serve the page to invited reviewers, behind an HTTPS proxy."""
    from termgate.review.server import TeamReviewServer

    if workspace.deployment and workspace.deployment.review_url:
        raise InputError(f"This stack serves the review page itself, at {workspace.deployment.review_url}.")
    server = TeamReviewServer(workspace, host=host, port=port, address=url)
    if as_json:
        print_json({"url": server.url, "listening": server.listen_url})
    print_stderr(f"Serving {server.url} to invited reviewers, on {server.listen_url}. Press Ctrl-C to stop.")
    server.serve_forever()


def _serialize_invitation(invitation: invitations.Invitation) -> dict[str, object]:
    fields = msgspec.structs.asdict(invitation)
    return {name: value for name, value in fields.items() if name != "person"} | {"state": invitation.state}


def _format_permissions(invitation: invitations.Invitation) -> str:
    return ", ".join([*map(get_display_name, invitation.languages), *["concepts"] * invitation.edits_concepts])


def _format_date(timestamp: float, pattern: str = "%Y-%m-%d") -> str:
    return time.strftime(pattern, time.localtime(timestamp))
