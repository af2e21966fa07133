"""Products of tokens and weights."""

from typing import Any, Literal

from numpy.typing import NDArray

from twiddle import _core
from twiddle._arguments import choice, device_name, text, thread_option
from twiddle.moe import _operands
from twiddle.moe._packed import native_weights

Activation = Literal["silu", "gelu", "gelu_tanh", "relu"] | None
Compute = Literal["f32", "bf16"]


def activation_name(activation: Activation) -> str:
    return "none" if activation is None else text("activation", activation)


def _multiply(
    names: tuple[str, str],
    tokens: Any,
    weights: Any,
    offsets: NDArray[Any] | None,
    activation: Activation,
    bias: Any,
    out: Any,
    compute: Compute,
    threads: int | None,
    device: str | None,
) -> Any:
    if device is not None:
        _core.place_experts(device_name(device))
    rows = _operands.floats(names[0], tokens)
    matrices = native_weights(names[1], weights)
    result = _operands.target(out, (*rows.shape[:1], *matrices.shape[-1:]), rows.dtype)
    _core.grouped_gemm(
        rows,
        matrices,
        offsets,
        activation_name(activation),
        None if bias is None else _operands.floats("bias", bias),
        choice("compute", compute, ("f32", "bf16")) == "bf16",
        result,
        thread_option(threads),
    )
    return _operands.like(tokens, result) if out is None else out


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
    """
    starts = _operands.integers("offsets", offsets)
    names = "tokens", "weights"
    return _multiply(
        names, tokens, weights, starts, activation, bias, out, compute, threads, device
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
