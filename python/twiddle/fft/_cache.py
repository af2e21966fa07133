"""The plans that the functions have made, up to a limit on their memory."""

import os
import threading
from collections import OrderedDict
from collections.abc import Hashable

from twiddle._arguments import integer
from twiddle.fft._call import Call, Norm, Shape, Shaped, Transform, make_call

_ENTRY_BYTES = 4096  # What an entry costs beyond its tables.


class _Cache:
    """Oldest first, with a second chance for those in use. A hit takes no lock."""

    def __init__(self) -> None:
        self.calls: OrderedDict[Hashable, Call] = OrderedDict()
        self.bytes = 0
        self.limit = 256 << 20
        self.renew_lock()

    def renew_lock(self) -> None:
        self._lock = threading.Lock()

    def add(self, key: Hashable, call: Call) -> None:
        size = call.plan.table_bytes + _ENTRY_BYTES
        with self._lock:
            if size <= self.limit and self.calls.setdefault(key, call) is call:
                self.bytes += size
        self.trim(self.limit)

    def trim(self, limit: int) -> None:
        with self._lock:
            chances = len(self.calls)
            while self.calls and self.bytes > limit:
                key, call = next(iter(self.calls.items()))
                if call.was_used and chances > 0:
                    call.was_used, chances = False, chances - 1
                    self.calls.move_to_end(key)
                else:
                    self.bytes -= self.calls.pop(key).plan.table_bytes + _ENTRY_BYTES


cache = _Cache()
os.register_at_fork(after_in_child=cache.renew_lock)


_calls = cache.calls


def call_for(
    transform: Transform,
    x: Shaped,
    lengths: Shape | None,
    axes: Shape | None,
    norm: Norm,
    device: str = "cpu",
) -> Call:
    key = transform, x.shape, x.dtype, lengths, axes, norm, device
    try:
        call = _calls[key]
    except (KeyError, TypeError):
        call = make_call(transform, x, lengths, axes, norm, device)
        cache.add(key, call)
    else:
        call.was_used = True
    return call


def clear_cache() -> None:
    """Drops the plans that the functions have kept."""
    cache.trim(0)


def set_cache_limit(limit_bytes: int) -> int:
    """Sets how much memory the kept plans may hold, and returns the previous limit."""
    previous, cache.limit = cache.limit, integer("limit_bytes", limit_bytes, 0)
    cache.trim(cache.limit)
    return previous
