"""The right-hand side -{phi, g}, field included."""

import argparse
import dataclasses
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from twiddle import _core, to_device
from twiddle.bench.case import CPU_AND_CUDA, Call, Case, Implementation, distance, jitted
from twiddle.spectral import Bracket

VARIANTS = {
    "bracket": (False, False),
    "bracket, dealias": (True, False),
    "bracket, real": (False, True),
}


@dataclasses.dataclass(frozen=True)
class _Problem:
    shape: tuple[int, ...]
    dealias: bool
    real: bool
    g: NDArray[np.complex64]

    def factors(self, dtype: str) -> list[NDArray[Any]]:
        """The field's weights, the two derivatives, and the mask."""
        n = self.shape[2]
        jx = np.fft.fftfreq(n, 1 / n).round()[:, None]
        jy = jx[: self.g.shape[2], None]
        mask = (3 * abs(jx) < n) & (3 * abs(jy) < n) if self.dealias else np.ones(())
        dx, dy = (1j * j * mask * ((2 * j != -n) | (not self.real)) for j in (jx, jy))
        k2 = jx**2 + jy**2
        return [
            ((k2 > 0) / (1 + k2)).astype(dtype),
            dx.astype(dtype.upper()),
            dy.astype(dtype.upper()),
            np.asarray(mask, dtype),
        ]

    def function(self, fft: Any, factors: list[Any]) -> Callable[[Any], Any]:
        """In any library whose `fft` module is like NumPy's."""
        weights, dx, dy, mask = factors
        there, back = (fft.irfftn, fft.rfftn) if self.real else (fft.ifftn, fft.fftn)
        axes = (-2, -3) if self.real else (-3, -2)

        def rhs(g: Any) -> Any:
            phi = weights * g[:, 0].sum(0)
            phi_x, phi_y, g_x, g_y = (
                there(d * f, self.shape[2:4], axes) for f in (phi, g) for d in (dx, dy)
            )
            rate = back(phi_y * g_x - phi_x * g_y, None, axes)
            return mask * rate if self.dealias else rate

        return rhs


def _twiddle(problem: _Problem, device: str, threads: int, *, allocates: bool) -> Call:
    b = Bracket(
        problem.shape,
        np.complex64,
        dealias=problem.dealias,
        real=problem.real,
        threads=threads,
        device=device,
    )
    g = problem.g if device == "cpu" else to_device(problem.g, device)
    return partial(b.rhs, g, None if allocates else b.rhs(g))


def _jax(problem: _Problem, device: str, _threads: int) -> Call:
    import jax.numpy as jnp

    return jitted(problem.function(jnp.fft, problem.factors("f")), problem.g, device)


def _twiddle_in_jax(problem: _Problem, device: str, threads: int) -> Call:
    try:
        from twiddle.integrations.jax import bracket
    except ImportError as error:
        raise NotImplementedError(error) from error
    weights = -problem.factors("f")[0]

    def rhs(g: Any) -> Any:
        return bracket(
            weights * g[:, 0].sum(0),
            g,
            dealias=problem.dealias,
            real=problem.real,
            ny=problem.shape[2],
            threads=threads,
        )

    return jitted(rhs, problem.g, device)


def _torch(problem: _Problem, device: str, _threads: int) -> Call:
    import torch

    g, *factors = (torch.from_numpy(a).to(device) for a in (problem.g, *problem.factors("f")))
    return partial(problem.function(torch.fft, factors), g)


def _error(expected: NDArray[Any], rate: NDArray[Any]) -> float:
    return distance(rate[..., -1:], expected)


def cases(options: argparse.Namespace) -> Iterator[Case]:
    for shape in map(tuple, _core.bracket_shapes(options.n_fft or [], options.batch or [])):
        nl, nm, ny, nx, nz = shape
        parts = np.random.default_rng(options.seed).random((*shape, 2), np.float32)
        state = (2 * parts - 1).view(np.complex64)[..., 0]
        for kernel, (dealias, real) in VARIANTS.items():
            problem = _Problem(
                shape, dealias, real, state[:, :, : ny // 2 + 1].copy() if real else state
            )
            expected = problem.function(np.fft, problem.factors("d"))(
                problem.g[..., -1:].astype("D")
            )
            yield Case(
                row={
                    "kernel": kernel,
                    "n_fft": nx,
                    "batch": nl * nm * nz,
                    "shape": shape,
                    "dtype": "complex64",
                },
                implementations=[
                    Implementation("twiddle", partial(_twiddle, problem, allocates=False)),
                    Implementation(
                        "twiddle (new result)", partial(_twiddle, problem, allocates=True)
                    ),
                    Implementation("jax", partial(_jax, problem), CPU_AND_CUDA),
                    Implementation("jax (calling twiddle)", partial(_twiddle_in_jax, problem)),
                    Implementation("torch", partial(_torch, problem), CPU_AND_CUDA),
                ],
                error=partial(_error, expected),
                most_error=1e-5,
            )
