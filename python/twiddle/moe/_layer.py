"""A whole layer of experts."""

import math
from functools import cached_property, partial
from typing import Any

from twiddle import _adapter, _core
from twiddle._arguments import flag, number
from twiddle._devices import to_device
from twiddle._plan import PlanBase
from twiddle.moe._gemm import Activation, Compute, activation_name, allows_rounding
from twiddle.moe._operations.activations import SwiGLU
from twiddle.moe._operations.form import Arrays, Form
from twiddle.moe._operations.layer import record_layer
from twiddle.moe._packed import native_weights


def _moved(name: str, array: Any, device: str) -> Any:
    """On `device`, in a type that a GPU takes as it is."""
    if _adapter.is_on_gpu(array) or str(getattr(array, "dtype", "")).endswith("float16"):
        return to_device(array, device)
    return to_device(
        _adapter.as_numpy(name, array).astype("int64" if name == "ids" else "f"), device
    )


def _pair(gate_up: Any) -> tuple[Any, Any]:
    """Nested lists of two experts are no pair."""
    is_pair = isinstance(gate_up, tuple | list) and len(gate_up) == 2
    return (
        tuple(gate_up)
        if is_pair and len(getattr(gate_up[0], "shape", ())) == 3
        else (gate_up, None)
    )


def _checked(activation: Activation | SwiGLU, gated: bool) -> str | SwiGLU:
    if not isinstance(activation, SwiGLU):
        return activation_name(activation)
    if not gated:
        raise ValueError("activation is a SwiGLU, but gated is False; expected a gate")
    limit = None if activation.limit is None else number("limit", activation.limit)
    alpha, beta = number("alpha", activation.alpha), number("beta", activation.beta)
    if not (limit is None or limit > 0) or not math.isfinite(alpha + beta):
        raise ValueError(
            f"activation is {activation}; expected a positive limit, and finite numbers"
        )
    return SwiGLU(limit, alpha, beta, flag("clamps_activation", activation.clamps_activation))


class Layer(PlanBase):
    """A layer of experts.

    Weights may be packed. Plain ones are not copied, and a checkpoint's transposed view will do::

        layer = Layer(gate_up_proj.mT, down_proj.mT)
        y = layer(tokens, *route(logits, k=8))

    It sees later changes to them, whichever device "auto" or a list chooses. A GPU must then copy
    plain host weights at each call, so pack them or move them there. Only a layer that is made for
    one GPU by name copies host weights once, and keeps those.

    Args:
        gate_up: [E, H, 2 I], with the gate first. Or a pair (gate, up), each [E, H, I].
        down: [E, I, H].
        activation: The gate's, by name or as a `SwiGLU`.
        threads: The most to use in a call.
        device: A name, a list of them, or "auto". By default a call runs where its arrays are.
        gated: Without a gate, `gate_up` is [E, H, I], and its activation is the hidden row.
        interleaved: The gate is the even columns of `gate_up`, and up the odd ones.
        gate_up_bias: [E, 2 I] in the order of those columns, or [E, I] without a gate.
        down_bias: [E, H].
        compute: "bf16" lets float32 rows round, for hardware that multiplies bfloat16.
        tune: Measures those devices on the first call's shape, unless the calibration has it. On a
            GPU it also times the shapes of tile.
    """

    def __init__(
        self,
        gate_up: Any,
        down: Any,
        activation: Activation | SwiGLU = "silu",
        threads: int | None = None,
        device: str | None = None,
        *,
        gated: bool = True,
        interleaved: bool = False,
        gate_up_bias: Any = None,
        down_bias: Any = None,
        compute: Compute = "f32",
        tune: bool = False,
    ) -> None:
        self._arrays = Arrays(*_pair(gate_up), down, gate_up_bias, down_bias)
        super().__init__(threads, device, tune, *self._arrays)
        if (self._arrays.up is not None) + (not flag("gated", gated)) + flag(
            "interleaved", interleaved
        ) > 1:
            raise ValueError(
                "expected at most one of: a pair (gate, up), gated=False, interleaved=True"
            )
        gate = "interleaved" if interleaved else "first" if gated else "none"
        self._form = Form(_checked(activation, gated), gate, allows_rounding(compute))
        self._natives = Arrays(*[native_weights(x) for x in self._arrays])
        if _adapter.recorder(*self._arrays) is None:
            self._plan = self._build(self._preference)

    @cached_property
    def _plan(self) -> _core.ExpertLayer:  # type: ignore[override]
        """Weights that are traced have no values to plan with, and may never need one."""
        return self._build(self._preference)

    def _build(self, device: str | None) -> _core.ExpertLayer:
        arrays = Arrays(*(x.detach() if hasattr(x, "requires_grad") else x for x in self._natives))
        return self._form.plan(arrays, device, self._threads)

    def _run(
        self, plan: _core.ExpertLayer, tokens: Any, ids: Any, probs: Any, out: Any, threads: int
    ) -> Any:
        """Weights are looked at anew, since a tensor may move or come to need a gradient."""
        if plan.has_copies:
            for name, array in zip(("gate_up", *Arrays._fields[1:]), self._natives, strict=True):
                _adapter.library_of(array).plain(name, array)
        return plan.run(self._natives, tokens, ids, probs, out, threads, plan)

    def __call__(
        self, tokens: Any, ids: Any, probs: Any, out: Any = None, *, threads: int | None = None
    ) -> Any:
        """Sums probs[t, j] * (activation(x @ gate) * (x @ up)) @ down over each token's experts.

        Args:
            tokens: [T, H]. The result has their type and library.
            ids: [T, k]. One that names no expert adds nothing.
            probs: [T, k].
            out: Is written in place.
            threads: The most to use in this call.
        """
        if (xp := _adapter.recorder(tokens, ids, probs, out, *self._arrays)) is not None:
            result = record_layer(
                xp, (tokens, ids, probs), self._arrays, self._form, **self._fields(threads)
            )
            return xp.store(result, out)
        count = self._threads_for(threads)
        if self._is_untuned:
            named = {"tokens": tokens, "ids": ids, "probs": probs}

            def tune() -> None:
                self._tune(
                    partial(self._run, threads=count),
                    lambda device: [_moved(name, array, device) for name, array in named.items()],
                )
                # A device that the calibration already has was not tried.
                self._run(self._plan, tokens, ids, probs, None, count)

            _core.with_timed_tilings(tune)
        return self._run(self._plan, tokens, ids, probs, out, count)

    def __getstate__(self) -> dict[str, object]:
        first, up, down, gate_up_bias, down_bias = self._arrays
        return super().__getstate__() | {
            "gate_up": first if up is None else (first, up),
            "down": down,
            "activation": self._form.activation,
            "gated": self._form.gate != "none",
            "interleaved": self._form.gate == "interleaved",
            "gate_up_bias": gate_up_bias,
            "down_bias": down_bias,
            "compute": "bf16" if self._form.may_round else "f32",
        }
