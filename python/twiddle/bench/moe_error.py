from typing import Any

import numpy as np
from numpy.typing import NDArray

from twiddle.bench.case import distance


def last_rows_error(
    tokens: NDArray[Any],
    weights: NDArray[Any],
    offsets: NDArray[Any],
    has_silu: bool,
    result: NDArray[Any],
) -> float:
    """A grouped product's distance from float64, over each expert's last row."""
    rows = offsets[1:] - 1
    pairs = zip(tokens[rows], weights, strict=True)
    exact = np.array([token.astype(float) @ matrix.astype(float) for token, matrix in pairs])
    if has_silu:
        exact /= 1 + np.exp(-exact)
    return distance(result[rows], exact)
