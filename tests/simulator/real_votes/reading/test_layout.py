"""What the names of columns say."""

import pytest

from simulator.real_votes.reading.layout import namesakes, sounds_like


@pytest.mark.parametrize("name", ["predicted_class", "class_1", "labels", "modelAnswers"])
def test_a_usual_word_counts_with_or_without_an_s_at_its_end(name):
    assert sounds_like(name, "label")
    assert not sounds_like(name, "task")


@pytest.mark.parametrize(("name", "places"), [("Item", [1]), ("item", [0]), ("ITEM", [0, 1]), ("gold", [2])])
def test_the_exact_name_comes_before_those_that_differ_in_case_or_are_nested(name, places):
    assert namesakes(["item", "Item", "Input.gold"], name) == places
