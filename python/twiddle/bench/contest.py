"""Checks and times every implementation of one case."""

import argparse
import contextlib
import dataclasses
import importlib
import time
from typing import Any

import numpy as np

from twiddle import _core
from twiddle.bench.case import Call, Case, Implementation
from twiddle.bench.threads import limited

OURS = "twiddle"
Row = dict[str, Any]


@dataclasses.dataclass
class _Contender:
    module: str
    row: Row
    call: Call

    def setting(self) -> contextlib.AbstractContextManager[None]:
        if self.module == OURS:
            return contextlib.nullcontext()
        return limited(self.module, self.row["threads"])

    def __call__(self, calls: int) -> float:
        call = self.call
        with self.setting():
            start = time.perf_counter()
            for _ in range(calls):
                call()
            return (time.perf_counter() - start) * 1e3


def _enter(case: Case, implementation: Implementation, row: Row) -> _Contender:
    """Plans and checks one contender, and notes the results in its row."""
    start = time.perf_counter()
    contender = _Contender(
        implementation.module, row, implementation.prepare(row["device"], row["threads"])
    )
    row["plan_ms"] = (time.perf_counter() - start) * 1e3
    with contender.setting():
        error = case.error(np.asarray(contender.call()))
    if not error <= case.most_error and implementation.name == OURS:
        raise RuntimeError(
            f"{row['kernel']} on {row['device']} is wrong: its error is {error:.2e}; "
            f"expected at most {case.most_error}"
        )
    row["max_err"] = error if np.isfinite(error) else None
    row["note"] = None if error <= case.most_error else "outside our accuracy limit"
    return contender


def run(case: Case, options: argparse.Namespace, versions: dict[str, str]) -> list[Row]:
    """One row for each implementation, device and thread count. Adds peers to `versions`."""
    rows: list[Row] = []
    contenders: list[_Contender] = []
    for implementation in case.implementations:
        named = case.row | {"implementation": implementation.name}
        try:
            module = importlib.import_module(implementation.module)
        except ImportError:
            rows.append(named | {"note": "absent"})
            continue
        versions[implementation.module] = str(getattr(module, "__version__", "unknown"))
        for device in options.devices:
            if implementation.name != OURS and device not in implementation.devices:
                continue
            for threads in options.threads:
                rows.append(named | {"device": device, "threads": threads, "iters": options.iters})
                contenders.append(_enter(case, implementation, rows[-1]))

    timings = _core.time_alternately(contenders, options.iters, options.warmup)
    ours: dict[tuple[str, int], float] = {}
    for contender, (ms, spread) in zip(contenders, timings, strict=True):
        row = contender.row
        row |= {"ms": ms, "spread": spread}
        if row["implementation"] == OURS:
            ours[row["device"], row["threads"]] = ms
        else:
            row["ratio"] = ms / ours[row["device"], row["threads"]]
    return rows
