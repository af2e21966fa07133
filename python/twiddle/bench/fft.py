"""Batched one-dimensional transforms, complex and real, in both directions."""

import argparse
import dataclasses
import importlib
import itertools
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

import twiddle
from twiddle.bench.case import Call, Case, Implementation

CHECKED_ROWS = 64


@dataclasses.dataclass(frozen=True)
class _Problem:
    signals: NDArray[Any]
    source: NDArray[Any]
    """The signals again, or for the inverse their spectra."""
    forward: bool

    @property
    def is_real(self) -> bool:
        return self.signals.dtype.kind == "f"

    def bind(self, module: Any, source: Any, **options: Any) -> Call:
        """The right one of a NumPy-like module's `fft`, `ifft`, `rfft` and `irfft`."""
        name = ("" if self.forward else "i") + ("r" if self.is_real else "") + "fft"
        return partial(getattr(module, name), source, n=self.signals.shape[-1], **options)


def _twiddle(problem: _Problem, device: str, threads: int) -> Call:
    plan = twiddle.fft.Plan(
        problem.signals.shape, problem.signals.dtype, threads=threads, device=device
    )
    run = plan.forward if problem.forward else plan.inverse
    if device == "cpu":
        return partial(run, problem.source)
    source = twiddle.to_device(problem.source, device)
    return partial(run, source, run(source))


def _numpy(problem: _Problem, _device: str, _threads: int) -> Call:
    return problem.bind(np.fft, problem.source)


def _scipy(problem: _Problem, _device: str, threads: int) -> Call:
    return problem.bind(importlib.import_module("scipy.fft"), problem.source, workers=threads)


def _torch(problem: _Problem, device: str, _threads: int) -> Call:
    import torch

    return problem.bind(torch.fft, torch.from_numpy(problem.source).to(device))


def _jax(problem: _Problem, device: str, _threads: int) -> Call:
    import jax

    source = jax.device_put(problem.source, jax.devices(device.partition(":")[0])[0])
    compiled = jax.jit(lambda x: problem.bind(jax.numpy.fft, x)()).lower(source).compile()
    return lambda: compiled(source).block_until_ready()


def _cufft(problem: _Problem, device: str, _threads: int) -> Call:
    """cuFFT alone. Its inverse is unscaled, so it gets a scaled input and no extra pass."""
    import cupy
    from cupy.cuda import cufft

    cupy.cuda.Device(int(device.partition(":")[2])).use()
    batch, length = problem.signals.shape
    kind = (
        (cufft.CUFFT_R2C if problem.forward else cufft.CUFFT_C2R)
        if problem.is_real
        else cufft.CUFFT_C2C
    )
    plan = cufft.Plan1d(length, kind, batch)
    source = cupy.asarray(problem.source if problem.forward else problem.source / length)
    result = plan.get_output_array(source)

    def call() -> Any:
        plan.fft(source, result, cufft.CUFFT_FORWARD if problem.forward else cufft.CUFFT_INVERSE)
        return result

    return call


def _error(expected: NDArray[Any], result: NDArray[Any]) -> float:
    return float(np.linalg.norm(result[-CHECKED_ROWS:] - expected) / np.linalg.norm(expected))


def _is_smooth(length: int) -> bool:
    return pow(2 * 3 * 5 * 7 * 11 * 13, 64, length) == 0


def _make_problem(shape: tuple[int, int], is_real: bool, forward: bool, seed: int) -> _Problem:
    parts = np.random.default_rng(seed).random((*shape, 1 if is_real else 2), np.float32) * 2 - 1
    signals = parts.view(np.float32 if is_real else np.complex64).reshape(shape)
    problem = _Problem(signals, signals, forward=True)
    if forward:
        return problem
    return _Problem(signals, problem.bind(np.fft, signals)().astype(np.complex64), forward=False)


def cases(options: argparse.Namespace) -> Iterator[Case]:
    for n_fft, batch, forward, is_real in itertools.product(
        options.n_fft or [64, 400, 1024, 4096],
        options.batch or [64],
        [True] if options.forward_only else [True, False],
        [False, True],
    ):
        problem = _make_problem((batch, n_fft), is_real, forward, options.seed)
        checked = problem.source[-CHECKED_ROWS:]
        expected = problem.bind(np.fft, checked.astype(np.result_type(checked, float)))()
        yield Case(
            row={
                "kernel": "fft",
                "direction": "forward" if forward else "inverse",
                "n_fft": n_fft,
                "batch": batch,
                "shape": (batch, n_fft),
                "dtype": problem.signals.dtype.name,
            },
            implementations=[
                Implementation("twiddle", partial(_twiddle, problem)),
                Implementation("cupy (cuFFT)", partial(_cufft, problem), ("cuda",)),
                Implementation("torch", partial(_torch, problem), ("cpu", "cuda")),
                Implementation("jax", partial(_jax, problem), ("cpu", "cuda")),
                Implementation("scipy", partial(_scipy, problem)),
                Implementation("numpy", partial(_numpy, problem)),
            ],
            error=partial(_error, expected),
            most_error=3e-7 if _is_smooth(n_fft) else 6e-7,
        )
