"""Suggestions for names that users misspell."""

from collections.abc import Iterable
from difflib import get_close_matches

_MOST_LISTED = 12


def closest(name: str, known: Iterable[str]) -> str | None:
    """The known name that was most likely meant, if any is near."""
    folded = {candidate.casefold(): candidate for candidate in known}
    matches = get_close_matches(name.casefold(), folded, n=1)
    return folded[matches[0]] if matches else None


def suggestion(name: str, known: Iterable[str]) -> str:
    """The end of an error message: the nearest known name, or else the choices."""
    choices = sorted(known)
    if (match := closest(name, choices)) is not None:
        return f"did you mean {match!r}?"
    if not choices:
        return "there are none"
    more = f" and {len(choices) - _MOST_LISTED:,} more" if len(choices) > _MOST_LISTED else ""
    return f"choose from {', '.join(map(repr, choices[:_MOST_LISTED]))}{more}"
