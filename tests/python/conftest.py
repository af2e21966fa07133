import collections
import inspect
import os
import re
import zlib

import librosa
import numpy as np
import pytest
import soundfile

from support import (
    DEVICES,
    FAKE_CUDA,
    IS_FULL,
    IS_LINUX,
    RECORDINGS,
    ROOT,
    SHARED_AUDIO,
    USES_FAKE_CUDA,
    uniform,
)

if USES_FAKE_CUDA:
    os.environ["TWIDDLE_CUDA_LIBRARY"] = os.environ["TWIDDLE_NVRTC_LIBRARY"] = str(FAKE_CUDA)
    os.environ["TWIDDLE_CACHE_DIR"] = str(FAKE_CUDA.parents[2] / "kernel-cache")
    os.environ["JAX_PLATFORMS"] = "cpu"
os.environ["TWIDDLE_NVML_LIBRARY"] = "none"


# A Mac has no CUDA, no software adapter, no float128, and none of the special files of Linux.
collect_ignore_glob = [] if IS_LINUX else ["test_*cuda*.py"]
NAMES_LINUX = re.compile(
    "cuda|nvml|nvrtc|software|/proc|/dev/full|sched_|LD_DEBUG|xattr|ulimit|float128"
    "|run_metered|public_calls|wait_until_it_handles_signals",
    re.IGNORECASE,
)


def pytest_runtest_setup(item):
    if not IS_LINUX and (found := NAMES_LINUX.search(item.name + inspect.getsource(item.function))):
        pytest.skip(f"it needs Linux, for {found[0]}")


def pytest_collection_modifyitems(config, items):
    """On an emulated GPU each case is a compile, so `make test` takes a quarter of every sweep."""
    if IS_FULL or not USES_FAKE_CUDA:
        return
    sweeps = collections.defaultdict(list)
    for item in items:
        given = item.callspec.params if hasattr(item, "callspec") else {}
        device = given.get("device") or given.get("gpu") or given.get("float64_device")
        if device in ("cuda", "webgpu"):
            sweeps[item.function, device].append(item)
    left_out = set()
    for sweep in sweeps.values():
        sweep.sort(key=lambda item: zlib.crc32(item.name.encode()))
        left_out.update(sweep[max(len(sweep) // 4, 1) :])
    config.hook.pytest_deselected(items=list(left_out))
    items[:] = [item for item in items if item not in left_out]


@pytest.fixture(autouse=True)
def calibration(tmp_path_factory, monkeypatch):
    """No test reads or writes the user's own."""
    path = tmp_path_factory.mktemp("state") / "calibration.json"
    monkeypatch.setenv("TWIDDLE_CALIBRATION", str(path))
    return path


@pytest.fixture(autouse=True)
def sysfs(tmp_path_factory, monkeypatch):
    """It has no meter until a test adds one."""
    path = tmp_path_factory.mktemp("sysfs")
    monkeypatch.setenv("TWIDDLE_SYSFS", str(path))
    return path


@pytest.fixture(params=DEVICES)
def device(request):
    """A device that is missing fails its tests; nothing is skipped."""
    return request.param


@pytest.fixture(params=[name for name in DEVICES if name != "cpu"])
def gpu(request):
    return request.param


@pytest.fixture(params=[name for name in DEVICES if name != "webgpu"])
def float64_device(request):
    return request.param


@pytest.fixture
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def noise():
    return np.random.default_rng(0).uniform(-1, 1, 8000).astype(np.float32)


@pytest.fixture(scope="session")
def speech():
    return soundfile.read(ROOT / "examples/speech.flac", dtype="float32")[0]


@pytest.fixture
def shared_audio():
    if not SHARED_AUDIO.is_dir():
        pytest.skip("no recordings of real speech; set TWIDDLE_TEST_AUDIO")
    return SHARED_AUDIO


@pytest.fixture(params=["noise", *RECORDINGS])
def sound_at(request, device):
    """A GPU's emulation gets two seconds."""

    def at(rate):
        if request.param == "noise":
            return uniform(2 * rate, "f")
        samples = librosa.load(request.getfixturevalue("shared_audio") / request.param, sr=rate)[0]
        return samples if device == "cpu" else samples[: 2 * rate]

    return at
