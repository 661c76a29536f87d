import re
from hashlib import sha256

import numpy as np
import pytest

from analysis.labels import short_labels, text_width

FAMILIES = {
    "numbered": [f"customer support ticket category number {i} (reviewed)" for i in range(30)],
    "hashes": [sha256(bytes([i])).hexdigest() for i in range(200)],
    "one long word": [f"{'a' * 20}{middle}{'b' * 20}" for middle in "xyz"],
    "the same words": ["first second third fourth", "second first third fourth", "short"],
    "wide": [f"{'歩く' * 9}{end}" for end in "東西南北"],
    "controls": ["a\vb", "a b", "a\nb"],
    "no words": ["-" * 30, "-" * 31],
}


@pytest.mark.parametrize("names", FAMILIES.values(), ids=FAMILIES)
def test_labels_are_short_printable_and_distinct(names):
    labels = short_labels(names).values()
    assert len(set(labels)) == len(names)
    assert all(text_width(label) <= 21 and label.isprintable() for label in labels)


def test_a_label_keeps_what_differs():
    models = [f"provider/large-language-model-{size}-instruct/{prompt}" for size in ("8b", "70b") for prompt in "AB"]
    assert list(short_labels(models).values()) == ["…8b…A", "…8b…B", "…70b…A", "…70b…B"]
    assert short_labels(FAMILIES["numbered"])[FAMILIES["numbered"][16]] == "…16…"
    assert list(short_labels(["TicketAboutBillingQuestion", "TicketAboutLoginQuestion"]).values()) == [
        "…Billing…",
        "…Login…",
    ]


def test_a_name_that_fits_is_left_alone_and_a_lone_long_one_keeps_its_start():
    assert short_labels(["cat", "golden retriever with a collar"]) == {
        "cat": "cat",
        "golden retriever with a collar": "golden retriever…",
    }


@pytest.mark.parametrize("seed", range(20))
def test_a_label_has_words_that_only_its_own_name_has_together(seed):
    rng = np.random.default_rng(seed)
    vocabulary = rng.permutation(["early", "late", "refund", "parcel", "urgent", "minor", "praise", "query", "broken"])
    first, second = np.split(vocabulary, [rng.integers(2, 8)])
    names = [f"message from a customer, {a}, filed under {b}" for a in first for b in second]
    for name, label in short_labels(names).items():
        kept = set(re.findall(r"\w+", label))
        assert [other for other in names if kept <= set(re.findall(r"\w+", other))] == [name]


@pytest.mark.parametrize(
    ("names", "labels"),
    [
        (["transition from sit to stand", "transition from stand to sit"], ["…sit…stand", "…stand…sit"]),
        ([f"temperature change of {n} degrees" for n in ("-10", "+10", "10")], ["…-10…", "…+10…", "…10…"]),
        (["stairs (descending)", "walking"], ["stairs (descending)", "walking"]),
    ],
)
def test_order_signs_and_brackets_are_kept(names, labels):
    assert list(short_labels(names).values()) == labels
