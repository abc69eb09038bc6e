"""Errors meant for users, and what may be repeated of them in logs."""

import errno
import re
from collections.abc import Iterable
from difflib import get_close_matches


class OutfoldError(Exception):
    """A failure with a known cause and remedy. The command prints it as one line and exits with 1."""

    exit_code = 1


class InputError(OutfoldError, ValueError):
    """Bad data or settings. The command exits with 2."""

    exit_code = 2


def cell(value: object, longest: int = 60) -> str:
    """Quote a value from a user's table for a message, marked so that `redact` can find it."""
    text = " ".join(str(value).replace("»", ">>").split())
    return f"«{text[:longest]}»"


def hide_passwords(text: str) -> str:
    return re.sub(r"(://[^/:@\s]*):[^/\s]*@", r"\1:***@", text)


def redact(text: str) -> str:
    """Remove table cells and URI passwords from text that is bound for a log or for Prefect."""
    return re.sub(r"«[^»]*»", "«…»", hide_passwords(text))


def near_match(name: str, known: Iterable[str]) -> str:
    """Return a sentence that suggests the closest known name, or lists them."""
    names = list(known)
    by_lower_case = {known_name.lower(): known_name for known_name in names}
    if close := get_close_matches(name.lower(), by_lower_case, n=1):
        return f"Did you mean {by_lower_case[close[0]]!r}?"
    return f"Choose from {', '.join(map(repr, names[:20]))}{', …' if len(names) > 20 else ''}."


def system_message(error: OSError) -> str:
    """Return the cause and the remedy of a failure of the disk or the system."""
    place = f" at {error.filename}" if error.filename else ""
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return f"The disk is full{place}. Free some space and run the command again: finished fits are kept."
    return f"{error.strerror or type(error).__name__}{place}. Check the path, and OUTFOLD_HOME."
