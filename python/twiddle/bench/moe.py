"""Grouped products with SiLU, and dense ones, on packed weights and on the CPU."""

import argparse
import dataclasses
import itertools
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from twiddle import _core, moe
from twiddle.bench import moe_gpu
from twiddle.bench.case import Call, Case, Implementation
from twiddle.bench.moe_error import last_rows_error
from twiddle.moe._gemm import Activation
from twiddle.moe._packed import Format


class _Weights:
    def __init__(self, shape: tuple[int, int, int], format: Format, seed: int) -> None:
        self.shape, self.format, self.seed = shape, format, seed
        self.drawn = np.random.default_rng(seed).standard_normal(shape, np.float32)
        self.drawn *= shape[1] ** -0.5
        self.packed = moe.pack(self.drawn, format)
        self.values = self.packed.dequantize()


@dataclasses.dataclass(frozen=True)
class _Problem:
    tokens: NDArray[np.float32]
    weights: _Weights
    offsets: NDArray[np.int32]
    has_silu: bool


def _twiddle(problem: _Problem, _device: str, threads: int) -> Call:
    packed = moe.pack(problem.weights.drawn, problem.weights.format, threads=threads)
    activation: Activation = "silu" if problem.has_silu else None
    return partial(
        moe.grouped_gemm, problem.tokens, packed, problem.offsets, activation, threads=threads
    )


def _torch(problem: _Problem, _device: str, _threads: int, *, is_transposed: bool) -> Call:
    import torch

    dtype = torch.bfloat16 if problem.weights.format == "bf16" else torch.float32
    tokens, weights = (
        torch.from_numpy(x).to(dtype) for x in (problem.tokens, problem.weights.values)
    )
    if is_transposed:
        weights = weights.mT.contiguous().mT
    ends = torch.from_numpy(problem.offsets[1:])

    def call() -> Any:
        y = torch.nn.functional.grouped_mm(tokens, weights, offs=ends)
        return torch.nn.functional.silu(y, inplace=True) if problem.has_silu else y

    return call


def _openblas(problem: _Problem, _device: str, _threads: int) -> Call:
    weights = problem.weights.values
    y = np.empty((len(problem.tokens), weights.shape[2]), np.float32)
    rows = list(itertools.starmap(slice, itertools.pairwise(problem.offsets)))

    def call() -> Any:
        for some, matrix in zip(rows, weights, strict=True):
            part = np.matmul(problem.tokens[some], matrix, out=y[some])
            if problem.has_silu:
                part /= 1 + np.exp(-part)
        return y

    return call


def _ggml(problem: _Problem, _device: str, threads: int, *, repack: bool) -> Call:
    from twiddle.bench.ggml import ExpertProduct

    ids = np.repeat(np.arange(len(problem.offsets) - 1, dtype=np.int32), np.diff(problem.offsets))
    return ExpertProduct(problem.weights.packed, problem.tokens, ids, threads, repack=repack)


def _case(kernel: str, weights: _Weights, counts: list[int], batch: int | None) -> Case:
    shape = sum(counts), weights.shape[1]
    tokens = np.random.default_rng(weights.seed + 1).standard_normal(shape, np.float32)
    if weights.format == "bf16":  # So that the peers, which round them, get the same values.
        tokens = moe.pack(tokens, "bf16").dequantize()
    problem = _Problem(tokens, weights, np.cumsum([0, *counts], dtype=np.int32), kernel == "moe")
    is_float = weights.format in ("f32", "bf16")
    implementations = [Implementation("twiddle", partial(_twiddle, problem))]
    if is_float:
        implementations.append(
            Implementation("torch [N, K]", partial(_torch, problem, is_transposed=True))
        )
    if weights.format == "f32":  # In bfloat16, torch can be ten times slower this way round.
        implementations += [
            Implementation("torch [K, N]", partial(_torch, problem, is_transposed=False)),
            Implementation("numpy (OpenBLAS)", partial(_openblas, problem)),
        ]
    if kernel == "moe":
        implementations.append(
            Implementation("llama_cpp (ggml)", partial(_ggml, problem, repack=False))
        )
        if not is_float:
            repacked = partial(_ggml, problem, repack=True)
            implementations.append(Implementation("llama_cpp (ggml, repacked)", repacked))
    return Case(
        row={"kernel": kernel, "batch": batch, "shape": shape, "dtype": f"{weights.format} packed"},
        implementations=implementations,
        error=partial(last_rows_error, tokens, weights.values, problem.offsets, problem.has_silu),
        most_error=2e-6 if is_float else 1e-2,
        devices=("cpu",),
    )


def moe_cases(options: argparse.Namespace) -> Iterator[Case]:
    formats: list[Format] = ["f32", "bf16", "q8_0", "q4_0"]
    yield from moe_gpu.cases("moe", options)
    for format in formats if "cpu" in options.devices else []:
        weights = _Weights((32, 2048, 768), format, options.seed)
        for rows in options.batch or [1, 4, 32, 128]:
            yield _case("moe", weights, [rows] * 32, rows)
        if not options.batch:
            yield _case("moe", weights, _core.skewed_rows(), None)


def matmul_cases(options: argparse.Namespace) -> Iterator[Case]:
    formats: list[Format] = ["f32", "bf16"]
    yield from moe_gpu.cases("matmul", options)
    for format in formats if "cpu" in options.devices else []:
        weights = _Weights((1, 4096, 4096), format, options.seed)
        for rows in options.batch or [256]:
            yield _case("matmul", weights, [rows], rows)
