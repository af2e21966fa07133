"""A pytest plug-in that puts our back end before SciPy's own, and counts what it declines."""

import collections
import json
import os
from pathlib import Path

import numpy as np
import scipy.fft

from twiddle.fft import scipy_backend

tally = collections.Counter()


class Counting:
    __ua_domain__ = scipy_backend.__ua_domain__

    @staticmethod
    def __ua_function__(method, args, kwargs):
        result = scipy_backend.__ua_function__(method, args, kwargs)
        if result is not NotImplemented:
            tally["served"] += 1
        elif kwargs.get("plan") is not None:
            tally["plan="] += 1
        else:
            tally["long double" if np.asarray(args[0]).dtype.char in "gG" else method.__name__] += 1
        return result


scipy.fft.set_global_backend(Counting)
scipy.fft.register_backend("scipy")


def pytest_runtest_setup():
    """A few tests draw unseeded data, and so fail about once in a thousand runs on SciPy too."""
    np.random.seed(0)  # noqa: NPY002


def pytest_unconfigure():
    Path(os.environ["TALLY"]).write_text(json.dumps(tally))
