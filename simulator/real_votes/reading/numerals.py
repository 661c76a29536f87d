"""From text to numbers, however they are written."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from simulator.real_votes.reading.sheet import LOST, TEXT

LARGEST = 1e100  # so that sums of squares stay finite
MISSING_CODES = (-1, *(sign * code for sign in (-1, 1) for code in (9, 99, 999, 9999, 99999, 99.9, 999.9, 9999.9)))
SECOND_CODES = (-2, -3, -7, -8, -97, -98, -998, 8, 97, 98, 997, 998, 9998)  # surveys code several reasons side by side
NEAREST_CODE = 4  # as 9 is to ratings up to 5
WITH_POINT = r"^[+-]?(([0-9]+|[1-9][0-9]{0,2}(,[0-9]{3})+)(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?$"
SPACED = "^[+-]?[1-9][0-9]{0,2}([\u00a0\u202f’][0-9]{3})+([.,][0-9]+)?$"  # thousands in French and Swiss spreadsheets
TWO_WAYS = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$"
DWARFED = 10  # times by which the numbers without a mark exceed those with one, if it may part thousands
SHOWS_THOUSANDS = "[.,].*[.,]"


@dataclass(frozen=True)
class Numerals:
    """What texts mean with a decimal point, and with a decimal comma. NaN where one is no number that way."""

    texts: pa.Array
    point: np.ndarray
    comma: np.ndarray

    @classmethod
    def of(cls, texts: pa.Array) -> "Numerals":
        if not pc.all(pc.string_is_ascii(texts)).as_py():  # NFKC would also turn 10² into 102
            texts = pc.if_else(_has(texts, "[０-９]"), pc.utf8_normalize(texts, "NFKC"), texts)
            texts = pc.replace_substring_regex(texts, "[−–]", "-")
            texts = pc.if_else(_has(texts, SPACED), pc.replace_substring_regex(texts, "[\u00a0\u202f’]", ""), texts)
        texts = pc.replace_substring(texts, LOST, "")
        point = _with_point(texts)
        if pc.any(pc.match_substring(texts, ",")).as_py() or np.isnan(point).any():
            swapped = pc.replace_substring(pc.replace_substring(texts, ",", "\x01"), ".", ",")
            return cls(texts, point, _with_point(pc.replace_substring(swapped, "\x01", ".")))
        return cls(texts, point, np.where(pc.match_substring(texts, "."), np.nan, point))

    @property
    def likeliest(self) -> np.ndarray:
        """Good enough to judge a column by, but not to fuse."""
        return self._preferring("," if np.isnan(self.comma).sum() < np.isnan(self.point).sum() else ".")

    def _preferring(self, mark: str) -> np.ndarray:
        first, second = (self.comma, self.point) if mark == "," else (self.point, self.comma)
        return np.where(np.isnan(first), second, first) + 0.0  # -0 is 0

    def marks(self) -> dict[str, bool]:
        """The decimal marks that some text proves, each with whether the other is seen to part thousands."""
        only = {".": np.isnan(self.comma) > np.isnan(self.point), ",": np.isnan(self.point) > np.isnan(self.comma)}
        proofs = {mark: self.texts.filter(own) for mark, own in only.items()}
        proofs = {mark: texts.filter(~_has(texts, TWO_WAYS)) for mark, texts in proofs.items()}
        return {mark: bool(_has(texts, SHOWS_THOUSANDS).any()) for mark, texts in proofs.items() if len(texts)}

    def settled(self, marks: dict[str, bool], known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The numbers given those marks, and which might be a thousand times off, as 1.209 is beside a `known` 950."""
        mark = "," if marks.keys() == {","} else "."
        numbers, doubtful = self._preferring(mark), _has(self.texts, TWO_WAYS)
        sizes = [] if marks else [abs(numbers[doubtful]), abs(np.append(numbers[~doubtful], known))]
        are_dwarfed = sizes and all(map(len, sizes)) and DWARFED * np.median(sizes[0]) < np.median(sizes[1])
        if len(marks) < 2 and not are_dwarfed:
            doubtful &= ~np.asarray(pc.match_substring(self.texts, mark)) & (not marks.get(mark))
        return numbers, doubtful


def _has(texts: pa.Array, pattern: str) -> np.ndarray:
    return np.array(pc.match_substring_regex(texts, pattern), bool)


def _with_point(texts: pa.Array) -> np.ndarray:
    digits = pc.if_else(_has(texts, WITH_POINT), pc.replace_substring(texts, ",", ""), pa.scalar("nan", TEXT))
    return digits.cast(pa.float64()).to_numpy()


def may_mean_no_vote(numbers: np.ndarray) -> np.ndarray:
    """The usual codes that lie beyond the other numbers by their whole range, or alone below 0."""
    is_first, is_second = np.isin(numbers, MISSING_CODES), np.isin(numbers, SECOND_CODES)
    is_second &= _are_beside(numbers, numbers[is_first])
    if not (rest := numbers[~is_first & ~is_second]).size:
        return np.zeros_like(is_first)
    is_far = np.maximum(rest.min() - numbers, numbers - rest.max()) >= max(np.ptp(rest), NEAREST_CODE)
    is_mirrored = not (rest % 1).any() and rest.max() <= -numbers.min()  # -2 to 2 is a scale
    is_code = is_first & (is_far | ((numbers < 0) & (rest.min() >= 0 and not is_mirrored)))
    return is_code | (is_second & _are_beside(numbers, numbers[is_code]))


def _are_beside(numbers: np.ndarray, codes: np.ndarray) -> np.ndarray:
    return np.isin(numbers, np.add.outer(codes, (-2, -1, 1, 2)))


def written(number: float) -> str:
    return repr(float(number)).removesuffix(".0")
