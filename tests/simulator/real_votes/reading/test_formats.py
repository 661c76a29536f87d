import gzip
import json
import lzma
import uuid

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from simulator import InputError
from simulator.real_votes.example import write_examples
from simulator.real_votes.reading import EXAMPLES, Layout, read_votes
from tests.simulator.real_votes.reading.tables import HEADER, ROWS, gold_of, read, refusal, text, votes_of, write

RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
FRAME = pd.DataFrame(RECORDS)
WIDE = FRAME.pivot(index="task", columns="voter", values="label")
SAVED = {
    "clean": text(),
    "bom and crlf": "\ufeff" + text(end="\r\n"),
    "old mac": text(end="\r"),
    "utf-16 tabs": text(separator="\t").encode("utf-16"),
    "semicolons": "sep=;\n" + text(separator=";"),
    "spaces around": text(separator=" , "),
    "all quoted": FRAME.to_csv(index=False, quoting=1),
    "titles": "Votes by task, March\nExported today,,\n\n" + text(),
    "empty rows": text().replace("\n", "\n\n,,\n", 3),
    "separators at the ends": text(end=",,\n"),
    "other names": text(header=("Item ID", "ANNOTATOR", "Vote")),
    "other order": text([row[::-1] for row in reversed(ROWS)], HEADER[::-1]),
    "index and comments": FRAME.assign(comment='a "b",\nc').to_csv(),
    "two files joined": text(ROWS[:4]) + "# more\n\ufeff" + text(ROWS[4:]),
    "windows": text(separator=";", end="\r\n").encode("cp1252"),
    "gzip": gzip.compress(text().encode()),
    "xz of json": lzma.compress(json.dumps(RECORDS).encode()),
    "quotes after spaces": text([[f'"{cell}"' for cell in row] for row in ROWS], separator=", "),
    "aligned with spaces": text([[f'"{cell}"' for cell in row] for row in ROWS], separator="   "),
    "a quote in an unused cell": text([(*row, '"Hi" he said') for row in ROWS], (*HEADER, "note"), "\t"),
    "a null byte in an unused cell": FRAME.assign(note="a\0b").to_csv(index=False),
    "a long cell": FRAME.assign(note=["x" * 140_000] + [""] * 8).to_csv(index=False),
    "json under a key": json.dumps({"data": RECORDS}),
    "json columns": FRAME.to_json(),
    "json fields in fields": json.dumps([{"task": t, "judge": {"name": v}, "out": {"label": c}} for t, v, c in ROWS]),
    "json lines": "\n".join(map(json.dumps, RECORDS)),
    "json list": json.dumps(RECORDS, indent=1),
    "wide": WIDE.to_csv(),
    "wide with no name for the tasks": WIDE.rename_axis(None).to_csv(),
    "wide with prose": WIDE.assign(response=[f"Some words, {n}" for n in range(4)]).to_csv(),
    "wide with words like names": WIDE.rename_axis("id").assign(x=[*"abc", "answer"], y=[*"def", "user"]).to_csv(),
    "wide json lines": "\n".join(json.dumps({"id": task, **row.dropna()}) for task, row in WIDE.iterrows()),
}
FRAMES = [FRAME, FRAME.astype("category"), FRAME.set_index(["task", "voter"]), WIDE, WIDE.rename_axis(None)]


@pytest.mark.parametrize("form", SAVED)
def test_every_way_of_saving_gives_the_same_text(tmp_path, form):
    assert votes_of(read(tmp_path, SAVED[form])) == sorted(ROWS)


@pytest.mark.parametrize("frame", FRAMES)
def test_so_does_every_dataframe(frame):
    assert votes_of(read_votes(frame)) == sorted(ROWS)


def test_parquet_keeps_text_and_large_integers_beside_nulls(tmp_path):
    assert votes_of(read(tmp_path, FRAME.to_parquet())) == sorted(ROWS)
    frame = pd.DataFrame({"task": 2**60 + 1, "voter": ["a", "b"], "label": pd.array([2**60 + 3, None], "Int64")})
    assert votes_of(read(tmp_path, frame.to_parquet())) == [(str(2**60 + 1), "a", str(2**60 + 3))]
    assert "not a whole Parquet file" in refusal(tmp_path, FRAME.to_parquet()[:-9])
    assert "sets of labels" in refusal(tmp_path, FRAME.assign(label=[["a", "b"]] * len(ROWS)).to_parquet())


def test_parquet_with_uuids_string_views_and_lists_of_structs(tmp_path):
    task = uuid.UUID(int=2**127 + 5)
    votes = [{"voter": "a", "label": "x"}, {"voter": "b", "label": "y"}]
    for columns in (
        {"task": pa.array([task.bytes] * 2, pa.uuid()), "voter": pa.array("ab", pa.string_view()), "label": ["x", "y"]},
        {"task": [str(task)], "votes": [votes]},
    ):
        pq.write_table(pa.table(columns), tmp_path / "votes")
        assert votes_of(read_votes(tmp_path / "votes")) == [(str(task), "a", "x"), (str(task), "b", "y")]


def test_a_partitioned_folder_keeps_its_keys_as_text(tmp_path):
    FRAME.to_parquet(tmp_path, partition_cols=["task"])
    write(tmp_path, "", "_SUCCESS")
    assert votes_of(read_votes(tmp_path)) == sorted(ROWS)


def test_half_a_surrogate_pair_stays_an_id(tmp_path):
    assert read(tmp_path, r'{"task": "\ud83d", "voter": "a", "label": "x"}').tasks == [r"\ud83d"]


def test_workbooks(tmp_path):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"Read me": ["Votes of March"]}).to_excel(book, sheet_name="Notes", index=False)
        pd.DataFrame({"id": [1, 2], "a": [0, 1], "b": [None, 1]}).to_excel(
            book, sheet_name="Votes", startrow=2, startcol=1, index=False
        )
    assert votes_of(read_votes(path)) == [("1", "a", "0"), ("2", "a", "1"), ("2", "b", "1")]
    with pd.ExcelWriter(path, mode="a") as book:
        pd.DataFrame({"id": [2], "truth": [1]}).to_excel(book, sheet_name="Key", index=False)
    with pytest.raises(InputError, match=r"'Votes', 'Key'.*book\.xlsx#"):
        read_votes(path)
    assert gold_of(read_votes(f"{path}#Votes", f"{path}#Key")) == {"2": "1"}


def test_integers_that_a_gap_made_floats_still_match_the_gold(tmp_path):
    frame = pd.DataFrame({"task": [1, 1, 2, np.nan], "voter": [5, 6, 5, 6], "label": [0, 1, 1, np.nan]})
    for source in (frame, write(tmp_path, frame.to_json(orient="records", lines=True))):
        table = read_votes(source, pd.Series({1: 0, 2: 1}))
        assert votes_of(table) == [("1", "5", "0"), ("1", "6", "1"), ("2", "5", "1")]
        assert gold_of(table) == {"1": "0", "2": "1"}
    assert gold_of(read(tmp_path, frame.to_csv(), "task,truth\n1,0\n")) == {"1.0": "0.0"}


def test_typed_values_that_would_be_confused():
    mixed = pd.DataFrame({"task": 1, "voter": ["a", "b", "c", "d"], "label": [True, 1, 0.5, None]})
    assert read_votes(mixed).classes == ["0.5", "1", "True"]
    with pytest.raises(InputError, match="last digits are lost"):
        read_votes(mixed.assign(task=2.0**60))


def test_columns_by_name_or_number(tmp_path):
    content = text([(*row[::-1], "x") for row in ROWS], ("Said", "Who", "Clip", "label"))
    assert votes_of(read(tmp_path, content, task="clip", voter="2", label="Said")) == sorted(ROWS)
    bare = text([row[::-1] for row in ROWS], None)
    assert "--task-column 3 --voter-column 2 --label-column 1" in refusal(tmp_path, bare)
    assert votes_of(read(tmp_path, bare, task="3", voter="2", label="1")) == sorted(ROWS)


def test_a_wide_sheet_with_numbered_voters_and_one_without_tasks(tmp_path):
    assert read(tmp_path, "clip,1,2,3\na,1,2,2\nb,2,2,1\n").tasks == ["a", "b"]
    table = read(tmp_path, "ann,bob,truth\nx,x,x\ny,x,y\nx,y,y\n")
    assert (table.voters, gold_of(table)) == (["ann", "bob"], {"2": "x", "3": "y", "4": "y"})


def test_a_wide_sheet_without_a_header_keeps_its_first_rows(tmp_path):
    table = read(tmp_path, "a,x,,\nb,x,y,y\nc,,y,x\n", wide=True)
    assert (table.tasks, table.voters, len(table.task)) == (["a", "b", "c"], ["2", "3", "4"], 6)


def test_a_table_longer_than_its_sample_is_read_whole(tmp_path):
    records = [{"task": n // 3, "voter": n % 3, "label": n % 2} for n in range(12_000)]
    records[-1]["gold"] = 1
    table = read(tmp_path, "\n".join(map(json.dumps, records)))
    assert (len(table.task), gold_of(table)) == (12_000, {"3999": "1"})
    content = pd.DataFrame(records).assign(comment="two\nlines").to_csv(index=False)
    assert votes_of(read(tmp_path, content)) == votes_of(table)
    assert "row 12,002 " in refusal(tmp_path, content + "1,2\n")
    assert "é" in read(tmp_path, content.encode() + b"1,\xe9,0,,\n").voters


def test_the_example_is_what_its_recipe_makes(tmp_path):
    write_examples(*(tmp_path / name for name in EXAMPLES))
    assert all((tmp_path / name).read_text() == path.read_text() for name, path in EXAMPLES.items())
    assert read_votes("example", "example-gold", Layout()).has_gold.sum() == 400
