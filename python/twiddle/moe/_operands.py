"""Any library's arrays as the expert kernels take them: NumPy's, with bfloat16 as uint16."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from twiddle import _gpu_arrays, _host_arrays
from twiddle._libraries import detached, is_jax, is_torch

BFLOAT16 = np.dtype(np.uint16)
FLOAT32 = np.dtype(np.float32)
INT32 = np.dtype(np.int32)
_NAMES = {"f": "float32", "e": "float16", "H": "bfloat16"}


def _is_torch_bfloat16(array: Any) -> bool:
    return is_torch(array) and array.dtype == sys.modules["torch"].bfloat16


def _is_ml_bfloat16(dtype: np.dtype[Any]) -> bool:
    """The type from ml_dtypes, which JAX uses."""
    return dtype.type.__name__ == "bfloat16"


def _bits_of(name: str, tensor: Any, *, to_write: bool) -> Any:
    return detached(name, tensor, to_write=to_write).view(sys.modules["torch"].uint16)


def _require_host(name: str, array: Any) -> None:
    if _gpu_arrays.is_on_gpu(array):
        raise TypeError(f"{name} is on a GPU; expected a host array for the expert kernels")


def floats(name: str, array: Any) -> NDArray[Any]:
    """The three types of the kernels are not copied. Other real numbers become float32."""
    _require_host(name, array)
    if _is_torch_bfloat16(array):
        return _host_arrays.read(name, _bits_of(name, array, to_write=False), BFLOAT16)
    values = _host_arrays.as_numpy(name, array)
    if _is_ml_bfloat16(values.dtype):
        return _host_arrays.read(name, values.view(BFLOAT16), BFLOAT16)
    is_half = values.dtype.char == "e"
    return _host_arrays.read(name, values, np.dtype(np.float16) if is_half else FLOAT32)


def integers(name: str, array: Any) -> NDArray[Any]:
    _require_host(name, array)
    values = _host_arrays.as_numpy(name, array)
    if values.dtype.kind not in "iu" and values.size:
        raise TypeError(f"{name} has dtype {values.dtype}; expected integers")
    dtype = INT32 if values.dtype == INT32 else np.dtype(np.int64)
    return _host_arrays.read(name, values.astype(dtype, copy=False), dtype)


def target(out: Any, shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
    """The memory of `out`, or else a new array."""
    if out is None:
        return _host_arrays.empty(shape, dtype)
    _require_host("out", out)
    if _is_torch_bfloat16(out):
        values = _host_arrays.writable("out", _bits_of("out", out, to_write=True))
        given = "bfloat16"
    else:
        values = _host_arrays.writable("out", out)
        given = str(values.dtype)
    if given != _NAMES[dtype.char]:
        raise TypeError(f"out has dtype {given}; expected {_NAMES[dtype.char]}")
    return values.view(dtype)


def like(model: Any, result: NDArray[Any]) -> Any:
    """`result` as an array of `model`'s library. If it is bfloat16, then so is `model`."""
    if result.dtype != BFLOAT16:
        return _host_arrays.like(model, result)
    if is_jax(model):
        return sys.modules["jax"].device_put(result.view(model.dtype), model.sharding)
    return _host_arrays.like(model, result).view(model.dtype)
