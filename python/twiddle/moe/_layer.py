"""A whole layer of gated experts."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from twiddle import _core, _placement
from twiddle._devices import to_device
from twiddle._gpu_arrays import is_on_gpu
from twiddle._libraries import is_bfloat16, is_torch
from twiddle._plan import PlanBase
from twiddle.moe._gemm import Activation, activation_name
from twiddle.moe._operands import Operands, host_floats
from twiddle.moe._packed import native_weights


def _moved(name: str, array: Any, device: str) -> Any:
    """On `device`, in a type that a GPU takes as it is."""
    if not is_on_gpu(array):
        if device == "cpu":
            return array
        if not is_bfloat16(getattr(array, "dtype", None)):
            array = np.asarray(array, np.int32) if name == "ids" else host_floats(name, array)
    return to_device(array, device)


class Layer(PlanBase):
    """Gated experts: `gate_up` is [E, H, 2 I] with the gate first, and `down` is [E, I, H].

    Each may be packed. Plain weights are not copied, and a checkpoint's transposed view will do::

        layer = Layer(gate_up_proj.mT, down_proj.mT)
        y = layer(tokens, *route(logits, k=8))

    A layer on a GPU copies weights that are on the host, once.
    """

    _plan: _core.ExpertLayer

    def __init__(
        self,
        gate_up: Any,
        down: Any,
        activation: Activation = "silu",
        threads: int | None = None,
        device: str | None = None,
        *,
        tune: bool = False,
    ) -> None:
        super().__init__(threads, device, tune)
        self._gate_up, self._down, self._activation = gate_up, down, activation
        self._plan = self._build(self._preference)

    def _build(self, device: str) -> _core.ExpertLayer:
        weights = gate_up, down = [
            x.detach() if is_torch(x) else x for x in (self._gate_up, self._down)
        ]
        plan, memory = self._bind(Operands(*weights), gate_up, down, device)
        may_copy = plan.device != "cpu" or _placement.is_automatic(device)
        self._fixed_memory = memory if may_copy and not all(map(is_on_gpu, weights)) else None
        return plan

    def _trial(
        self, inputs: tuple[Any, ...], threads: int | None, device: str
    ) -> Callable[[], Any]:
        twin = Layer(self._gate_up, self._down, self._activation, self._threads or None, device)
        tokens, ids, probs = inputs
        arrays = (
            _moved("tokens", tokens, device),
            _moved("ids", ids, device),
            _moved("probs", probs, device),
        )
        return partial(twin, *arrays, twin(*arrays), threads=threads)

    def _bind(
        self, operands: Operands, gate_up: Any, down: Any, device: str
    ) -> tuple[_core.ExpertLayer, object]:
        """A native layer, and the memory that it refers to."""
        weights = (
            native_weights(operands, "gate_up", gate_up),
            native_weights(operands, "down", down),
        )
        return _core.ExpertLayer(
            *weights, activation_name(self._activation), device, self._threads
        ), weights

    def __call__(
        self, tokens: Any, ids: Any, probs: Any, out: Any = None, *, threads: int | None = None
    ) -> Any:
        """Sums probs[t, j] * (activation(x @ gate) * (x @ up)) @ down over each token's experts.

        `tokens` is [T, H]; `ids` and `probs` are [T, k]. An id that names no expert adds nothing.
        """
        if self._is_untuned:
            self._tune(partial(self._trial, (tokens, ids, probs), threads))
        operands = Operands(out, tokens, ids, probs, self._gate_up, self._down)
        values = operands.floats("tokens", tokens)
        result = operands.write_like(out, tokens, values, values.shape)
        plan = self._plan
        if self._fixed_memory is None:
            # Weights are looked at anew, since a tensor may move or come to need a gradient.
            plan, _memory = self._bind(operands, self._gate_up, self._down, self.device)
        plan.run(
            values,
            operands.integers("ids", ids),
            operands.floats("probs", probs),
            result.tensor,
            self._threads_for(threads),
            operands.stream,
        )
        return operands.finish(result)[0]

    def __getstate__(self) -> dict[str, object]:
        own = {"gate_up": self._gate_up, "down": self._down, "activation": self._activation}
        return super().__getstate__() | own
