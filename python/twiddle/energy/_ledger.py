from __future__ import annotations

import dataclasses
import json

from twiddle import _core
from twiddle.energy._figure import Figure


@dataclasses.dataclass(kw_only=True)
class Totals(Figure):
    """The joules are above idle and "priced". They are None unless every call has a price."""

    calls: int
    seconds: float
    gflop: float


@dataclasses.dataclass(kw_only=True)
class Entry(Totals):
    kernel: str
    device: str


class Ledger:
    """Totals the calls that any thread makes during a block, by kernel and device::

        with Ledger() as ledger:
            work()
        print(ledger)

    Meanwhile a call on a GPU waits for its stream, so none may be captured in a graph.
    """

    _native: _core.Ledger | None = None

    def __enter__(self) -> Ledger:
        if self._native is not None:
            raise RuntimeError("the ledger has been opened before; make another")
        self._native = _core.Ledger()
        return self

    def __exit__(self, *_: object) -> None:
        self._opened().close()

    def _opened(self) -> _core.Ledger:
        if self._native is None:
            raise RuntimeError("the ledger has not been opened; use it in a with statement")
        return self._native

    @property
    def entries(self) -> list[Entry]:
        """In the order of their first calls."""
        return [Entry(**fields) for fields in json.loads(self._opened().entries())]

    @property
    def total(self) -> Totals:
        return Totals(**json.loads(self._opened().total()))

    def __str__(self) -> str:
        rows = [("kernel", "device", "calls", "seconds", "GFLOP", "joules")]
        for kernel, device, totals in [
            *((x.kernel, x.device, x) for x in self.entries),
            ("total", "", self.total),
        ]:
            joules = (
                f"none ({totals.refusal})"
                if totals.joules is None
                else f"{totals.joules:.4g} (priced)"
            )
            rows.append(
                (
                    kernel,
                    device,
                    str(totals.calls),
                    f"{totals.seconds:.4g}",
                    f"{totals.gflop:.4g}",
                    joules,
                )
            )
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
