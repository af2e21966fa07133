"""SciPy in long double, and the limits on our distance from it."""

import numpy as np
import scipy.fft

FOURIER = ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"]
TRIGONOMETRIC = ["dct", "idct", "dst", "idst"]


def limit(dtype, *lengths):
    """The documented error. Those of several axes add like random ones."""
    base = 3e-7 if np.finfo(dtype).bits == 32 else 6e-16
    return base * np.linalg.norm([1 if pow(30030, 64, n) == 0 else 2 for n in lengths])


def exact(name, x, *args, **options):
    return getattr(scipy.fft, name)(x.astype(np.result_type(x, np.longdouble)), *args, **options)
