"""What the functions on signals share: their input, their window and their kept plans."""

import functools
import importlib
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np

from twiddle import _core, _gpu_arrays, _host_arrays, _placement
from twiddle._arguments import device_name
from twiddle._arrays import Operands
from twiddle._device_array import type_name

Window = str | tuple[Any, ...] | float | Callable[[int], Any] | Any
_Plan = TypeVar("_Plan")

_LONGEST_KEPT = 2**16
_BYTES_PER_WEIGHT = 64  # On its way to a plan, as an array, as bytes and as a list.
_COSINE_TERMS = {
    "hann": (0.5, 0.5),
    "hamming": (0.54, 0.46),
    "blackman": (0.42, 0.5, 0.08),
    "boxcar": (1.0,),
    "ones": (1.0,),
}


class Signal(NamedTuple):
    tensor: _core.Tensor
    is_double: bool
    is_complex: bool


def read(
    operands: Operands,
    name: str,
    array: Any,
    *,
    is_double: bool | None = None,
    is_complex: bool | None = None,
) -> Signal:
    """`array` as floats. By default they are the narrowest that hold its own type."""
    if _gpu_arrays.is_on_gpu(array):
        given_name = type_name(operands.share(name, array))
        given = np.dtype({"bfloat16": "float32", "complex32": "F"}.get(given_name, given_name))
    else:
        array = _host_arrays.as_numpy(name, array)
        given = array.dtype
    if is_double is None:
        is_double = not np.can_cast(given, np.complex64)
    if is_complex is None:
        is_complex = given.kind == "c"
    tensor = operands.read(name, array, float_type(is_double, is_complex=is_complex))
    return Signal(tensor, is_double, is_complex)


def doubts_about_channels(name: str, shape: tuple[int, ...]) -> list[str]:
    """Sound files are read as [samples, channels], which passes for a batch of tiny clips."""
    is_doubtful = len(shape) == 2 and 0 < 32 * shape[1] <= min(shape[0], 256)
    return [f"{name} has shape {shape}; if its columns are channels, mix them"] * is_doubtful


def float_type(is_double: bool, *, is_complex: bool = False) -> np.dtype[Any]:
    return np.dtype(("FD" if is_complex else "fd")[is_double])


def device_for(device: str | None, signal: Signal) -> str:
    return signal.tensor.device if device is None else _placement.checked(device_name(device))


def is_named(window: Window) -> bool:
    """Whether it takes any length, and is not an array of weights."""
    return callable(window) or isinstance(window, str | tuple) or np.isscalar(window)


def weights(window: Window, length: int) -> bytes:
    """As doubles, in a form that can key a plan. Names are those of `scipy.signal.get_window`."""
    if isinstance(window, str) and length <= _LONGEST_KEPT:
        return _kept_weights(window, length)
    return _weights(window, length)


def _weights(window: Window, length: int) -> bytes:
    _core.require_memory(_BYTES_PER_WEIGHT * length, "the window")
    if isinstance(window, str) and (terms := _COSINE_TERMS.get(window.removesuffix("_periodic"))):
        angles = np.pi * (2 * np.arange(length) / length - 1 if length > 1 else np.zeros(1))
        window = sum(term * np.cos(k * angles) for k, term in enumerate(terms))
    elif callable(window):
        window = window(length)
    elif is_named(window):
        try:
            signal = importlib.import_module("scipy.signal")
        except ImportError:
            raise ValueError(
                f"window is {window!r}, which needs SciPy; without it, expected an array or "
                f"one of: {', '.join(_COSINE_TERMS)}"
            ) from None
        window = signal.get_window(window, length)
    values = _host_arrays.read("window", window, np.dtype(float))
    if values.shape != (length,):
        raise ValueError(f"window has shape {values.shape}; expected ({length},)")
    return values.tobytes()


_kept_weights = functools.lru_cache(maxsize=16)(_weights)


def _make_plan(kind: Callable[..., Any], _edition: object, *arguments: Any) -> Any:
    return kind(*(np.frombuffer(x).tolist() if isinstance(x, bytes) else x for x in arguments))


_kept_plan = functools.lru_cache(maxsize=16)(_make_plan)


def plan_for(kind: Callable[..., _Plan], n_fft: int, *arguments: Any) -> _Plan:
    """The latest few are kept, unless their frames are long."""
    is_automatic = any(isinstance(x, str) and _placement.is_automatic(x) for x in arguments)
    make = _kept_plan if n_fft <= _LONGEST_KEPT else _make_plan
    plan: _Plan = make(kind, _placement.edition() if is_automatic else None, *arguments)
    return plan
