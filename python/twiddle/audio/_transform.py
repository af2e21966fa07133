"""`transform=`: a compiled model in the place of the FFT."""

from typing import Any

from twiddle import _core

Transform = Any
"""A `twiddle.learned.Compiled`, or None for the FFT."""


def native_transform(transform: Transform) -> _core.Compiled | None:
    native = getattr(transform, "_plan", None)
    if transform is None or isinstance(native, _core.Compiled):
        return native
    raise TypeError(f"transform is {transform!r}; expected the result of a model's compile()")
