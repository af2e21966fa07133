"""Runs a kernel on any library's arrays, and gives back the same kind."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from twiddle import _core, _gpu_arrays, _host_arrays

Shape = tuple[int, ...]


def apply(
    kernel: Callable[[_core.Tensor, _core.Tensor, int], None],
    name: str,
    array: Any,
    dtype: np.dtype[Any],
    out: Any,
    out_dtype: np.dtype[Any],
    out_shape: Callable[[Shape], Shape],
) -> Any:
    """Calls `kernel(source, target, stream)`, with `out` or else a new array as the target."""
    from_gpu = _gpu_arrays.is_on_gpu(array)
    to_gpu = from_gpu if out is None else _gpu_arrays.is_on_gpu(out)
    stream = 0
    if from_gpu or to_gpu:
        stream = _gpu_arrays.stream_for(out if to_gpu and out is not None else array)

    if from_gpu:
        source = _gpu_arrays.share(name, _gpu_arrays.converted(name, array, dtype), stream)
        _gpu_arrays.require_dtype(name, source, dtype)
    else:
        source = _core.Tensor(_host_arrays.read(name, array, dtype))
    shape = out_shape(source.shape)

    if to_gpu:
        result = (
            _gpu_arrays.empty_like(array, source.device, shape, out_dtype) if out is None else out
        )
        target = _gpu_arrays.share("out", result, stream, to_write=True)
    else:
        result = (
            _host_arrays.empty(shape, out_dtype)
            if out is None
            else _host_arrays.writable("out", out)
        )
        if result.dtype != out_dtype:
            raise TypeError(f"out has dtype {result.dtype}; expected {out_dtype}")
        target = _core.Tensor(result)
    if to_gpu:
        _gpu_arrays.require_dtype("out", target, out_dtype)

    kernel(source, target, stream)

    if from_gpu:
        _gpu_arrays.protect_while_read(array, source, stream)
    if out is not None:
        return out
    return _gpu_arrays.like(array, result) if to_gpu else _host_arrays.like(array, result)


def host_input(name: str, array: Any, dtype: np.dtype[Any]) -> _core.Tensor:
    if _gpu_arrays.is_on_gpu(array):
        raise TypeError(f"{name} is on a GPU; expected a host array")
    return _core.Tensor(_host_arrays.read(name, array, dtype))


def host_output(out: Any, shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
    if out is None:
        return _host_arrays.empty(shape, dtype)
    if _gpu_arrays.is_on_gpu(out):
        raise TypeError("out is on a GPU; expected a host array")
    result = _host_arrays.writable("out", out)
    if result.dtype != dtype:
        raise TypeError(f"out has dtype {result.dtype}; expected {dtype}")
    return result
