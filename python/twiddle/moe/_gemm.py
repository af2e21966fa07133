"""Products of tokens and weights."""

from typing import Any, Literal

from twiddle import _core
from twiddle._arguments import choice, text
from twiddle.moe._operands import Operands
from twiddle.moe._packed import native_weights

Activation = Literal["silu", "gelu", "gelu_tanh", "relu"] | None
Compute = Literal["f32", "bf16"]
_GROUPED = "tokens", "weights"


def activation_name(activation: Activation) -> str:
    return "none" if activation is None else text("activation", activation)


def _multiply(
    names: tuple[str, str],
    tokens: Any,
    weights: Any,
    offsets: Any,
    activation: Activation,
    bias: Any,
    out: Any,
    compute: Compute,
    threads: int | None,
    device: str | None,
) -> Any:
    operands = Operands(out, tokens, weights, offsets, bias)
    rows = operands.floats(names[0], tokens)
    matrices = native_weights(operands, names[1], weights)
    result = operands.write_like(out, tokens, rows, (*rows.shape[:1], *matrices.shape[-1:]))
    _core.grouped_gemm(
        rows,
        matrices,
        operands.integers("offsets", offsets) if names == _GROUPED else None,
        activation_name(activation),
        operands.maybe_floats("bias", bias),
        choice("compute", compute, ("f32", "bf16")) == "bf16",
        result.tensor,
        *operands.call(threads, device),
    )
    return operands.finish(result)[0]


def grouped_gemm(
    tokens: Any,
    weights: Any,
    offsets: Any,
    activation: Activation = None,
    bias: Any = None,
    out: Any = None,
    compute: Compute = "f32",
    threads: int | None = None,
    device: str | None = None,
) -> Any:
    """y[r] = activation(tokens[r] @ weights[e] + bias[e]), for offsets[e] <= r < offsets[e + 1].

    `tokens` is [T, K], `weights` [E, K, N] or packed, `offsets` [E + 1] and `bias` [E, N]. Rows
    past the last offset are zero. Sums are float32, and y has the type and library of `tokens`.
    It runs on `device`, or by default where its arrays are.
    """
    return _multiply(
        _GROUPED, tokens, weights, offsets, activation, bias, out, compute, threads, device
    )


def matmul(
    a: Any,
    b: Any,
    activation: Activation = None,
    bias: Any = None,
    out: Any = None,
    compute: Compute = "f32",
    threads: int | None = None,
    device: str | None = None,
) -> Any:
    """`grouped_gemm` for one expert: `a` is [T, K], `b` is [K, N] or packed, and `bias` is [N]."""
    return _multiply(("a", "b"), a, b, None, activation, bias, out, compute, threads, device)
