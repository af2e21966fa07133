import dataclasses
from collections.abc import Iterable

from twiddle._arguments import device_name

Devices = str | Iterable[str] | None


@dataclasses.dataclass(kw_only=True)
class Figure:
    """It has either `joules` and a `grade`, or a `refusal` and its `reason`."""

    joules: float | None = None
    grade: str | None = None
    """"counter", "sampled" from readings of power, or "priced" from a calibration."""
    source: str | None = None
    scope: str | None = None
    """What it covers, such as "package+dram" or "package+gpu"."""
    method: str | None = None
    refusal: str | None = None
    reason: str | None = None


def device_names(devices: Devices) -> list[str]:
    """From a name, a list such as "cpu,cuda", or several names. None gives none."""
    if devices is None:
        return []
    if isinstance(devices, str | bytes) or not isinstance(devices, Iterable):
        devices = [devices]
    names = [name for each in devices for name in device_name(each).split(",")]
    if not names:
        raise ValueError("devices is empty; expected at least one, or None")
    return names
