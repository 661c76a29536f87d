"""From a TOML file to validated cells."""

from simulator.scenario.cell import BASELINE, Cell
from simulator.scenario.scenario import Cells, Point, Scenario, Source, load_scenario

__all__ = ["BASELINE", "Cell", "Cells", "Point", "Scenario", "Source", "load_scenario"]
