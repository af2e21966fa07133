"""Operands that are larger than one binding, which is 128 MiB on Mesa's software driver."""

import numpy as np
import pytest

from bracket_support import Reference, random_modes
from moe_support import error, exact_gemm, exact_layer, gaussian, offsets_of, transposed
from support import DEVICES, distance
from twiddle import moe
from twiddle.spectral import Bracket

pytestmark = pytest.mark.skipif("webgpu" not in DEVICES, reason="WebGPU is not under test")
BINDING = 128 << 20


@pytest.mark.parametrize("form", [np.asarray, transposed])
@pytest.mark.parametrize(
    ("counts", "depth", "width"),
    [([1, 0, 2, 0, 1], 4096, 1700), ([3], 8200, 4100)],
    ids=["experts", "one expert"],
)
def test_weights(counts, depth, width, form):
    weights = form(gaussian((len(counts), depth, width), scale=depth**-0.5))
    assert weights.nbytes > BINDING
    tokens, bias, offsets = (
        gaussian((sum(counts) + 1, depth)),
        gaussian((len(counts), width)),
        offsets_of(counts),
    )
    y = moe.grouped_gemm(tokens, weights, offsets, "silu", bias, device="webgpu")
    assert error(y, exact_gemm(tokens, weights, offsets, "silu", bias)) <= 2e-6


@pytest.mark.parametrize("form", [np.asarray, transposed])
def test_a_layers_gate_and_up(form):
    weights = form(gaussian((1, 8200, 4100), scale=0.01)), gaussian((1, 2050, 8200), "bf16", 0.02)
    tokens, ids, probs = gaussian((2, 8200)), np.zeros((2, 1), int), np.ones((2, 1))
    y = moe.Layer(*weights, device="webgpu")(tokens, ids, probs)
    assert error(y, exact_layer(tokens, *weights, ids, probs)) <= 4e-6


def test_rows():
    tokens, weights, offsets = gaussian((33000, 2)), gaussian((3, 2, 1024)), [0, 9000, 20000, 32900]
    y = moe.grouped_gemm(tokens, weights, offsets, device="webgpu")
    assert y.nbytes > BINDING
    assert error(y, exact_gemm(tokens, weights, offsets)) <= 2e-6


def test_a_state():
    shape = (33, 2, 8, 8, 4000)
    g = np.tile(random_modes((*shape[:-1], 40), np.complex64), 100)
    assert g.nbytes > BINDING
    rate = Bracket(shape, g.dtype, dealias=True, device="webgpu").rhs(g)
    assert distance(rate[..., -40:], Reference(shape, dealias=True).rhs(g[..., :40])) < 6e-7
    assert np.array_equal(rate[..., :-40], rate[..., 40:])
