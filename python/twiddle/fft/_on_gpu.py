"""The transform functions on a GPU's arrays."""

from typing import Any

import numpy as np

from twiddle import _core, _gpu_arrays
from twiddle._arrays import Operands
from twiddle._device_array import DeviceArray, type_name
from twiddle.fft._cache import call_for
from twiddle.fft._call import (
    COMPLEX,
    COSINE,
    SINE,
    Described,
    Norm,
    Shape,
    Transform,
    as_integers,
    is_identity,
    norm_code,
    working_dtype,
)


def _read(operands: Operands, x: Any) -> tuple[_core.Tensor, np.dtype[Any]]:
    if not _gpu_arrays.is_on_gpu(x):
        raise TypeError("out is on a GPU, but x is not; move x there, or use a twiddle.fft.Plan")
    source = operands.share("x", x)
    given = type_name(source)
    dtype = working_dtype({"bfloat16": "float32", "complex32": "complex64"}.get(given, given))
    if given != dtype.name and isinstance(x, DeviceArray):
        raise TypeError(f"x has dtype {given}; expected single or double precision")
    return source if given == dtype.name else operands.read("x", x, dtype), dtype


def run(
    transform: Transform, x: Any, lengths: Shape | None, axes: Shape | None, norm: Norm, out: Any
) -> Any:
    if out is not None and not _gpu_arrays.is_on_gpu(out):
        raise TypeError("x is on a GPU, but out is not; expected both on one device")
    operands = Operands(out, x)
    source, dtype = _read(operands, x)
    real_bytes, stream = np.finfo(dtype).bits // 8, operands.stream
    if is_identity(transform, source.shape, lengths, axes):
        norm_code(norm)
        result = operands.write(out, x, source.shape, dtype)
        _check_out(result.tensor, source.shape, source.device)
        _core.fit_on_device(source, result.tensor, real_bytes, False, stream)
        return operands.finish(result)[0]

    call = call_for(transform, Described(source.shape, dtype), lengths, axes, norm, source.device)
    _gpu_arrays.keep_if_captured(call.plan, x if out is None else out)
    in_parts = transform.kind in (COSINE, SINE) and dtype.kind == "c"
    in_dtype, out_dtype = (dtype, dtype) if in_parts else (call.in_dtype, call.out_dtype)
    result = operands.write(out, x, call.out_shape, out_dtype)
    target = result.tensor
    _check_out(target, call.out_shape, source.device)

    conjugates = transform.hermitian and not transform.forward
    collides = out is not None and source.collides_with(target)
    if conjugates or collides or (source.shape, dtype) != (call.in_shape, in_dtype):
        is_new = transform.kind == COMPLEX and out is None
        fitted = (
            target
            if is_new
            else _core.Tensor.temporary(call.in_shape, in_dtype.itemsize, source.device, stream)
        )
        _core.fit_on_device(source, fitted, real_bytes, conjugates, stream)
        source = fitted
    pairs = [(source.part(i), target.part(i)) for i in (0, 1)] if in_parts else [(source, target)]
    for pair in pairs:
        call.plan.run(transform.forward, 0, *pair, stream)
    if transform.hermitian and transform.forward:
        _core.fit_on_device(target, target, real_bytes, True, stream)
    return operands.finish(result)[0]


def shift(x: Any, axes: Any, *, inverse: bool) -> Any:
    """`fftshift`, or its inverse."""
    operands = Operands(x)
    source = operands.share("x", x)
    shifts = [0] * len(source.shape)
    for axis in range(len(shifts)) if axes is None else as_integers("axes", axes) or ():
        if not -len(shifts) <= axis < len(shifts):
            raise np.exceptions.AxisError(axis, len(shifts))
        shifts[axis] += source.shape[axis] // 2 * (-1 if inverse else 1)
    result = operands.write_on_gpu(None, x, source.shape, type_name(source))
    _core.roll_on_device(source, result.tensor, shifts, operands.stream)
    return operands.finish(result)[0]


def _check_out(target: _core.Tensor, shape: Shape, device: str) -> None:
    if target.shape != shape:
        raise ValueError(f"out has shape {target.shape}; expected {shape}")
    if target.device != device:
        raise ValueError(f"out is on {target.device}; expected {device}, as x is")
