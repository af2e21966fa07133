from functools import partial
from typing import Any

import numpy as np

from twiddle import _arrays, _core
from twiddle._plan import PlanBase
from twiddle.learned._parameters import Parameters, frames_to


class Compiled(PlanBase):
    """A model as two fused float32 kernels. `Model.compile` makes one.

    It also serves as `transform=` in `LogMel`, `stft`, `welch` and `denoise`.
    """

    _plan: _core.Compiled

    def __init__(self, parameters: Parameters, threads: int | None, device: str) -> None:
        super().__init__(threads, device)
        native = Parameters(*parameters).native()
        self._parameters = Parameters.of(native)
        self._plan = _core.Compiled(native, self._preference)

    def spectrum(self, frames: Any, *, out: Any = None, threads: int | None = None) -> Any:
        """Frames [..., n_fft] give complex64 [..., n_fft], of the same library."""
        return self._run(self._plan.spectrum, frames, out, np.complex64, self.n_fft, threads)

    def log_mel(self, frames: Any, *, out: Any = None, threads: int | None = None) -> Any:
        """Frames [..., n_fft] give float32 [..., n_mels], of the same library."""
        return self._run(self._plan.log_mel, frames, out, np.float32, self.n_mels, threads)

    def _run(
        self, method: Any, frames: Any, out: Any, dtype: type, width: int, threads: int | None
    ) -> Any:
        kernel = partial(method, self._threads_for(threads))
        shape = frames_to(width, self.n_fft)
        return _arrays.apply(kernel, "frames", frames, np.dtype("f"), out, np.dtype(dtype), shape)

    @property
    def n_fft(self) -> int:
        return self._parameters.options[0]

    @property
    def n_mels(self) -> int:
        return self._parameters.options[1]

    @property
    def active_butterflies(self) -> int:
        """Those that the mel path runs."""
        return self._plan.active_butterflies

    @property
    def compute_fraction(self) -> float:
        """Their share of all the butterflies."""
        return self._plan.compute_fraction

    @property
    def flops_per_frame(self) -> int:
        """All of the mel path, with 10 for a butterfly."""
        return self._plan.flops_per_frame

    def __getstate__(self) -> dict[str, object]:
        return super().__getstate__() | {"parameters": tuple(self._parameters)}

    def __repr__(self) -> str:
        sizes = f"n_fft={self.n_fft}, active_butterflies={self.active_butterflies}"
        return f"Compiled({sizes}, device={self.device!r})"
