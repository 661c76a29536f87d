"""Short labels for long names, made of the words in which the names differ."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import islice
from unicodedata import east_asian_width

LABEL_WIDTH, WIDE_LABEL = 18, 24  # along an axis, and in a legend or a title
OVERRUN, MOST_TELLING = 1.5, 6  # of the width, and in words, for telling a name from the others
# A longer run of letters counts as several words.
SIGNED_NUMBER = r"(?<!\S)[+−-]\d[\d.]{0,7}"
WORD = re.compile(SIGNED_NUMBER + r"|[A-Z]?[a-z]{2,15}(?![a-z0-9])|\d{1,6}\.\d{1,6}|[^\W_]{1,8}|[+<>=≤≥]{1,2}")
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
    name keeps the words that tell it from all others, even if they run over by half, and then its rarest. Labels that
    are still alike are numbered by the names' order.
    """
    texts = {name: printable(name) for name in names}
    long = {name for name, text in texts.items() if text_width(text) > width}
    vocabulary = Vocabulary(texts.values() if long else (), shared=max(len(long), 2))
    labels = {name: vocabulary.abridged(text, width) if name in long else text for name, text in texts.items()}
    alike = Counter(labels.values())
    return {
        name: label if alike[label] == 1 or label == name else f"{label} #{place}"
        for place, (name, label) in enumerate(labels.items(), 1)
    }


class Vocabulary:
    """Which texts use which words. A word that `shared` texts use is no filler worth keeping."""

    def __init__(self, texts: Iterable[str], shared: int) -> None:
        self.shared = shared
        self.users: dict[tuple[str, ...], set[int]] = defaultdict(set)  # by some words, the texts that have them all
        self.words = [WORD.findall(text) for text in texts]
        for number, words in enumerate(self.words):
            for word in words:
                self.users[word,].add(number)

    def abridged(self, text: str, width: int) -> str:
        words = list(WORD.finditer(text))
        uses = [len(self.users[word[0],]) for word in words]
        telling = self._telling([word[0] for word in words])
        rare = sorted((place for place in range(len(words)) if uses[place] < self.shared), key=uses.__getitem__)
        label, kept = "", set[int]()
        for place in dict.fromkeys([*telling, *rare]):
            longer = _joined(text, words, kept | {place})
            if kept and text_width(longer) > (OVERRUN * width if place in telling else width):
                break
            label = longer
            kept.add(place)
        if kept and len(kept) == len(words) and text_width(text) <= OVERRUN * width:
            return text  # only some punctuation would go
        return label or f"{text[: (width - 1) * len(text) // text_width(text)]}…"

    def _telling(self, words: list[str]) -> list[int]:
        """The places of few words that no other text has together: each in turn rules out the most of those left.

        Against a text with the same words in another order, those that have moved come first.
        """
        places: list[int] = []
        chosen: tuple[str, ...] = ()
        left = self.shared
        while left > 1 and words and len(places) < MOST_TELLING:
            fewest, place = min((len(self._having(chosen, word)), place) for place, word in enumerate(words))
            if fewest >= left:
                break
            places.append(place)
            chosen, left = (*chosen, words[place]), fewest
        alike = (self.words[number] for number in (self.users[chosen] if chosen else range(len(self.words))))
        reordered = next((other for other in islice(alike, MOST_TELLING) if _is_reordered(other, words)), words)
        moved = [place for place, (own, other) in enumerate(zip(words, reordered, strict=True)) if own != other]
        return moved + places

    def _having(self, chosen: tuple[str, ...], word: str) -> set[int]:
        """Kept, as thousands of names may ask the same."""
        if (*chosen, word) not in self.users:
            self.users[*chosen, word] = self.users[chosen] & self.users[word,]
        return self.users[*chosen, word]


def _is_reordered(first: list[str], second: list[str]) -> bool:
    return first != second and sorted(first) == sorted(second)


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
