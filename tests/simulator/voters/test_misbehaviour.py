import numpy as np
import pytest

from tests.builders import ballots, cell, play, standard_errors


def played(voters, **changes):
    return play(cell(voters=voters, **{"replications": 2000, **changes}))


def is_near(events, chance):
    return standard_errors(events.mean(), chance, events.size) < 4


def test_voters_take_part_independently_and_vote_as_they_would_have():
    full, partial = (played({"honest": {"count": 2, "participation": share}})["votes"] for share in (1, 0.3))
    present = partial >= 0
    assert is_near(present, 0.3) and is_near(present.all(axis=1), 0.09)
    assert np.array_equal(partial[present], full[present])


@pytest.mark.parametrize(
    ("keys", "attacks"),
    [
        ({"start": 4}, "0001111111"),
        ({"on_rounds": 2, "off_rounds": 3}, "1100011000"),
        ({"start": 3, "off_rounds": 2}, "0010010010"),
    ],
)
def test_sleepers_and_on_off_attackers_keep_their_schedule(keys, attacks):
    seen = played({"malicious": {"count": 1, "gamma": 1, **keys}}, replications=20)
    shifts = np.array(list(attacks), int)[:, None, None]
    assert np.array_equal(seen["votes"][:, 0], (seen["truths"] + shifts) % 3)


def test_a_sleeper_reports_what_it_perceives_and_not_the_truth():
    seen = played({"malicious": {"count": 1, "accuracy": 0.7, "start": 11}})
    assert is_near(seen["votes"][:, 0] == seen["truths"], 0.7)


def test_colluders_are_one_voter():
    seen = played({"honest": {"count": 5, "accuracy": 0.7, "collude": True}})
    assert (seen["votes"] == seen["votes"][:, :1]).all()
    assert is_near(seen["decisions"][:, 0] == seen["truths"], 0.7)


def test_copiers_follow_members_in_turn_wherever_their_table_stands():
    votes = played({"copier": {"count": 3, "copies": "noisy"}, "noisy": {"count": 2}})["votes"]
    assert np.array_equal(votes[:, :3], votes[:, [3, 4, 3]])


def test_a_copier_falls_back_on_its_own_view():
    source = {"count": 1, "gamma": 1, "participation": 0.5}
    copying = cell(
        voters={"malicious": source, "copier": {"count": 1, "copies": "malicious", "fidelity": 0.8, "gamma": 1}},
        replications=2000,
    )
    seen = play(copying)
    assert is_near(seen["votes"][:, 1] == seen["truths"], 0.6)
    assert copying.population.layout.matrices[1, 0] == pytest.approx([0.6, 0.4, 0])


def test_a_task_is_hard_for_all_at_once():
    group = {"count": 2, "accuracy": 1, "hard_accuracy": 0}
    seen = played({"honest": group, "noisy": {"count": 1, "accuracy": 1}}, hard_tasks=0.3)
    wrong = seen["votes"] != seen["truths"][:, None]
    assert np.array_equal(wrong[:, 0], wrong[:, 1]) and is_near(wrong[:, 0], 0.3) and not wrong[:, 2].any()


def test_a_whitewasher_returns_with_a_newcomers_weight_once_it_falls():
    voters = {"honest": {"count": 3, "gamma": 1}, "malicious": {"count": 1, "gamma": 1, "whitewash": 0.1}}
    weights = played(voters, classes=4, rounds=5, replications=1, rules={"iwmv": {}})["weights"][:, 1, :, 0]
    # 4a - 1 for a = 1/2, 1/3 and then 1/4, where its weight of 0 is under a tenth of the mean
    assert weights[:, 3] == pytest.approx([1, 1 / 3, 1, 1 / 3, 1])
    assert weights[-1, 0] == pytest.approx(4 * 5 / 6 - 1)


@pytest.mark.parametrize(
    ("others", "perceived", "weight", "vote"),
    [
        ([0, 0, 1], 0, 0.6, 1),  # together they turn a right decision
        ([0, 0, 1], 0, 0.4, 0),  # they cannot, so they look good
        ([0, 0, 1], 2, 0.6, 0),  # the others are wrong without help
        ([0, 0, 1], 0, 0.5, 1),  # a tie is worth trying, though this one will fall to the first class
        ([-1, -1, 2], 2, 0.0, 2),  # without weight they follow
    ],
)
def test_disguised_voters_worked_by_hand(others, perceived, weight, vote):
    group = cell(voters={"honest": {"count": 3}, "disguised": {"count": 2}}).groups["disguised"]
    weights = np.array([[1, 1, 1, weight, weight]]).T
    assert group.react(ballots([*others, perceived, perceived], 3), slice(3, 5), weights).tolist() == [[[vote]]] * 2


def test_disguised_voters_win_every_close_vote_and_react_to_each_rule_apart():
    voters = {"honest": {"count": 3, "accuracy": 0.8}, "disguised": {"count": 2, "gamma": 1}}
    seen = played(voters, classes=2)
    assert is_near(seen["decisions"][:, 0] == seen["truths"], 0.8**3)
    assert np.array_equal(seen["heard"][:, 0, :3], seen["heard"][:, 1, :3])
    assert (seen["heard"][:, 0, 3] != seen["heard"][:, 1, 3]).any()
