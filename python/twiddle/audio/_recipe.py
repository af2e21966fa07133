from __future__ import annotations

import dataclasses
from typing import Literal

from twiddle import _core

PadMode = Literal["reflect", "constant", "edge", "symmetric"]


@dataclasses.dataclass(frozen=True, kw_only=True)
class Recipe:
    """How samples become features, with the steps in the order that they run.

    Names follow librosa, and the defaults are Whisper's.
    """

    sample_rate: int = 16000
    n_fft: int = 400
    win_length: int | None = None
    """None is `n_fft`."""
    hop_length: int = 160

    pad_to: int | None = None
    """Cuts each clip to this many samples, or fills it with zeros, before anything else."""
    gain: float = 1.0
    """Multiplies the samples."""
    dither: float = 0.0
    """The standard deviation of added noise, which depends on `seed` and the position alone."""
    seed: int = 0
    preemphasis: float = 0.0
    """Takes this much of each sample from the next."""

    center: bool | Literal["same"] = True
    """Pads each end by `n_fft // 2` samples, or for "same" by `(n_fft - hop_length) // 2`."""
    pad_mode: PadMode = "reflect"
    drop_last_frame: bool = True
    remove_mean: bool = False
    """Takes each frame's mean from it."""
    preemphasize_frames: bool = False
    """Pre-emphasis comes here instead, and a frame's first sample is its own predecessor."""

    window: Literal["hann", "hamming", "blackman", "boxcar"] = "hann"
    periodic_window: bool = True
    """The window is periodic or else symmetric, and is raised to `window_power`."""
    window_power: float = 1.0
    center_window: bool = True
    """If not, a frame has `win_length` samples, and zeros follow."""

    power: float = 2.0
    """2 gives a bin's power, and 1 gives sqrt(power + `power_offset`)."""
    power_offset: float = 0.0

    n_mels: int = 80
    fmin: float = 0.0
    fmax: float | None = 8000.0
    """In hertz, like `fmin`. None is half the sample rate."""
    htk: bool = False
    """HTK's mel scale in place of Slaney's."""
    norm: Literal["slaney"] | None = "slaney"
    """"slaney" gives every filter the same area; None gives each a peak of one."""
    straight_in_mel: bool = False
    """Whether the triangles are straight in mels, and not in hertz."""

    log: Literal["ln", "log10", "db"] | None = "log10"
    """A band's sum x becomes log max(x + `log_offset`, `amin`). "db" is 10 log10."""
    log_offset: float = 0.0
    amin: float = 1e-10

    top_db: float | None = 80.0
    """The whole-clip step starts here: sums are raised to within this of the clip's largest."""
    standardize: bool = False
    """Each band becomes (x - mean) / (sample standard deviation + 1e-5)."""
    shift: float = 4.0
    """Last comes (x + `shift`) * `scale`."""
    scale: float = 0.25

    time_major: bool = False
    """Features are [frames, n_mels], and not [n_mels, frames]."""

    @classmethod
    def preset(cls, name: str) -> Recipe:
        """That of "whisper", "librosa", "torchaudio", "kaldi", "nemo", "hifigan" or "vocos"."""
        if not isinstance(name, str):
            raise TypeError(f"preset is {name!r}; expected a name such as 'whisper'")
        return cls(**_core.preset(name))
