"""What makes the PDF a firm's own: its letterhead, status, signatures and the engineer's words."""

import re
import unicodedata
from collections.abc import Callable
from typing import Any

from crackline.errors import UsageError
from crackline.io.logo import logo_png
from crackline.notices import counted, some
from crackline.report.summary import Summary
from crackline.store.signing import SIGNING_FILE, stored_signing

_ITEM = re.compile(r"(?:[-*•–]|(\(?(?:\d{1,3}|[a-z])\)|\d{1,3}\.))\s+(.*)")


def front(summary: Summary, save: Callable[[bytes, str], str]) -> dict[str, Any]:
    signing, settings = stored_signing(summary.folder), summary.settings
    try:  # the folder may have come from anyone
        logo = save(logo_png(signing.logo), "png") if signing.logo else None
    except ValueError as error:
        raise UsageError(f"the logo in {summary.folder.path / SIGNING_FILE} is damaged. Give it again") from error
    issue = ("Reference", signing.reference), ("Revision", signing.revision), ("Issued", signing.issued)
    words = ("Summary", signing.summary), ("Recommendations", signing.recommendations)
    is_letter = signing.paper == "letter" if signing.paper else settings.inches
    return {
        "paper": "us-letter" if is_letter else "a4",
        "author": signing.prepared_by or signing.firm or settings.inspector,
        "firm": {"name": _printable(signing.firm), "details": _printable(signing.firm_details), "logo": logo},
        "issue": [(label, _printable(text)) for label, text in issue if text],
        "draft": _why_draft(summary),
        "signers": [("Prepared by", _printable(signing.prepared_by)), ("Checked by", _printable(signing.checked_by))],
        "words": [(heading, paragraphs(text)) for heading, text in words if text],
    }


def _why_draft(summary: Summary) -> str:
    if not summary.inspected:
        return "No picture could be inspected."
    if not (unchecked := summary.unchecked):
        return ""
    which = f"{len(unchecked):,} of {counted(len(summary.inspected), summary.noun)}"
    return f"Not yet checked by an inspector: {which} ({some(unchecked, 3)})."


def paragraphs(text: str) -> list[tuple[str, str]]:
    r"""Each one's list marker, if it has one, and its words. Numbers stay as they were typed.

    >>> paragraphs("Seal it.\nSoon.\n\n2. Fit a\n   tell-tale\n- Read it\n0.3 mm is the limit")
    [('', 'Seal it.\nSoon.'), ('2.', 'Fit a tell-tale'), ('•', 'Read it'), ('', '0.3 mm is the limit')]
    """
    found: list[tuple[str, str]] = []
    is_open = False
    for line in _printable(text).split("\n"):
        words = line.strip()
        if item := _ITEM.fullmatch(words):
            found.append((item[1] or "•", item[2]))
        elif words and is_open and (not found[-1][0] or line[0].isspace()):
            marker, before = found.pop()
            found.append((marker, before + (" " if marker else "\n") + words))
        elif words:
            found.append(("", words))
        is_open = bool(words)
    return found


def _printable(text: str) -> str:
    """A word processor leaves tabs and control characters in pasted text, which would be set as boxes."""
    return "".join(" " if each != "\n" and unicodedata.category(each) == "Cc" else each for each in text)
