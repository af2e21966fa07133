"""A whole layer of gated experts."""

from typing import Any

from twiddle import _core
from twiddle._plan import PlanBase
from twiddle.moe import _operands
from twiddle.moe._gemm import Activation, activation_name
from twiddle.moe._packed import native_weights


class Layer(PlanBase):
    """Gated experts: `gate_up` is [E, H, 2 I] with the gate first, and `down` is [E, I, H].

    Each may be packed. Plain weights are not copied, and a checkpoint's transposed view will do::

        layer = Layer(gate_up_proj.mT, down_proj.mT)
        y = layer(tokens, *route(logits, k=8))
    """

    _plan: _core.ExpertLayer

    def __init__(
        self,
        gate_up: Any,
        down: Any,
        activation: Activation = "silu",
        threads: int | None = None,
        device: str = "cpu",
    ) -> None:
        super().__init__(threads, device)
        self._arguments = {"gate_up": gate_up, "down": down, "activation": activation}
        self._weights = native_weights("gate_up", gate_up), native_weights("down", down)
        self._plan = _core.ExpertLayer(
            *self._weights, activation_name(activation), self._preference
        )

    def __call__(
        self, tokens: Any, ids: Any, probs: Any, out: Any = None, *, threads: int | None = None
    ) -> Any:
        """Sums probs[t, j] * (activation(x @ gate) * (x @ up)) @ down over each token's experts.

        `tokens` is [T, H], and `ids` and `probs` are [T, k]. An id that names no expert adds nothing.
        """
        values = _operands.floats("tokens", tokens)
        result = _operands.target(out, values.shape, values.dtype)
        self._plan.run(
            values,
            _operands.integers("ids", ids),
            _operands.floats("probs", probs),
            result,
            self._threads_for(threads),
        )
        return _operands.like(tokens, result) if out is None else out

    def __getstate__(self) -> dict[str, object]:
        return super().__getstate__() | self._arguments
