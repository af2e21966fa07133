import sys
from typing import Any, Literal, overload

import numpy as np
from numpy.typing import NDArray

from twiddle import _core, _gpu_arrays, _host_arrays
from twiddle._arguments import device_name
from twiddle._device_array import LEGACY_STREAM, DeviceArray, dtype_of

# pip puts NVRTC and wgpu-native in packages of their own.
for _folder in sys.path:
    if _folder.endswith("-packages"):
        _core.add_package_folder(_folder)


def devices() -> list[str]:
    """The devices that work here. `twiddle info` says why any back end is missing."""
    return ["cpu", *_core.gpu_names()]


def synchronize(device: str) -> None:
    """Waits for the work on the device's default stream."""
    _core.synchronize(device_name(device))
    _gpu_arrays.release_finished()


@overload
def to_device(array: Any, device: Literal["cpu"]) -> NDArray[Any]: ...
@overload
def to_device(array: Any, device: str) -> DeviceArray: ...
def to_device(array: Any, device: str) -> DeviceArray | NDArray[Any]:
    """A dense copy of any array on `device`, to keep there between calls. "cpu" gives NumPy's."""
    _gpu_arrays.release_finished()
    if _gpu_arrays.is_on_gpu(array):
        source = _gpu_arrays.share("array", array, LEGACY_STREAM)
        dtype = dtype_of("array", source)
    else:
        values = _host_arrays.as_numpy("array", array)
        dtype = values.dtype.newbyteorder("=")
        if dtype.kind not in "biufc" or dtype.char in "gG":
            raise TypeError(f"array has dtype {dtype}; expected numbers that a GPU can hold")
        source = _core.Tensor(_host_arrays.read("array", values, np.dtype(dtype)))
    if device_name(device) in ("cpu", "cpu:0"):
        on_host = _host_arrays.empty(source.shape, dtype)
        source.copy_to(_core.Tensor(on_host))
        return on_host
    on_gpu = DeviceArray(source.shape, dtype, device_name(device))
    source.copy_to(_core.Tensor(on_gpu._capsule()))
    return on_gpu
