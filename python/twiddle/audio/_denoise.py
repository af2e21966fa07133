from typing import Any

from twiddle import _core
from twiddle._arguments import number, thread_option
from twiddle.audio._signal import require_no_bytes
from twiddle.audio._transform import Transform, native_transform


def denoise(
    x: Any, fs: float, noise: Any = None, *, transform: Transform = None, threads: int | None = None
) -> Any:
    """Samples [..., L] with less steady noise, as float32 of the same shape and library.

    It applies a decision-directed Wiener gain to frames of 32 to 64 ms, on the device that
    holds the samples.

    Args:
        x, fs: The samples, and their rate.
        noise: Samples of the noise alone: one clip, or one for each of `x`'s. Without it, the
            quietest tenth of each clip's own frames is taken as noise.
        transform: A compiled model that analyses the frames, and must have their length.
        threads: The most to use.
    """
    require_no_bytes("x", x)
    require_no_bytes("noise", noise)
    return _core.denoise(
        x, number("fs", fs), noise, thread_option(threads), native_transform(transform)
    )
