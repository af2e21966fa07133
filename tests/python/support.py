import os
import re
import subprocess
import sys
import sysconfig
from pathlib import Path

import librosa
import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
SHARED_AUDIO = Path(os.environ.get("TWIDDLE_TEST_AUDIO", ROOT.parent / "shared/audio"))
RECORDINGS = [
    "jfk.wav",
    "librispeech-198-209-0000.ogg",
    "librispeech-3436-172162-0000.ogg",
    "librispeech-5703-47212-0000.ogg",
]
IS_LINUX = sys.platform == "linux"
DEVICES = os.environ.get("TWIDDLE_TEST_DEVICES", "cpu,webgpu" + ",cuda" * IS_LINUX).split(",")
USES_FAKE_CUDA = not os.environ.get("TWIDDLE_TEST_REAL_CUDA")
IS_FULL = bool(os.environ.get("TWIDDLE_TEST_FULL"))
slow = pytest.mark.skipif(not IS_FULL and USES_FAKE_CUDA, reason="`make test-full` runs it")
BUILD = Path(os.environ.get("TWIDDLE_TEST_BUILD", ROOT / "build/test"))
FAKE_CUDA = BUILD / "tests/fake_cuda/libfake_cuda.so"
COMMAND = os.environ.get("TWIDDLE_TEST_COMMAND", Path(sysconfig.get_path("scripts")) / "twiddle")


def run(*arguments, env=None, **options):
    """Runs a program to its end. Its output is text unless `text=False`."""
    options = {"capture_output": True, "text": True, "timeout": 600} | options
    return subprocess.run(list(map(str, arguments)), env=os.environ | (env or {}), **options)


def python(code, **env):
    return run(sys.executable, "-c", code, env=env)


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def pages_with(language):
    pages = ["README.md", *sorted(f"docs/{page.name}" for page in ROOT.glob("docs/*.md"))]
    return [page for page in pages if examples(page, language)]


def assert_refused(result, status, words):
    assert (result.returncode, result.stdout) == (status, "")
    assert result.stderr.count("\n") == 1
    assert words in result.stderr


def exact_log_mel(samples, *, pad_to=None, drop_last_frame=True, amin=1e-10, **options):
    """Whisper's features in float64, through librosa."""
    samples = np.asarray(samples, np.float64)
    if pad_to is not None:
        samples = librosa.util.fix_length(samples, size=pad_to)
    options = {
        "n_fft": 400,
        "hop_length": 160,
        "n_mels": 80,
        "pad_mode": "reflect",
        "fmax": 8000,
    } | options
    rate = options.pop("sample_rate", 16000)
    # librosa's own padding mirrors too few samples where the last frame is very short.
    ends = [(0, 0)] * (samples.ndim - 1) + [(options["n_fft"] // 2,) * 2]
    padded = np.pad(samples, ends, options.pop("pad_mode"))
    power = librosa.feature.melspectrogram(y=padded, sr=rate, center=False, dtype=float, **options)
    logs = np.log10(np.maximum(power[..., :-1] if drop_last_frame else power, amin))
    return (np.maximum(logs, logs.max(axis=(-2, -1), keepdims=True) - 8) + 4) / 4


def assert_close(actual, expected):
    assert actual.shape == expected.shape
    assert np.abs(actual - expected).max() <= 1e-4


def uniform(shape, dtype):
    generator = np.random.default_rng(0)
    values = generator.uniform(-1, 1, shape)
    if np.dtype(dtype).kind == "c":
        values = values + 1j * generator.uniform(-1, 1, shape)
    return values.astype(dtype)


def distance(actual, expected):
    assert actual.shape == expected.shape
    return np.linalg.norm(actual - expected) / np.linalg.norm(expected)
