"""From a router's logits to rows sorted by expert, and back."""

import math
from typing import Any, Literal

from twiddle import _core
from twiddle._arguments import choice, flag, integer, number
from twiddle.moe._operands import FLOAT32, INT32, Operands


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
    device: str | None = None,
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
    operands = Operands(logits, bias)
    values = operands.floats("logits", logits)
    if len(values.shape) != 2 or not values.shape[1]:
        raise ValueError(f"logits has shape {values.shape}; expected 2 axes, [T, E], with E > 0")
    shape = values.shape[0], integer("k", k, 1, values.shape[1])
    results = [operands.write(None, logits, shape, dtype) for dtype in (INT32, FLOAT32)]
    _core.route(
        values,
        results[0].tensor,
        results[1].tensor,
        choice("scoring", scoring, ("softmax", "sigmoid")) == "sigmoid",
        flag("renormalize", renormalize),
        operands.maybe_floats("bias", bias),
        1 if groups is None else integer("groups", groups, 1),
        1 if top_groups is None else integer("top_groups", top_groups, 1),
        number("scale", scale),
        *operands.call(threads, device),
    )
    ids, probs = operands.finish(*results)
    return ids, probs


def permute(
    tokens: Any,
    ids: Any,
    num_experts: int,
    *,
    threads: int | None = None,
    device: str | None = None,
) -> tuple[Any, Any, Any]:
    """Sorts each token's choices by expert, stably, and returns (rows, offsets, order).

    Row r is token t for its choice j, where order[r] = t * k + j. Choices that name no expert come
    after the last offset, so `grouped_gemm` gives them zeros.
    """
    operands = Operands(tokens, ids)
    values, choices = operands.floats("tokens", tokens), operands.integers("ids", ids)
    experts, count = integer("num_experts", num_experts, 0, 2**31 - 2), math.prod(choices.shape)
    results = (
        operands.write_like(None, tokens, values, (count, *values.shape[-1:])),
        operands.write(None, tokens, (experts + 1,), INT32),
        operands.write(None, tokens, (count,), INT32),
    )
    _core.permute(
        values,
        choices,
        results[0].tensor,
        results[1].tensor,
        results[2].tensor,
        *operands.call(threads, device),
    )
    rows, offsets, order = operands.finish(*results)
    return rows, offsets, order


def unpermute(
    rows: Any,
    order: Any,
    probs: Any,
    out: Any = None,
    *,
    threads: int | None = None,
    device: str | None = None,
) -> Any:
    """Sums each token's rows, weighted by `probs` [T, k]. It adds in float32, in order of j."""
    operands = Operands(out, rows, order, probs)
    values, weights = operands.floats("rows", rows), operands.floats("probs", probs)
    result = operands.write_like(out, rows, values, (*weights.shape[:1], *values.shape[-1:]))
    sources = operands.integers("order", order)
    _core.unpermute(values, sources, weights, result.tensor, *operands.call(threads, device))
    return operands.finish(result)[0]
