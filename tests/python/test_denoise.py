import numpy as np
import pytest
import scipy.signal
import torch
from numpy.testing import assert_allclose, assert_array_equal

from audio_support import rms
from support import RECORDINGS, slow, uniform
from twiddle import to_device
from twiddle.audio import denoise, load


def hiss(clean, seed=0):
    """White noise at 5 dB below `clean`."""
    return np.random.default_rng(seed).normal(0, rms(clean) * 10**-0.25, len(clean)).astype("f")


def assert_gains_7_db(clean, rate):
    noisy = clean + hiss(clean)
    for noise in None, hiss(clean, 1)[:rate]:
        assert 20 * np.log10(rms(noisy - clean) / rms(denoise(noisy, rate, noise) - clean)) >= 7


@pytest.mark.parametrize("name", [*RECORDINGS, "jfk.flac"])
def test_real_speech_gains_7_db(shared_audio, name):
    assert_gains_7_db(*load(shared_audio / name))


def test_synthetic_speech_gains_7_db(speech):
    assert_gains_7_db(speech, 16000)


def test_it_is_the_decision_directed_filter(speech):
    noisy, noise = speech + hiss(speech), hiss(speech, 1)[:9000]
    frames = scipy.signal.ShortTimeFFT(scipy.signal.get_window("hann", 512), 128, 1)
    floor = frames.spectrogram(noise.astype(float), p0=2, p1=2 + (9000 - 384) // 128).mean(axis=1)
    spectra, clean = frames.stft(noisy.astype(float)), 0
    for bins in spectra.T:
        ratio = np.maximum(0.93 * clean + 0.07 * np.maximum(abs(bins) ** 2 / floor - 1, 0), 0.02)
        bins *= ratio / (1 + ratio)
        clean = abs(bins) ** 2 / floor
    expected = frames.istft(spectra, k1=len(noisy))
    assert_allclose(denoise(noisy, 16000, noise), expected, rtol=0, atol=1e-5)


@pytest.mark.parametrize("length", [0, 1, 127, 128, 7807, 7808, 20000])
def test_without_noise_every_sample_comes_back(length):
    x = uniform(length, "f")
    assert_allclose(denoise(x, 16000, np.zeros(512)), x, rtol=0, atol=1e-6)


def test_digital_silence_is_not_taken_for_the_noise(speech):
    noisy = speech + hiss(speech)
    clean = denoise(np.pad(noisy, (0, 64000)), 16000)
    assert rms(clean[: len(speech)] - speech) < 0.5 * rms(noisy - speech)
    assert not denoise(np.zeros(999), 16000).any()


def test_dithered_silence_and_fades_are_not_taken_for_the_noise(speech):
    noisy, edge = speech + hiss(speech), len(speech) // 4
    dither = np.round(uniform(edge, "f") * 0.7) / 32768
    fade = hiss(speech, 1)[:edge] * np.logspace(-5, 0, edge)
    for lead_in in dither, fade:
        clean = denoise(np.concatenate([lead_in, noisy]), 16000)[edge:]
        assert rms(clean - speech) < 0.5 * rms(noisy - speech)
    assert_allclose(denoise(noisy / 1e6, 16000) * 1e6, denoise(noisy, 16000), atol=1e-5)


def test_a_nan_spoils_only_its_own_frames(speech):
    noisy = speech + hiss(speech)
    noisy[9000] = np.nan
    assert abs(np.flatnonzero(np.isnan(denoise(noisy, 16000))) - 9000).max() < 512


def test_clips_are_independent():
    x, noise = uniform((9000, 3), "f").T * [[1], [5], [0.1]], uniform((3, 2000), "f")
    for given, each in (None, [None] * 3), (noise, noise), (noise[0], [noise[0]] * 3):
        apart = [denoise(clip, 8000, own) for clip, own in zip(x, each, strict=True)]
        assert_array_equal(denoise(torch.from_numpy(x), 8000, given, threads=2).numpy(), apart)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((np.ones(511), 16000), "it has 511 samples; expected at least 512"),
        ((np.ones(999), 16000, np.ones(9)), "noise is too short"),
        ((np.ones((2, 999)), 16000, np.ones((3, 999))), r"noise has shape \(3, 999\)"),
        ((np.ones(999), 16000, np.full(999, np.nan)), "every frame of the noise has a NaN"),
        ((np.ones(999), 0), "fs is 0"),
        ((1.0, 16000), "is a scalar"),
    ],
)
def test_a_bad_argument_is_named(arguments, words):
    with pytest.raises(ValueError, match=words):
        denoise(*arguments)


def test_a_gpu_gives_the_cpus_result(gpu, speech):
    clean = speech[8000:16000]
    x = np.array([clean + hiss(clean), 0.1 * hiss(clean, 2)])
    x[1, 3000] = np.nan
    for noise in None, hiss(clean, 1)[:1500], np.array([hiss(clean, 1), hiss(clean, 3)])[:, :900]:
        result = denoise(to_device(x, gpu), 8000, noise)
        assert_allclose(result.numpy(), denoise(x, 8000, noise), rtol=0, atol=1e-5)
    with pytest.raises(ValueError, match="it has 255 samples; expected at least 256"):
        denoise(to_device(x[:, :255], gpu), 8000)


@slow
def test_a_gpu_carries_its_gains_from_block_to_block(gpu):
    x = uniform(560_000, "f") * np.repeat(np.tile([1, 0.1], 280), 1000).astype("f")
    noise = x[1000:2000]
    result = denoise(to_device(x, gpu), 2000, noise)
    assert_allclose(result.numpy(), denoise(x, 2000, noise), rtol=0, atol=1e-5)
