"""Parse the term status labels used by other termbases."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

from termgate.model import Status, TermForm
from termgate.termbase.entries import GlossaryEntry, StatusLabel

_FORBIDDEN = re.compile(
    r"deprecated|superseded|forbidden|not(recommended|allowed|permitted|admitted)|disallowed|obsolete?|rejected|prohibi\w*|banned"
    r"|nonterm|do(no|n)tuse|avoid|wrong|incorrect|invalid|outdated|verboten|veraltet|abgelehnt|gesperrt|nicht(erlaubt|zulässig)"
    r"|unzulässig|interdit|déconseillé|rejeté|rechazado|proibi|vietato|禁止|禁用|非推奨|금지|запрещ"
)
_ADMITTED = re.compile(r"admitted|allowed|synonym|nonpreferred|notpreferred|nichtbevorzugt|erlaubt|zugelassen|admis")
_PREFERRED = re.compile(r"preferred|bevorzugt|vorzugs|préféré|privilégié|preferido|preferito")
_UNAPPROVED = re.compile(r"(not|notyet|un|non)(approved|accepted|confirmed|validated)|nichtfreigegeben")
_DRAFT = re.compile(r"draft|pending|proposed|provisional|candidate|unverified|(in|under|needs|for)review")
_APPROVED = re.compile(
    r"approved|accepted|confirmed|validated|verified|reviewed|final(i[sz]ed)?|official|signedoff|yes|true|freigegeben"
    r"|genehmigt|approuvé|validé|aprobado|aprovado|approvato|goedgekeurd|承認(済み?)?|已批准|승인됨?|утвержд[её]н[оа]?"
)
_IN_USE = re.compile(r"valid|active|current|inuse|ok|done|published|recommended|standardized|legal|regulated|case.++")
_ANY_USABLE_STATUS = "|".join(kind.pattern for kind in (_ADMITTED, _PREFERRED, _APPROVED, _IN_USE))
_NOUN = r"(term[eo]?|t[eé]rmin[eo]|forme?|translation|benennung|variant)?"
_RECOGNIZED_STATUS = re.compile(rf"({_NOUN}({_ANY_USABLE_STATUS})(er?|s)?{_NOUN}(admnsts|and)?){{0,3}}")
"""Every word of a status must be recognized: `suggested synonym` and `not yet preferred` are not approvals."""


def _normalize_label(text: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", text).casefold())


@lru_cache(maxsize=256)
def parse_status(text: str) -> Status | None:
    """Return the status that the standard or custom label `text` denotes, or None."""
    word = _normalize_label(text)
    if _FORBIDDEN.search(word):
        return "forbidden"
    return "admitted" if _ADMITTED.search(word) else "preferred" if _PREFERRED.search(word) else None


@lru_cache(maxsize=256)
def parse_approval_label(text: str) -> StatusLabel | None:
    """Return the approval label for the status `text`. An unrecognized status is a draft."""
    word, form_status = _normalize_label(text), parse_status(text)
    if form_status == "forbidden":
        return None
    if _UNAPPROVED.search(word):
        return "not approved"
    if "?" in text or not _RECOGNIZED_STATUS.fullmatch(word):
        return "draft"
    return "preferred" if form_status == "preferred" else "approved" if _APPROVED.fullmatch(word) else None


def is_status_value(text: str, field: str = "usage", is_unknown: bool = False) -> bool:
    """Return whether `text` is exactly a status, in a `field` such as `Usage` that may contain other values.

    With `is_unknown`, only draft and unapproved statuses count for other fields.
    """
    is_status_field = field.casefold() in ("usage", "state", "stage", "review", "workflow")
    patterns = (
        (_DRAFT, _UNAPPROVED, _FORBIDDEN, _ADMITTED, _PREFERRED)
        if is_status_field
        else (_DRAFT, _UNAPPROVED) * is_unknown
    )
    return len(text) < 30 and any(pattern.fullmatch(_normalize_label(text)) for pattern in patterns)


def get_status_rank(form: TermForm) -> int:
    return ("preferred", "admitted", "forbidden").index(form.status)


class StatusLabelCollector:
    """Collects the approval labels of an entry's forms during parsing."""

    def __init__(self) -> None:
        self.draft_counts: Counter[str] = Counter()
        self._labeled_forms: list[tuple[TermForm, StatusLabel]] = []

    def record_status(self, text: str, forms: Iterable[TermForm]) -> None:
        if label := parse_approval_label(text):
            self._labeled_forms += ((form, label) for form in forms)
        if label == "draft":
            self.draft_counts[text[:40]] += 1

    def extract_drafts(self, entry: GlossaryEntry) -> bool:
        """Move drafts from `entry.forms` to `entry.labels`. Return False if no source term remains."""
        if not self._labeled_forms:
            return True
        labeled_forms, self._labeled_forms = self._labeled_forms, []
        pending_labels: dict[int, StatusLabel] = {
            id(form): label for form, label in labeled_forms if label in ("draft", "not approved")
        }
        # Its translations are then drafts too.
        if entry.terms and all(id(form) in pending_labels for form in entry.terms):
            pending_labels |= {
                id(form): "draft" for forms in entry.forms.values() for form in forms if id(form) not in pending_labels
            }
        all_labels = {id(form): label for form, label in labeled_forms} | pending_labels
        for tag, forms in list(entry.forms.items()):
            usable_forms = [form for form in forms if form.status != "forbidden" and id(form) in all_labels]
            entry.labels += (
                (tag, f.text, all_labels[id(f)])
                for f in usable_forms
                if len(forms) == 1 or all_labels[id(f)] != "preferred"
            )
            entry.forms[tag] = [form for form in forms if id(form) not in pending_labels or form.status == "forbidden"]
        entry.forms = {tag: forms for tag, forms in entry.forms.items() if forms}
        original_terms, entry.terms = (
            entry.terms,
            [form for form in entry.terms if pending_labels.get(id(form)) != "not approved"],
        )
        return bool(entry.terms or not original_terms)
