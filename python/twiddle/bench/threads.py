"""Holds a peer to the same number of threads as we get."""

import contextlib
import os
import sys
import time
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any


@contextlib.contextmanager
def _pinned(count: int) -> Iterator[None]:
    """Confines every thread of the process to `count` CPUs."""
    allowed = os.sched_getaffinity(0)

    def pin(cpus: set[int]) -> None:
        for task in Path("/proc/self/task").iterdir():
            with contextlib.suppress(ProcessLookupError):
                os.sched_setaffinity(int(task.name), cpus)

    pin(set(sorted(allowed)[:count]))
    try:
        yield
    finally:
        pin(allowed)


@cache
def _pools(_peer: str) -> Any:
    """The BLAS and OpenMP pools that are loaded by the time this peer first runs."""
    try:
        import threadpoolctl
    except ImportError:
        return None
    return threadpoolctl.ThreadpoolController()


@contextlib.contextmanager
def limited(peer: str, count: int) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        if peer == "torch":
            sys.modules["torch"].set_num_threads(count)
        elif peer != "jax" and _pools(peer):
            stack.enter_context(_pools(peer).limit(limits=count))
        elif sys.platform == "linux":  # JAX has no setting for this.
            stack.enter_context(_pinned(count))
        yield
    if count > 1:
        time.sleep(0.12)  # Idle OpenMP and OpenBLAS workers spin, and would slow whoever is next.
