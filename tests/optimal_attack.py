"""The best attack on a small panel, by dynamic programming over the rule's records. It shares no code with the product.

The honest voters are alike and err evenly, so the truth may be called class 0 and a state holds sorted losses.
"""

from dataclasses import dataclass
from functools import cache
from itertools import product
from math import log, prod


@dataclass(frozen=True)
class Game:
    classes: int
    honest: int
    accuracy: float
    attackers: int
    rounds: int
    formula: str  # sum, max, log-odds or iwmv
    feedback: str = "own"
    gold: float = 0.0

    def scenario(self, **changes):
        kind = {"kind": self.formula}
        if self.formula in ("sum", "max"):
            kind = {"kind": "truth-discovery", "normaliser": self.formula}
        voters = {
            "honest": {"count": self.honest, "accuracy": self.accuracy},
            "liars": {"kind": "malicious", "count": self.attackers},
        }
        rules = {"tested": {**kind, "feedback": self.feedback, "gold": self.gold}}
        return {"classes": self.classes, "rounds": self.rounds, "voters": voters, "rules": rules, **changes}

    def weights(self, losses, scored):
        rates = [(loss + 1) / (scored + 2) for loss in losses]
        if self.formula == "iwmv":
            return [self.classes * (1 - rate) - 1 for rate in rates]
        if self.formula == "log-odds":
            return [log((self.classes - 1) * (1 - rate) / rate) for rate in rates]
        scale = sum(rates) if self.formula == "sum" else max(rates)
        return [log(scale / rate) for rate in rates]

    def winners(self, votes, weights):
        if max(map(abs, weights)) < 1e-12:
            weights = [1] * len(votes)
        scores = [sum(w for vote, w in zip(votes, weights, strict=True) if vote == k) for k in range(self.classes)]
        return [k for k, score in enumerate(scores) if score >= max(scores) - 1e-9]

    def best_error(self, sees):
        """The greatest expected error over all rounds, with the other votes sealed ("weights") or seen ("votes")."""
        wrong = (1 - self.accuracy) / (self.classes - 1)
        patterns = list(product(range(self.classes), repeat=self.honest))
        chances = [prod(wrong if vote else self.accuracy for vote in pattern) for pattern in patterns]
        moves = list(product(range(self.classes), repeat=self.attackers))

        @cache
        def value(played, scored, losses):
            if played == self.rounds:
                return 0.0
            # A rule that learns from gold alone has its formula's weights from the end of round 1 on.
            weights = self.weights(losses, scored) if played else [1] * len(losses)

            def after(votes, reference):
                if reference is None:
                    return value(played + 1, scored, losses)
                new = [loss + (vote != reference) for loss, vote in zip(losses, votes, strict=True)]
                return value(played + 1, scored + 1, (*sorted(new[: self.honest]), *sorted(new[self.honest :])))

            def worth(votes):
                winners = self.winners(votes, weights)
                references = {"own": winners, "none": [None]}.get(self.feedback) or self.winners(
                    votes, [1] * len(votes)
                )
                unchecked = sum(after(votes, reference) for reference in references) / len(references)
                checked = after(votes, 0) if self.gold else 0
                return 1 - (0 in winners) / len(winners) + self.gold * checked + (1 - self.gold) * unchecked

            table = [
                [chance * worth(pattern + move) for move in moves]
                for pattern, chance in zip(patterns, chances, strict=True)
            ]
            return sum(map(max, table)) if sees == "votes" else max(map(sum, zip(*table, strict=True)))

        return value(0, 0, (0,) * (self.honest + self.attackers)) / self.rounds


def random_game(generator, shorter=0):
    """With as many rounds as can be solved in some seconds, or so many fewer."""
    classes = int(generator.choice([2, 2, 2, 3]))
    honest = int(generator.integers(2, 7 - classes))
    attackers = int(generator.choice([1, 1, 2])) if honest > 2 else 1
    feedback, gold = [("own", 0), ("own", 0), ("plurality", 0), ("none", 0.3), ("own", 0.3)][generator.integers(5)]
    rounds = {3: 20, 4: 14, 5: 10, 6: 8}[honest + attackers] - 3 * (classes - 2) - shorter
    formula = str(generator.choice(["sum", "max", "log-odds", "iwmv"]))
    return Game(classes, honest, round(generator.uniform(0.65, 0.92), 2), attackers, rounds, formula, feedback, gold)
