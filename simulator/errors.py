"""The two failures that end with a message instead of a traceback, and a suggestion for a mistyped name."""

from collections.abc import Iterable
from difflib import get_close_matches

LISTED_CHOICES = 20


class InputError(ValueError):
    """The scenario or the command is wrong. Nothing has been written. Exit status 2."""


class RunError(RuntimeError):
    """The run could not go on. Finished work is kept. Exit status 1."""


def suggest(word: object, known: Iterable[str]) -> str:
    """The fix for a word that is not known: the nearest one that is, or else the choices."""
    choices = list(known)
    if nearest := get_close_matches(str(word).lower(), choices, n=1):
        return f"Did you mean {nearest[0]!r}?"
    more = ", ..." if len(choices) > LISTED_CHOICES else "."
    return f"Use one of: {', '.join(choices[:LISTED_CHOICES])}{more}"
