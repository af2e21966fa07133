import warnings
from collections.abc import Iterable


class TwiddleWarning(UserWarning):
    """The call went through, but its input is suspect: a file cut short, an empty mel filter."""


def warn_caller(messages: Iterable[str]) -> None:
    """Warns at the line that called the public function which calls this."""
    for message in messages:
        warnings.warn(message, TwiddleWarning, stacklevel=3)
