"""Gradients, least squares, `fit` and `distill`."""

import copy

import numpy as np
import pytest

import learned_support as reference
from audio_support import rms
from learned_support import arrays_of, assert_same_model, framed, random_model
from support import distance, uniform
from twiddle.learned import Model, distill, fit

TARGETS = ["spectrum", "q8", "mel"]


def errors(model, frames, target, path):
    if target == "mel":
        bins = reference.corrected(frames * reference.hann(model.n_fft), **path)
        return reference.log_mel_of(model, bins) - reference.exact_log_mel(model, frames)
    wanted = np.fft.fft(frames.astype(float))
    if target == "q8":
        parts = model.twiddles.astype(complex).view(float)
        step = abs(parts).max() / 127
        rounded = (np.round(parts / step) * step).view(complex)
        wanted = reference.network(frames, rounded, np.ones(rounded.shape))
    return (reference.corrected(frames, **path) - wanted).view(float)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(("correction", "radius"), reference.CORRECTIONS[:3])
def test_gradients_match_finite_differences(correction, radius, target):
    model, frames = random_model(16, correction, radius), uniform((5, 16), "f")
    path = reference.path_of(model, "mel" if target == "mel" else "spectrum")

    def loss():
        return np.mean(errors(model, frames, target, path) ** 2)

    assert model.loss(frames, target) == pytest.approx(loss(), rel=1e-9)
    gradient = model.gradient(frames, target)
    assert gradient.keys() == {"twiddles", "mask", "weights", "bias"}
    for name, slopes in gradient.items():
        values = path[name].view(float)
        expected = np.zeros(values.shape)
        for index in np.ndindex(values.shape):
            for step in (1e-6, -1e-6):
                values[index] += step
                expected[index] += loss() / (2 * step)
                values[index] -= step
        np.testing.assert_allclose(slopes.view(float), expected, rtol=1e-5, atol=1e-7)


@pytest.mark.parametrize("target", TARGETS)
def test_training_on_speech_lowers_the_held_out_error(speech, target):
    model = Model(128, correction="band", radius=32)
    model.mel_gates[4, 3] = model.spectrum_gates[4, 3] = 0
    split = 3 * len(speech) // 4
    frames, held_out = framed(speech[:split], 128), framed(speech[split:], 128)
    untrained, solved = model.loss(held_out, target), copy.copy(model)
    solved.fit_correction(frames, target)
    assert solved.loss(held_out, target) < untrained / 4

    trained = solved if target == "mel" else model  # That loss needs least squares to start from.
    losses = [trained.train_step(frames, 10, target) for _ in range(4)]
    assert losses == sorted(set(losses), reverse=True)
    assert trained.loss(held_out, target) < untrained


def test_least_squares_is_exact():
    model, frames = random_model(16, "band", 1), uniform((200, 16), "f")
    before = np.linalg.norm(model.gradient(frames)["weights"])
    model.fit_correction(frames)
    for name in ("weights", "bias"):
        assert np.linalg.norm(model.gradient(frames)[name]) < 1e-6 * before


@pytest.mark.parametrize(
    ("options", "moved"),
    [({}, {6, 7}), ({"target": "mel", "twiddles": True}, {0, 4, 5}), ({"mask": True}, {3, 6, 7})],
)
def test_a_step_moves_what_was_asked_for_and_never_raises_the_loss(options, moved):
    model, frames = random_model(16, "affine"), uniform((300, 16), "f")
    start, twin = copy.copy(model), copy.copy(model)
    target = options.get("target", "spectrum")
    assert model.train_step(frames, 1e30, **options, threads=1) == start.loss(frames, target)
    assert model.loss(frames, target) < start.loss(frames, target)
    pairs = enumerate(zip(arrays_of(model), arrays_of(start), strict=True))
    assert {i for i, (now, then) in pairs if not np.array_equal(now, then)} == moved
    twin.train_step(frames, 1e30, **options, threads=3)
    assert_same_model(twin, model)


def test_bad_training():
    model, frames = Model(8, correction="affine"), uniform((3, 8), "f")
    for call, words in [
        (lambda: Model(8).train_step(frames, 1), "there is nothing to train"),
        (lambda: Model(8).fit_correction(frames), "there is nothing to fit"),
        (lambda: model.train_step(frames, 0), "rate is 0"),
        (lambda: model.train_step(frames, np.nan), "rate is nan"),
        (lambda: model.train_step(frames, 1, "power"), "target is 'power'"),
        (lambda: model.train_step(frames[:0], 1), "frames is empty"),
        (lambda: model.train_step(frames * [[1], [np.inf], [1]], 1), "frame 1 has a NaN or an inf"),
    ]:
        with pytest.raises(ValueError, match=words):
            call()
    assert_same_model(model, Model(8, correction="affine"))


def matrix_of(model):
    return reference.network(np.eye(model.n_fft), model.twiddles, model.spectrum_gates).T


@pytest.mark.parametrize("n", [8, 1024])
def test_fit_recovers_a_network(n):
    other = random_model(n)
    other.spectrum_gates[:] = 1
    for matrix in (np.fft.fft(np.eye(n)), n * np.fft.ifft(np.eye(n)), matrix_of(other)):
        model, error = fit(matrix)
        assert max(error, distance(matrix_of(model), matrix)) < 1e-5


def test_fit_gives_its_true_error():
    matrix = np.fft.fft(np.eye(64)) + uniform((64, 64), "F") / 10
    model, error = fit(matrix)
    assert error == pytest.approx(distance(matrix_of(model), matrix), rel=1e-5)
    assert error < distance(np.fft.fft(np.eye(64)), matrix)
    for bad, words in [
        (np.ones((8, 16)), r"matrix has shape \(8, 16\)"),
        (np.ones((12, 12)), "expected a power of two"),
        (np.zeros((8, 8)), "not all zero"),
        (np.full((8, 8), np.nan), "expected finite entries"),
    ]:
        with pytest.raises(ValueError, match=words):
            fit(bad)


def held_out_of(frames):
    """Those in every fourth sixteenth, of the frames that are not silent."""
    audible = np.flatnonzero(abs(frames).max(1) > 0)
    return audible[np.arange(len(audible)) * 16 // len(audible) % 4 == 3]


def test_distill_keeps_the_cheapest_model_within_its_budget(speech):
    model = distill([speech], 64, 12, 0.15, threads=1)
    report, compiled = model.report, model.compile()
    held_out = framed(speech, 64)[held_out_of(framed(speech, 64))]
    error = rms(reference.log_mel(model, held_out) - reference.exact_log_mel(model, held_out))
    assert report["held_out_frames"] == len(held_out)
    assert error == pytest.approx(report["model"]["error"], abs=1e-4)
    assert 0.1 < error <= 0.15
    within = [each["flops_per_frame"] for each in report["candidates"] if each["error"] <= 0.15]
    assert compiled.flops_per_frame == min(within) < Model(64, 12).compile().flops_per_frame
    assert len({each["correction"] for each in report["candidates"]}) == 4
    assert distance(compiled.spectrum(held_out), np.fft.fft(held_out)) < 1e-6
    assert_same_model(distill(speech, 64, 12, 0.15, threads=2), model)


@pytest.mark.parametrize(("max_error", "wins"), [(0.15, False), (100, True)])
def test_no_timing_sways_the_verdict(speech, max_error, wins):
    report = distill([speech], 64, 12, max_error).report
    share = report["model"]["flops_per_frame"] / report["exact"]["flops_per_frame"]
    assert report["model_wins"] == (share <= 0.3) == wins
    assert report["verdict"].startswith("The model" if wins else "The exact")
    assert f"takes {share:.2f}x" in report["verdict"]


def test_distill_fits_nothing_to_the_held_out_audio(speech):
    clip = speech[20000:40000] + np.float32(1e-3)
    other = clip.copy()
    other[4 * held_out_of(framed(clip, 8))[:, None] + np.arange(8)] *= 100
    models = [distill(each, 8, 2, 1e3) for each in (clip, other)]
    assert_same_model(*models)
    assert models[0].report["model"]["error"] < models[1].report["model"]["error"]


def test_padding_does_not_hide_the_error_on_speech(speech):
    model = distill(np.pad(speech, (0, 2 * len(speech))), 64, 12, 0.15)
    frames = framed(speech, 64)
    assert model.loss(frames[abs(frames).max(1) > 0], "mel") ** 0.5 < 0.2


def test_least_squares_keeps_a_better_correction(speech):
    model, frames = distill(speech, 64, 12, 0.15), framed(speech, 64)
    weights, before = model.mel_correction.weights, model.loss(frames, "mel")
    model.fit_correction(frames, "mel")
    model.train_step(frames, 1, "mel")
    assert model.loss(frames, "mel") <= before
    assert model.mel_correction.weights is weights


def test_bad_distilling(noise):
    for arguments, words in [
        (([], 64), "clips is empty"),
        (([noise[:159]], 64), "expected a clip with at least 160 samples"),
        ((np.zeros((2, 1000)), 64), "too short or silent"),
        (([noise, [0, np.nan]], 64), r"clips\[1\]: sample 1 is nan"),
        (([noise.reshape(2, -1)], 64), "expected one axis"),
        ((noise, 100), "n_fft is 100"),
        ((noise, 64, 8, 0), "max_error is 0"),
        ((noise, 8, 2, 1e-12), "the rounding error of the whole network"),
    ]:
        with pytest.raises(ValueError, match=words):
            distill(*arguments)
    with pytest.raises(TypeError, match="without their rate"):
        distill([(noise, 16000)], 64)
