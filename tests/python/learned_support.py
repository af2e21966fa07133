"""A model's two paths in NumPy and float64, from the definition."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from audio_support import exact_filters
from twiddle.audio import Recipe
from twiddle.learned import Model

CORRECTIONS = [("identity", None), ("affine", None), ("band", 1), ("band", 6), ("band", 40)]


def network(frames, twiddles, gates):
    stages, n = len(twiddles), frames.shape[-1]
    z = frames[..., [int(f"{i:0{stages}b}"[::-1], 2) for i in range(n)]].astype(complex)
    b = np.arange(n // 2)
    for s in range(stages):
        p = 2 ** (s + 1) * (b // 2**s) + b % 2**s
        u, v = z[..., p], z[..., p + 2**s]
        wv = gates[s] * twiddles[s].astype(complex) * v
        z[..., p] = np.where(gates[s], u + wv, u)
        z[..., p + 2**s] = np.where(gates[s], u - wv, v)
    return z


def path_of(model, path):
    correction = getattr(model, f"{path}_correction")
    return {
        "twiddles": model.twiddles.astype(complex),
        "gates": getattr(model, f"{path}_gates"),
        "mask": model.mask.astype(float),
        "weights": correction.weights.astype(float),
        "bias": correction.bias.astype(float),
    }


def corrected(frames, twiddles, gates, mask, weights, bias):
    z = np.ascontiguousarray(network(frames, twiddles, gates)).view(float) * mask
    if weights.size:
        band = weights.reshape(len(mask), -1)
        padded = np.pad(z, [(0, 0)] * (z.ndim - 1) + [(band.shape[1] // 2,) * 2])
        z = bias + (sliding_window_view(padded, band.shape[1], -1) * band).sum(-1)
    return np.ascontiguousarray(z).view(complex)


def hann(n):
    return np.hanning(n + 1)[:-1]


def log_mel_of(model, bins):
    sizes = {"n_fft": model.n_fft, "n_mels": model.n_mels, "sample_rate": model.sample_rate}
    power = abs(bins[..., : model.n_fft // 2 + 1]) ** 2
    return np.log10(np.maximum(power @ exact_filters(Recipe(**sizes, fmax=None)).T, 1e-10))


def spectrum(model, frames):
    return corrected(frames, **path_of(model, "spectrum"))


def log_mel(model, frames):
    return log_mel_of(model, corrected(frames * hann(model.n_fft), **path_of(model, "mel")))


def exact_log_mel(model, frames):
    return log_mel_of(model, np.fft.fft(frames * hann(model.n_fft)))


def random_model(n_fft, correction="identity", radius=None, *, seed=0, skipped=0.3):
    generator = np.random.default_rng(seed)
    model = Model(n_fft, min(n_fft // 4, 40), correction=correction, radius=radius)
    shape = model.twiddles.shape
    model.twiddles = generator.uniform(0.7, 1.3, shape) * np.exp(7j * generator.random(shape))
    model.mask = generator.normal(size=2 * n_fft) * (generator.random(2 * n_fft) > 0.2)
    chances = [(1 - skipped) / 2, skipped, (1 - skipped) / 2]
    model.mel_gates, model.spectrum_gates = generator.choice([-1, 0, 1], (2, *shape), p=chances)
    for each in (model.mel_correction, model.spectrum_correction):
        each.weights = generator.normal(size=each.weights.shape)
        each.bias = generator.normal(size=each.bias.shape)
    return model


def framed(samples, n_fft):
    return sliding_window_view(samples, n_fft)[:: n_fft // 2]


def arrays_of(model):
    corrections = model.mel_correction, model.spectrum_correction
    own = [model.twiddles, model.mel_gates, model.spectrum_gates, model.mask]
    return own + [array for each in corrections for array in (each.weights, each.bias)]


def assert_same_model(actual, expected):
    assert repr(actual) == repr(expected)
    for ours, theirs in zip(arrays_of(actual), arrays_of(expected), strict=True):
        np.testing.assert_array_equal(ours, theirs, strict=True)
