"""Counts by class, which do not say who voted."""

import numpy as np
import pandas as pd
import pytest

from analysis.fusion.findings import findings
from analysis.fusion.remarks import extent
from analysis.fusion.tables import Fusion
from simulator import InputError, Layout, fit, fuse


def counts(classes):
    rng, names = np.random.default_rng(1), [f"class{number:02}" for number in range(classes)]
    truth = rng.integers(classes, size=200)
    cells = rng.multinomial(rng.integers(2, 9, 200), 0.5 / classes + 0.5 * np.eye(classes)[truth])
    tasks = pd.Index([f"t{task:03}" for task in range(200)], name="task")
    return pd.DataFrame(cells, tasks, names), pd.Series(np.array(names)[truth], tasks), Layout(count=names)


@pytest.mark.parametrize("classes", [3, 20])
def test_the_labels_are_pluralitys_and_no_voter_is_made_up(classes):
    table, _, layout = counts(classes)
    fusion = fuse(table, layout=layout)
    labels = fusion.labels.set_index("task")
    assert labels["label"].equals(labels["plurality"])
    assert [table.loc[task, label] for task, label in labels["label"].items()] == table.max(axis=1).tolist()
    assert fusion.voters.empty and list(fusion.run["rules"]) == ["plurality", "recommended"]
    assert "voter" not in extent(fusion) and "no voters to weigh" in findings(fusion)[0]


def test_gold_scores_them_and_the_folder_opens_again(tmp_path):
    table, truth, layout = counts(3)
    fusion = fuse(table, gold=truth, layout=layout, out=tmp_path)
    assert fusion.summary["error"][0] == (fusion.labels["plurality"] != truth.to_numpy()).mean()
    assert fusion.panels is fusion.correlations is None and findings(Fusion.read(tmp_path)) == findings(fusion)
    with pytest.raises(InputError, match="a scenario needs voters"):
        fit(table, layout=layout)
