"""The exports of labelling tools, known by their own columns."""

import json
import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from analysis.wording import counted
from simulator.real_votes.reading.evidence import MOSTLY, NEARLY_ALL, varies
from simulator.real_votes.reading.layout import Layout
from simulator.real_votes.reading.sheet import FILE, Column, Sheet, from_records, lists_in, unnested
from simulator.real_votes.reading.wording import AmbiguousTable, listed

LABEL_STUDIO_OWN = "(id|annotator|annotation_id|created_at|updated_at|lead_time|agreement|history)$"
ANNOTATION = '"completed_by".*"result"|"result".*"completed_by"'
GROUND_TRUTH = "annotations.ground_truth"  # Label Studio's flag, which is no label
SLOT = "(item)"  # in a header, for an item's number within its HIT
NO_OPTION = "(none)"


@dataclass(frozen=True)
class Export:
    """The names of its columns.

    Attributes:
        labels: One for each question asked, with that of its gold if it may have one.
        inputs: What the user uploaded.
    """

    tool: str = ""
    task: list[str] = field(default_factory=list)
    voter: str = ""
    labels: dict[str, str] = field(default_factory=dict)
    inputs: list[str] = field(default_factory=list)


Found = tuple[Sheet, Export] | None


def recognise(sheet: Sheet, layout: Layout) -> tuple[Sheet, Export]:
    """The sheet with a row for each vote that its maker counts, and what is known of its columns."""
    for known in (_mechanical_turk, _toloka, _appen, _label_studio, _label_studio_flat, _prodigy):
        if found := known(sheet, layout):
            return found
    return sheet, Export()


def _matching(sheet: Sheet, start: str) -> list[str]:
    return [name for name in sheet.header if re.match(start, name) and name != FILE]


def _without(sheet: Sheet, rows: np.ndarray, what: str) -> Sheet:
    return sheet.at(~rows, f"Left out {counted(int(rows.sum()), what)}.") if rows.any() else sheet


def _none_counted(empty: np.ndarray) -> str:
    return f"Counted {counted(int(empty.sum()), 'vote')} for no option as the class {NO_OPTION!r}."


def _only(column: Column, rows: np.ndarray) -> Column:
    """With all other rows empty."""
    return Column.of(column.texts, np.where(rows, column.codes, -1))


def _inputs_among(sheet: Sheet, names: list[str]) -> list[str]:
    """Where an export mixes inputs and answers, the inputs are the more varied."""
    most = max((len(sheet[name].texts) for name in names), default=0)
    return [name for name in names if 2 * len(sheet[name].texts) > most]


def _mechanical_turk(sheet: Sheet, layout: Layout) -> Found:
    """Its rows lack the cells of Approve and Reject. A form of crowd elements may give all answers as one JSON list."""
    if not ({"HITId", "WorkerId"} <= {*sheet.header} and _matching(sheet, r"Answer\.")):
        return None
    sheet = _without(replace(sheet, short=""), sheet["AssignmentStatus"].matches("^rejected$"), "rejected assignment")
    if lists_in(sheet["Answer.taskAnswers"]):
        sheet = unnested(sheet, "Answer.taskAnswers")
    sheet, answers = _radio_groups(sheet, _matching(sheet, r"Answer\.(?!taskAnswers\.position$)"))
    task, inputs = ["HITId"], _matching(sheet, r"Input\.")
    # Options that name only the file's own columns mean its own rows.
    given = list(filter(None, ("".join(layout.given(key)) for key in ("task", "label"))))
    if all("#" in names or SLOT in names for names in given) and (slots := _slots(sheet, inputs, answers)):
        if not given:
            _check_not_a_pair(slots)
        sheet, task = _by_item(sheet, slots), ["HITId", SLOT]
        numbered = {name for own in slots.values() for name in own}
        inputs = [name for name in _matching(sheet, r"Input\.") if name not in numbered]
        answers = [stem for stem in slots if stem.startswith("Answer.")]
    return sheet, Export("Mechanical Turk", task, "WorkerId", dict.fromkeys(answers, ""), inputs)


def _radio_groups(sheet: Sheet, answers: list[str]) -> tuple[Sheet, list[str]]:
    """Each button is a column `name.value` of true or false. Those of one question share the name, or have one each."""
    groups: dict[str, dict[str, str]] = defaultdict(dict)
    for name in answers:
        question, _, value = name.rpartition(".")
        if question != "Answer" and {text.lower() for text in sheet[name].names} <= {"true", "false"}:
            groups[question][name] = value
    alone = [name for own in groups.values() for name in own if len(own) == 1 and sheet[name].matches("true").any()]
    for question, buttons in {**groups, "Answer.(radio)": {name: name.split(".")[-2] for name in alone}}.items():
        ticks = sum(sheet[name].matches("true") for name in buttons)
        if len(buttons) > 1 and np.all(ticks <= 1) and np.sum(ticks) > NEARLY_ALL * len(sheet.numbers):
            chosen = np.select([sheet[name].matches("true") for name in buttons], list(range(len(buttons))), -1)
            sheet = sheet.with_columns({question: Column.of(list(buttons.values()), chosen)})
            answers = [*(name for name in answers if name not in buttons), question]
    return sheet, answers


def _slots(sheet: Sheet, inputs: list[str], answers: list[str]) -> dict[str, list[str]]:
    """A HIT has several items if inputs and answers are numbered alike. `word#` stands for `word1`, `word2`, …"""
    stems: dict[str, dict[int, str]] = defaultdict(dict)
    for name in (*inputs, *answers):
        for number in re.finditer("[0-9]+", name):
            stems[f"{name[: number.start()]}#{name[number.end() :]}"][int(number[0])] = name
    shown = [set(own) for stem, own in stems.items() if stem.startswith("Input.") and len(own) > 1]
    for stem, own in sorted(stems.items(), key=lambda entry: -len(entry[1])):
        labels = [label for name in own.values() for label in sheet[name].names]
        if stem.startswith("Answer.") and set(own) in shown and len(set(labels)) < len(labels):
            return {key: [other[n] for n in sorted(own)] for key, other in stems.items() if set(other) == set(own)}
    return {}


def _check_not_a_pair(slots: dict[str, list[str]]) -> None:
    """Two inputs are as often one item, such as two sentences to compare, with two questions on it."""
    stem = next(stem for stem in slots if stem.startswith("Answer."))
    if len(slots[stem]) == 2:
        offers = {"two items a HIT": stem} | {
            f"one item a HIT, with votes in {listed([own])}": own for own in slots[stem]
        }
        raise AmbiguousTable(
            f"{listed(slots[stem])} may be one question on two items, or two questions on one.",
            {words: ["--label-column", name] for words, name in offers.items()},
        )


def _by_item(sheet: Sheet, slots: dict[str, list[str]]) -> Sheet:
    """A row for each item of each HIT."""
    size, rows = max(map(len, slots.values())), len(sheet.numbers)
    columns = {stem: Column.stacked([sheet[name] for name in own]) for stem, own in slots.items()}
    columns[SLOT] = Column.of([str(slot + 1) for slot in range(size)], np.arange(size).repeat(rows))
    note = f"Read each HIT as {size} tasks, numbered in {listed(list(slots))}."
    return sheet.at(np.tile(np.arange(rows), size)).with_columns(columns, note)


def _toloka(sheet: Sheet, layout: Layout) -> Found:
    if not ("ASSIGNMENT:worker_id" in sheet.header and (outputs := _matching(sheet, "OUTPUT:"))):
        return None
    sheet = _without(sheet, sheet["ASSIGNMENT:status"].matches("^rejected$"), "rejected answer")
    inputs, labels = _matching(sheet, "INPUT:"), {name: name.replace("OUTPUT:", "GOLDEN:", 1) for name in outputs}
    task = _matching(sheet, "ASSIGNMENT:task_id") or inputs
    return sheet, Export("Toloka", task, "ASSIGNMENT:worker_id", labels, inputs)


def _appen(sheet: Sheet, layout: Layout) -> Found:
    """A test question that accepts several answers has one on each line of its gold, and so no one truth."""
    if not {"_unit_id", "_worker_id"} <= {*sheet.header}:
        return None
    sheet = _without(sheet, sheet["_tainted"].matches("^true$"), "tainted judgment")
    for name in _matching(sheet, "gold_|.*_gold$"):
        if (several := sheet[name].matches(r"\n")).any():
            note = f"Left out the gold in {listed([name])} where it accepts several answers."
            sheet = sheet.with_columns({name: _only(sheet[name], ~several)}, note)
    names = _matching(sheet, "(?!_|orig_|.*_gold(_reason)?$)")
    labels = {name: f"{name}_gold" for name in names}
    return sheet, Export("Appen", ["_unit_id"], "_worker_id", labels, _inputs_among(sheet, names))


def _label_studio(sheet: Sheet, layout: Layout) -> Found:
    """Each question becomes a column. An annotation that is marked as ground truth is gold, and no vote."""
    if "id" not in sheet.header or not sheet["annotations"].matches(ANNOTATION).any():
        return None
    sheet = unnested(sheet, "annotations")
    sheet = _without(sheet, sheet["annotations.was_cancelled"].matches("true"), "skipped annotation")
    answers = from_records(_answers(json.loads(cell or "[]")) for cell in sheet["annotations.result"].cells())
    if len(answers.header) == 1 and (empty := sheet["annotations.result"].matches(r"^\[\]$")).any():
        cells = np.where(empty, json.dumps([NO_OPTION]), np.array(answers.columns[0].cells(), object))
        answers = answers.with_columns({answers.header[0]: Column.of(cells.tolist())})
        sheet.notes.append(_none_counted(empty))
    true, labels = sheet[GROUND_TRUTH].matches("true"), {name: f"{name} (ground truth)" for name in answers.header}
    for name, gold in labels.items():
        sheet = sheet.with_columns({name: _only(answers[name], ~true), gold: _only(answers[name], true)})
    makers = _matching(sheet, r"annotations\.completed_by")
    voter = min(makers, key=lambda name: (not name.endswith(".email"), len(name)))
    sheet = sheet.with_columns({GROUND_TRUTH: Column.repeating("", len(true))})  # emptied, as its name is that of gold
    return sheet, Export("Label Studio", ["id"], voter, labels, _matching(sheet, r"data\."))


def _answers(results: list[Any]) -> dict[str, list[Any]]:
    """The values that one annotation gave to each question."""
    answers = defaultdict(list)
    for result in results:
        if isinstance(result, dict) and "value" in result:
            answers[result.get("from_name", "result")].append(result["value"])
    return answers


def _label_studio_flat(sheet: Sheet, layout: Layout) -> Found:
    """Its CSV and JSON-MIN. In the latter, several choices are an object, which became a column of its own."""
    if not {"id", "annotator", "annotation_id", "lead_time"} <= {*sheet.header}:
        return None
    sheet = _without(sheet, ~sheet["annotation_id"].filled & ~sheet["annotator"].filled, "unannotated task")
    for name in _matching(sheet, r".*\.choices$"):
        question = name.removesuffix(".choices")
        cells = zip(sheet[question].cells(), sheet[name].cells(), strict=True)
        chosen = [f'{{"choices": {many}}}' if many else one for one, many in cells]
        sheet = sheet.with_columns({question: Column.of(chosen)})
    names = _matching(sheet, rf"(?!{LABEL_STUDIO_OWN}|.*\.choices$)")
    return sheet, Export("Label Studio", ["id"], "annotator", dict.fromkeys(names, ""), _inputs_among(sheet, names))


def _prodigy(sheet: Sheet, layout: Layout) -> Found:
    """`answer` is the button that was pressed. Where something was chosen, marked or typed, it says if that counts."""
    if not ({"_task_hash", "answer"} <= {*sheet.header} and len(sheet.numbers)):
        return None
    view, keys = sheet["_view_id"], _matching(sheet, r"(?!_|answer$|config\.|options$|flagged$)")
    regions = _matching(sheet, "(spans|audio_spans|relations)$")
    usual = [name for name in keys if sheet[name].filled.mean() > MOSTLY]
    typed = [name for name in usual if name == "user_input" or varies(sheet[name], sheet["_task_hash"].codes)]
    if "accept" in keys:
        labels = ["accept"]
    elif view.matches("manual|relations").any() or (regions and view.matches("blocks").any()):
        labels = regions[:1] or ["spans"]
    elif view.matches("text_input").any() or (typed and view.matches("blocks|html").any() and "label" not in keys):
        labels = typed or ["user_input"]
    else:
        labels = ["answer"]
    is_vote = "answer" in ([sheet.header[place] for place in layout.places("label", sheet.header)] or labels)
    sheet = _without(sheet, sheet["answer"].matches("^ignore$" if is_vote else "^(ignore|reject)$"), "skipped answer")
    if (empty := sheet["accept"].matches(r"^\[\]$")).any():
        chosen = sheet["accept"].renamed(lambda name: json.dumps([NO_OPTION]) if name == "[]" else name)
        sheet = sheet.with_columns({"accept": chosen}, _none_counted(empty))
    voter = "_annotator_id" if sheet["_annotator_id"].filled.any() else "_session_id"
    return sheet, Export("Prodigy", ["_task_hash"], voter, dict.fromkeys(labels, ""))
