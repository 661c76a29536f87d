"""Users' text in messages, and the one question that a doubtful table gets."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from simulator.errors import InputError

LONGEST_QUOTE = 40


def quoted(text: str) -> str:
    return repr(text if len(text) <= LONGEST_QUOTE else text[:LONGEST_QUOTE] + "…")


def listed(texts: Sequence[str], most: int = 5) -> str:
    return ", ".join(map(quoted, texts[:most])) + (f" and {len(texts) - most:,} more" if len(texts) > most else "")


class AmbiguousTable(InputError):
    """A table that could be read in several ways. `readings` has, for each in words, the options to add."""

    def __init__(self, message: str, readings: dict[str, list[str]] | None = None) -> None:
        super().__init__(message)
        self.readings = readings or {}

    def with_offers(self, command: Sequence[str]) -> str:
        offers = (f"\nFor {words}:\n  {shlex.join([*command, *more])}" for words, more in self.readings.items())
        return self.args[0] + "".join(offers)

    def __str__(self) -> str:
        return self.with_offers([])


@contextmanager
def within(origin: str) -> Iterator[None]:
    """Puts the name of the table before any message about it."""
    try:
        yield
    except InputError as error:
        error.args = (f"{origin}: {error.args[0]}",)
        raise
    except RecursionError:
        raise InputError(f"{origin}: it is nested too deeply for a table of votes.") from None
    except UnicodeError as error:
        raise InputError(f"{origin}: it is not text ({error}). Save it as UTF-8.") from None
