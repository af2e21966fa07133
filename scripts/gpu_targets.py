"""Usage: gpu_targets.py REPORT.json [--partial]

Prints each of a CUDA report's figures that has a target on an H100. A missed target is no failure,
but a figure that could not be measured is, unless the report is partial.
"""

import dataclasses
import json
import math
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

Row = dict[str, Any]
H100_BYTES_PER_MS = 3.0e9
EXPERT_BYTES = 2 * 128 * 2048 * 768  # Qwen3's, in bfloat16.


@dataclasses.dataclass(frozen=True)
class Target:
    kernel: str
    against: str
    """The start of a peer's name, or "bandwidth"."""
    least: float
    applies: Callable[[Row], bool] = lambda _: True

    def figures(self, rows: list[Row]) -> dict[str, float]:
        """For each case, against the quickest peer of that name. NaN if none was timed."""
        found: dict[str, list[float]] = {}
        for row in rows:
            if row["kernel"] == self.kernel and row["shape"] and self.applies(row):
                case = f"{tuple(row['shape'])} {row['dtype']} {row['direction'] or ''}"
                found.setdefault(case, []).extend(self._figure_in(row))
        return {case: min(some, default=math.nan) for case, some in (found or {"": []}).items()}

    def _figure_in(self, row: Row) -> list[float]:
        if self.against == "bandwidth" and row["implementation"] == "twiddle" and row["ms"]:
            return [EXPERT_BYTES / row["ms"] / H100_BYTES_PER_MS]
        is_peer = row["implementation"].startswith(self.against)
        return [row["ratio"]] if is_peer and row["ratio"] else []


TARGETS = [
    Target("fft", "cupy (cuFFT)", 0.95, lambda row: row["n_fft"] <= 16384),
    Target("mel", "torch", 6),
    Target("bracket", "jax", 4, lambda row: row["n_fft"] == 96),
    Target("moe", "bandwidth", 0.85, lambda row: "bf16" in row["dtype"] and row["batch"] <= 8),
    Target("moe", "torch", 1, lambda row: "bf16" in row["dtype"] and row["batch"] == 512),
    Target("layer", "transformers (grouped_mm)", 1.5, lambda row: row["batch"] == 16384),
]


def main(report: str, *, is_partial: bool) -> int:
    rows = [row for row in json.loads(Path(report).read_text())["rows"] if "cuda" in row["device"]]
    is_complete = True
    for target in TARGETS:
        for case, figure in target.figures(rows).items():
            if is_partial and math.isnan(figure):
                continue
            is_complete &= not math.isnan(figure)
            verdict = (
                "MISSING" if math.isnan(figure) else "met" if figure >= target.least else "short"
            )
            print(
                f"{target.kernel:8}{case:42}{figure:6.2f} x {target.against:26}"
                f"target {target.least:<5}{verdict}"
            )
    return 0 if is_complete else 1


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[2:] not in ([], ["--partial"]):
        sys.exit(__doc__)
    sys.exit(main(sys.argv[1], is_partial=len(sys.argv) > 2))
