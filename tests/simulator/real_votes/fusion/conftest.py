import pytest

from simulator.rules.tables import ebcc


@pytest.fixture(autouse=True)
def one_short_start(monkeypatch):
    """Nearly all the time of a small table goes to ebcc's 40 starts. benchmarks/fusion.py runs with them all."""
    monkeypatch.setattr(ebcc, "MOST_STARTS", 1)
    monkeypatch.setattr(ebcc, "MOST_PASSES", 60)
