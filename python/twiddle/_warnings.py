import inspect
import traceback
import warnings
from collections.abc import Iterable
from itertools import takewhile


class TwiddleWarning(UserWarning):
    """The call went through, but its input is suspect: a file cut short, an empty mel filter."""


def warn_caller(messages: Iterable[str]) -> None:
    """Warns at the line that called into this package."""
    for message in messages:
        frames = (frame for frame, _ in traceback.walk_stack(inspect.currentframe()))
        ours = takewhile(
            lambda frame: frame.f_globals.get("__name__", "").split(".")[0] == "twiddle", frames
        )
        warnings.warn(message, TwiddleWarning, stacklevel=1 + len(list(ours)))
