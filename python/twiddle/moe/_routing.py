"""From a router's logits to rows sorted by expert, and back."""

from typing import Any, Literal

from twiddle import _core, _host_arrays
from twiddle._arguments import choice, integer, number, thread_option
from twiddle.moe import _operands


def route(
    logits: Any,
    k: int,
    scoring: Literal["softmax", "sigmoid"] = "softmax",
    renormalize: bool = True,
    bias: Any = None,
    groups: int | None = None,
    top_groups: int | None = None,
    scale: float = 1.0,
    *,
    threads: int | None = None,
) -> tuple[Any, Any]:
    """Each token's k best experts from `logits` [T, E], as int32 ids and float32 probs [T, k].

    The best comes first, and a lower index wins a tie. `bias` [E] moves the choice but not the
    probs. With `groups`, each group scores the sum of its best two, and only the experts of the
    `top_groups` best may be chosen. `scale` multiplies the probs last.
    """
    if (groups is None) != (top_groups is None):
        raise ValueError(
            f"groups is {groups} and top_groups {top_groups}; expected both or neither"
        )
    values = _operands.floats("logits", logits)
    if values.ndim != 2 or not values.shape[1]:
        raise ValueError(f"logits has shape {values.shape}; expected 2 axes, [T, E], with E > 0")
    shape = len(values), integer("k", k, 1, values.shape[1])
    ids = _host_arrays.empty(shape, _operands.INT32)
    probs = _host_arrays.empty(shape, _operands.FLOAT32)
    _core.route(
        values,
        ids,
        probs,
        choice("scoring", scoring, ("softmax", "sigmoid")) == "sigmoid",
        bool(renormalize),
        None if bias is None else _operands.floats("bias", bias),
        1 if groups is None else integer("groups", groups, 1),
        1 if top_groups is None else integer("top_groups", top_groups, 1),
        number("scale", scale),
        thread_option(threads),
    )
    return _operands.like(logits, ids), _operands.like(logits, probs)


def permute(
    tokens: Any, ids: Any, num_experts: int, *, threads: int | None = None
) -> tuple[Any, Any, Any]:
    """Sorts each token's choices by expert, stably, and returns (rows, offsets, order).

    Row r is token t for its choice j, where order[r] = t * k + j. Choices that name no expert come
    after the last offset, so `grouped_gemm` gives them zeros.
    """
    values, choices = _operands.floats("tokens", tokens), _operands.integers("ids", ids)
    experts = integer("num_experts", num_experts, 0, 2**31 - 2)
    rows = _host_arrays.empty((choices.size, *values.shape[-1:]), values.dtype)
    offsets = _host_arrays.empty((experts + 1,), _operands.INT32)
    order = _host_arrays.empty((choices.size,), _operands.INT32)
    _core.permute(values, choices, rows, offsets, order, thread_option(threads))
    return (
        _operands.like(tokens, rows),
        _operands.like(tokens, offsets),
        _operands.like(tokens, order),
    )


def unpermute(
    rows: Any, order: Any, probs: Any, out: Any = None, *, threads: int | None = None
) -> Any:
    """Sums each token's rows, weighted by `probs` [T, k]. It adds in float32, in order of j."""
    values, weights = _operands.floats("rows", rows), _operands.floats("probs", probs)
    result = _operands.target(out, (*weights.shape[:1], *values.shape[-1:]), values.dtype)
    sources = _operands.integers("order", order)
    _core.unpermute(values, sources, weights, result, thread_option(threads))
    return _operands.like(rows, result) if out is None else out
