"""Audio files, and the log-mel features that speech models take."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Sequence, Sized
from functools import partial
from typing import Any, Literal, TypeVar, overload

import numpy as np
from numpy.typing import NDArray

from twiddle import _arrays, _core
from twiddle._arguments import integer
from twiddle._plan import PlanBase
from twiddle._warnings import warn_caller

__all__ = ["LogMel", "Recipe", "load"]

_FLOAT32 = np.dtype(np.float32)
_Array = TypeVar("_Array")


@dataclasses.dataclass(frozen=True, kw_only=True)
class Recipe:
    """How samples become features. Names follow librosa, and the defaults are Whisper's."""

    sample_rate: int = 16000
    n_fft: int = 400
    win_length: int | None = None
    """The length of the periodic Hann window, which is centred in the frame. None is `n_fft`."""
    hop_length: int = 160
    pad_to: int | None = None
    """Cuts each clip to this many samples, or fills it with zeros, before anything else."""
    pad_mode: Literal["reflect", "constant"] = "reflect"
    """Fills the `n_fft // 2` samples that frames reach beyond each end."""
    drop_last_frame: bool = True
    n_mels: int = 80
    fmin: float = 0.0
    fmax: float | None = 8000.0
    """In hertz, like `fmin`. None is half the sample rate."""
    htk: bool = False
    """HTK's mel scale in place of Slaney's."""
    norm: Literal["slaney"] | None = "slaney"
    """"slaney" gives every filter the same area; None gives each a peak of one."""
    amin: float = 1e-10
    """The floor under the mel power."""

    @classmethod
    def preset(cls, name: str) -> Recipe:
        """The recipe with this name, such as "whisper"."""
        if not isinstance(name, str):
            raise TypeError(f"preset is {name!r}; expected a name such as 'whisper'")
        return cls(**_core.preset(name))


class LogMel(PlanBase):
    """A plan that turns samples into log-mel features in one fused pass.

    `recipe` is a preset's name or a `Recipe`, and keywords override its fields::

        mel = LogMel("whisper", n_mels=128, pad_to=480000)
        features = mel(samples)

    A GPU takes an `n_fft` of up to 4096 with no prime factor above 13.
    """

    _plan: _core.LogMel

    def __init__(
        self,
        recipe: str | Recipe = "whisper",
        *,
        threads: int | None = None,
        device: str = "cpu",
        **overrides: Any,
    ) -> None:
        fields = dataclasses.asdict(recipe if isinstance(recipe, Recipe) else Recipe.preset(recipe))
        if unknown := overrides.keys() - fields.keys():
            raise TypeError(f"{min(unknown)} is no field of a recipe; expected {', '.join(fields)}")
        fields |= overrides
        self._recipe = Recipe(**fields)
        super().__init__(threads, device)
        self._plan = _core.LogMel(fields, self._preference)
        warn_caller(self._plan.warnings)

    @overload
    def __call__(
        self, samples: NDArray[Any], *, out: None = None, threads: int | None = None
    ) -> NDArray[np.float32]: ...
    @overload
    def __call__(
        self, samples: Sequence[Any], *, out: None = None, threads: int | None = None
    ) -> Any: ...
    @overload
    def __call__(
        self, samples: _Array, *, out: None = None, threads: int | None = None
    ) -> _Array: ...
    @overload
    def __call__(self, samples: Any, *, out: _Array, threads: int | None = None) -> _Array: ...

    def __call__(self, samples: Any, *, out: Any = None, threads: int | None = None) -> Any:
        """Samples [..., L] give float32 features [..., n_mels, frames(L)], of the same library.

        A list of arrays, or of lists of different lengths, gives a list. Samples are taken at the
        scale given, so divide 16-bit integers by 32768 first. `out` is written in place.
        """
        if _is_list_of_clips(samples):
            if out is not None:
                raise TypeError("out is given with a list of clips; expected one array of samples")
            return [self._run_clip(i, clip, threads) for i, clip in enumerate(samples)]
        kernel = partial(self._plan.run, self._threads_for(threads))
        return _arrays.apply(
            kernel, "samples", samples, _FLOAT32, out, _FLOAT32, self._output_shape
        )

    def _output_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        if not shape:
            raise ValueError("samples is a scalar; expected an array of shape [..., samples]")
        if self._recipe.pad_to and len(shape) == 2 and 0 < 32 * shape[1] <= min(shape[0], 256):
            doubt = f"samples has shape {shape}; if its columns are channels, mix them"
            warn_caller([doubt], depth=3)
        return (*shape[:-1], self._recipe.n_mels, self._plan.frames(shape[-1]))

    def _run_clip(self, index: int, clip: Any, threads: int | None) -> Any:
        try:
            return self(clip, threads=threads)
        except ValueError as error:
            raise ValueError(f"samples[{index}]: {error}") from None

    def frames(self, length: int) -> int:
        """The frames in a clip of `length` samples. Raises ValueError if that is too short."""
        return self._plan.frames(integer("length", length, 0))

    @property
    def recipe(self) -> Recipe:
        return self._recipe

    def __getstate__(self) -> dict[str, object]:
        return super().__getstate__() | dataclasses.asdict(self._recipe)

    def __repr__(self) -> str:
        return f"LogMel({self._recipe}, device={self.device!r})"


def _is_list_of_clips(samples: Any) -> bool:
    if not isinstance(samples, list | tuple) or not samples:
        return False
    if isinstance(samples[0], list | tuple):
        return any(isinstance(x, Sized) and len(x) != len(samples[0]) for x in samples)
    return getattr(samples[0], "ndim", 0) > 0


def load(
    path: str | bytes | os.PathLike[Any], rate: int | None = None
) -> tuple[NDArray[np.float32], int]:
    """Reads a WAV, FLAC, Ogg or MP3 file, and returns its samples and their rate.

    The samples are mono float32 with full scale 1, never clipped. With a `rate`, they are resampled
    to it at soxr's high quality. A file that is cut short, or holds a NaN, gives a warning.
    """
    name = os.fsencode(path)
    if b"\0" in name:
        raise ValueError(f"path is {path!r}; expected no null character")
    samples, rate, doubts = _core.load_audio(
        name, None if rate is None else integer("rate", rate, 1)
    )
    warn_caller(doubts)
    return samples, rate
