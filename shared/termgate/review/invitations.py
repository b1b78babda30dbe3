"""Invitation links for the review UI. Only token hashes are stored, so a copy of the store grants no access."""

import hashlib
import secrets
import time
from collections.abc import Sequence
from typing import Literal, NamedTuple
from urllib.parse import urlsplit

from msgspec.structs import replace

from termgate.errors import InputError
from termgate.languages.normalization import clean_text
from termgate.model import JsonRecord
from termgate.storage import iter_pages
from termgate.storage.table import RecordTable
from termgate.termbase import Termbase
from termgate.termbase.index import compute_digest

DEFAULT_EXPIRY_DAYS = 14
DEFAULT_PORT = 8710
MAX_NAME_LENGTH = 100
ACTIVITY_RESOLUTION_SECONDS = 300
LOOPBACK_HOSTS = ("127.0.0.1", "localhost", "::1")

_SITE_KEY = "site"
"""The only key in the collection that is not a token hash."""


class Reviewer(NamedTuple):
    name: str
    languages: tuple[str, ...] | None = None
    """None means all languages."""
    edits_concepts: bool = True
    invited_as: str = ""
    """The invitation's `person`."""

    @property
    def account_id(self) -> str:
        """The key of this reviewer's undo history and unsaved drafts."""
        return f"invited {self.invited_as}" if self.invited_as else f"local {self.name}"

    @property
    def is_owner(self) -> bool:
        """Whether the reviewer has direct access to the store, and is not limited by an invitation."""
        return self.languages is None

    def can_edit(self, language: str) -> bool:
        """Return whether the reviewer may edit `language`, or concept-level fields if it is empty."""
        return (self.languages is None or language in self.languages) if language else self.edits_concepts


class Invitation(JsonRecord):
    name: str
    languages: list[str]
    edits_concepts: bool
    invited_by: str
    created: float
    expires: float
    person: str
    """Distinguishes reviewers who have had the same name. A new invitation reuses it unless the previous one was
    revoked.
    """
    revoked: bool = False
    last_active: float = 0
    """The time of the last request, to within `ACTIVITY_RESOLUTION_SECONDS`."""

    @property
    def state(self) -> Literal["valid", "expired", "revoked"]:
        return "revoked" if self.revoked else "expired" if self.expires <= time.time() else "valid"


class ReviewSiteConfig(JsonRecord):
    key: str
    """Signs cookies and CSRF tokens. It grants no access alone: a session must also hold an invitation token."""
    address: str = ""
    """The most recently configured public URL of the review UI."""
    listen_address: str = ""
    """The URL at which `reviewer serve` last listened. Links use it if there is no `address`."""


def _get_invitation_table(termbase: Termbase) -> RecordTable[Invitation]:
    return termbase.get_table("invitations", Invitation)


def _get_site_table(termbase: Termbase) -> RecordTable[ReviewSiteConfig]:
    return RecordTable(termbase.store, termbase.get_collection_name("invitations"), ReviewSiteConfig)


def _hash_token(token: str) -> str:
    """Hash `token` with SHA-256. It has 256 random bits, so no salt or key stretching is needed."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def get_site_config(termbase: Termbase) -> ReviewSiteConfig | None:
    return _get_site_table(termbase).get(_SITE_KEY)


def ensure_site_config(termbase: Termbase, address: str | None = None, listen_address: str = "") -> ReviewSiteConfig:
    """Return the site configuration, creating it if necessary. Store each address that is set."""
    validated_address = address and validate_site_url(address)

    def update_config(stored: ReviewSiteConfig | None) -> ReviewSiteConfig:
        stored = stored or ReviewSiteConfig(secrets.token_urlsafe(32))
        return ReviewSiteConfig(
            stored.key, validated_address or stored.address, listen_address or stored.listen_address
        )

    return _get_site_table(termbase).update(_SITE_KEY, update_config)


def validate_site_url(address: str) -> str:
    try:
        parts = urlsplit(address.strip())
        is_valid = parts.hostname and parts.port != 0 and not (parts.query or parts.fragment or parts.username)
    except ValueError:
        is_valid = False
    if not is_valid or parts.scheme not in ("http", "https"):
        raise InputError(f"{address!r} is not an address like https://glossary.example.org.")
    if parts.scheme == "http" and parts.hostname not in LOOPBACK_HOSTS:
        raise InputError(f"{address} is not encrypted, so a reviewer's session could be intercepted. Use https.")
    return parts.geturl().rstrip("/")


def get_glossary_path(glossary: str) -> str:
    """Return the URL path segment at which a deployed stack serves `glossary`."""
    return compute_digest(glossary, size=6)


def create_invitation(
    termbase: Termbase,
    name: str,
    languages: Sequence[str],
    *,
    actor: str,
    edits_concepts: bool = False,
    days: float = DEFAULT_EXPIRY_DAYS,
) -> tuple[Invitation, str]:
    """Create an invitation that replaces any existing one for `name`. Return it with its token, which is not
    recoverable later.
    """
    name = clean_text(name)
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        raise InputError(f"A reviewer needs a name of up to {MAX_NAME_LENGTH} characters, which the history will show.")
    if not languages:
        raise InputError("Name the languages that the reviewer may change, as in --to ja.")
    tags, now, token = (
        list(dict.fromkeys(map(termbase.resolve_language, languages))),
        time.time(),
        secrets.token_urlsafe(32),
    )
    previous_invitations = find_invitations_by_name(termbase, name)
    person_id = next(
        (entry.person for entry in previous_invitations.values() if not entry.revoked), secrets.token_hex(8)
    )
    invitation = Invitation(name, tags, edits_concepts, actor, now, now + days * 86_400, person_id)
    invitation.last_active = max(
        (entry.last_active for entry in previous_invitations.values() if not entry.revoked), default=0
    )
    ensure_site_config(termbase)
    _get_invitation_table(termbase).delete(previous_invitations)
    return _get_invitation_table(termbase).update(_hash_token(token), lambda _: invitation), token


def find_invitation_by_token(termbase: Termbase, token: str) -> Invitation | None:
    return _get_invitation_table(termbase).get(_hash_token(token))


def record_activity(termbase: Termbase, token: str, invitation: Invitation) -> None:
    if (now := time.time()) - invitation.last_active >= ACTIVITY_RESOLUTION_SECONDS:
        _get_invitation_table(termbase).update_many(
            [_hash_token(token)], lambda _, stored: stored and replace(stored, last_active=now)
        )


def _load_invitations(termbase: Termbase) -> dict[str, Invitation]:
    table = _get_invitation_table(termbase)
    items = (item for page in iter_pages(table.store, table.collection) for item in page)
    return {item.key: table.decode_record(item.data) for item in items if item.key != _SITE_KEY}


def find_invitations_by_name(termbase: Termbase, name: str) -> dict[str, Invitation]:
    return {
        key: entry
        for key, entry in _load_invitations(termbase).items()
        if entry.name.casefold() == clean_text(name).casefold()
    }


def get_person_id(termbase: Termbase, name: str) -> str:
    return next((entry.person for entry in find_invitations_by_name(termbase, name).values()), "")


def list_invitations(termbase: Termbase) -> list[Invitation]:
    return sorted(_load_invitations(termbase).values(), key=lambda invitation: invitation.created)


def revoke_invitation(termbase: Termbase, name: str) -> None:
    """Revoke the invitation for `name`. Active sessions end at their next request."""
    if not (keys := find_invitations_by_name(termbase, name)):
        raise InputError(f"Nobody named {name!r} is invited. `termgate reviewer list` shows who is.")
    _get_invitation_table(termbase).update_many(keys, lambda _, found: found and replace(found, revoked=True))
