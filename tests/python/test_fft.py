"""`twiddle.fft.Plan`, against NumPy in float64."""

import pickle

import numpy as np
import pytest
import scipy.fft
import torch
from numpy.testing import assert_array_equal

from support import distance, uniform
from twiddle.fft import Plan


@pytest.mark.parametrize("n", [2, 25, 64, 400, 1536, 4096])
def test_complex_transforms_match_float64(device, n):
    x = uniform((3, 7, n), np.complex64)
    plan = Plan(x.shape, x.dtype, device=device)
    assert plan.forward(x).dtype == np.complex64
    assert distance(plan.forward(x), np.fft.fft(x.astype(complex))) <= 3e-7
    assert distance(plan.inverse(x), np.fft.ifft(x.astype(complex))) <= 3e-7


@pytest.mark.parametrize("n", [2, 25, 64, 400, 1536, 4096])
def test_real_transforms_match_float64(device, n):
    x, y = uniform((21, n), np.float32), uniform((21, n // 2 + 1), np.complex64)
    plan = Plan(x.shape, x.dtype, device=device)
    assert (plan.spectrum_shape, plan.inverse(y).dtype) == (y.shape, np.float32)
    assert distance(plan.forward(x), np.fft.rfft(x.astype(float))) <= 3e-7
    assert distance(plan.inverse(y), np.fft.irfft(y.astype(complex), n)) <= 3e-7


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_double_precision_on_any_axis(float64_device, axis):
    x = uniform((30, 17, 1000 if float64_device == "cpu" else 40), np.complex128)
    expected = scipy.fft.fft(x.astype(np.clongdouble), axis=axis)
    assert (
        distance(Plan(x.shape, x.dtype, axes=(axis,), device=float64_device).forward(x), expected)
        <= 6e-16
    )


def test_types_are_promoted_as_in_scipy():
    for dtype in np.float16, np.float32, ">f4", np.int16, bool, np.complex64, complex:
        assert (
            Plan(4, dtype).forward(np.ones(4, dtype)).dtype
            == scipy.fft.fft(np.ones(4, dtype)).dtype
        )
    assert Plan(4, torch.complex64).dtype == np.complex64


def test_any_form_gives_the_bits_of_a_clean_copy(device):
    x = uniform((5, 64), np.complex64)
    plan = Plan(x.shape, x.dtype, device=device)
    packed = np.zeros(x.shape, [("x", np.complex64), ("other", np.float32)])
    packed["x"] = x
    lazily_conjugated = torch.from_numpy(x.conj()).conj()
    for form in x.tolist(), x.astype(">c8"), x.T.copy().T, packed["x"], lazily_conjugated:
        assert_array_equal(np.asarray(plan.forward(form)), plan.forward(x))


def test_out_may_be_the_input_or_a_wider_type(device):
    x = uniform((5, 64), np.complex64)
    plan = Plan(x.shape, x.dtype, device=device)
    expected = plan.forward(x)
    assert_array_equal(plan.forward(x, out=np.empty(x.shape, complex)), expected)
    with pytest.raises(TypeError, match="out has dtype float32"):
        plan.forward(x, out=np.empty(x.shape, np.float32))
    with pytest.raises(ValueError, match="overlaps"):
        plan.forward(x, out=x[::-1])
    assert plan.forward(x, out=x) is x
    assert_array_equal(x, expected)


def test_a_plan_pickles(device):
    plan = Plan((2, 64), np.float32, threads=2, device=device)
    copy = pickle.loads(pickle.dumps(plan))
    assert repr(copy) == repr(plan)
    assert_array_equal(copy.forward(np.eye(2, 64)), plan.forward(np.eye(2, 64)))


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: Plan(8, np.longdouble), TypeError, "dtype is float128"),
        (lambda: Plan((2, -8), float), ValueError, "shape is -8"),
        (lambda: Plan((2, 0), float), ValueError, "length is 0"),
        (lambda: Plan((), float), ValueError, "at least one axis"),
        (lambda: Plan(8, float, axes=(1,)), ValueError, "axis is 1"),
        (lambda: Plan(2**40, complex), MemoryError, "cannot allocate"),
        (lambda: Plan(8, float).forward(np.ones(9)), ValueError, r"x has shape \(9,\)"),
        (lambda: Plan(8, float).forward(np.ones(8, complex)), TypeError, "expected real"),
        (lambda: Plan(8, float).inverse(np.ones(8)), ValueError, r"expected \(5,\)"),
    ],
)
def test_a_bad_argument_is_named(call, error, words):
    with pytest.raises(error, match=words):
        call()
