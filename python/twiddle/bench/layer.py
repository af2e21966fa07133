"""One expert layer of Qwen3-30B-A3B in bfloat16, under each of transformers' implementations."""

import argparse
import copy
import dataclasses
import importlib.util
import itertools
from collections.abc import Iterator
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from twiddle import moe
from twiddle.bench.case import CPU_AND_CUDA, Call, Case, Implementation, distance

EXPERTS, CHOICES, HIDDEN, INNER = 128, 8, 2048, 768
CHECKED_TOKENS = 8
ROUTINGS = 16
"""Calls take turns with these, so that one token's experts do not stay in cache."""
MOST_BATCHED_TOKENS = 1
"""batched_mm copies 75 MB of weights for each token, so it only falls further behind."""


@cache
def _experts(seed: int) -> Any:
    import torch
    from transformers.models.qwen3_moe import modeling_qwen3_moe as qwen

    config = qwen.Qwen3MoeConfig(
        hidden_size=HIDDEN, moe_intermediate_size=INNER, num_experts=EXPERTS
    )
    with torch.device("meta"):
        module = qwen.Qwen3MoeExperts(config).bfloat16().requires_grad_(False)
    generator = torch.Generator().manual_seed(seed)
    for weights in module.to_empty(device="cpu").parameters():
        for matrix in weights:
            matrix.copy_(torch.randn(matrix.shape, generator=generator) * matrix.shape[1] ** -0.5)
    return module


@dataclasses.dataclass(frozen=True)
class _Problem:
    module: Any
    tokens: Any
    routings: list[tuple[Any, Any]]


def _make_problem(count: int, seed: int) -> _Problem:
    import torch

    generator = torch.Generator().manual_seed(seed + 1)
    logits = torch.randn(ROUTINGS, count, EXPERTS, generator=generator)
    routings = [moe.route(some, CHOICES) for some in logits]
    tokens = torch.randn(count, HIDDEN, generator=generator).bfloat16()
    return _Problem(
        _experts(seed), tokens, [(ids.long(), probs.bfloat16()) for ids, probs in routings]
    )


def _prepare(problem: _Problem, name: str, device: str, threads: int) -> Call:
    import torch

    from twiddle.integrations.transformers import register

    if device != "cpu" and not torch.cuda.is_available():
        raise ValueError("this torch has no CUDA")
    register()
    module = (
        copy.copy(problem.module) if device == "cpu" else copy.deepcopy(problem.module).to(device)
    )
    module.config = copy.copy(module.config)
    module.config._experts_implementation = name
    turns = itertools.cycle([(ids.to(device), probs.to(device)) for ids, probs in problem.routings])
    tokens = problem.tokens.to(device)

    def call() -> Any:
        torch.set_num_threads(threads)
        with torch.inference_mode():
            return module(tokens, *next(turns))

    return call


def _error(problem: _Problem, result: NDArray[Any]) -> float:
    ids, probs = (part[:CHECKED_TOKENS].double().numpy() for part in problem.routings[0])
    exact = np.zeros((len(ids), HIDDEN))
    for (t, j), expert in np.ndenumerate(ids.astype(int)):
        gate_up, down = (
            weights[expert].double().numpy() for weights in problem.module.parameters()
        )
        gate, up = np.split(gate_up @ problem.tokens[t].double().numpy(), 2)
        exact[t] += probs[t, j] * (down @ (gate / (1 + np.exp(-gate)) * up))
    return distance(result[:CHECKED_TOKENS], exact)


def cases(options: argparse.Namespace) -> Iterator[Case]:
    missing = [name for name in ("torch", "transformers") if not importlib.util.find_spec(name)]
    for count in options.batch or [1, 16, 512]:
        row = {"kernel": "layer", "batch": count, "shape": (count, HIDDEN), "dtype": "bf16 [N, K]"}
        if missing:
            yield Case.absent(row, missing)
            continue
        problem = _make_problem(count, options.seed)
        theirs = ["eager", "grouped_mm"] + ["batched_mm"] * (count <= MOST_BATCHED_TOKENS)
        yield Case(
            row=row,
            implementations=[
                Implementation("twiddle", partial(_prepare, problem, "twiddle")),
                *(
                    Implementation(
                        f"transformers ({name})", partial(_prepare, problem, name), CPU_AND_CUDA
                    )
                    for name in theirs
                ),
            ],
            error=partial(_error, problem),
            most_error=8e-3,
            devices=CPU_AND_CUDA,
        )
