"""Files that lose votes if they are opened carelessly."""

import bz2
import gzip
import json
import lzma
import shutil
import zipfile
from pathlib import Path

import pandas as pd
import pytest
from xopen import xopen

from simulator import InputError
from simulator.real_votes.reading import Layout, read_votes
from tests.simulator.real_votes.reading.tables import HEADER, gold_of, read, refusal, text, votes_of, write

CASES = Path(__file__).parents[3] / "cases" / "exports"
ROWS = [
    (f"t{task}", voter, ("cat", "dog")[(task + len(voter)) % 2]) for task in range(3) for voter in ("ann", "bo", "cy")
]
FRAME = pd.DataFrame(ROWS, columns=HEADER)


def size(table):
    return len(table.task), len(table.tasks), len(table.voters)


def test_merged_cells_hold_for_each_of_their_rows(tmp_path):
    assert size(read_votes(CASES / "merged-long.xlsx", layout=Layout(task=["query", "doc"]))) == (180, 60, 3)
    for index in (["task", "voter"], ["voter", "label", "task"]):
        FRAME.set_index(index).sort_index().to_excel(tmp_path / "votes.xlsx", startrow=2, startcol=1)
        assert votes_of(read_votes(tmp_path / "votes.xlsx")) == sorted(ROWS)


def test_a_workbook_that_tells_no_merges_is_read(tmp_path):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    rows = "".join(f"<table:table-row>{''.join(map(cell.format, row))}</table:table-row>" for row in [HEADER, *ROWS])
    with zipfile.ZipFile(tmp_path / "votes.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr("content.xml", f'<office:body><table:table table:name="A">{rows}</table:table></office:body>')
    assert votes_of(read_votes(tmp_path / "votes.ods")) == sorted(ROWS)


def test_a_merged_title_is_no_header(tmp_path):
    with pd.ExcelWriter(tmp_path / "votes.xlsx") as book:
        FRAME.to_excel(book, sheet_name="Votes", index=False, startrow=2)
        book.sheets["Votes"]["A1"] = "Votes of March"
        book.sheets["Votes"].merge_cells("A1:C2")
    assert votes_of(read_votes(tmp_path / "votes.xlsx")) == sorted(ROWS)


@pytest.mark.parametrize("lines", [3, 40, 500])
@pytest.mark.parametrize(
    ("separator", "inner"), [(",", "| a | b | c |"), (";", '"a",b,c,d'), ("\t", "a;b"), (",", "a\tb")]
)
def test_a_table_inside_a_cell_does_not_set_the_separator(tmp_path, separator, inner, lines):
    content = FRAME.assign(reason="Scores:\n" + f"{inner}\n" * lines).to_csv(index=False, sep=separator)
    assert votes_of(read(tmp_path, content)) == sorted(ROWS)


@pytest.mark.parametrize("place", range(4))
@pytest.mark.parametrize("closed_in", [3, 4, 7])
@pytest.mark.parametrize("separator", ["\t", ","])
def test_a_bare_quote_swallows_no_votes(tmp_path, place, closed_in, separator):
    notes = {2: '"So it began', closed_in: 'and ended"'}
    rows = [(*row[:place], notes.get(number, "note"), *row[place:]) for number, row in enumerate([HEADER, *ROWS])]
    assert "row 3 is badly quoted" in refusal(tmp_path, text(rows, None, separator))


def test_saved_files():
    assert size(read_votes(CASES / "markdown-in-cells.csv")) == (270, 90, 3)
    assert size(read_votes(CASES / "judges")) == size(read_votes(CASES / "not-packed.csv.gz")) == (180, 60, 3)
    assert read_votes(CASES / "mixed-digits.csv").classes == ["1", "2", "3", "4", "5"]
    for name, cause in (("bare-quote.tsv", "row 23 is badly quoted"), ("damaged.csv.gz", "cannot read it")):
        with pytest.raises(InputError, match=cause):
            read_votes(CASES / name)


@pytest.mark.parametrize("ending", ["gz", "bz2", "xz", "zst"])
def test_the_bytes_tell_the_packing_and_damage_is_named(tmp_path, ending):
    with xopen(path := tmp_path / f"packed.{ending}", "wb", threads=0) as file:
        file.write(text(ROWS * 50).encode())
    packed = path.read_bytes()
    for content in (packed, text(ROWS).encode(), *(own.compress(text(ROWS).encode()) for own in (gzip, bz2, lzma))):
        assert votes_of(read_votes(write(tmp_path, content, f"votes.csv.{ending}"))) == sorted(ROWS)
    for damaged in (packed[:-12], packed[:10] + b"\xff" * 30 + packed[40:]):
        assert "cannot read it" in refusal(tmp_path, damaged)


def test_a_file_of_a_folder_that_is_not_read_is_named(tmp_path):
    write(tmp_path, text(ROWS[:5]))
    write(tmp_path, "", ".DS_Store")
    assert read_votes(tmp_path).notes == ()
    late = write(tmp_path, text(ROWS[5:]), "late.dat")
    assert "Did not read 'late.dat'" in read_votes(tmp_path).notes[0] and read_votes(tmp_path / "votes.csv").notes == ()
    both = read_votes([tmp_path, late])
    assert votes_of(both) == sorted(ROWS) and "Did not read" not in " ".join(both.notes)
    shutil.copytree(CASES / "judges", tmp_path / "judges")
    (tmp_path / "judges" / "ben.xlsx").rename(tmp_path / "judges" / "_ben.xlsx")
    assert "Did not read '_ben.xlsx'" in read_votes(tmp_path / "judges").notes[0]


@pytest.mark.parametrize("spelling", ["{}.0", "{}.00", "０１２"])
@pytest.mark.parametrize("where", ["voter == 1", "task < 15", "task % 7 == voter"])
def test_a_whole_number_is_one_class_however_it_is_written(tmp_path, spelling, where):
    frame = pd.DataFrame([(t, v, str((t + v // 2) % 3)) for t in range(20) for v in range(3)], columns=HEADER)
    other = frame["label"].map(lambda label: spelling.format(label) if "{" in spelling else spelling[int(label)])
    content = frame.assign(label=other.where(frame.eval(where), frame["label"])).to_csv(index=False)
    table = read(tmp_path, content, "task,truth\n1,1.0\n")
    assert votes_of(table) == votes_of(read_votes(frame)) and gold_of(table) == {"1": "1"}
    assert len(read(tmp_path, content, exact_labels=True).classes) == 6


def test_other_numbers_stay_apart_and_a_voters_own_spelling_is_refused(tmp_path):
    labels = ["1.1", "1.10", "10", "102", "10²", "100"]
    votes = [{"task": task, "voter": voter, "label": labels[task - voter]} for task in range(6) for voter in range(6)]
    assert read(tmp_path, json.dumps(votes)).classes == sorted(labels)
    dotted = [(task, voter, label + "." * (voter == "bo")) for task, voter, label in ROWS]
    assert "'bo' writes 'cat.'" in refusal(tmp_path, text(dotted))


def test_a_pivot_keeps_the_name_of_voter_0():
    long = pd.DataFrame({"task": list("aaabbbccc"), "voter": [0, 1, 2] * 3, "label": list("xxyyyyxxx")})
    pivot = long.pivot(index="task", columns="voter")
    assert read_votes(pivot).voters == read_votes(pivot.reset_index()).voters == ["0", "1", "2"]


def test_gold_among_the_votes_is_refused_where_two_files_differ_only_in_their_endings(tmp_path):
    for name, separator in (("ann.csv", ","), ("ann.tsv", "\t"), ("gold.csv", ",")):
        write(tmp_path, text([("a", "x"), ("b", "y")], ("task", "label"), separator), name)
    with pytest.raises(InputError, match="looks like gold, not votes"):
        read_votes(tmp_path)
