"""Ballots, against an enumeration of every question that follows the paper's wording."""

from collections import Counter
from fractions import Fraction
from itertools import combinations

import numpy as np
import pytest
from scipy.stats import chi2

import simulator
from simulator import InputError, VoterGroup
from simulator.model import VotingModel
from simulator.randomness import task_addresses
from simulator.voters.questions import Question
from tests.builders import cell, play, scenario, standard_errors

BALLOTS = ("which-one", "is-in", "candidates")
SMALL = [Question(ballot, size, k) for ballot in BALLOTS for k in range(2, 7) for size in range(1, k)]
HALF = {"ballot": "which-one", "ballot_size": 1}  # β = 1/2 among three classes
HALVING = np.array([[4, 1, 1], [1, 4, 1], [1, 1, 4]]) / 6
LOPSIDED = np.array([[0.7, 0.3, 0], [0.1, 0.5, 0.4], [0.9, 0, 0.1]])
SHIFT = np.roll(np.eye(3), 1, axis=1)


def outcomes(question, own):
    """The equally likely pairs of the classes shown and the classes answered."""
    everything = frozenset(range(question.classes))
    subsets = list(map(frozenset, combinations(everything, question.size)))
    if question.ballot == "candidates":
        return [(shown, shown) for shown in subsets if own in shown]
    which_one = question.ballot == "which-one"
    return [(q, everything - q if own not in q else frozenset([own]) if which_one else q) for q in subsets]


def mask(classes, question):
    return [k in classes for k in range(question.classes)]


def addresses(count):
    return task_addresses(1, range(1), count, range(1)).ravel()


def assert_follows(votes, truths, matrix):
    for truth, row in enumerate(matrix):
        cast = votes[(truths == truth) & (votes >= 0)]
        assert standard_errors(np.bincount(cast, minlength=len(row)) / cast.size, row, cast.size).max() < 4


@pytest.mark.parametrize("question", SMALL, ids=str)
def test_enumeration_confirms_beta_and_that_the_loss_is_unbiased(question):
    for own, certain in enumerate(np.eye(question.classes)):
        answers = [answer for _, answer in outcomes(question, own)]
        received = [sum(Fraction(k in a, len(a)) for a in answers) / len(answers) for k in range(question.classes)]
        assert float(received[own] - received[own - 1]) == pytest.approx(question.beta, abs=1e-14)
        assert question.induced(certain) == pytest.approx(list(map(float, received)), abs=1e-14)
        # The loss is linear in the weights, so this holds it unbiased for any ordinary loss.
        weights = question.loss_weights(np.array([mask(answer, question) for answer in answers]))
        assert weights.mean(axis=0) == pytest.approx(certain, abs=1e-14)


@pytest.mark.parametrize("question", SMALL, ids=str)
def test_questions_answers_and_votes_are_drawn_as_enumerated(question):
    tasks, k = addresses(12_000), question.classes
    own, bits = (np.arange(len(tasks)) % k).astype(np.int16), 2 ** np.arange(k)
    shown, answered = question.in_full(own, tasks)
    seen = Counter(zip(own, shown @ bits, answered @ bits, question.ask(own, tasks).vote, strict=True))
    expected = {}
    for z in range(k):
        pairs = outcomes(question, z)
        for q, a in pairs:
            keys = [(z, bits[list(q)].sum(), bits[list(a)].sum(), vote) for vote in a]
            expected |= dict.fromkeys(keys, len(tasks) / k / len(pairs) / len(a))
    assert seen.keys() == expected.keys()
    misfit = sum((seen[key] - count) ** 2 / count for key, count in expected.items())
    assert misfit <= chi2.isf(1e-5, max(len(expected) - k, 1))


@pytest.mark.parametrize(("ballot", "size"), [("which-one", 400), ("is-in", 500), ("candidates", 3)])
def test_a_thousand_classes(ballot, size):
    question, own = Question(ballot, size, 1000), np.full(400_000, 998, np.int16)
    seen = np.bincount(question.ask(own, addresses(own.size)).vote)
    expected = own.size * question.induced(np.eye(1000)[998])
    assert ((seen - expected) ** 2 / expected).sum() < chi2.isf(1e-4, 999)
    assert standard_errors(seen[998] / own.size, expected[998] / own.size, own.size) < 4


@pytest.mark.parametrize(
    "ballot", [{"ballot": "which-one", "ballot_size": 4}, {"ballot": "Candidates", "ballot_size": 1}]
)
def test_a_full_ballot_is_an_ordinary_vote_draw_for_draw(ballot):
    plain, asked = (cell(classes=5, voters={"noisy": {"count": 4, **keys}}) for keys in ({}, ballot))
    assert np.array_equal(plain.matrices("noisy"), asked.matrices("noisy"))
    assert np.array_equal(play(plain)["votes"], play(asked)["votes"])


@pytest.mark.parametrize(
    ("voters", "expected"),
    [
        ({"honest": {"matrix": LOPSIDED, **HALF}}, LOPSIDED @ HALVING),
        ({"honest": {"matrix": LOPSIDED, "ballot": "is-in", "ballot_size": 2}}, LOPSIDED @ HALVING),
        ({"honest": {"gamma": 1, "ballot": "candidates", "ballot_size": 2}}, (1 + np.eye(3)) / 4),
        ({"honest": {"accuracy": {"from": 0, "to": 1}, **HALF}}, HALVING),
        ({"honest": {"matrix": LOPSIDED, "participation": 0.5, "collude": True, **HALF}}, LOPSIDED @ HALVING),
        ({"malicious": {"attack": "target", "target": 0, **HALF}}, HALVING[[0, 0, 0]]),
        ({"honest": {"gamma": 1, **HALF}, "copier": {"copies": "honest"}}, HALVING),
        ({"honest": {"gamma": 1, **HALF}, "copier": {"copies": "honest", **HALF}}, HALVING @ HALVING),
        (
            {"honest": {"matrix": LOPSIDED}, "copier": {"copies": "honest", "gamma": 1, "fidelity": 0.5, **HALF}},
            (LOPSIDED + np.eye(3)) / 2 @ HALVING,
        ),
    ],
)
def test_the_last_voter_follows_the_matrix_that_the_theory_is_given(voters, expected):
    made = cell(voters={name: {"count": 2, **keys} for name, keys in voters.items()}, replications=2000)
    seen = play(made)
    assert made.population.layout.matrices[-1] == pytest.approx(expected)
    assert_follows(seen["votes"][:, -1], seen["truths"], expected)


def test_the_ballot_holds_in_every_phase_and_on_hard_tasks():
    liar = {"count": 1, "gamma": 1, "hard_matrix": LOPSIDED, "start": 6, **HALF}
    made = cell(voters={"malicious": liar}, hard_tasks=0.25, replications=4000)
    seen = play(made)
    for rounds, attack in ((slice(0, 5), np.eye(3)), (slice(5, 10), SHIFT)):
        expected = (0.75 * np.eye(3) + 0.25 * LOPSIDED) @ attack @ HALVING
        parts = made.population.parts(made.population.phase_in(rounds.stop))
        assert sum(chance * blocs.matrices[0] for chance, blocs in parts) == pytest.approx(expected)
        assert_follows(seen["votes"][rounds, 0], seen["truths"][rounds], expected)


def test_colluders_answer_their_own_questions_about_one_class():
    votes = play(cell(voters={"noisy": {"count": 2, "gamma": 0, "collude": True, **HALF}}, replications=2000))["votes"]
    agree = votes[:, 0] == votes[:, 1]
    assert standard_errors(agree.mean(), (HALVING[0] ** 2).sum(), agree.size) < 4


def test_who_abstains_is_not_asked():
    @simulator.register_voter("shy")
    class Shy(VoterGroup):
        """Abstains where it perceives class 0."""

        def vote(self, voter, tasks, drawn):
            return np.where(drawn == 0, -1, drawn)

    seen = play(cell(voters={"shy": {"count": 1, "gamma": 1, **HALF}}))
    assert np.array_equal(seen["votes"][:, 0] == -1, seen["truths"] == 0)


def test_a_replication_alone_and_the_other_groups_keep_their_votes():
    plain, asked = (cell(voters={"honest": {"count": 2}, "noisy": {"count": 3, **keys}}) for keys in ({}, HALF))
    votes = play(asked)["votes"]
    assert np.array_equal(play(asked, range(7, 8))["votes"], votes[..., 7:8])
    assert np.array_equal(play(plain)["votes"][:, :2], votes[:, :2])


def test_theory_bayes_margin_and_size_see_the_induced_matrix():
    asked, alike = (
        scenario(voters={"honest": {"count": 7, **keys}}, rules={"bayes": {}})
        for keys in ({"gamma": 0.8, **HALF}, {"gamma": 0.4})
    )
    assert simulator.check(asked)["value"].tolist() == pytest.approx(simulator.check(alike)["value"], nan_ok=True)
    assert simulator.size(asked, 0.01)["voters"].equals(simulator.size(alike, 0.01)["voters"])
    model = VotingModel(cell(**asked))
    assert model.cell.population.leads(frozenset()) == pytest.approx(0.4)
    assert model.voters[0].matrix == pytest.approx(0.4 * np.eye(3) + 0.2)
    assert model.nodes[-1].weights == pytest.approx(np.log(2 * 0.6 / 0.4))


@pytest.mark.parametrize(
    ("kind", "keys", "message"),
    [
        ("honest", {"ballot": "is-in", "ballot_size": 0}, r"voters.honest.ballot_size = 0: must lie from 1 to 2"),
        ("honest", {"ballot": "candidates", "ballot_size": 3}, "ballot_size = 3: must lie from 1 to 2"),
        ("honest", {"ballot": "is-in", "ballot_size": 1.5}, "must be a whole number"),
        ("honest", {"ballot": "is-in"}, "no ballot_size"),
        ("honest", {"ballot_size": 1}, "no ballot"),
        ("honest", {"ballot": "which_one", "ballot_size": 1}, "Did you mean 'which-one'"),
        ("disguised", HALF, "voters.disguised.ballot.*leaves to chance"),
    ],
)
def test_ballots_that_cannot_be_asked(kind, keys, message):
    with pytest.raises(InputError, match=message):
        cell(voters={kind: {"count": 2, **keys}})
