"""Fused compute kernels."""

from twiddle import _core, audio, distributed, energy, fft, learned, moe, spectral
from twiddle._device_array import DeviceArray
from twiddle._devices import devices, release_memory, synchronize, to_device
from twiddle._placement import get_objective, set_objective
from twiddle._threads import get_threads, set_threads
from twiddle._warnings import TwiddleWarning

__version__: str = _core.version()
__all__ = [
    "DeviceArray",
    "TwiddleWarning",
    "__version__",
    "audio",
    "devices",
    "distributed",
    "energy",
    "fft",
    "get_objective",
    "get_threads",
    "learned",
    "moe",
    "release_memory",
    "set_objective",
    "set_threads",
    "spectral",
    "synchronize",
    "to_device",
]
