"""Votes that are numbers or grades: how they are read, and when they are taken for such."""

import json

import numpy as np
import pandas as pd
import pytest

from simulator import InputError, fit
from simulator.real_votes.reading import AmbiguousTable, Layout, read_votes
from tests.simulator.real_votes.reading.tables import answers, read, refusal, write

JUDGES = ["ann", "bob", "cy", "di"]


def column(*cells, header="task\tvoter\tlabel"):
    """Each cell is the one vote on a task, or its truth."""
    voter = "\tann" * ("voter" in header)
    return header + "\n" + "".join(f"t{task}{voter}\t{cell}\n" for task, cell in enumerate(cells))


def truths(*cells):
    return column(*cells, header="task\ttruth")


def scores(tasks=40, noise=8, low=0, high=100):
    random = np.random.default_rng(1)
    return np.clip(random.uniform(low, high, (tasks, 1)) + random.normal(0, noise, (tasks, 4)), low, high)


def classes(codes, right, to_neighbours=False):
    random = np.random.default_rng(2)
    truth, anywhere = random.integers(len(codes), size=(200, 1)), random.integers(len(codes), size=(200, 4))
    wrong = (truth + random.choice([-1, 1], (200, 4))) % len(codes) if to_neighbours else anywhere
    return np.array(codes)[np.where(random.random((200, 4)) < right, truth, wrong)]


def wide(cells):
    return pd.DataFrame(cells, [f"t{task:03}" for task in range(len(cells))], JUDGES).reset_index(names="task")


def long(cells, name="label"):
    return wide(cells).melt("task", var_name="voter", value_name=name)


def matrix(table):
    cells = np.full((len(table.tasks), len(table.voters)), np.nan)
    cells[table.task, table.voter] = table.values[table.label]
    return cells


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["−2", "+3", ".5", "5.", "1E3", "１２．５", "-0"], [-2, 3, 0.5, 5, 1000, 12.5, 0]),
        (["2,5", "1,234", "7"], [2.5, 1.234, 7]),
        (["1,234,567", "1,234", "2.5"], [1234567, 1234, 2.5]),
        (["1.234,5", "1.234"], [1234.5, 1234]),
        (["2,5", "3.5", "0,125"], [2.5, 3.5, 0.125]),
        (["1\u00a0234,5", "7"], [1234.5, 7]),
        (["1.234", "7"], [1.234, 7]),
        (["-1", "0", "1"], [-1, 0, 1]),
    ],
)
def test_numbers_are_read_however_they_are_written(tmp_path, cells, numbers):
    table = read(tmp_path, column(*cells), scale="Interval")
    assert (table.classes, table.values.tolist()) == ([], sorted(numbers))
    assert table.values[table.label].tolist() == numbers


@pytest.mark.parametrize("cell", ["inf", "NaN", "72 kg", "85%", "$3", "4/5", "10²", "1e101", "1e999", "1,234", "1,2,3"])
def test_what_is_no_sure_number_is_refused_with_its_row(tmp_path, cell):
    assert "votes.csv: row 3 has" in refusal(tmp_path, column(1, cell, 3), scale="interval")
    assert "gold.csv: row 4 has" in refusal(tmp_path, column(1, 2, 3), truths(1, 2, cell), scale="interval")
    own = f"task\tvoter\tlabel\ttruth\nt1\tann\t1\t1\nt2\tann\t2\t{cell}\n"
    assert "row 3 has" in refusal(tmp_path, own, scale="interval")
    assert len(read(tmp_path, column(1, cell, 3), scale="interval", missing=[cell]).label) == 2


def test_both_decimal_marks_are_refused_where_they_could_change_a_value(tmp_path):
    assert "row 4 has a mark" in refusal(tmp_path, column("2,5", "2.5", "1.234"), scale="interval")
    assert "row 3 has a mark" in refusal(tmp_path, column("2,5", "1.234"), scale="interval")


def test_a_point_that_may_part_thousands_is_refused(tmp_path):
    assert "row 3 has a mark" in refusal(tmp_path, column(950, "1.209", 870, "1.450"), scale="interval")
    assert "gold.csv: row 2 has a mark" in refusal(tmp_path, column(950, 1209), truths("1.209"), scale="interval")
    assert read(tmp_path, column(950, "1.2090", "1.450"), scale="interval").values.tolist() == [1.209, 1.45, 950]


@pytest.mark.parametrize("vote", ["3", "3.5", "1,234.5"])
def test_a_review_shows_its_decimal_mark_beside_the_truths(tmp_path, vote):
    review = "task;why;label;doubt;truth\nt0;random;3,25;0,4;3,125\nt1;random;2;1;\n"
    table = read(tmp_path, column(vote, 2), review, scale="interval")
    assert table.values[table.gold[0]] == 3.125


def test_floats_keep_every_digit_at_any_size():
    cells = scores() * 10.0 ** np.linspace(-30, 30, 40)[:, None] + 1e-40
    cells[0, 0] = np.nan
    table = read_votes(long(cells), pd.Series({"t001": 1e25 / 3}))
    np.testing.assert_array_equal(matrix(table), cells)
    assert table.values[table.gold[1]] == 1e25 / 3


def test_numbers_that_only_the_gold_has_come_last(tmp_path):
    review = "task,why,label,truth\nt0,random,3,2.5\nt1,random,1,\nt2,uncertain,2,1.0\n"
    table = read(tmp_path, column(3, 1, 2), review, scale="interval")
    assert (table.values.tolist(), table.gold.tolist()) == ([1, 2, 3, 2.5], [3, -1, 0])
    assert table.with_votes(table.task == 0).values.tolist() == [3, 2.5]
    assert "two gold labels, '1', '1.5'" in refusal(
        tmp_path, column(1, 2), "task,truth\nt0,1\nt0,1.5\n", scale="interval"
    )


@pytest.mark.parametrize("code", ["-1", "-99,0", "−999", "9", "99", "999"])
def test_a_code_for_no_vote_is_asked_about(tmp_path, code):
    question, (without, kept) = answers(write(tmp_path, column(1, 5, code, 3)), scale="interval")
    assert "often means no vote" in question
    assert (without.values.tolist(), len(kept.values)) == ([1, 3, 5], 4)
    assert "often means no vote" in refusal(tmp_path, column(1, 5), truths(2, code), scale="interval")


@pytest.mark.parametrize("scale", ["ordinal", "interval"])
def test_only_codes_that_lie_apart_are_asked_about(tmp_path, scale):
    for cells, code in (([-2, -1, 2, -99], "'-99'"), ([-1, 0, 1, 99], "'99'"), ([0, 9, 99, 100, 999], "'999'")):
        assert f": {code} often means no vote" in refusal(tmp_path, column(*cells), scale=scale)
    for cells in ([-2, -1, 2], [1, 7, 9], [20, 80, 99], [-1, 9], [-99, -60, 40], range(1, 10), range(-3, 4), [1, 2, 8]):
        assert len(read(tmp_path, column(*cells), scale=scale).values) == len(cells)


@pytest.mark.parametrize("codes", [(8, 9), (97, 98, 99), (998, 999), (-1, -2), (-8, -9), (-999.9,)])
def test_several_codes_do_not_hide_each_other(tmp_path, codes):
    _, (without, _) = answers(write(tmp_path, column(1, 5, *codes, 3)), scale="interval")
    assert without.values.tolist() == [1, 3, 5]


def test_grades_in_several_units_need_an_order(tmp_path):
    for cells in (["30 min", "2 hours", "1 day"], ["500", "1k", "2M"], ["1 week", "3 months", "6 months", "5 years"]):
        assert "in another unit than others" in refusal(tmp_path, column(*cells), scale="ordinal")
    for cells in (
        ["1st", "2nd", "3rd", "4th", "5th"],
        ["1 poor", "2 fair", "5 great"],
        ["0 (never)", "50", "100 (always)"],
        ["1 day", "7 days", "30 days"],
    ):
        assert read(tmp_path, column(*reversed(cells)), scale="ordinal").classes == cells


@pytest.mark.parametrize(
    ("cells", "gold", "names", "values"),
    [
        (["10", "2", "3.0", "3,0", "3"], ["10", "4"], ["2", "3", "10", "4"], [2, 3, 10, 4]),
        (["100", "0"], ["100", "50"], ["0", "100", "50"], [0, 2, 1]),
        (["1.5", "1", "3"], ["1"], ["1", "1.5", "3"], [1, 1.5, 3]),
        (["0.5", "1", "50"], ["1"], ["0.5", "1", "50"], [0, 1, 2]),
        (["4 stars", "1 - poor", "4"], ["4", "1"], ["1 - poor", "4"], [1, 4]),
        (["3/5", "1/5"], ["3"], ["1/5", "3/5"], [1, 3]),
    ],
)
def test_grades_are_in_the_order_of_their_numbers(tmp_path, cells, gold, names, values):
    table = read(tmp_path, column(*cells), truths(*gold), scale="ordinal")
    assert (table.classes, table.values.tolist()) == (names, values)


def test_grades_that_are_words_take_their_order_from_an_option(tmp_path):
    votes, grades = column("GOOD", "poor", "good"), ["Poor", "Fair", "Good"]
    table = read(tmp_path, votes, truths("fair"), grades=grades)
    assert (table.scale, table.classes, table.values.tolist()) == ("ordinal", ["Poor", "Good", "Fair"], [0, 2, 1])
    assert "row 3 has" in refusal(tmp_path, votes, grades=grades[1:])


@pytest.mark.parametrize(
    ("cells", "gold", "words"),
    [
        ([1, "good"], None, ["row 3", "--grade"]),
        (["2a", "2b"], None, ["row 3", "--grade"]),
        (["3/5", "4/10"], None, ["row 3", "--grade"]),
        (range(102), None, ["--scale interval"]),
        ([1, 2], truths(1, 1.5), ["row 3", "--scale interval"]),
    ],
)
def test_what_are_no_grades_is_refused(tmp_path, cells, gold, words):
    message = refusal(tmp_path, column(*cells), gold, scale="ordinal")
    assert all(word in message for word in words)


@pytest.mark.parametrize(
    "options", [{"scale": "ratio"}, {"scale": "interval", "grades": ["a"]}, {"grades": ["a", "A"]}]
)
def test_options_that_make_no_sense_are_refused(options):
    with pytest.raises(InputError, match=r"--scale|--grade"):
        Layout(**options)


@pytest.mark.parametrize("scale", ["ordinal", "interval"])
def test_counts_of_numbers_are_read(tmp_path, scale):
    table = read(tmp_path, "task,1,2,10\na,2,0,1\nb,0,1,0\n", count=["1", "2", "10"], scale=scale)
    assert table.anonymous
    assert table.values[table.label].tolist() == [1, 1, 10, 2]


NUMBERS = {
    "slider": scores().round(),
    "small slider": scores(6).round(),
    "tens": scores(noise=5).round(-1),
    "half stars": (scores(noise=0.4, low=1, high=5) * 2).round() / 2,
    "probabilities": scores(noise=0.3, high=1),
    "ages": scores(noise=4, low=18, high=80).round(),
    "slider with a copy": scores().round()[:, [0, 0, 1, 1]],
}
CLASSES = {
    "thirty": classes(range(30), 0.8),
    "weak voters": classes(range(1, 1001), 0.3),
    "errors to neighbours": classes(range(300), 0.6, to_neighbours=True),
    "verdicts": classes([0, 0.5, 1], 0.7),
    "codes": classes([101, 102, 205, 310, 404, 500, 777], 0.5),
    "ratings": scores(noise=1, high=10).round(),
}
CODES = {
    "codebook": [f"{group}.{entry}" for group in range(1, 7) for entry in range(1, 6)],
    "tens": range(10, 100, 10),
    "speed limits": [30, 50, 60, 70, 80, 100, 120],
    "years": range(2000, 2024),
    "statuses": [200, 201, 204, 301, 302, 400, 401, 403, 404, 500, 502, 503],
}


@pytest.mark.parametrize("shape", [long, wide])
@pytest.mark.parametrize("kind", NUMBERS)
def test_numbers_that_can_hardly_be_classes_are_read_as_numbers(kind, shape):
    table = read_votes(shape(NUMBERS[kind]))
    np.testing.assert_array_equal(matrix(table), NUMBERS[kind])
    assert "--scale nominal" in table.notes[-1]


@pytest.mark.parametrize("kind", CLASSES)
def test_classes_that_are_coded_as_numbers_stay_classes(kind):
    table = read_votes(long(CLASSES[kind]))
    assert table.scale == "nominal"
    assert "--scale ordinal" in table.notes[0]


@pytest.mark.parametrize("shape", [long, wide])
@pytest.mark.parametrize("right", [0.3, 0.6, 0.9])
@pytest.mark.parametrize("kind", CODES)
def test_codes_whose_errors_are_near_are_never_taken_for_numbers(kind, right, shape):
    votes = shape(classes(CODES[kind], right, to_neighbours=True))
    try:
        assert read_votes(votes).scale == "nominal"
    except AmbiguousTable as question:
        assert question.readings["classes"] == ["--scale", "nominal"]


@pytest.mark.parametrize("spelling", ["0{}", "{}mg", "{}a"])
def test_leading_zeros_and_letters_mark_codes_that_repeat(spelling):
    codes = [spelling.format(number) for number in range(0, 101, 10)]
    assert read_votes(long(classes(codes, 0.5, to_neighbours=True))).scale == "nominal"


def test_leading_zeros_are_asked_about_where_votes_seldom_repeat():
    assert "codes of classes" in answers(long(np.char.mod("%05d", scores())))[0]


def test_a_voter_who_keeps_to_one_number_does_not_hide_a_slider():
    cells = np.column_stack([scores(200, noise=25).round()[:, :3], np.zeros(200)])
    assert read_votes(long(cells)).scale == "interval"
    question, tables = answers(wide(cells))
    assert "'di' may or may not hold votes" in question
    assert {(table.scale, len(table.voters)) for table in tables} == {("interval", 3), ("interval", 4)}


def test_a_code_for_no_vote_does_not_hide_the_scale():
    cells = NUMBERS["half stars"].copy()
    cells[::7, 0] = 99
    question, (without, _) = answers(long(cells))
    assert "often means no vote" in question
    assert (without.scale, without.values.max()) == ("interval", 5)


def test_gold_with_fractions_makes_whole_ratings_numbers():
    ratings = scores(noise=1, low=1, high=5).round()
    assert read_votes(long(ratings), wide(ratings).set_index("task").mean(axis=1)).scale == "interval"


def test_votes_that_show_no_scale_are_asked_about():
    _, tables = answers(long(np.random.default_rng(3).integers(21, size=(200, 4)) * 5))
    assert [table.scale for table in tables] == ["interval", "nominal"]


def test_stray_text_among_scores_is_refused_with_its_row():
    votes = long(NUMBERS["slider"]).astype(str)
    votes.loc[6, "label"] = "85%"
    with pytest.raises(InputError, match="row 7 has no number in 'label': '85%'"):
        read_votes(votes)
    with pytest.raises(InputError, match=r"row 1 has no number.*--scale nominal"):
        read_votes(long(NUMBERS["slider"].astype(str).astype(object) + " kg"))


def test_fit_takes_numbers_only_as_classes():
    with pytest.raises(InputError, match=r"a scenario needs classes.*--scale nominal"):
        fit(long(NUMBERS["tens"]))


def test_a_wide_sheet_may_have_gaps_gold_and_other_columns(tmp_path):
    cells = np.where(np.random.default_rng(4).random((40, 4)) < 0.15, np.nan, scores().round(2))
    sheet = wide(cells).assign(truth=scores()[:, 0], seconds=np.arange(40) * 1.7, text=[f"a b {n}" for n in range(40)])
    for options in ({}, {"wide": True}, {"voter": JUDGES}):
        table = read(tmp_path, sheet.to_csv(index=False, sep=";", decimal=","), **options)
        np.testing.assert_array_equal(matrix(table), cells)
        np.testing.assert_array_equal(table.values[table.gold], sheet["truth"])


def test_a_column_on_another_scale_is_asked_about():
    question, tables = answers(wide(scores() / [1, 1, 1, 20]))
    assert "'di' may or may not hold votes" in question
    assert sorted(table.voters for table in tables) == [JUDGES[:3], JUDGES]


def test_the_mean_of_the_judges_is_asked_about():
    question, tables = answers(wide(scores()).assign(overall=scores().mean(axis=1).round(1)))
    assert "'overall' may be the truth or the majority" in question
    assert tables[0].voters == JUDGES


@pytest.mark.parametrize("cells", [scores(noise=1, low=1, high=5).round(), scores().round(), scores().round(2)])
@pytest.mark.parametrize("added", [["mean"], ["min"], ["max"], ["min", "mean", "max"], ["median", "min", "max"]])
def test_summaries_of_the_judges_are_no_voters(cells, added):
    summaries = {
        f"judge {name}": getattr(np, how)(cells, axis=1).round(2) for name, how in zip("xyz", added, strict=False)
    }
    with pytest.raises(AmbiguousTable, match=", ".join(map(repr, summaries)) + " may be") as asked:
        read_votes(sheet := wide(cells).assign(**summaries))
    assert read_votes(sheet, layout=Layout().adding(next(iter(asked.value.readings.values())))).voters == JUDGES


def test_a_total_is_no_voter():
    assert answers(wide(scores()).assign(points=scores().sum(axis=1)))[1][0].voters == JUDGES


def test_a_length_is_no_voter_and_the_voters_are_named():
    table = read_votes(wide(scores()).assign(n_words=scores()[:, 0].round() + 3))
    assert "the voters 'ann', 'bob', 'cy', 'di'; left out 'n_words'" in table.notes[0]


def test_gaps_that_are_spelt_out_need_the_option(tmp_path):
    cells = np.where(np.random.default_rng(4).random((100, 4)) < 0.55, np.nan, scores(100).round())
    text = wide(cells).to_csv(index=False, na_rep="NA")
    assert "give --missing 'NA'" in refusal(tmp_path, text)
    np.testing.assert_array_equal(matrix(read(tmp_path, text, missing=["NA"])), cells[~np.isnan(cells).all(axis=1)])


def test_a_first_row_of_scores_is_no_header(tmp_path):
    question, tables = answers(write(tmp_path, wide(scores()).to_csv(index=False, header=False)))
    assert "no header" in question
    np.testing.assert_array_equal(matrix(tables[0]), scores())


def test_answers_to_sums_stay_open_answers():
    random = np.random.default_rng(5)
    truth = random.integers(2, 500, (300, 1))
    wrong = (truth * random.lognormal(0, 0.5, (300, 4)) * 2).round() / 2
    assert read_votes(long(np.where(random.random((300, 4)) < 0.7, truth, wrong))).open_answers


def test_counts_whose_totals_differ_widely_are_not_taken_for_scores():
    random = np.random.default_rng(6)
    counts = random.multinomial(random.integers(5, 200, 60), random.dirichlet([3] * 4, 60))
    assert answers(wide(counts))[1][0].anonymous


def test_a_row_for_each_judge():
    sheet = wide(scores()).set_index("task").T.reset_index(names="judge")
    np.testing.assert_array_equal(matrix(read_votes(sheet, layout=Layout(voter_rows=True))), scores())
    np.testing.assert_array_equal(matrix(answers(sheet)[1][0]), scores())


def test_a_long_table_may_have_other_columns():
    others = {"seconds": np.arange(160) * 1.7, "comment": [f"note on {n}" for n in range(160)]}
    np.testing.assert_array_equal(matrix(read_votes(long(scores(), "score").assign(**others))), scores())
    np.testing.assert_array_equal(matrix(answers(long(scores(), "value").assign(**others))[1][0]), scores())


def test_a_file_for_each_judge_and_label_studio(tmp_path):
    files = [
        write(tmp_path, own.drop(columns="voter").to_json(orient="records", lines=True), f"{judge}.jsonl")
        for judge, own in long(scores().round(3), "score").groupby("voter")
    ]
    np.testing.assert_array_equal(matrix(read_votes(files)), scores().round(3))
    export = [
        {
            "id": 100 + task,
            "annotations": [
                {"completed_by": judge, "result": [{"from_name": "size", "value": {"number": number}}]}
                for judge, number in enumerate(row)
            ],
        }
        for task, row in enumerate(scores())
    ]
    np.testing.assert_array_equal(matrix(read(tmp_path, json.dumps(export))), scores())
