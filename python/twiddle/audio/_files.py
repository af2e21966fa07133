import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

from twiddle import _core
from twiddle._arguments import file_name, integer
from twiddle._warnings import warn_caller


def load(
    path: str | bytes | os.PathLike[Any], rate: int | None = None
) -> tuple[NDArray[np.float32], int]:
    """Reads a WAV, FLAC, Ogg or MP3 file, and returns its samples and their rate.

    The samples are mono float32 with full scale 1, never clipped. With a `rate`, they are resampled
    to it at soxr's high quality. A file that is cut short, or holds a NaN, gives a warning.
    """
    samples, rate, doubts = _core.load_audio(
        file_name(path), None if rate is None else integer("rate", rate, 1, 2**31 - 1)
    )
    warn_caller(doubts)
    return samples, rate
