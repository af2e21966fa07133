"""A whole layer of gated experts."""

from typing import Any

from twiddle import _core
from twiddle._libraries import is_torch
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
        self._gate_up, self._down, self._activation = gate_up, down, activation
        self._plan, _ = self._bind(*(x.detach() if is_torch(x) else x for x in (gate_up, down)))

    def _bind(self, gate_up: Any, down: Any) -> tuple[_core.ExpertLayer, object]:
        """A native layer, and the memory that it refers to."""
        weights = native_weights("gate_up", gate_up), native_weights("down", down)
        return _core.ExpertLayer(
            *weights, activation_name(self._activation), self._preference
        ), weights

    def __call__(
        self, tokens: Any, ids: Any, probs: Any, out: Any = None, *, threads: int | None = None
    ) -> Any:
        """Sums probs[t, j] * (activation(x @ gate) * (x @ up)) @ down over each token's experts.

        `tokens` is [T, H]; `ids` and `probs` are [T, k]. An id that names no expert adds nothing.
        """
        values = _operands.floats("tokens", tokens)
        result = _operands.target(out, values.shape, values.dtype)
        # Plain weights are looked at anew, since a tensor may move or come to need a gradient.
        plan, _memory = self._bind(self._gate_up, self._down)
        plan.run(
            values,
            _operands.integers("ids", ids),
            _operands.floats("probs", probs),
            result,
            self._threads_for(threads),
        )
        return _operands.like(tokens, result) if out is None else out

    def __getstate__(self) -> dict[str, object]:
        own = {"gate_up": self._gate_up, "down": self._down, "activation": self._activation}
        return super().__getstate__() | own
