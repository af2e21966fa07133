"""What a kernel supplies to join the benchmark."""

import argparse
import dataclasses
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Call = Callable[[], Any]
CPU_AND_CUDA = ("cpu", "cuda")


@dataclasses.dataclass(frozen=True)
class Implementation:
    name: str
    """Ours is "twiddle". A peer's starts with the module that it needs."""
    prepare: Callable[[str, int], Call]
    """Plans for a device and a thread count, puts the data there, and returns the call to time."""
    devices: tuple[str, ...] = ("cpu",)
    error: Callable[[NDArray[Any]], float] | None = None
    """In place of the case's, if it is meant to give another result."""

    @property
    def module(self) -> str:
        return self.name.split()[0]


@dataclasses.dataclass(frozen=True)
class Case:
    """One kernel at one size."""

    row: dict[str, Any]
    """The fields that describe the case, from `kernel` to `dtype`."""
    implementations: list[Implementation]
    error: Callable[[NDArray[Any]], float]
    """A result's distance from float64."""
    most_error: float
    devices: tuple[str, ...] = ("cpu", "cuda", "webgpu")
    """Those on which the case means anything."""

    @staticmethod
    def absent(row: dict[str, Any], modules: list[str]) -> "Case":
        """A case that cannot be set up without these, which the report lists as absent."""
        unreachable: Any = None
        return Case(row, [Implementation(name, unreachable) for name in modules], unreachable, 0)


Cases = Callable[[argparse.Namespace], Iterator[Case]]


def distance(actual: NDArray[Any], expected: NDArray[Any]) -> float:
    """The relative L2 error."""
    return float(np.linalg.norm(actual - expected) / np.linalg.norm(expected))


def jitted(function: Callable[[Any], Any], array: NDArray[Any], device: str) -> Call:
    """Compiled by JAX, for an array that is already on the device."""
    import jax

    there = jax.device_put(array, jax.devices(device.partition(":")[0])[0])
    compiled = jax.jit(function).lower(there).compile()
    return lambda: compiled(there).block_until_ready()
