"""Checks of scalar arguments, so that errors name the argument and not a C++ signature."""

import operator
from collections.abc import Iterable
from typing import SupportsIndex


def integer(name: str, value: SupportsIndex, lowest: int, highest: int = 2**63 - 1) -> int:
    try:
        whole = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} is {value!r}; expected an integer") from None
    if not lowest <= whole <= highest:
        raise ValueError(f"{name} is {whole}; expected {lowest} to {highest}")
    return whole


def integers(
    name: str,
    values: SupportsIndex | Iterable[SupportsIndex],
    lowest: int,
    highest: int = 2**63 - 1,
) -> tuple[int, ...]:
    items = values if isinstance(values, Iterable) else [values]
    return tuple(integer(f"an entry of {name}", item, lowest, highest) for item in items)


def number(name: str, value: float) -> float:
    if not hasattr(value, "__float__"):
        raise TypeError(f"{name} is {value!r}; expected a number")
    return float(value)


def text(name: str, value: str) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{name} is {value!r}; expected a name")
    return value


def choice(name: str, value: str, choices: tuple[str, ...]) -> str:
    if text(name, value) not in choices:
        raise ValueError(f"{name} is {value!r}; expected one of: {', '.join(choices)}")
    return value


def thread_option(threads: int | None) -> int:
    """`threads` as the core takes it, with 0 for the default."""
    return 0 if threads is None else integer("threads", threads, 1, 1024)


def device_name(device: str) -> str:
    """Also takes a `torch.device`, which prints as we spell it."""
    if not isinstance(device, str) and type(device).__module__ != "torch":
        raise TypeError(f"device is {device!r}; expected a name such as 'cpu' or 'cuda:0'")
    return str(device)
