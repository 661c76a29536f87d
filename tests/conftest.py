import os
from types import SimpleNamespace

import pytest

import simulator
from simulator import RULE_KINDS, VOTER_KINDS
from simulator.cli import main
from simulator.runner.local import ONE_THREAD

os.environ.update(ONE_THREAD)  # for the processes that run the tests: the cores are taken, and idle BLAS threads spin


@pytest.fixture
def cli(capsys, monkeypatch, tmp_path):
    """The command line, run in this process with an empty folder as the working one."""
    monkeypatch.chdir(tmp_path)

    def call(*words):
        with pytest.raises(SystemExit) as ending:
            main([str(word) for word in words])
        printed = capsys.readouterr()
        return SimpleNamespace(status=ending.value.code, out=printed.out, err=printed.err)

    return call


@pytest.fixture
def run(tmp_path):
    """A run's tables, from a scenario and its overrides."""
    return lambda source, **overrides: simulator.run(source, out=tmp_path, overrides=overrides, workers=1, report=False)


@pytest.fixture(autouse=True)
def forget_plugins(monkeypatch):
    for registry in (RULE_KINDS, VOTER_KINDS):
        monkeypatch.setattr(registry, "kinds", dict(registry.kinds))
        monkeypatch.setattr(registry, "sources", dict(registry.sources))
