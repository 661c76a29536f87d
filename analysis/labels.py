"""Short labels for long names, made of the words in which the names differ."""

import re
from collections import Counter
from collections.abc import Iterable
from unicodedata import east_asian_width

LABEL_WIDTH, WIDE_LABEL = 18, 24  # along an axis, and in a legend or a title
WORD = re.compile(r"[A-Z]?[a-z]{2,15}(?![a-z0-9])|\d{1,6}\.\d{1,6}|[^\W_]{1,8}")  # a longer run counts as several
UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """With a space for each control character: an SVG cannot hold one, and a terminal would obey it."""
    return UNPRINTABLE.sub(" ", text)


def text_width(text: str) -> int:
    """In letters, of which a Chinese or Japanese character takes two."""
    return len(text) if text.isascii() else sum(2 if east_asian_width(letter) in "WF" else 1 for letter in text)


def short_labels(names: Iterable[str], width: int = LABEL_WIDTH) -> dict[str, str]:
    """From each name to a label that no other has. A name that fits is its own label.

    Give all the names of a kind, not only those to be shown, so that a thing has one label wherever it appears. A long
    name keeps its rarest words. Labels that are still alike are numbered by the names' order.
    """
    texts = {name: printable(name) for name in names}
    uses = Counter(word for text in texts.values() for word in set(WORD.findall(text)))
    long = {name for name, text in texts.items() if text_width(text) > width}
    shared = max(len(long), 2)
    labels = {name: _abridged(text, uses, shared, width) if name in long else text for name, text in texts.items()}
    alike = Counter(labels.values())
    return {
        name: label if alike[label] == 1 or label == name else f"{label} #{place}"
        for place, (name, label) in enumerate(labels.items(), 1)
    }


def _abridged(text: str, uses: Counter[str], shared: int, width: int) -> str:
    """The text's rarest words, as many as fit. One that `shared` names use does not set it apart, so it is left out."""
    words = list(WORD.finditer(text))
    distinctive = [place for place, word in enumerate(words) if uses[word[0]] < shared]
    label, kept = "", set[int]()
    for place in sorted(distinctive, key=lambda place: uses[words[place][0]]):
        longer = _joined(text, words, kept | {place})
        if kept and text_width(longer) > width:
            break
        label = longer
        kept.add(place)
    return label or f"{text[: (width - 1) * len(text) // text_width(text)]}…"


def _joined(text: str, words: list[re.Match[str]], kept: set[int]) -> str:
    """The kept words as the text has them, with an ellipsis for each gap."""
    parts = ["" if 0 in kept else "…"]
    for place in sorted(kept):
        word = words[place]
        if place + 1 in kept:
            parts.append(text[word.start() : words[place + 1].start()])
        else:
            parts.append(word[0] if place == len(words) - 1 else f"{word[0]}…")
    return "".join(parts)
