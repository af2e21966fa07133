"""Takes any library's arrays without a copy, and gives back the same kind."""

import math
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from twiddle import _core


def _instance_of(array: object, module: str, name: str) -> bool:
    """Never imports `module`: whoever holds one of its arrays already has."""
    return module in sys.modules and isinstance(array, getattr(sys.modules[module], name, ()))


def _is_torch(array: object) -> bool:
    return _instance_of(array, "torch", "Tensor")


def _is_jax(array: object) -> bool:
    return _instance_of(array, "jax", "Array")


def _share_torch(name: str, tensor: Any) -> NDArray[Any]:
    if tensor.requires_grad and sys.modules["torch"].is_grad_enabled():
        raise RuntimeError(f"{name} requires a gradient, which this kernel lacks; detach it first")
    shared: NDArray[Any] = tensor.detach().numpy()
    return shared


def read(name: str, array: Any, dtype: np.dtype[Any]) -> NDArray[Any]:
    """`array` as aligned elements of `dtype`. It is copied only if it is not that already."""
    if type(array) is not np.ndarray:
        if _is_torch(array):
            if array.dtype == sys.modules["torch"].bfloat16:  # NumPy has no such type.
                array = array.float()
            array = _share_torch(name, array.resolve_conj().resolve_neg())
        elif hasattr(array, "__dlpack__") and not hasattr(array, "__array__"):
            array = np.from_dlpack(array)
        array = np.asarray(array)
    if array.dtype != dtype or not array.flags.aligned:
        if not np.can_cast(array.dtype, dtype, "same_kind"):
            wanted = "real numbers" if dtype.kind == "f" else "numbers"
            raise TypeError(f"{name} has dtype {array.dtype}; expected {wanted}")
        array = array.astype(dtype)
    return np.asarray(array)


def writable(name: str, array: Any, dtype: np.dtype[Any]) -> NDArray[Any]:
    """The memory of `array`, which must be fit to write in place."""
    if _is_torch(array):
        tensor, array = array, _share_torch(name, array)
        sys.modules["torch"].autograd.graph.increment_version(tensor)
    if not isinstance(array, np.ndarray):
        raise TypeError(f"{name} is a {type(array).__name__}; expected a NumPy or torch array")
    if array.dtype != dtype:
        raise TypeError(f"{name} has dtype {array.dtype}; expected {dtype}")
    if not (array.flags.writeable and array.flags.aligned):
        raise ValueError(f"{name} is read-only or unaligned; expected an array to write in place")
    return array


def _empty(shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
    """Aligned to a cache line, which JAX needs in order to adopt the memory."""
    size = math.prod(shape) * dtype.itemsize
    if size > sys.maxsize:
        raise MemoryError(f"cannot allocate an array of shape {shape}")
    return np.ndarray(shape, dtype, _core.aligned_bytes(size))


def produce(
    like: Any,
    out: Any,
    shape: tuple[int, ...],
    dtype: np.dtype[Any],
    write: Callable[[NDArray[Any]], None],
) -> Any:
    """Has `write` fill `out`, or else a new array of the same library as `like`."""
    if out is not None:
        write(writable("out", out, dtype))
        return out
    result = _empty(shape, dtype)
    write(result)
    if _is_torch(like):
        return sys.modules["torch"].from_numpy(result)
    if _is_jax(like):
        return sys.modules["jax"].dlpack.from_dlpack(result)
    return result
