#!/usr/bin/env python3
"""Prints docs/headlines.svg: a bar for each row of the README's table of ratios."""

import math
import re
from html import escape
from pathlib import Path

LEFT, ROW, PER_DOUBLING = 320, 26, 58


def x_of(ratio: float) -> int:
    return round(LEFT + PER_DOUBLING * math.log2(2 * ratio))


def main() -> None:
    readme = (Path(__file__).parents[1] / "README.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| (.+?) \| (.+?) \| ([\d.]+)× \|$", readme.replace("`", ""), re.MULTILINE)
    bottom = ROW * len(rows) + 12
    print(
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {x_of(32) + 30} {bottom + 26}"'
        ' font-family="sans-serif" font-size="13">\n<rect width="100%" height="100%" fill="white"/>'
    )
    for ratio in (0.5, 1, 2, 4, 8, 16, 32):
        print(f'<path d="M{x_of(ratio)} 8V{bottom}" stroke="{"#333" if ratio == 1 else "#ddd"}"/>')
        print(f'<text x="{x_of(ratio)}" y="{bottom + 16}" text-anchor="middle">{ratio}×</text>')
    for i, (work, peer, ratio) in enumerate(rows):
        y, end = 22 + ROW * i, x_of(float(ratio))
        label = f'{escape(work)} <tspan fill="#666">vs {escape(peer)}</tspan>'
        colour = "#2a6fbb" if end >= x_of(1) else "#c4522b"
        print(f'<text x="{LEFT - 10}" y="{y + 4}" text-anchor="end">{label}</text>')
        print(f'<path d="M{x_of(1)} {y}H{end}" stroke="{colour}" stroke-width="16"/>')
        print(f'<text x="{max(end, x_of(1)) + 5}" y="{y + 4}">{ratio}×</text>')
    print("</svg>")


if __name__ == "__main__":
    main()
