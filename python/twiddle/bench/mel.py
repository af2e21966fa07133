"""Whisper's log-mel on clips of 30 s. Every contender does it all, whole-clip step included."""

import argparse
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from twiddle import to_device
from twiddle.audio import LogMel
from twiddle.bench.case import CPU_AND_CUDA, Call, Case, Implementation, jitted

RATE, HOP, MELS, SAMPLES = 16000, 160, 80, 480000
Floats = NDArray[np.floating[Any]]


def hann(n_fft: int) -> Floats:
    return np.hanning(n_fft + 1)[:-1]


def slaney_filters(n_fft: int, rate: int = RATE, bands: int = MELS) -> Floats:
    """Slaney's scale is linear up to 1 kHz, which is mel 15, and then has 27 mels per 6.4 times."""
    mels = np.linspace(0, 15 + 27 * np.log(rate / 2000) / np.log(6.4), bands + 2)
    corners = np.where(mels < 15, mels * 200 / 3, 1000 * 6.4 ** ((mels - 15) / 27))
    hertz = np.fft.rfftfreq(n_fft, 1 / rate)
    triples = zip(corners, corners[1:], corners[2:], strict=False)
    return np.array([np.interp(hertz, c, (0, 2 / (c[2] - c[0]), 0)) for c in triples])


def _whisper_scale(xp: Any, power: Any) -> Any:
    logs = xp.log10(xp.maximum(power, 1e-10))
    return (xp.maximum(logs, logs.max(axis=(-2, -1), keepdims=True) - 8) + 4) / 4


def _numpy_log_mel(clips: Floats, window: Floats, filters: Floats) -> Any:
    padded = np.pad(clips, ((0, 0), (len(window) // 2,) * 2), "reflect")
    frames = np.lib.stride_tricks.sliding_window_view(padded, len(window), axis=-1)[:, ::HOP]
    bins = np.fft.rfft(frames[:, :-1] * window)
    return _whisper_scale(np, filters @ (bins.real**2 + bins.imag**2).swapaxes(-1, -2))


def _twiddle(clips: Floats, n_fft: int, device: str, threads: int) -> Call:
    mel = LogMel("whisper", n_fft=n_fft, threads=threads, device=device)
    if device == "cpu":
        return partial(mel, clips)
    samples = to_device(clips, device)
    return partial(mel, samples, out=mel(samples))


def _numpy(clips: Floats, n_fft: int, _device: str, _threads: int) -> Call:
    return partial(
        _numpy_log_mel, clips, hann(n_fft).astype("f"), slaney_filters(n_fft).astype("f")
    )


def _torch(clips: Floats, n_fft: int, device: str, _threads: int, *, tuned: bool) -> Call:
    import torch

    samples = torch.from_numpy(clips).to(device)
    window = torch.hann_window(n_fft, device=device)
    filters = torch.from_numpy(slaney_filters(n_fft)).float().to(device)

    def spectrum() -> Any:
        return torch.stft(samples, n_fft, HOP, window=window, return_complex=True)[..., :-1]

    def as_whisper_does() -> Any:
        logs = (filters @ spectrum().abs() ** 2).clamp(min=1e-10).log10()
        return (torch.maximum(logs, logs.amax((-2, -1), keepdim=True) - 8) + 4) / 4

    def in_place_without_roots() -> Any:
        bins = spectrum()
        power = bins.real.square().addcmul_(bins.imag, bins.imag)
        logs = (filters @ power).clamp_(min=1e-10).log10_()
        return logs.clamp_(min=logs.amax((-2, -1), keepdim=True) - 8).add_(4).div_(4)

    return in_place_without_roots if tuned else as_whisper_does


def _librosa(clips: Floats, n_fft: int, _device: str, _threads: int) -> Call:
    import librosa

    # melspectrogram would build these again in every call.
    filters = librosa.filters.mel(sr=RATE, n_fft=n_fft, n_mels=MELS)
    window = hann(n_fft).astype(np.float32)

    def call() -> Any:
        bins = librosa.stft(clips, n_fft=n_fft, hop_length=HOP, window=window, pad_mode="reflect")
        return _whisper_scale(np, filters @ librosa.util.abs2(bins[..., :-1]))

    return call


def _jax(clips: Floats, n_fft: int, device: str, _threads: int) -> Call:
    import jax
    import jax.numpy as jnp

    window, filters = hann(n_fft).astype("f"), slaney_filters(n_fft).astype("f")
    starts = HOP * np.arange((SAMPLES - n_fft % 2) // HOP)

    def log_mel(samples: Any) -> Any:
        padded = jnp.pad(samples, ((0, 0), (n_fft // 2,) * 2), "reflect")
        frame = partial(jax.lax.dynamic_slice_in_dim, padded, slice_size=n_fft, axis=1)
        bins = jnp.fft.rfft(jax.vmap(frame, out_axes=1)(starts) * window)
        power = jnp.einsum("mk,btk->bmt", filters, bins.real**2 + bins.imag**2, precision="highest")
        return _whisper_scale(jnp, power)

    return jitted(log_mel, clips, device)


def _error(expected: Floats, features: Floats) -> float:
    return float(np.abs(features[-1] - expected).max())


def cases(options: argparse.Namespace) -> Iterator[Case]:
    for n_fft in options.n_fft or [400]:
        for batch in options.batch or [1, 16]:
            generator = np.random.default_rng(options.seed)
            clips = generator.uniform(-1, 1, (batch, SAMPLES)).astype(np.float32)
            expected = _numpy_log_mel(clips[-1:].astype(float), hann(n_fft), slaney_filters(n_fft))[
                0
            ]
            yield Case(
                row={
                    "kernel": "mel",
                    "n_fft": n_fft,
                    "batch": batch,
                    "shape": clips.shape,
                    "dtype": "float32",
                },
                implementations=[
                    Implementation("twiddle", partial(_twiddle, clips, n_fft)),
                    Implementation(
                        "torch", partial(_torch, clips, n_fft, tuned=False), CPU_AND_CUDA
                    ),
                    Implementation(
                        "torch (tuned)", partial(_torch, clips, n_fft, tuned=True), CPU_AND_CUDA
                    ),
                    Implementation("librosa", partial(_librosa, clips, n_fft)),
                    Implementation("jax", partial(_jax, clips, n_fft), CPU_AND_CUDA),
                    Implementation("numpy", partial(_numpy, clips, n_fft)),
                ],
                error=partial(_error, expected),
                most_error=1e-4,
            )
