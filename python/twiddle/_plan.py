"""What every plan has."""

from typing import Protocol

from twiddle._arguments import device_name, thread_option


class _Native(Protocol):
    @property
    def device(self) -> str: ...
    @property
    def placement(self) -> str: ...
    @property
    def schedule(self) -> str: ...


class PlanBase:
    """A plan is immutable: threads may share it, and it pickles as its arguments."""

    _plan: _Native

    def __init__(self, threads: int | None, device: str) -> None:
        self._threads = thread_option(threads)
        self._preference = device_name(device)

    @property
    def device(self) -> str:
        """Where the plan runs."""
        return self._plan.device

    @property
    def placement(self) -> str:
        """Why it runs there."""
        return self._plan.placement

    @property
    def schedule(self) -> str:
        """How the transform is factored, for people to read."""
        return self._plan.schedule

    def _threads_for(self, threads: int | None) -> int:
        return self._threads if threads is None else thread_option(threads)

    def __getstate__(self) -> dict[str, object]:
        return {"threads": self._threads or None, "device": self._preference}

    def __setstate__(self, state: dict[str, object]) -> None:
        self.__init__(**state)  # type: ignore[misc]
