"""The expert kernels on arrays that are on a GPU."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from moe_support import DTYPES, LIMITS, error, exact_gemm, exact_layer, gaussian, transposed
from twiddle import DeviceArray, moe, to_device


@pytest.mark.parametrize("kind", DTYPES)
def test_every_step_follows_its_arrays(gpu, kind):
    x, logits = gaussian((21, 48), kind), gaussian((21, 5), kind)
    gate_up, down = gaussian((5, 80, 48), kind, 1 / 7), gaussian((5, 48, 40), kind, 1 / 6)
    tokens, up = to_device(x, gpu), to_device(gate_up, gpu).mT

    ids, probs = moe.route(to_device(logits, gpu), 2)
    rows, offsets, order = moe.permute(tokens, ids, 5)
    products = moe.grouped_gemm(rows, up, offsets)
    summed = moe.unpermute(products, order, probs)
    y = moe.Layer(up, to_device(down, gpu).mT, device=gpu)(tokens, ids, probs)
    assert all(isinstance(part, DeviceArray) for part in (ids, offsets, products, summed, y))
    assert summed.dtype == y.dtype == x.dtype

    weights = gate_up.swapaxes(1, 2), down.swapaxes(1, 2)
    ids, probs, products = ids.numpy(), probs.numpy(), products.numpy()
    assert_array_equal(ids, moe.route(logits, 2)[0])
    assert error(products, exact_gemm(rows.numpy(), weights[0], offsets.numpy())) <= LIMITS[kind]
    assert (
        error(summed.numpy(), moe.unpermute(products, order.numpy(), probs).astype(float))
        <= LIMITS[kind]
    )
    assert error(y.numpy(), exact_layer(x, *weights, ids, probs)) <= 2 * LIMITS[kind]


@pytest.mark.parametrize("kind", ["f16", "bf16"])
def test_every_16_bit_number_widens_and_rounds_as_numpys(gpu, kind):
    every = np.arange(2**16, dtype=np.uint16).view(DTYPES[kind]).astype(np.float32)
    normal = every[(abs(every) > 1e-37) & (abs(every) < 1e38)].reshape(
        -1, 1
    )  # A GPU may flush the rest.
    wide = moe.matmul(np.ones((1, 1)), normal.T.astype(DTYPES[kind]), device=gpu)
    assert_array_equal(wide, normal.T)
    between = np.concatenate(
        [(normal[:-1] + normal[1:]) / 2, normal * 1.0003, [[65520], [np.inf], [np.nan]]], dtype="f"
    ).T
    rounded = moe.matmul(np.ones((1, 1), DTYPES[kind]), between, device=gpu)
    with np.errstate(over="ignore"):
        assert_array_equal(rounded.astype("f"), between.astype(DTYPES[kind]).astype("f"))


@pytest.mark.parametrize("offsets", [[0, 4, 2, 5], [3, 3, 4, 99], [0, -7, 2**40, 1]])
def test_bad_offsets_on_the_device_are_harmless(gpu, offsets):
    out = to_device(np.zeros((5, 8), "f"), gpu)
    moe.grouped_gemm(
        np.ones((5, 8)), np.ones((3, 8, 8)), to_device(np.array(offsets), gpu), out=out
    )
    assert set(out.numpy().flat) <= {0, 8}


def test_a_layer_copies_host_weights_once_and_pickles(gpu):
    gate_up, down = np.ones((1, 4, 6), "f"), np.ones((1, 3, 4), "f")
    layer, inputs = (
        moe.Layer(gate_up, moe.pack(down), "relu", device=gpu),
        ([[1] * 4], [[0]], [[1]]),
    )
    copy = pickle.loads(pickle.dumps(layer))
    gate_up[...] = 0
    assert layer(*inputs).tolist() == copy(*inputs).tolist() == [[48] * 4]
    assert "gate_up: f32 by f32" in layer.schedule


def test_what_a_gpu_lacks_is_named_or_passed_over(gpu):
    a, b = np.ones((2, 32), "f"), np.ones((32, 32), "f")
    packed = moe.pack_gguf(moe.pack(b, "q4_0").to_gguf(), "iq4_nl", (32, 32))
    with pytest.raises(TypeError, match=f"{gpu}:0 cannot multiply iq4_nl weights"):
        moe.matmul(a, packed, device=gpu)
    assert_array_equal(moe.matmul(a, packed, device=f"{gpu},cpu"), moe.matmul(a, packed))
    with pytest.raises(ValueError, match=f"b is on {gpu}:0, but the work is on cpu"):
        moe.matmul(a, to_device(b, gpu), device="cpu")
    with pytest.raises(ValueError, match="gate_up is on"):
        moe.Layer(to_device(b[None], gpu), b[None, :16], device="cpu")
    with pytest.raises(TypeError, match="need no packing"):
        moe.pack(to_device(b, gpu))
    with pytest.raises(TypeError, match="offsets has dtype float32"):
        moe.grouped_gemm(a, b[None], to_device(np.array([0, 2], "f"), gpu))
    with pytest.raises(ValueError, match="logits has 100000 experts; expected at most"):
        moe.route(np.ones((1, 100000)), 2, device=gpu)


@pytest.mark.parametrize("form", [np.asarray, transposed])
@pytest.mark.parametrize(("kind", "count"), [("f32", 1), ("f32", 3), ("bf16", 1), ("f16", 2)])
def test_a_few_tokens_go_unsorted(gpu, kind, count, form):
    weights = gaussian((24, 72, 80), kind, 1 / 8), gaussian((24, 40, 72), kind, 1 / 6)
    x, (ids, probs) = gaussian((count, 72), kind), moe.route(gaussian((count, 24)), 3)
    ids[0, 1], probs[0, 1] = -1, np.nan
    y = moe.Layer(*map(form, weights), device=gpu)(x, ids, probs)
    assert error(y, exact_layer(x, *weights, ids, probs)) <= 2 * LIMITS[kind]


def test_one_token_takes_an_interleaved_gate(gpu):
    gate_up, down = gaussian((4, 72, 88), "f32", 1 / 8), gaussian((4, 44, 72), "f32", 1 / 6)
    inputs = gaussian((1, 72)), np.array([[3, 1]]), np.array([[0.7, 0.3]], "f")
    apart = np.concatenate([gate_up[..., ::2], gate_up[..., 1::2]], axis=-1)
    y = moe.Layer(gate_up, down, interleaved=True, device=gpu)(*inputs)
    assert error(y, exact_layer(inputs[0], apart, down, *inputs[1:])) <= 2 * LIMITS["f32"]


@pytest.mark.parametrize("format", ["q8_0", "q4_k", "q6_k", "mxfp4"])
def test_one_token_takes_quantised_weights_and_biases(gpu, format):
    parts = [
        moe.pack(gaussian((3, 256, 256), "f32", scale), format) for scale in (0.05, 0.06, 0.07)
    ]
    options = {"gate_up_bias": gaussian((3, 512)), "down_bias": gaussian((3, 256))}
    inputs = gaussian((1, 256)), np.array([[2, 0]]), np.array([[0.7, 0.3]], "f")
    plain = [part.dequantize() for part in parts]
    expected = moe.Layer(tuple(plain[:2]), plain[2], device="cpu", **options)(*inputs)
    y = moe.Layer(tuple(parts[:2]), parts[2], device=gpu, **options)(*inputs)
    assert error(y, expected.astype(float)) <= 2 * LIMITS["f32"]


@pytest.mark.parametrize(("choices", "experts"), [(700, 5), (4099, 300)])
def test_many_choices_are_sorted_in_segments(gpu, choices, experts):
    ids = np.random.default_rng(0).integers(experts, size=(choices, 1))
    _, offsets, order = moe.permute(to_device(gaussian((choices, 1)), gpu), ids, experts)
    assert_array_equal(order.numpy(), np.argsort(ids[:, 0], kind="stable"))
    assert_array_equal(np.diff(offsets.numpy()), np.bincount(ids[:, 0], minlength=experts))
