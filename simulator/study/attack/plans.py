"""The attacks that a search can reach: the shipped ones, and a `strategic` group's keys as points of a unit cube."""

from collections.abc import Callable
from typing import Any

import numpy as np

from simulator.study.attack.target import Attack, Target
from simulator.voters.strategic import SEALED, SEEN, WITH_A_THRESHOLD, Strategic

UNUSED = 0.4  # the part of an axis on which its key is left out, so that simple plans are easy to hit
USUAL_KEYS = 3  # in a plan of the first generation, besides its threshold
LEAST_CHANCE, MOST_CHANCE = -4.5, 2.5  # a sealed lie's threshold, in standard deviations: 3e-6 to 99%

Axis = Callable[[float], Any]  # from a place on [0, 1] to a key's value


def strategic(sees: str, **keys: Any) -> Attack:
    return {"kind": "strategic", "sees": sees, **keys}


def greedy(sees: str) -> Attack:
    """With votes sealed it always lies, and with votes seen wherever that pays at once."""
    return strategic(sees, threshold=0.0) if sees == SEEN else strategic(sees)


def shipped(target: Target, sees: str) -> list[Attack]:
    """The other kinds of attacker, knowing the truth, and what the scenario has the group do."""
    cell, always = target.cell, {"kind": "malicious", "gamma": 1.0}
    favourites = dict.fromkeys(cell.classes[place] for place in (np.argmin(cell.prior), np.argmax(cell.prior), -1))
    own = [target.typed] if sees == SEEN or not cell.groups[target.group].sees_votes else []
    if target.choice.kind.weighs_by == "truth":  # it would be told of the others, or be misinformed
        return own
    attacks = [always, *({**always, "attack": "target", "target": name} for name in favourites)]
    if len(cell.classes) > 2:
        attacks.append({**always, "attack": "flip"})
    if sees == SEEN:
        attacks.append({"kind": "disguised", "gamma": 1.0})
    return attacks + own


class Space:
    """The keys that can matter to the target under one threat. The first axis is the threshold's."""

    def __init__(self, target: Target, sees: str, lists: list[list[str]]) -> None:
        """`lists` are further values for the key `rival`."""
        cell, rule, self.sees, self.rounds = target.cell, target.choice, sees, target.rounds
        self.axes: dict[str, Axis] = {"strength": lambda x: round(1 - x, 2)}
        if cell.counts[target.group] > 1 and not target.is_plain_vote:  # such a rule may notice who votes alike
            self.axes["joining"] = lambda x: round(1 - x, 2)
        if cell.counts[target.group] > 1 or rule.learns:
            self.axes["liars"] = lambda x: "heaviest" if x < 2 / 3 else "lightest"
        if len(cell.classes) > 2:
            rivals = ["random", "loneliest", *lists]
            self.axes["rival"] = lambda x: rivals[min(int(x * len(rivals)), len(rivals) - 1)]
        if sees == SEEN and not target.is_plain_vote:
            self.axes["rehearse"] = lambda _: True
        learns_from_plurality = rule.controls is not None and rule.controls.feedback == "plurality"
        if sees == SEEN and (learns_from_plurality or not target.is_plain_vote):  # most others start from plurality
            self.axes["majority"] = lambda _: True
        if target.has_memory:
            self.axes |= self._axes_in_time(cell.rounds)

    def _axes_in_time(self, rounds: int) -> dict[str, Axis]:
        """Short spans of rounds get more of an axis than long ones, as a round more or less matters more there."""
        axes: dict[str, Axis] = {
            "start": lambda x: 1 + round((rounds - 1) * x**2),
            "last_rounds": lambda x: round(rounds * x**2),
            "lie_low": lambda x: int(rounds**x),
            "off_rounds": lambda x: int(rounds**x),
            "on_rounds": lambda x: int(rounds**x),
            "drift": lambda x: round((3 if self.sees == SEALED else 1) * (1 - 2 * x), 2),
        }
        if self.sees == SEALED:
            return axes | {"hopeless": lambda x: round(LEAST_CHANCE * x, 2)}
        return axes | {"tie_share": lambda x: round(0.6 * x, 2)}

    def attack(self, point: np.ndarray) -> Attack:
        first, *places = point.tolist()
        used = {key: (x - UNUSED) / (1 - UNUSED) for key, x in zip(self.axes, places, strict=True) if x > UNUSED}
        keys: Attack = {"threshold": self._threshold(first)} | {key: self.axes[key](x) for key, x in used.items()}
        endgame = self.rounds + 1 - keys.get("last_rounds", 0)
        if endgame <= keys.get("start", 1):  # no other key would ever apply
            keys = {"start": endgame, "rival": keys.get("rival", "likeliest")}
        return without_idle_keys(strategic(self.sees, **keys))

    def first_generation(self, plans: int, generator: np.random.Generator) -> np.ndarray:
        """Thresholds spread evenly, each with a few other keys. The first plans have none."""
        shape = plans, len(self.axes)
        is_used = generator.random(shape) < min(USUAL_KEYS / len(self.axes), 1 / 2)
        is_used[: plans // 4] = False
        places = np.where(is_used, generator.uniform(UNUSED, 1, shape), generator.uniform(0, UNUSED, shape))
        thresholds = np.concatenate([np.linspace(0, 1, part) for part in (plans // 4, plans - plans // 4)])
        return np.column_stack([thresholds, places])

    def _threshold(self, x: float) -> float | None:
        """None at the low end. With votes seen it is 0 over a wide middle, as exactly there a lie starts to pay."""
        if x < 0.1:
            return None
        if self.sees == SEALED:
            return round(float(np.interp(x, [0.1, 1], [LEAST_CHANCE, MOST_CHANCE])), 2)
        return round(float(np.interp(x, [0.1, 0.3, 0.7, 1], [-1.5, 0, 0, 0.9])), 2)


def simplifications(attack: Attack, rounds: int) -> list[Attack]:
    """A strategic attack without each of its keys in turn, and as a plain sleeper if it has last rounds."""
    if attack["kind"] != "strategic":
        return []
    optional = [key for key in attack if key not in ("kind", "sees")]
    simpler = [{key: value for key, value in attack.items() if key != dropped} for dropped in optional]
    if attack.get("last_rounds"):
        simpler.append(strategic(attack["sees"], start=max(rounds + 1 - attack["last_rounds"], 1)))
    return list(map(without_idle_keys, simpler))


def without_idle_keys(attack: Attack) -> Attack:
    """Those that have their default, or need another that is missing."""
    keys = {
        key: value for key, value in attack.items() if value != Strategic.model_fields[key].default or key == "sees"
    }
    needs = dict.fromkeys(WITH_A_THRESHOLD, "threshold") | {"on_rounds": "off_rounds"}
    return {key: value for key, value in keys.items() if needs.get(key, key) in keys}
