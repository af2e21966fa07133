"""Arrays that twiddle keeps on a GPU."""

from __future__ import annotations

import math
import sys
from collections.abc import Iterable
from typing import Any, NoReturn

import numpy as np
from numpy.typing import DTypeLike, NDArray

from twiddle import _core, _host_arrays
from twiddle._arguments import device_name, integers

# DLPack's numbers.
CUDA_DEVICE_TYPES = (2, 13)
LEGACY_STREAM, NO_STREAM = 1, -1
_TYPE_CODES = {"i": 0, "u": 1, "f": 2, "c": 5, "b": 6}


def dtype_of(name: str, tensor: _core.Tensor) -> np.dtype[Any]:
    code, bits = tensor.element
    for kind, known in _TYPE_CODES.items():
        if code == known:
            return np.dtype(f"{kind}{bits // 8}")
    raise TypeError(f"{name} has a type that NumPy lacks; expected float32 or another that it has")


class DeviceArray:
    """A dense array on a GPU, from `twiddle.to_device` or from a plan that was given one.

    Work on it is queued on the device's default stream. On CUDA, other libraries can adopt it
    without a copy through their `from_dlpack`.
    """

    def __init__(self, shape: int | Iterable[int], dtype: DTypeLike, device: str) -> None:
        """Uninitialised."""
        self._shape, self._dtype = integers("shape", shape, 0), np.dtype(dtype)
        if (
            self._dtype.kind not in _TYPE_CODES
            or self._dtype.char in "gG"
            or not self._dtype.isnative
        ):
            raise TypeError(f"dtype is {self._dtype}; expected numbers that a GPU can hold")
        size = math.prod(self._shape) * self._dtype.itemsize
        if size > sys.maxsize:
            raise MemoryError(f"cannot allocate an array of shape {self._shape}")
        self._buffer = _core.Buffer(size, device_name(device))
        if self.device == "cpu":
            raise ValueError("device is 'cpu'; expected a GPU")

    def __len__(self) -> int:
        if not self._shape:
            raise TypeError("the array has no axes, and so no length")
        return self._shape[0]

    @property
    def shape(self) -> tuple[int, ...]:
        return self._shape

    @property
    def ndim(self) -> int:
        return len(self._shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._dtype

    @property
    def device(self) -> str:
        return self._buffer.device

    def numpy(self) -> NDArray[Any]:
        """A copy on the host, once the work queued on the array is done."""
        result = _host_arrays.empty(self._shape, self._dtype)
        _core.Tensor(self._capsule()).copy_to(_core.Tensor(result))
        return result

    def _capsule(self) -> object:
        code = _TYPE_CODES[self._dtype.kind]
        return self._buffer.dlpack(self._shape, code, 8 * self._dtype.itemsize)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._buffer.dlpack_device

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        here = self.__dlpack_device__()
        if here[0] not in CUDA_DEVICE_TYPES or copy or dl_device not in (None, here):
            raise BufferError(f"an array on {self.device} cannot be shared so; use .numpy()")
        if stream is not None and stream > LEGACY_STREAM:
            _core.Event.record(self.device, LEGACY_STREAM).precede(stream)
        return self._capsule()

    def __array__(self, *_: object, **__: object) -> NoReturn:
        raise TypeError(f"the array is on {self.device}; use .numpy() to copy it to the host")

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"the array is on {self.device}; pickle its .numpy()")

    def __repr__(self) -> str:
        return f"DeviceArray(shape={self._shape}, dtype={self._dtype}, device={self.device!r})"
