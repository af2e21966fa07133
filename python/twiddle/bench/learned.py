"""Compiled models, beside our exact kernel and beside torch."""

import argparse
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from twiddle import to_device
from twiddle.audio import LogMel
from twiddle.bench.case import CPU_AND_CUDA, Call, Case, Implementation, distance
from twiddle.bench.mel import Floats, hann, slaney_filters
from twiddle.learned import Model

MELS, RADIUS, CHECKED_FRAMES = 40, 32, 64
EVERYWHERE = (*CPU_AND_CUDA, "webgpu")


def _ours(model: Model, path: str, frames: Floats, device: str, threads: int) -> Call:
    kernel = getattr(model.compile(device, threads=threads), path)
    source = to_device(frames, device)
    return partial(kernel, source, out=kernel(source))


def _exact(frames: Floats, device: str, threads: int) -> Call:
    n_fft = frames.shape[1]
    end_to_end = {"n_fft": n_fft, "hop_length": n_fft, "center": False, "drop_last_frame": False}
    plain: dict[str, Any] = {"top_db": None, "shift": 0, "scale": 1, "time_major": True}
    mel = LogMel(n_mels=MELS, device=device, threads=threads, **end_to_end | plain)
    source = to_device(frames.ravel(), device)
    return partial(mel, source, out=mel(source))


def _torch_mel(frames: Floats, device: str, _threads: int) -> Call:
    import torch

    source = torch.from_numpy(frames).to(device)
    window = torch.hann_window(frames.shape[1], device=device)
    filters = torch.from_numpy(slaney_filters(frames.shape[1], bands=MELS).T).float().to(device)

    def call() -> Any:
        bins = torch.fft.rfft(source * window)
        power = bins.real.square().addcmul_(bins.imag, bins.imag)
        return (power @ filters).clamp_(min=1e-10).log10_()

    return call


def _torch_spectrum(frames: Floats, device: str, _threads: int) -> Call:
    import torch

    return partial(torch.fft.fft, torch.from_numpy(frames).to(device))


def _torch_dense(matrix: Floats, frames: Floats, device: str, _threads: int) -> Call:
    import torch

    source, dense = (torch.from_numpy(x).float().to(device) for x in (frames, matrix))

    def call() -> Any:
        reals = torch.view_as_real(torch.fft.fft(source)).flatten(1)
        return (reals @ dense).view(torch.complex64)

    return call


def _as_dense(weights: Floats) -> Floats:
    """A band, as the matrix that multiplies rows of 2N reals from the right."""
    size, width = weights.shape
    padded = np.zeros((size + width - 1, size), np.float32)
    rows = np.arange(size)[:, None]
    padded[rows + np.arange(width), rows] = weights
    return padded[width // 2 : width // 2 + size]


def _half_skipped(n_fft: int, generator: np.random.Generator) -> Model:
    model = Model(n_fft)
    gates = model.spectrum_gates
    gates.flat[generator.permutation(gates.size)[: gates.size // 2]] = 0
    return model


def _error(expected: Any, result: Any) -> float:
    return distance(result[-len(expected) :], expected)


def _cases_for(frames: Floats, generator: np.random.Generator) -> Iterator[Case]:
    batch, n_fft = frames.shape
    last = frames[-CHECKED_FRAMES:].astype(float)

    def case(kernel: str, expected: Any, *implementations: Implementation) -> Case:
        sizes = {"n_fft": n_fft, "batch": batch, "shape": frames.shape, "dtype": "float32"}
        row = {"kernel": f"learned {kernel}", **sizes}
        return Case(row, list(implementations), partial(_error, expected), 1e-5)

    whole = Model(n_fft, MELS)
    power = abs(np.fft.rfft(last * hann(n_fft))) ** 2
    yield case(
        "mel",
        np.log10(np.maximum(power @ slaney_filters(n_fft, bands=MELS).T, 1e-10)),
        Implementation("twiddle", partial(_ours, whole, "log_mel", frames)),
        Implementation("twiddle (exact)", partial(_exact, frames), EVERYWHERE),
        Implementation("torch", partial(_torch_mel, frames), CPU_AND_CUDA),
    )

    pruned = _half_skipped(n_fft, generator)
    yield case(
        "spectrum",
        np.fft.fft(last),
        Implementation("twiddle", partial(_ours, whole, "spectrum", frames)),
        Implementation(
            "twiddle (half skipped)",
            partial(_ours, pruned, "spectrum", frames),
            EVERYWHERE,
            error=partial(_error, pruned.spectrum(last)),
        ),
        Implementation("torch", partial(_torch_spectrum, frames), CPU_AND_CUDA),
    )

    banded = Model(n_fft, correction="band", radius=RADIUS)
    banded.spectrum_correction.weights = generator.uniform(-1, 1, (2 * n_fft, 2 * RADIUS + 1))
    dense = _as_dense(banded.spectrum_correction.weights)
    yield case(
        "band",
        (np.fft.fft(last).view(float) @ dense).view(complex),
        Implementation("twiddle", partial(_ours, banded, "spectrum", frames)),
        Implementation("torch (dense)", partial(_torch_dense, dense, frames), CPU_AND_CUDA),
    )


def cases(options: argparse.Namespace) -> Iterator[Case]:
    for n_fft in options.n_fft or [512]:
        if n_fft not in 2 ** np.arange(3, 13) and options.kernels != ["learned"]:
            continue  # A length that is meant for the other kernels.
        for batch in options.batch or [3000]:
            generator = np.random.default_rng(options.seed)
            frames = generator.uniform(-1, 1, (batch, n_fft)).astype(np.float32)
            yield from _cases_for(frames, generator)
