"""The discrete cosine and sine transforms, of types 1 to 4."""

from typing import Any, Protocol

from twiddle._arguments import integer
from twiddle.fft._call import COSINE, SINE, Norm, Transform
from twiddle.fft._fourier import Integers, publish
from twiddle.fft._run import along_axes, along_axis


class OneAxis(Protocol):
    def __call__(
        self,
        x: Any,
        type: int = 2,
        n: int | None = None,
        axis: int = -1,
        norm: Norm = None,
        overwrite_x: bool = False,
        workers: int | None = None,
        orthogonalize: bool | None = None,
        *,
        out: Any = None,
    ) -> Any: ...


class ManyAxes(Protocol):
    def __call__(
        self,
        x: Any,
        type: int = 2,
        s: Integers = None,
        axes: Integers = None,
        norm: Norm = None,
        overwrite_x: bool = False,
        workers: int | None = None,
        orthogonalize: bool | None = None,
        *,
        out: Any = None,
    ) -> Any: ...


def _family(name: str, kind: int, forward: bool, summary: str) -> tuple[OneAxis, ManyAxes]:
    def describe(type: int, norm: Norm, orthogonalize: bool | None) -> Transform:
        weighted = norm == "ortho" if orthogonalize is None else bool(orthogonalize)
        return Transform(kind, forward, type=integer("type", type, 1, 4), orthogonalize=weighted)

    def one(
        x: Any,
        type: int = 2,
        n: int | None = None,
        axis: int = -1,
        norm: Norm = None,
        overwrite_x: bool = False,
        workers: int | None = None,
        orthogonalize: bool | None = None,
        *,
        out: Any = None,
    ) -> Any:
        return along_axis(describe(type, norm, orthogonalize), x, n, axis, norm, workers, out)

    def many(
        x: Any,
        type: int = 2,
        s: Integers = None,
        axes: Integers = None,
        norm: Norm = None,
        overwrite_x: bool = False,
        workers: int | None = None,
        orthogonalize: bool | None = None,
        *,
        out: Any = None,
    ) -> Any:
        return along_axes(describe(type, norm, orthogonalize), x, s, axes, norm, workers, out)

    return publish(one, name, f"{summary}, along one axis."), publish(
        many, f"{name}n", f"{summary}, along any axes."
    )


dct, dctn = _family("dct", COSINE, True, "The discrete cosine transform")
idct, idctn = _family("idct", COSINE, False, "The inverse of `dct`")
dst, dstn = _family("dst", SINE, True, "The discrete sine transform")
idst, idstn = _family("idst", SINE, False, "The inverse of `dst`")
