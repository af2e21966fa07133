import sys
from typing import Any, Literal, overload

from numpy.typing import NDArray

from twiddle import _adapter, _core, _host
from twiddle._adapter.library import LEGACY_STREAM
from twiddle._arguments import device_name
from twiddle._device_array import DeviceArray, gpu_dtype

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
    _adapter.release_finished()


def release_memory(device: str) -> None:
    """Waits for a GPU, and gives back the memory that twiddle keeps there but is not using."""
    synchronize(device)
    _core.release_memory(device_name(device))


@overload
def to_device(array: Any, device: Literal["cpu"]) -> NDArray[Any]: ...
@overload
def to_device(array: Any, device: str) -> DeviceArray: ...
def to_device(array: Any, device: str) -> DeviceArray | NDArray[Any]:
    """A dense copy of an array, to keep on a device between calls.

    Args:
        array: Of any library, on any device.
        device: A GPU gives a `DeviceArray`, and "cpu" NumPy's array.
    """
    _adapter.release_finished()
    library = _adapter.library_of(array)
    if library.is_on_gpu(array):
        source = library.share("array", array, LEGACY_STREAM)
    elif str(getattr(array, "dtype", "")).endswith("bfloat16"):
        source = library.read("array", array, ["bfloat16"])
    else:
        values = library.as_numpy("array", array)
        native = gpu_dtype("the array's dtype", values.dtype.newbyteorder("="))
        source = _host.tensor_of(_host.converted("array", values, native))
    dtype = gpu_dtype("the array's dtype", source.dtype)
    name = device_name(device, array)
    if name in ("cpu", "cpu:0"):
        result = _host.empty(source.shape, dtype)
        source.copy_to(_host.tensor_of(result))
        return result
    on_gpu = DeviceArray(source.shape, dtype, name)
    source.copy_to(_core.Tensor(on_gpu._capsule()))
    return on_gpu
