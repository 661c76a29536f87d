"""Sensors that observe a class several times, and the transition matrices that their decisions come to.

Validating a table loads only `group`, `keys` and `checks`. The rest needs SciPy, and loads with the first matrix.
"""

from simulator.voters.sensor.group import Sensor

__all__ = ["Sensor"]
