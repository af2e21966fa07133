from collections.abc import Callable, Sequence
from os import PathLike
from typing import Any, final

import numpy as np
from numpy.typing import NDArray

def version() -> str: ...
def set_threads(threads: int, /) -> None: ...
def get_threads() -> int: ...
def empty(shape: Sequence[int], dtype: np.dtype[Any], element_bytes: int, /) -> NDArray[Any]: ...

@final
class Tensor:
    def __init__(self, array_or_capsule: object, /) -> None: ...
    @staticmethod
    def temporary(
        shape: Sequence[int], element_bytes: int, device: str, stream: int, /
    ) -> Tensor: ...
    def part(self, index: int, /) -> Tensor: ...
    def collides_with(self, other: Tensor, /) -> bool: ...
    def copy_to(self, to: Tensor, /) -> None: ...
    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def element(self) -> tuple[int, int]: ...
    @property
    def device(self) -> str: ...

@final
class Buffer:
    def __init__(self, size: int, device: str, /) -> None: ...
    def dlpack(
        self, shape: Sequence[int], strides: Sequence[int], code: int, bits: int, /
    ) -> object: ...
    @property
    def device(self) -> str: ...
    @property
    def dlpack_device(self) -> tuple[int, int]: ...

def add_package_folder(folder: str, /) -> None: ...
def synchronize(device: str, /) -> None: ...
def gpu_names() -> list[str]: ...

@final
class Event:
    @staticmethod
    def record(device: str, stream: int, /) -> Event: ...
    def has_passed(self) -> bool: ...
    def precede(self, stream: int, /) -> None: ...

@final
class FftPlan:
    def __init__(
        self,
        shape: Sequence[int],
        axes: Sequence[int],
        kind: int,
        is_double: bool,
        norm: int,
        type: int,
        orthogonalize: bool,
        device: str,
        /,
    ) -> None: ...
    def run(
        self, forward: bool, threads: int, source: Tensor, target: Tensor, stream: int, /
    ) -> None: ...
    def run_dense(
        self,
        forward: bool,
        threads: int,
        source: NDArray[Any],
        dtype: np.dtype[Any],
        element_bytes: int,
        /,
    ) -> NDArray[Any]: ...
    def run_on_host(
        self, forward: bool, threads: int, source: NDArray[Any], target: NDArray[Any], /
    ) -> None: ...
    @property
    def table_bytes(self) -> int: ...
    @property
    def spectrum_shape(self) -> list[int]: ...
    @property
    def device(self) -> str: ...
    @property
    def placement(self) -> str: ...
    @property
    def schedule(self) -> str: ...

def fit_on_device(
    source: Tensor, target: Tensor, real_bytes: int, conjugates: bool, stream: int, /
) -> None: ...
def roll_on_device(
    source: Tensor, target: Tensor, shifts: Sequence[int], stream: int, /
) -> None: ...
def preset(name: str, /) -> dict[str, Any]: ...
def load_audio(
    path: str | bytes | PathLike[Any], rate: int | None, /
) -> tuple[NDArray[np.float32], int, list[str]]: ...

@final
class MelStream:
    def push(self, threads: int, chunk: Tensor, /) -> NDArray[np.float32]: ...
    def finish(self, threads: int, /) -> NDArray[np.float32]: ...

@final
class LogMel:
    def __init__(self, recipe: dict[str, Any], device: str, /) -> None: ...
    def frames(self, length: int, /) -> int: ...
    def run(self, threads: int, samples: Tensor, features: Tensor, stream: int, /) -> None: ...
    def run_ragged(
        self, threads: int, samples: Sequence[Tensor], features: Sequence[Tensor], stream: int, /
    ) -> None: ...
    def normalize(self, threads: int, frames: Tensor, out: Tensor, stream: int, /) -> None: ...
    def stream(self) -> MelStream: ...
    @property
    def device(self) -> str: ...
    @property
    def placement(self) -> str: ...
    @property
    def schedule(self) -> str: ...
    @property
    def warnings(self) -> list[str]: ...

@final
class Stft:
    def __init__(
        self,
        n_fft: int,
        hop_length: int | None,
        win_length: int,
        window: Sequence[float],
        center: bool,
        pad_mode: int,
        is_double: bool,
        device: str,
        /,
    ) -> None: ...
    def frames(self, length: int, /) -> int: ...
    def run(self, threads: int, samples: Tensor, spectra: Tensor, stream: int, /) -> None: ...

@final
class Istft:
    def __init__(
        self,
        n_fft: int,
        hop_length: int | None,
        win_length: int,
        window: Sequence[float],
        center: bool,
        is_double: bool,
        /,
    ) -> None: ...
    def length(self, frames: int, /) -> int: ...
    def run(self, threads: int, spectra: Tensor, samples: Tensor, /) -> None: ...

@final
class Welch:
    def __init__(
        self,
        fs: float,
        nperseg: int,
        noverlap: int | None,
        nfft: int | None,
        window: Sequence[float],
        detrend: int,
        is_onesided: bool,
        scaling: int,
        average: int,
        is_double: bool,
        device: str,
        /,
    ) -> None: ...
    def frequencies(self) -> NDArray[np.float64]: ...
    def run(
        self, threads: int, samples: Tensor, power: Tensor, axis: int, stream: int, /
    ) -> None: ...

def peaks(frequencies: Tensor, power: Tensor, count: int, /) -> list[tuple[float, float]]: ...
def denoise(
    samples: Tensor, fs: float, noise: Tensor | None, threads: int, /
) -> NDArray[np.float32]: ...
def time_on(device: str, work: Callable[[], object], /) -> float: ...
def time_alternately(
    contenders: Sequence[Callable[[int], float]], iters: int, warmup: int, /
) -> list[tuple[float, float]]: ...

@final
class Report:
    @staticmethod
    def start(iters: int, warmup: int, seed: int, /) -> Report: ...
    @staticmethod
    def read(path: str, /) -> Report: ...
    @staticmethod
    def parse(json: str, /) -> Report: ...
    def to_json(self) -> str: ...
    def to_text(self) -> str: ...
    def to_html(self) -> str: ...

@final
class AtomicFile:
    def __init__(self, path: str, /) -> None: ...
    def write(self, text: str, /) -> None: ...
    def commit(self) -> None: ...

@final
class Packed:
    def __init__(self, weights: Tensor, format: str | None, threads: int, /) -> None: ...
    @staticmethod
    def from_gguf(
        blocks: NDArray[np.uint8], format: str, shape: Sequence[int], threads: int, /
    ) -> Packed: ...
    def to_gguf(self) -> NDArray[np.uint8]: ...
    def dequantize(self) -> NDArray[np.float32]: ...
    @property
    def shape(self) -> list[int]: ...
    @property
    def format(self) -> str: ...
    @property
    def nbytes(self) -> int: ...

@final
class ExpertLayer:
    def __init__(
        self,
        gate_up: Packed | Tensor,
        down: Packed | Tensor,
        activation: str,
        device: str,
        /,
    ) -> None: ...
    def run(
        self,
        tokens: Tensor,
        ids: Tensor,
        probs: Tensor,
        out: Tensor,
        threads: int,
        stream: int,
        /,
    ) -> None: ...
    @property
    def device(self) -> str: ...
    @property
    def placement(self) -> str: ...
    @property
    def schedule(self) -> str: ...

def skewed_rows() -> list[int]: ...
def grouped_gemm(
    tokens: Tensor,
    weights: Packed | Tensor,
    offsets: Tensor | None,
    activation: str,
    bias: Tensor | None,
    may_round: bool,
    out: Tensor,
    threads: int,
    stream: int,
    device: str | None,
    /,
) -> None: ...
def route(
    logits: Tensor,
    ids: Tensor,
    probs: Tensor,
    is_sigmoid: bool,
    renormalize: bool,
    bias: Tensor | None,
    groups: int,
    top_groups: int,
    scale: float,
    threads: int,
    stream: int,
    device: str | None,
    /,
) -> None: ...
def permute(
    tokens: Tensor,
    ids: Tensor,
    rows: Tensor,
    offsets: Tensor,
    order: Tensor,
    threads: int,
    stream: int,
    device: str | None,
    /,
) -> None: ...
def unpermute(
    rows: Tensor,
    order: Tensor,
    probs: Tensor,
    out: Tensor,
    threads: int,
    stream: int,
    device: str | None,
    /,
) -> None: ...

class BracketProblem:
    def __init__(
        self,
        shape: tuple[int, ...],
        is_double: bool,
        lengths: tuple[float, float],
        dealias: bool,
        real: bool,
        z_chunk: int | None,
        /,
    ) -> None: ...

class BracketPlan:
    def __init__(self, problem: BracketProblem, device: str, /) -> None: ...
    def bracket(
        self,
        phi: Tensor,
        g: Tensor,
        out: Tensor,
        scale: float,
        accumulate: bool,
        threads: int,
        stream: int,
        /,
    ) -> None: ...
    def rhs(self, g: Tensor, out: Tensor, threads: int, stream: int, /) -> None: ...
    def field(self, g: Tensor, out: Tensor, threads: int, stream: int, /) -> None: ...
    def max_gradient(self, phi: Tensor, threads: int, stream: int, /) -> tuple[float, float]: ...
    @property
    def array_shape(self) -> list[int]: ...
    @property
    def device(self) -> str: ...
    @property
    def placement(self) -> str: ...
    @property
    def schedule(self) -> str: ...

def gather_model(
    shape: tuple[int, ...],
    y_chunks: tuple[int, ...],
    x_chunks: tuple[int, ...],
    max_ratio: float,
    /,
) -> str: ...
def pencil_model(
    shape: tuple[int, ...],
    y_chunks: tuple[int, ...],
    x_chunks: tuple[int, ...],
    max_ratio: float,
    min_speedup: float,
    /,
) -> str: ...
def batch_model(
    shape: tuple[int, ...], devices: int, max_batch: int, z_chunk: int | None, /
) -> str: ...
def choose_split(shape: tuple[int, ...], ranks: int, /) -> str: ...
def check_device(device: str, /) -> None: ...
def bracket_shapes(sides: list[int], planes: list[int], /) -> list[list[int]]: ...
