"""The model, and its compiled kernels."""

import copy
import pickle

import numpy as np
import pytest
import scipy.signal
import torch

import learned_support as reference
import twiddle
from learned_support import CORRECTIONS, assert_same_model, framed, random_model
from support import distance, uniform
from twiddle.audio import LogMel, denoise, stft, welch
from twiddle.learned import Model


def assert_compiles_truly(model, device, batch=21):
    frames = uniform((batch, model.n_fft), "f")
    compiled = model.compile(device)
    assert compiled.device.startswith(device)
    for path in ("spectrum", "log_mel"):
        eager = getattr(model, path)(frames)
        assert distance(eager, getattr(reference, path)(model, frames)) < 1e-7
        assert distance(getattr(compiled, path)(frames), eager) < 1e-5
    return compiled


@pytest.mark.parametrize("n_fft", [8, 64, 512, 2048])
def test_an_untouched_model_is_exact(n_fft, device):
    model, frames = Model(n_fft), uniform((19, n_fft), "f")
    compiled = model.compile(device)
    for each in (model, compiled):
        assert distance(each.spectrum(frames), np.fft.fft(frames.astype(float))) < 5e-7
        assert abs(each.log_mel(frames) - reference.exact_log_mel(model, frames)).max() < 1e-4
    assert (compiled.active_butterflies, compiled.compute_fraction) == (model.twiddles.size, 1)


@pytest.mark.parametrize(("correction", "radius"), CORRECTIONS)
@pytest.mark.parametrize("n_fft", [16, 256])
def test_compiled_equals_eager(n_fft, correction, radius, device):
    assert_compiles_truly(random_model(n_fft, correction, radius), device)


@pytest.mark.parametrize("n_fft", [2**bits for bits in range(3, 13)])
def test_every_length_and_share_of_skips(n_fft):
    for seed, skipped in enumerate([0, 0.1, 0.5, 0.9, 1]):
        model = random_model(n_fft, *CORRECTIONS[seed - n_fft % 3], seed=seed, skipped=skipped)
        assert_compiles_truly(model, "cpu", batch=17)


def test_one_forward_gate_keeps_one_twiddle(device):
    model = Model(64)
    model.mel_gates[:] = model.spectrum_gates[:] = 0
    assert assert_compiles_truly(model, device).active_butterflies == 0
    model.mel_gates[0, 0] = model.spectrum_gates[0, 0] = 1
    assert assert_compiles_truly(model, device).active_butterflies == 1


def test_a_trained_model_compiles(speech, device):
    model = Model(64, 16, correction="band", radius=3)
    model.mel_gates[2, 5] = model.spectrum_gates[1, 3] = 0
    for target in ("spectrum", "mel"):
        model.fit_correction(framed(speech, 64)[:200], target)
        model.train_step(framed(speech, 64)[:200], 1, target, twiddles=True, mask=True)
    assert_compiles_truly(model, device)


def test_butterflies_that_reach_no_used_output_go(device):
    model = Model(512)
    whole = model.compile().flops_per_frame
    model.mask[16:] = 0
    compiled = assert_compiles_truly(model, device)
    # Each block of 2, 4, 8 or 16 positions is whole; a larger one keeps 8 butterflies.
    assert compiled.active_butterflies == 4 * 256 + 8 * (16 + 8 + 4 + 2 + 1)
    assert compiled.compute_fraction == 1272 / 2304 <= 0.56
    assert compiled.flops_per_frame == whole - 10 * (2304 - 1272) + 2 * 16


def test_an_identity_costs_nothing_and_a_band_stays_a_band():
    plain, model = Model(128).compile(), Model(128, correction="band", radius=32)
    assert model.compile().flops_per_frame == plain.flops_per_frame
    model.mel_correction.weights[:] = 1
    taps = 130 * 65 - 32 * 33 // 2
    assert model.compile().flops_per_frame == plain.flops_per_frame + 2 * taps


def test_any_strides_batch_and_library(device):
    compiled, frames = random_model(32, "affine").compile(device), uniform((3, 5, 32), "f")
    expected = compiled.spectrum(frames.reshape(15, 32)).reshape(frames.shape)
    out = np.zeros((32, 5, 3), "F").T
    assert compiled.spectrum(np.asfortranarray(frames), out=out) is out
    np.testing.assert_array_equal(out, expected)
    assert torch.equal(compiled.spectrum(torch.tensor(frames)), torch.tensor(expected))
    np.testing.assert_array_equal(compiled.spectrum(frames[1, 2].tolist()), expected[1, 2])
    assert compiled.log_mel(frames[:0]).shape == (0, 5, 8)
    there = compiled.spectrum(twiddle.to_device(frames, device))
    np.testing.assert_array_equal(twiddle.to_device(there, "cpu"), expected)


def test_a_nan_stays_in_its_frame(device):
    compiled, frames = random_model(32, "band", 1).compile(device), uniform((40, 32), "f")
    clean = compiled.spectrum(frames)
    frames[7] = np.nan
    np.testing.assert_array_equal(
        np.delete(compiled.spectrum(frames), 7, 0), np.delete(clean, 7, 0)
    )


def test_a_missing_gpu_falls_back():
    compiled = Model(8).compile("cuda:9,cpu")
    assert compiled.device == "cpu"
    assert "cuda:9" in compiled.placement


def test_copies_are_their_own():
    model, frames = random_model(16, "band", 1), uniform((4, 16), "f")
    compiled, copies = model.compile(), [copy.copy(model), pickle.loads(pickle.dumps(model))]
    expected, kept = compiled.spectrum(frames), model.mask
    model.mask = np.zeros(32)
    model.twiddles[:] = 0
    assert kept.any()
    for each in copies:
        assert_same_model(each, random_model(16, "band", 1))
    for each in (compiled, pickle.loads(pickle.dumps(compiled))):
        np.testing.assert_array_equal(each.spectrum(frames), expected)


def test_reset_correction():
    model, fresh = random_model(16, "band", 2), Model(16, correction="band", radius=2)
    expected = copy.copy(model)
    expected.mel_correction = expected.spectrum_correction = fresh.mel_correction
    model.reset_correction()
    assert_same_model(model, expected)
    assert (model.mel_correction.weights == [0, 0, 1, 0, 0]).all()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"n_fft": 400}, "n_fft is 400; expected a power of two from 8 to 4096"),
        ({"n_fft": 4}, "n_fft is 4"),
        ({"n_fft": 8192}, "n_fft is 8192"),
        ({"n_mels": 10**9}, "n_mels is 1000000000"),
        ({"correction": "dense"}, "expected one of: identity, affine, band"),
        ({"correction": "band"}, "radius is None"),
        ({"correction": "band", "radius": 10**9}, "radius is 1000000000"),
        ({"radius": 2}, "expected a band"),
    ],
)
def test_bad_sizes(arguments, words):
    with pytest.raises(ValueError, match=words):
        Model(**{"n_fft": 8} | arguments)


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("mel_gates", np.full((3, 4), 2), "mel_gates has the value 2"),
        ("mel_gates", np.full((3, 4), 257), "mel_gates has the value 257"),
        ("spectrum_gates", np.full((3, 4), 0.5), "spectrum_gates has the value 0.5"),
        ("twiddles", np.ones((4, 3)), r"twiddles has shape \(4, 3\); expected \(3, 4\)"),
        ("mask", np.full(16, 1e39), r"mask\[0\] is a NaN or an infinity"),
        ("mel_correction", Model(8, correction="affine").mel_correction, "is the identity"),
    ],
)
def test_a_bad_assignment_changes_nothing(name, value, words):
    model = Model(8)
    with pytest.raises(ValueError, match=words):
        setattr(model, name, value)
    assert_same_model(model, Model(8))


def test_a_bad_edit_in_place_and_bad_frames():
    model = Model(8)
    for each in (model, model.compile()):
        with pytest.raises(ValueError, match=r"frames has shape \(2, 9\); expected \[..., 8\]"):
            each.log_mel(np.zeros((2, 9)))
        with pytest.raises(TypeError, match="frames has dtype complex"):
            each.spectrum(np.zeros(8, complex))
    with pytest.raises(AttributeError):
        model.gates = model.mel_gates
    model.mel_gates[1, 2] = 5
    with pytest.raises(ValueError, match=r"mel_gates\[1, 2\] is 5; expected -1, 0 or 1"):
        model.compile()


def test_log_mel_takes_the_mel_path(noise, device):
    model = random_model(128, "band", 2)
    plain = {"fmax": None, "top_db": None, "shift": 0, "scale": 1, "drop_last_frame": False}
    sizes = {"n_fft": 128, "hop_length": 64, "n_mels": model.n_mels}
    mel = LogMel(**sizes, **plain, transform=model.compile(), device=device)
    expected = reference.log_mel(model, framed(np.pad(noise, 64, "reflect"), 128)).T
    assert distance(mel(noise), expected) < 1e-5
    stream = pickle.loads(pickle.dumps(mel)).stream()
    pieces = [stream.push(noise[:999]), stream.push(noise[999:]), stream.finish()]
    np.testing.assert_array_equal(np.hstack(pieces), mel(noise))


@pytest.mark.parametrize("preset", ["kaldi", "nemo", "hifigan"])
def test_an_untouched_transform_leaves_a_preset_as_it_is(preset, noise, device):
    exact = LogMel(preset)
    mel = LogMel(preset, transform=Model(exact.recipe.n_fft).compile(), device=device)
    assert distance(mel(noise), exact(noise)) < 1e-5


@pytest.mark.parametrize("average", ["mean", "median"])
def test_welch_and_stft_take_the_spectrum_path(noise, average, device):
    options = {"average": average, "detrend": "linear", "device": device}
    _, power = welch(noise, transform=Model(64).compile(), **options)
    expected = scipy.signal.welch(noise.astype(float), 1, "hann", 64, average=average, detrend="l")
    assert distance(power, expected[1]) < 1e-5

    model = random_model(64, "affine")
    bins = reference.spectrum(model, framed(noise, 64) * reference.hann(64))[:, :33]
    framing = {"n_fft": 64, "hop_length": 32, "center": False}
    assert distance(stft(noise, **framing, transform=model.compile(), device=device), bins.T) < 1e-5
    model.spectrum_correction.bias[:] = 0
    bins = reference.spectrum(model, framed(noise, 64) * reference.hann(64))[:, :33]
    _, power = welch(noise.astype(float), detrend=False, transform=model.compile(), device=device)
    assert distance(power, (abs(bins) ** 2).mean(0) * [1, *[2] * 31, 1] / 24) < 1e-5


@pytest.mark.parametrize("correction", CORRECTIONS)
@pytest.mark.parametrize("n_fft", [8, 64, 1024])
def test_a_network_that_is_symmetric_up_to_any_stage(n_fft, correction):
    frames = uniform((19, n_fft), "f")
    for stages in range(n_fft.bit_length()):
        model = random_model(n_fft, *correction)
        model.twiddles[:stages], model.mel_gates[:stages] = Model(n_fft).twiddles[:stages], 1
        model.mel_gates[:stages:2] = -1
        for _ in range(2):
            assert distance(model.compile().log_mel(frames), model.log_mel(frames)) < 1e-5
            model.mask[np.arange(2 * n_fft) // 2 % 7 != 3] = 0


def test_welch_gives_a_bias_the_weight_that_it_has_in_the_spectrum(noise, device):
    model = Model(64, correction="affine")
    model.spectrum_correction.weights[:], model.spectrum_correction.bias[:] = 0, 3
    _, power = welch(noise, transform=model.compile(), device=device)
    assert distance(power, 18 * np.array([1, *[2] * 31, 1]) / 24) < 1e-5


def test_denoise_takes_the_spectrum_path(speech):
    model, clip = Model(512), speech[:20000]
    assert distance(denoise(clip, 16000, transform=model.compile()), denoise(clip, 16000)) < 1e-4
    model.mask[:] = 0.5
    hiss = uniform(4000, "f") / 100
    halved = denoise(clip, 16000, noise=hiss, transform=model.compile())
    assert distance(halved, denoise(clip, 16000, noise=hiss) / 2) < 1e-4


def test_a_transform_that_does_not_fit(noise):
    compiled = Model(128).compile()
    for call in (
        lambda: LogMel(transform=compiled),
        lambda: welch(noise, nperseg=256, transform=compiled),
        lambda: denoise(noise, 16000, transform=compiled),
    ):
        with pytest.raises(ValueError, match="transform has an n_fft of 128; expected"):
            call()
    with pytest.raises(TypeError, match=r"expected the result of a model's compile\(\)"):
        LogMel(transform=Model(128))
    with pytest.raises(ValueError, match="expected one side with a transform"):
        welch(noise, return_onesided=False, transform=compiled)
    with pytest.raises(TypeError, match="expected real samples"):
        welch(noise + 1j, transform=compiled)
