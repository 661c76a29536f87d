import pandas as pd
import pytest

from simulator.real_votes.reading import Layout, read_votes
from tests.crowds import without_gold
from tests.simulator.real_votes.reading.tables import ROWS, gold_of, read, refusal, text, votes_of, write

PETS = [(f"t{n // 3}", f"w{n % 3}", ("cat", "dog")[n // 3 % 2]) for n in range(60)]


def said(table):
    return " ".join(table.notes)


def test_repeats_are_dropped_and_conflicts_kept_and_both_counted(tmp_path):
    conflict = ("NA", "ann", "red fox")
    table = read(tmp_path, text([*ROWS, *ROWS[:2], conflict, ("7", "ann", "")]))
    assert votes_of(table) == sorted([*ROWS, conflict])
    for count in ("Dropped 2 exact repeats", "Kept 2 conflicting votes: in 1 case", "Dropped 1 row with no label"):
        assert count in said(table)
    assert read(tmp_path, text()).notes == ()


def test_spellings_are_merged_into_the_commonest_unless_told(tmp_path):
    spellings = ["Red  Fox", "red fox", "red fox ", "RED\u00a0FOX", "redfox", "dog"]
    content = text([("t", f"w{n}", label) for n, label in enumerate(spellings)])
    table = read(tmp_path, content, "task,truth\nt,RED FOX\n")
    assert (table.classes, gold_of(table)) == (["dog", "red fox"], {"t": "red fox"})
    assert "respelt 3 of the votes" in said(table)
    assert len(read(tmp_path, content, exact_labels=True).classes) == 5


@pytest.mark.parametrize("pair", [("1.1", "1.10"), ("007", "7"), ("cat", "cat."), ("**cat**", "cat"), ("a_b", "a-b")])
def test_labels_that_only_look_alike_are_kept_apart_and_named(tmp_path, pair):
    table = read(tmp_path, text([("t", "a", pair[0]), ("t", "b", pair[1]), ("t", "c", "-2"), ("t", "d", "A+")]))
    assert len(table.classes) == 4
    assert "different classes: {!r}, {!r}.".format(*sorted(pair)) in said(table)


def test_na_is_a_label_until_it_is_called_missing(tmp_path):
    content = text([*PETS, ("t0", "w9", "NA")])
    assert "--missing 'NA'" in said(read(tmp_path, content))
    assert votes_of(read(tmp_path, content, missing="na")) == sorted(PETS)


def test_quotes_that_swallow_a_row_in_an_unread_column_are_refused(tmp_path):
    for end in ('"', ""):
        content = f'task,voter,label,note\nt,a,x,"oops\nt,b,x,5 inch{end}\nt,c,y,\n'
        assert "row 2 is badly quoted" in refusal(tmp_path, content)


@pytest.mark.parametrize(
    ("content", "layout", "cause"),
    [
        ("", {}, "it is empty"),
        (",,\n\n", {}, "it is empty"),
        (text([]), {}, "no votes"),
        (b"PK\x03\x04", {}, "no whole workbook"),
        (b"\x1f\x8b\x08\x00", {}, "cannot read it"),
        (text([row[::2] for row in PETS], ("task", "label")), {}, "no column is named as the voter"),
        (text(PETS, ("task", "who", "what")), {}, "no column is named as the voter or the label"),
        (text(PETS, ("a", "b", "c")), {}, "no column is named as the task or the voter or the label"),
        (text(), {"label": "colour"}, "--label-column colour: no such column"),
        (text([(*row, "x") for row in ROWS], ("task", "voter", "label", "vote")), {}, "could each hold the label"),
        (text([*ROWS, ("t", "ann")]), {}, "row 11 ('t,ann') has 2 cells, not 3"),
        (text([*ROWS, ("t", "Lee", "Ann", "x")]), {}, "row 11 ('t,Lee,Ann,x') has 4 cells"),
        (text([*ROWS, ("t", "Lee", "Ann", "")]), {}, "has 4 cells"),
        (text([("t", '"ann', "x"), *ROWS]), {}, "row 2 is badly quoted"),
        (text([*ROWS, ("t", "a", '"x\ny"')]), {}, "row 11 has a line break"),
        (text([*ROWS, ("t", "", "9")]), {}, "row 11 has no voter"),
        (text([*PETS[:5], ("task", "voter", "label"), *PETS[5:]], None), {}, "the header is below rows"),
        (text([(t, w, f"I think so, {t} {w}") for t, w, _ in PETS[:6]], separator="\t"), {}, "free text"),
        (text([(t, w, t + w) for t, w, _ in PETS]), {}, "60 differ"),
        ('{"task": 1, "voter": 1, "label": 1}\n{"task": 1,\n', {}, "line 2 is not JSON"),
        ('// votes\n{"task": 1, "voter": 1, "label": 1}\n', {}, "line 1 is not JSON"),
        ('{"task": 1, "voter": 1, "label": ["a", "b"]}', {}, "sets of labels"),
        ("task,a,b,topic\n1,x,x,pets\n2,y,x,cars\n", {}, "'topic' may or may not hold votes"),
        ("task,a,b,answer\n1,x,x,x\n2,y,x,y\n", {}, "--gold-column answer"),
        ("task,a,a\n1,x,x\n2,y,x\n", {}, "shares the name 'a'"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_a_refusal_names_the_file_and_the_cause(tmp_path, content, layout, cause):
    message = refusal(tmp_path, content, **layout)
    assert message.startswith(str(tmp_path / "votes.csv")) and cause in message


def open_answers(tasks):
    """Two of three models reach each task's own answer, and spell it differently."""
    spelt = [(f"{1000 + task:,}", f"{1000 + task}.0", str(task * 7 + 9000)) for task in range(tasks)]
    return pd.DataFrame(spelt, columns=["a", "b", "c"]).rename_axis("id").reset_index()


@pytest.mark.parametrize("tasks", [30, 1500])
def test_open_answers_have_no_limit_and_their_gold_need_not_be_voted(tasks):
    long = open_answers(tasks).melt("id", var_name="model", value_name="answer")
    table = read_votes(long, pd.Series({task: 1000 + task if task % 2 else 5 * 10**5 + task for task in range(tasks)}))
    assert table.open_answers and len(without_gold(table).classes) == 2 * tasks
    assert (table.label == table.gold[table.task]).sum() == tasks


def test_open_answers_in_a_wide_sheet_are_not_taken_for_prose_or_ids():
    answers = [[task, task, task + task % 2, task + (task % 3 > 0)] for task in range(0, 200, 5)]
    frame = pd.DataFrame(answers, columns=["no", "a", "b", "c"]).assign(no=range(39, -1, -1))
    table = read_votes(frame)
    assert table.open_answers and table.voters == ["a", "b", "c"] and len(table.tasks) == 40


def test_a_few_classes_with_many_slips_are_not_open(tmp_path):
    assert not read(
        tmp_path, text([*PETS, *((task, "w9", f"slip {task}{n}") for n, (task, _, _) in enumerate(PETS[:40]))])
    ).open_answers


@pytest.mark.parametrize(
    "gold",
    [
        "task,truth\nt0,cat\nt1,dog\nt2,\n",
        "Label;Item\nCAT;t0\ndog;t1\ndog;t1\n",
        "t0\tcat\nt1\tdog\n",
        "a,b\nt0,cat\nt1,dog",
    ],
)
def test_ways_to_write_gold(tmp_path, gold):
    assert gold_of(read(tmp_path, text(PETS), gold)) == {"t0": "cat", "t1": "dog"}


def test_gold_among_the_votes_and_in_frames(tmp_path):
    frame = pd.DataFrame(PETS, columns=["item", "worker", "label"])
    among = frame.assign(gold=frame["label"].where(frame.index.isin([0, 3, 4])))
    apart = pd.DataFrame({0: ["t0", "t1"], 1: ["cat", "dog"]})
    for table in (read_votes(among), read_votes(frame, apart), read_votes(frame, apart.set_index(0)[1])):
        assert (votes_of(table), gold_of(table)) == (sorted(PETS), {"t0": "cat", "t1": "dog"})


@pytest.mark.parametrize(
    ("gold", "cause"),
    [
        ("task,truth\n0,cat\n1,dog\n", "no task of the gold"),
        ("task,truth\nt0,0\nt1,1\n", "the gold of 2 tasks is '0', '1', but the votes are 'cat', 'dog'"),
        ("task,truth\nt0,cat\nt1,hound\nt3,hound\n", "the gold of 2 tasks is 'hound'"),
        ("task,truth\nt0,cat\nt0,dog\n", "'t0' has two gold labels"),
        ("task,truth\n", "no labels"),
        ("task,a,b\nt0,cat,cat\n", "plainly the truth"),
    ],
)
def test_gold_that_does_not_fit_is_refused(tmp_path, gold, cause):
    message = refusal(tmp_path, text(PETS), gold)
    assert message.startswith(str(tmp_path / "gold.csv")) and cause in message


def test_gold_beyond_the_votes_is_reported_and_leaves_them_as_they_were(tmp_path):
    table = read(tmp_path, text(PETS), "task,truth\nt0,cat\nt1,dog\nt2,ant\nt99,cat\n")
    assert table.classes == ["cat", "dog", "ant"] and without_gold(table).classes == ["cat", "dog"]
    assert "1 task with no votes: 't99'" in said(table) and "Nobody ever voted 'ant'" in said(table)


REVIEW = "task,why,label,confidence,truth,x\nt0,Random,dog,0.5,cat,\nt1,random,cat,0.6,,hm\nt2,uncertain,dog,0.5,CAT,\n"


def test_a_review_file_gives_only_what_was_filled_in_and_says_why(tmp_path):
    table = read(tmp_path, text(PETS, ("a", "b", "c")), REVIEW, task="a", voter="b", label="c")
    assert gold_of(table) == {"t0": "cat", "t2": "cat"}
    assert {task: why for task, why in zip(table.tasks, table.gold_why, strict=True) if why} == {
        "t0": "random",
        "t2": "uncertain",
    }
    assert "Fill in its column 'truth'" in refusal(
        tmp_path, text(PETS), "task,why,label,confidence,truth\nt0,random,cat,1,\n"
    )
    assert "no column 'truth'" in refusal(tmp_path, text(PETS), "task,why,label,confidence\nt0,random,cat,1\n")
    assert gold_of(read(tmp_path, text(), "task,why,truth\n007,random,'=1+1\n")) == {"007": "=1+1"}


def test_a_review_file_adds_to_other_gold(tmp_path):
    votes = pd.DataFrame(PETS, columns=["task", "voter", "label"]).assign(human=[""] * 57 + ["dog"] * 3)
    review, other = write(tmp_path, REVIEW, "review.csv"), write(tmp_path, "id,label\nt19,dog\nt0,cat\n")
    for table in (read_votes(votes, review, Layout(gold="human")), read_votes(votes, [review, other])):
        assert gold_of(table) == {"t0": "cat", "t2": "cat", "t19": "dog"}
        assert table.gold_why[table.has_gold].tolist() == ["random", "given", "uncertain"]
    assert read_votes(votes, other).gold_why is None
