"""Measured seconds and joules. A figure is a measurement, or it is None with a reason."""

from twiddle.energy._calibration import calibrate, calibration, calibration_path
from twiddle.energy._ledger import Entry, Ledger, Totals
from twiddle.energy._meter import Meter, Reading, meters

__all__ = [
    "Entry",
    "Ledger",
    "Meter",
    "Reading",
    "Totals",
    "calibrate",
    "calibration",
    "calibration_path",
    "meters",
]
