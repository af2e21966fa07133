import warnings
from collections.abc import Iterable


class TwiddleWarning(UserWarning):
    """The call went through, but its input is suspect: a file cut short, an empty mel filter."""


def warn_caller(messages: Iterable[str], depth: int = 1) -> None:
    """Warns at the line that called the public function, which is `depth` calls above this."""
    for message in messages:
        warnings.warn(message, TwiddleWarning, stacklevel=2 + depth)
