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
from twiddle.bench.case import CPU_AND_CUDA, Call, Case, Implementation, distance, jitted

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
        if name == "irfft":
            options["n"] = self.signals.shape[-1]
        return partial(getattr(module, name), source, **options)


def _twiddle(problem: _Problem, device: str, threads: int) -> Call:
    if device == "cpu":
        return problem.bind(twiddle.fft, problem.source, workers=threads)
    plan = twiddle.fft.Plan(problem.signals.shape, problem.signals.dtype, device=device)
    run = plan.forward if problem.forward else plan.inverse
    source = twiddle.to_device(problem.source, device)
    return partial(run, source, run(source))


def _fftw(problem: _Problem, _device: str, threads: int) -> Call:
    """Planned, between its own aligned buffers. Its inverse is unscaled, as is cuFFT's below."""
    import pyfftw

    source = problem.source if problem.forward else problem.source / problem.signals.shape[-1]
    result = problem.bind(np.fft, source)()
    buffers = [pyfftw.empty_aligned(array.shape, array.dtype) for array in (source, result)]
    direction = "FFTW_FORWARD" if problem.forward else "FFTW_BACKWARD"
    plan = pyfftw.FFTW(*buffers, direction=direction, flags=["FFTW_MEASURE"], threads=threads)
    buffers[0][:] = source

    def call() -> Any:
        plan.execute()
        return buffers[1]

    return call


def _mkl(problem: _Problem, _device: str, _threads: int) -> Call:
    return problem.bind(importlib.import_module("mkl_fft"), problem.source)


def _ducc(problem: _Problem, _device: str, threads: int) -> Call:
    from ducc0 import fft

    options = {"axes": (-1,), "forward": problem.forward, "inorm": 0 if problem.forward else 2}
    if problem.is_real and not problem.forward:
        return partial(
            fft.c2r, problem.source, lastsize=problem.signals.shape[-1], nthreads=threads, **options
        )
    return partial(
        fft.r2c if problem.is_real else fft.c2c, problem.source, nthreads=threads, **options
    )


def _direct(problem: _Problem, _device: str, _threads: int) -> Call:
    """The O(n^2) sum, as one matrix product over the real and imaginary parts."""
    parts = problem.source.view(np.float32)
    basis = np.eye(parts.shape[-1], dtype=np.float32).view(problem.source.dtype)
    responses = problem.bind(np.fft, basis.astype(np.result_type(basis, float)))()
    dtype = np.complex64 if responses.dtype.kind == "c" else np.float32
    matrix = responses.astype(dtype).view(np.float32)
    return lambda: (parts @ matrix).view(dtype)


def _numpy(problem: _Problem, _device: str, _threads: int) -> Call:
    return problem.bind(np.fft, problem.source)


def _scipy(problem: _Problem, _device: str, threads: int) -> Call:
    return problem.bind(importlib.import_module("scipy.fft"), problem.source, workers=threads)


def _torch(problem: _Problem, device: str, _threads: int) -> Call:
    import torch

    return problem.bind(torch.fft, torch.from_numpy(problem.source).to(device))


def _jax(problem: _Problem, device: str, _threads: int) -> Call:
    import jax

    return jitted(lambda x: problem.bind(jax.numpy.fft, x)(), problem.source, device)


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
    return distance(result[-CHECKED_ROWS:], expected)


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
    sizes = list(
        itertools.product(options.n_fft or [16, 64, 400, 1009, 1024, 4096], options.batch or [64])
    )
    if not (options.n_fft or options.batch):
        sizes.append((2**20, 1))
    directions = [True] if options.forward_only else [True, False]
    for (n_fft, batch), forward, is_real in itertools.product(sizes, directions, [False, True]):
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
                Implementation("torch", partial(_torch, problem), CPU_AND_CUDA),
                Implementation("jax", partial(_jax, problem), CPU_AND_CUDA),
                Implementation("scipy", partial(_scipy, problem)),
                Implementation("numpy", partial(_numpy, problem)),
                Implementation("pyfftw", partial(_fftw, problem)),
                Implementation("mkl_fft", partial(_mkl, problem)),
                Implementation("ducc0", partial(_ducc, problem)),
                Implementation(
                    "numpy (direct DFT)", partial(_direct, problem), ("cpu",) if n_fft <= 32 else ()
                ),
            ],
            error=partial(_error, expected),
            most_error=3e-7 if _is_smooth(n_fft) else 6e-7,
        )
