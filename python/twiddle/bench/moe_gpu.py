"""Grouped products with SiLU, and dense ones, on GPUs. Tokens are of the weights' type."""

import argparse
import dataclasses
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from twiddle import moe, to_device
from twiddle._device_array import gpu_dtype
from twiddle.bench.case import Call, Case, Implementation
from twiddle.bench.moe_error import last_rows_error

SHAPES = {"moe": (128, 2048, 768), "matmul": (1, 8192, 16384)}
"""[E, K, N]: Qwen3's, and a dense one. Each is several times any GPU's cache."""
ROWS = {"moe": [1, 8, 512], "matmul": [4096]}
FORMATS = {"f32": ("float32", 2e-6), "bf16": ("bfloat16", 4e-3)}


@dataclasses.dataclass(frozen=True)
class _Problem:
    tokens: NDArray[Any]
    stored: NDArray[Any]
    """The weights as a checkpoint has them: [E, N, K]."""
    offsets: NDArray[np.int32]
    has_silu: bool

    def on(self, device: str) -> list[Any]:
        return [to_device(array, device) for array in (self.tokens, self.stored, self.offsets)]


def _twiddle(problem: _Problem, device: str, _threads: int) -> Call:
    tokens, stored, offsets = problem.on(device)
    call = partial(
        moe.grouped_gemm, tokens, stored.mT, offsets, "silu" if problem.has_silu else None
    )
    return partial(call, out=call())


def _torch(problem: _Problem, device: str, _threads: int) -> Call:
    import torch

    tokens, stored, offsets = map(torch.from_dlpack, problem.on(device))
    if not problem.has_silu:
        return partial(torch.matmul, tokens, stored[0].mT)
    functional, weights, ends = torch.nn.functional, stored.mT, offsets[1:]
    grouped_mm = getattr(functional, "grouped_mm", None) or torch._grouped_mm
    return lambda: functional.silu(grouped_mm(tokens, weights, offs=ends), inplace=True)


def _draw(shape: tuple[int, ...], dtype: str, scale: float, seed: int) -> NDArray[Any]:
    values = np.random.default_rng(seed).random(shape, np.float32)
    values -= 0.5
    values *= scale * 12**0.5
    return values.astype(gpu_dtype("dtype", dtype), copy=False)


def cases(kernel: str, options: argparse.Namespace) -> Iterator[Case]:
    if set(options.devices) == {"cpu"}:
        return
    experts, depth, width = SHAPES[kernel]
    for format, (dtype, most_error) in FORMATS.items():
        stored = _draw((experts, width, depth), dtype, depth**-0.5, options.seed)
        for rows in options.batch or ROWS[kernel]:
            tokens = _draw((experts * rows, depth), dtype, 1, options.seed + 1)
            offsets = rows * np.arange(experts + 1, dtype=np.int32)
            problem = _Problem(tokens, stored, offsets, kernel == "moe")
            peer = "torch (grouped_mm)" if problem.has_silu else "torch (cuBLAS)"
            yield Case(
                row={
                    "kernel": kernel,
                    "batch": rows,
                    "shape": tokens.shape,
                    "dtype": f"{format} [N, K]",
                },
                implementations=[
                    Implementation("twiddle", partial(_twiddle, problem)),
                    Implementation(peer, partial(_torch, problem), ("cuda",)),
                ],
                error=partial(
                    last_rows_error, tokens, stored.swapaxes(1, 2), offsets, problem.has_silu
                ),
                most_error=most_error,
                devices=("cuda", "webgpu"),
            )
