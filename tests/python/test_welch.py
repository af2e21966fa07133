"""`welch` against SciPy, and `peaks` against known tones."""

import numpy as np
import pytest
import scipy.signal
import torch
from numpy.testing import assert_allclose, assert_array_equal

import twiddle
from support import IS_FULL, distance, uniform
from twiddle import to_device
from twiddle.audio import peaks, welch


def assert_scipys(x, device="cpu", **arguments):
    frequencies, power = welch(to_device(x, device) if device != "cpu" else x, **arguments)
    power = to_device(power, "cpu")
    exact = scipy.signal.welch(x.astype(np.result_type(x, float)), **arguments)
    assert power.dtype == np.result_type(x, "F").char.lower()
    assert_allclose(frequencies, exact[0], rtol=1e-15)
    assert distance(power, exact[1]) < (1e-6 if power.dtype == "f" else 1e-14), arguments


def test_random_arguments_give_scipys_result(device):
    random = np.random.default_rng(0)

    def pick(*choices):
        return choices[random.integers(len(choices))]

    for _ in range(400 if device == "cpu" else 10 if IS_FULL else 3):
        nperseg = pick(256, 75, int(random.integers(3, 400)))
        shape, axis = pick(((1500,), -1), ((2, 900), 1), ((700, 3), 0), ((2, 500, 2), -2))
        x = 0.5 + uniform(shape, pick(*("fffF" if device == "webgpu" else "ffddFD")))
        assert_scipys(
            x,
            device,
            fs=pick(1.0, 44100),
            window=pick("hann", "blackman", "boxcar", ("tukey", 0.3), 1 + random.random(nperseg)),
            nperseg=nperseg,
            noverlap=pick(None, 0, -9, int(random.integers(nperseg * 0.9))),
            nfft=pick(None, nperseg + int(random.integers(300))),
            detrend=pick("constant", "linear", "l", False),
            return_onesided=pick(True, True, False),
            scaling=pick("density", "spectrum"),
            axis=axis,
            average=pick("mean", "mean", "median"),
        )


def test_the_last_bin_is_the_positive_nyquist():
    frequencies, power = welch(uniform(999, "d"), fs=60, nperseg=75, nfft=600)
    assert (len(frequencies), len(power), frequencies[-1]) == (301, 301, 30)


@pytest.mark.parametrize("dtype", ["i2", "i4", "e", "?", ">f8"])
def test_other_types_give_scipys_type(dtype):
    assert_scipys((99 * uniform(2000, "d")).astype(int).clip(0).astype(dtype))


@pytest.mark.parametrize("detrend", ["constant", "linear"])
def test_a_large_offset_costs_no_digits(device, detrend):
    assert_scipys(10_000 + uniform(5000, "f"), device, detrend=detrend)


def test_long_signals_and_long_segments():
    x = uniform(3_000_000, "f")
    assert_scipys(x)
    assert_scipys(x[:400_000], nperseg=100_000, detrend="linear")
    assert_scipys(x[:400_000], nperseg=65536)
    assert_scipys(x.reshape(1000, -1), nperseg=1000)
    assert_array_equal(welch(x, threads=3)[1], welch(x, threads=1)[1])


def test_more_periodograms_than_the_scratch_holds(gpu):
    assert_scipys(uniform(2100 + 64, "f"), gpu, nperseg=64, noverlap=63, nfft=4096)


def test_a_detrending_function():
    x = uniform((900, 2), "d")
    assert_scipys(x, axis=0, nperseg=100, detrend=lambda part: part - part[..., :1])


def test_short_and_empty_signals_as_scipy_has_them():
    x = uniform(100, "d")
    with pytest.warns(twiddle.TwiddleWarning, match="only 100 samples") as caught:
        assert_allclose(welch(x)[1], scipy.signal.welch(x, nperseg=100)[1], rtol=1e-9)
    assert caught[0].filename == __file__
    assert [part.shape for part in welch(np.empty((3, 0)))] == [(3, 0), (3, 0)]
    assert_scipys(x, nperseg=1, detrend=False)
    assert_scipys(x, nperseg=50.0)
    assert isinstance(welch(torch.from_numpy(x), nperseg=10)[1], torch.Tensor)


@pytest.mark.parametrize("segments", [1, 2, 7, 300])
def test_the_median_is_exact_over_any_range(device, segments):
    levels = 10.0 ** np.random.default_rng(0).integers(-15, 15, (2, segments))
    x = np.repeat(levels * (np.arange(segments) % 5 != 4), 2, axis=-1).astype("f")
    options = {
        "window": "boxcar",
        "nperseg": 2,
        "noverlap": 0,
        "detrend": False,
        "average": "median",
    }
    expected = scipy.signal.welch(x.astype(float), **options)[1]
    assert_allclose(welch(x, device=device, **options)[1][:, 0], expected[:, 0], rtol=1e-6)


@pytest.mark.parametrize("average", ["mean", "median"])
def test_a_nan_spoils_its_own_signal_alone(device, average):
    x = uniform((2, 2000), "f")
    x[0, 900] = np.nan
    power = welch(x, average=average, device=device)[1]
    assert np.isnan(power[0]).all()
    assert_array_equal(power[1], welch(x[1], average=average, device=device)[1])


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ({"fs": 0}, ValueError, "fs is 0"),
        ({"nperseg": 0}, ValueError, "nperseg is 0"),
        ({"noverlap": 256}, ValueError, "noverlap is 256"),
        ({"nfft": 255}, ValueError, "nfft is 255"),
        ({"window": np.ones(9), "nperseg": 8}, ValueError, r"window has shape \(9,\)"),
        ({"window": np.ones(9000)}, ValueError, "window has 9000 weights"),
        ({"window": np.zeros(9)}, ValueError, "window sums to 0"),
        ({"detrend": "cubic"}, ValueError, "detrend is 'cubic'"),
        ({"scaling": "psd"}, ValueError, "scaling is 'psd'"),
        ({"average": "mode"}, ValueError, "average is 'mode'"),
        ({"axis": 1}, np.exceptions.AxisError, "axis 1"),
    ],
)
def test_a_bad_argument_is_named(noise, arguments, error, words):
    with pytest.raises(error, match=words):
        welch(noise, **arguments)


def tones(frequencies, amplitudes, fs, length):
    return amplitudes @ np.sin(2 * np.pi * np.outer(frequencies, np.arange(length)) / fs + 1)


@pytest.mark.parametrize("nperseg", [256, 1000])
def test_three_tones_in_noise_to_a_tenth_of_a_bin(nperseg):
    random, fs = np.random.default_rng(0), 8000
    for _ in range(30):
        truth = random.permutation([400, 1500, 2900]) + random.uniform(0, 600, 3)
        x = tones(truth, np.array([1, 0.6, 0.3]), fs, 40000) + random.normal(0, 0.5, 40000)
        found, densities = peaks(x, fs, 3, nperseg=nperseg)
        assert abs(found - truth).max() < 0.1 * fs / nperseg
        assert (np.diff(densities) < 0).all()


def test_a_lone_tone_anywhere_between_bins():
    for hz in np.add.outer([4, 40, 123], np.linspace(0, 1, 21)).ravel():
        (found,), (power,) = peaks(tones([hz], [2], 256, 9999), 256, scaling="spectrum")
        assert abs(found - hz) < 0.02
        assert power == pytest.approx(2, rel=0.08)


def test_two_sides_batches_and_too_few_peaks():
    turning = np.exp(-2j * np.pi * 1.2 * np.arange(5000) / 256)
    assert peaks(turning, 256, detrend=False)[0] == pytest.approx([-1.2], abs=0.02)
    fastest = np.exp(2j * np.pi * 127.8 * np.arange(5000) / 256)
    assert peaks(fastest, 256)[0] == pytest.approx([127.8], abs=0.02)
    assert peaks(np.zeros(999), 1, 3)[0].shape == (0,)
    found, _ = peaks(np.stack([tones([20], [1], 256, 999), np.zeros(999)], 1), 256, 1, axis=0)
    assert_allclose(found, [[20], [np.nan]], atol=0.02)
