"""Learned and pruned butterflies: a network that starts as the FFT, and compiles to one kernel."""

from twiddle.learned._compiled import Compiled
from twiddle.learned._model import Correction, Model, load
from twiddle.learned._search import distill, fit

__all__ = ["Compiled", "Correction", "Model", "distill", "fit", "load"]

for _name in __all__:
    globals()[_name].__module__ = __name__  # So that a pickle names no private module.
