#!/usr/bin/env python3
"""Usage: benchmark_tables.py REPORT PAGE...

Fills each `<!-- table: NAME -->` ... `<!-- end -->` in the pages from the JSON of `make bench`.
"""

import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from statistics import geometric_mean
from typing import Any, NamedTuple

Row = dict[str, Any]
Table = list[list[str]]
RATIO = "Its time over ours"
PEERS = {"jax": "JAX", "scipy": "SciPy", "numpy": "NumPy", "llama_cpp": "ggml"}
PEERS |= {"kaldi_native_fbank": "kaldi-native-fbank", "mkl_fft": "MKL", "pyfftw": "FFTW"}


class Contest(NamedTuple):
    """One case, and the fastest of the peers that were timed in turn with it."""

    ours: Row
    peer: str
    ratio: float


def contests_in(rows: list[Row]) -> Iterator[Contest]:
    """A row with a ratio belongs to the latest one without, on that device and thread count."""
    latest: dict[tuple[str, int], tuple[Row, list[Row]]] = {}
    found = []
    for row in (row for row in rows if row["ms"]):
        setting = row["device"], row["threads"]
        if row["ratio"] is None:
            latest[setting] = row, []
            found.append(latest[setting])
        elif "twiddle" not in row["implementation"]:
            latest[setting][1].append(row)
    for ours, peers in found:
        if peers:
            best = min(peers, key=lambda peer: peer["ratio"])
            name = best["implementation"].split()[0]
            yield Contest(ours, PEERS.get(name, name), best["ratio"])


def having(kernel: str, caller: str = "", **fields: Any) -> Callable[[Row], bool]:
    """`kernel` is a pattern. A field's test is a value or a function."""

    def matches(row: Row) -> bool:
        language = "C++" if "C++" in row["implementation"] else "Python"
        tests = ({"device": "cpu", "threads": 1} | fields).items()
        return (
            bool(re.fullmatch(kernel, row["kernel"]))
            and caller in ("", language)
            and row["direction"] != "inverse"
            and all(
                test(row[name]) if callable(test) else row[name] == test for name, test in tests
            )
        )

    return matches


def figure(value: float) -> str:
    return f"{value:.0f}" if value >= 100 else f"{value:#.3g}"


def times(ratio: float) -> str:
    return f"{ratio:.{0 if ratio >= 10 else 1 if ratio >= 2 else 2}f}×"


def describe(row: Row) -> list[str]:
    variant = re.findall(r"C\+\+, (.*)\)", row["implementation"])
    length = [f"n = {row['n_fft']}"] if row["n_fft"] and row["n_fft"] not in row["shape"] else []
    work = ", ".join([row["kernel"], *variant, *length])
    return [work, " × ".join(map(str, row["shape"])), row["dtype"]]


class Tables:
    def __init__(self, report: dict[str, Any]) -> None:
        self.report = report
        self.contests = list(contests_in(report["rows"]))

    def among(self, wanted: Callable[[Row], bool]) -> list[Contest]:
        if not (found := [contest for contest in self.contests if wanted(contest.ours)]):
            sys.exit("The report lacks a case or its peers; give the whole of `make bench`'s")
        return found

    def each(self, wanted: Callable[[Row], bool]) -> Table:
        rows = [
            [*describe(ours), figure(ours["ms"]), peer, times(ratio)]
            for ours, peer, ratio in self.among(wanted)
        ]
        return [["Work", "Input", "Type", "Our ms", "Fastest peer", RATIO], *rows]

    def means(self, families: dict[str, Callable[[Row], bool]]) -> Table:
        table = [["Work", "Fastest peer", RATIO, "At the worst size"]]
        for name, wanted in families.items():
            _, peers, ratios = zip(*self.among(wanted), strict=True)
            fastest = " or ".join(sorted(set(peers), key=str.lower))
            table.append([name, fastest, times(geometric_mean(ratios)), times(min(ratios))])
        return table

    def probed(self, wanted: Callable[[Row], bool]) -> list[Row]:
        return [row for row in self.report["rows"] if row["roofline"] and wanted(row)]

    def rooflines(self, kernel: str) -> Table:
        pairs = zip(*(self.probed(having(kernel, threads=n)) for n in (1, 2)), strict=True)
        rows = [
            [
                *describe(one),
                figure(one["ms"]),
                f"{one['roofline']:.0%}",
                times(one["ms"] / two["ms"]),
            ]
            for one, two in pairs
        ]
        return [
            ["Work", "Input", "Type", "ms", "Share of the roofline", "Speed-up on two threads"],
            *rows,
        ]

    def by_rows_each(self, cell: Callable[[Row], str]) -> Table:
        formats: dict[str, dict[str, str]] = {}
        for row in self.probed(having("moe")):
            formats.setdefault(row["dtype"], {})[str(row["batch"] or "Skewed")] = cell(row)
        head = ["Weights", *next(iter(formats.values()))]
        return [head, *([f"`{name}`", *cells.values()] for name, cells in formats.items())]

    def named(self, name: str) -> Table:
        def fft(**fields: Any) -> Callable[[Row], bool]:
            return having("fft", "C++", **fields)

        primes = 127, 1009, 10007
        batched = fft(batch=64, n_fft=lambda n: n not in primes)
        few = fft(batch=lambda count: count <= 8, n_fft=lambda n: n <= 4096)
        long = fft(n_fft=lambda n: n >= 1 << 16)
        match name:
            case "machine":
                facts = self.report["machine"] | self.report["versions"]
                return [
                    ["Part", "Version or figure"],
                    *([k, v] for k, v in facts.items() if not k.startswith(("meter", "roofline"))),
                ]
            case "headlines":
                table = self.means(
                    {
                        "Whisper's log-mel, one clip": having("mel", batch=1),
                        "HiFi-GAN's mel loss and gradient": having("mel loss"),
                        "FFTs from Python": having("fft", "Python"),
                        "Long FFTs": long,
                        "Batches of 64 FFTs": batched,
                        "One or eight short FFTs": few,
                        "Convolution": having("convolve"),
                        "Poisson bracket": having("bracket(, \\w+)?", "Python"),
                        "Nonlinear terms": having("term.*", "Python"),
                        "Grouped GEMM, float32": having("moe", dtype="f32 packed"),
                        "Grouped GEMM, Q4_0": having("moe", dtype="q4_0 packed"),
                        "A Qwen3 expert layer": having("layer"),
                    }
                )
                return [row[:3] for row in table]
            case "fft families":
                return self.means(
                    {
                        "Batches of 64, with n from 16 to 4096": batched,
                        "Batches of 1 and 8, likewise": few,
                        "One signal of 2¹⁶ to 2²² points": long,
                        "Planes, cubes, and the first axis of a plane": having("fft, axes.*"),
                        "Batches of 64, of three prime lengths": fft(n_fft=primes.__contains__),
                        "The survey, from Python": having("survey"),
                    }
                )
            case "expert peers":
                formats = [x.ours["dtype"] for x in self.among(having("moe"))]
                return self.means({f"`{x}`": having("moe", dtype=x) for x in formats})
            case "expert times":
                return self.by_rows_each(lambda row: figure(row["ms"]))
            case "expert rooflines":
                return self.by_rows_each(lambda row: f"{row['roofline']:.0%}")
            case "gpu":
                return self.each(lambda row: row["device"] != "cpu")
        source, kernel = name.split(" ", 1)
        return (
            self.rooflines(kernel) if source == "rooflines" else self.each(having(kernel, source))
        )


def markdown(table: Table) -> Iterable[str]:
    for cells in (table[0], ["---"] * len(table[0]), *table[1:]):
        yield f"| {' | '.join(cells)} |\n"


def main(report: str, *pages: str) -> None:
    tables = Tables(json.loads(Path(report).read_text(encoding="utf-8")))
    block = re.compile(r"(<!-- table: (.*?) -->\n).*?(<!-- end -->)", re.DOTALL)
    for page in map(Path, pages):
        text = block.sub(
            lambda found: "".join([found[1], *markdown(tables.named(found[2])), found[3]]),
            page.read_text(encoding="utf-8"),
        )
        page.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
