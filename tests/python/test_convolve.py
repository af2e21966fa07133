"""`convolve` beside SciPy's, and beside the direct sum."""

import numpy as np
import pytest
import scipy.signal
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import twiddle
from support import uniform
from twiddle.fft import convolve

MODES = "full", "same", "valid"


def assert_like_scipy(actual, a, b, *options):
    wide = [np.asarray(x, np.result_type(x, float)) for x in (a, b)]
    expected = scipy.signal.fftconvolve(*wide, *options)
    assert actual.shape == expected.shape
    size = np.linalg.norm(scipy.signal.fftconvolve(*wide, "full", *options[1:]))
    assert np.linalg.norm(actual - expected) <= 5 * np.finfo(actual.dtype).eps * size


@settings(max_examples=300, deadline=None, derandomize=True)
@given(st.data())
def test_any_arguments_give_scipys_result_or_its_refusal(data):
    rank = data.draw(st.integers(1, 3))
    extents = st.sampled_from([1, 1, 2, 3, 3, 8, 17, 70] + [1500] * (rank == 1))
    a, b = (
        uniform(data.draw(st.tuples(*[extents] * rank)), data.draw(st.sampled_from("fdFD")))
        for _ in "ab"
    )
    a = data.draw(st.sampled_from([a, a[::-1], np.asfortranarray(a)]))
    some = st.lists(st.integers(-rank, rank - 1), min_size=1, unique_by=lambda axis: axis % rank)
    options = data.draw(st.sampled_from(MODES)), data.draw(st.none() | some)
    try:
        dtype = scipy.signal.fftconvolve(a, b, *options).dtype
    except ValueError:
        with pytest.raises(ValueError, match="a has shape"):
            convolve(a, b, *options)
    else:
        result = convolve(a, b, *options)
        assert result.dtype == dtype
        assert_like_scipy(result, a, b, *options)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    ("a", "b", "axes", "dtype"),
    [((3000,), (31,), None, "f"), ((2, 9, 1), (1, 40, 3), 1, "F"), ((90, 70), (5, 4), None, "f")],
)
def test_on_each_device(device, mode, a, b, axes, dtype):
    a, b = uniform(a, dtype), uniform(b, dtype)
    result = convolve(twiddle.to_device(a, device), b, mode, axes)
    assert_like_scipy(twiddle.to_device(result, "cpu"), a, b, mode, axes)
    assert_like_scipy(convolve(a, b, mode, axes, device=device), a, b, mode, axes)


@pytest.mark.parametrize(
    ("a", "b"), [((300_000,), (255,)), ((70_000,), (200_000,)), ((600, 500), (31, 20))]
)
def test_many_blocks_on_any_number_of_threads(a, b):
    a, b = uniform(a, "f"), uniform(b, "f")
    result = convolve(a, b, threads=1)
    assert_like_scipy(result, a, b)
    np.testing.assert_array_equal(convolve(a, b, threads=3), result)


@pytest.mark.parametrize("dtype", "fd")
@pytest.mark.parametrize(
    ("a", "b", "mode"),
    [
        ((3, 200, 171), (3, 80, 2), "full"),
        ((2, 64, 300), (1, 7, 33), "same"),
        ((1, 5, 9), (2, 333, 90), "full"),
        ((1, 700, 150), (1, 63, 41), "valid"),
    ],
)
def test_images_go_two_blocks_at_once(a, b, mode, dtype):
    a, b = uniform(a, dtype), uniform(b, dtype)
    result = convolve(a, b, mode, (1, 2), threads=1)
    assert_like_scipy(result, a, b, mode, (1, 2))
    np.testing.assert_array_equal(
        convolve(np.asfortranarray(a), b, mode, (1, 2), threads=5), result
    )


def test_a_nan_stays_in_its_own_image():
    images = uniform((3, 100, 100), "f")
    images[1, 50, 50] = np.nan
    result = convolve(images, uniform((1, 5, 5), "f"), axes=(1, 2))
    assert np.isfinite(result).all((1, 2)).tolist() == [True, False, True]


def test_integers_lists_scalars_and_nothing():
    result = convolve([1, 2, 3], np.array([0, 1, -2], "i2"))
    np.testing.assert_allclose(result, np.convolve([1, 2, 3], [0, 1, -2]), atol=1e-14)
    assert result.dtype == np.float64
    assert convolve(2, 3.5) == 7
    assert convolve(np.ones((2, 0)), np.ones((2, 3))).shape == (0,)


def test_the_result_is_of_the_library_that_was_given():
    samples, taps = uniform(100, "f"), uniform(7, "f")
    for pair in (torch.tensor(samples), taps), (samples, torch.tensor(taps)):
        assert torch.equal(convolve(*pair), torch.tensor(convolve(samples, taps)))


def test_a_single_tap_only_multiplies():
    x = np.array([[1e8, 1], [np.nan, 2]], "f")
    np.testing.assert_array_equal(convolve(x, np.array([[1, 3]], "f"), "same", 0), x * [1, 3])


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_a_list_keeps_its_precision_beside_a_gradient(dtype):
    x = torch.ones(4, dtype=dtype)
    plain = convolve(x, [0.1, 0.2])
    assert torch.equal(convolve(x.requires_grad_(), [0.1, 0.2]), plain)


def test_one_graph_serves_any_length():
    graphs, taps = [], torch.randn(1, 9, requires_grad=True)
    compiled = torch.compile(
        convolve, fullgraph=True, dynamic=True, backend=lambda x, _: graphs.append(x) or x
    )
    for length in 50, 77:
        x = torch.randn(3, length)
        assert torch.equal(compiled(x, taps, "same", -1), convolve(x, taps, "same", -1))
    assert len(graphs) == 1


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((np.ones(3), np.ones((3, 1))), "as many axes"),
        ((np.ones(3), np.ones(3), "circular"), "mode is 'circular'"),
        ((np.ones(3), np.ones(3), "full", ()), "axes is empty"),
        ((np.ones(3), np.ones(3), "full", (0, -1)), "must be unique"),
    ],
)
def test_a_bad_argument_is_named(arguments, words):
    with pytest.raises(ValueError, match=words):
        convolve(*arguments)
