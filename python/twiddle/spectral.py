"""The pseudo-spectral Poisson bracket on a periodic grid."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from functools import partial
from typing import SupportsIndex

from numpy.typing import DTypeLike

from twiddle import _core, _placement
from twiddle._bracket import BracketBase, MaxGradient

__all__ = ["Bracket", "MaxGradient"]


class Bracket(BracketBase):
    """{phi, g} = phi_x g_y - phi_y g_x, from and to Fourier coefficients.

    Arrays have shape (..., ny, nx, nz), in NumPy's order and scaling. `lengths` is (Ly, Lx)::

        b = Bracket(g.shape, g.dtype, dealias=True)
        g += dt * b.rhs(g)

    `dealias` keeps the modes with 3|j| < n in both inputs and the output. With `real`, `shape` is
    still the grid's, but arrays hold only rows 0 to ny // 2. `z_chunk` caps the planes in flight.
    """

    def __init__(
        self,
        shape: Iterable[SupportsIndex],
        dtype: DTypeLike,
        lengths: tuple[float, float] = (2 * math.pi, 2 * math.pi),
        dealias: bool = False,
        real: bool = False,
        z_chunk: int | None = None,
        threads: int | None = None,
        device: str | None = None,
        *,
        tune: bool = False,
    ) -> None:
        super().__init__(shape, dtype, lengths, dealias, real, z_chunk, threads, device, tune)
        self._plan = self._build(self._preference)
        if tune:
            self._tune(self._trial)

    def _build(self, device: str) -> _core.BracketPlan:
        return _core.BracketPlan(self._problem, device, self._threads)

    def _trial(self, device: str) -> Callable[[], None]:
        plan, shape = self._build(device), self.array_shape
        phi, g, out = (_placement.noise(x, self._dtype, device) for x in (shape[-3:], shape, shape))
        return partial(plan.bracket, phi, g, out, 1.0, False, self._threads, 0)

    def __getstate__(self) -> dict[str, object]:
        return super().__getstate__() | self._arguments
