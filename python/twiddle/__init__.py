"""Fused compute kernels."""

from twiddle import _core, audio
from twiddle._threads import get_threads, set_threads
from twiddle._warnings import TwiddleWarning

__version__: str = _core.version()
__all__ = ["TwiddleWarning", "__version__", "audio", "get_threads", "set_threads"]
