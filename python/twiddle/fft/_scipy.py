"""A back end for `scipy.fft.set_backend`."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from twiddle import _gpu_arrays
from twiddle.fft import _fourier, _trigonometric
from twiddle.fft._call import MOST_AXES, LongDoubleError


class _Backend:
    """Serves every Fourier, cosine and sine transform.

    It leaves long double, the Hankel transforms and `plan=` to SciPy.
    """

    __ua_domain__ = "numpy.scipy.fft"

    def __ua_function__(
        self, method: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Any:
        name = method.__name__
        function = getattr(_fourier, name, None) or getattr(_trigonometric, name, None)
        kwargs = dict(kwargs)
        if function is None or kwargs.pop("plan", None) is not None:
            return NotImplemented
        x, *rest = args or [kwargs.pop("x")]
        x = x if _gpu_arrays.is_on_gpu(x) else np.asarray(x)
        if x.ndim > MOST_AXES:
            return NotImplemented
        # `scipy.fft.set_workers` applies, once it asks for more than SciPy's own default of one.
        workers = sys.modules["scipy.fft"].get_workers()
        if workers > 1 and len(rest) < (6 if hasattr(_trigonometric, name) else 5):
            kwargs["workers"] = workers if kwargs.get("workers") is None else kwargs["workers"]
        try:
            return function(x, *rest, **kwargs)
        except LongDoubleError:
            return NotImplemented

    def __repr__(self) -> str:
        return "twiddle.fft.scipy_backend"


scipy_backend = _Backend()
