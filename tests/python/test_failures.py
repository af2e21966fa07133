"""Too little memory, a full disk, and Ctrl-C."""

import signal
import subprocess
import sys

import numpy as np
import pytest
import soundfile

from support import COMMAND, ROOT, assert_refused, python, run
from twiddle import audio, learned

SPEECH = ROOT / "examples/speech.flac"
ON_A_FULL_DISK = ("sh", "-c", 'ulimit -f 1; exec "$0" "$@"')
WRITERS = {
    "features.npy": (COMMAND, "mel", SPEECH, "-o"),
    "features.png": (COMMAND, "mel", SPEECH, "--png"),
    "spectrum.png": (COMMAND, "welch", SPEECH, "--png"),
    "clean.wav": (COMMAND, "denoise", SPEECH, "-o"),
    "model.safetensors": (COMMAND, "learn", SPEECH, "--n-fft", "32", "--n-mels", "8", "-o"),
    "bench.html": (COMMAND, "bench", "fft", "--n-fft", "8", "--iters", "1", "--html"),
}
LARGE_CALLS = [
    "fft.fft(np.zeros(4, 'F'), n=2**28)",
    "fft.Plan(2**34, 'F')",
    "fft.Plan(2**25 - 39, 'D')",
    "fft.dct(many(2**14, 2**15))",
    "audio.LogMel()(many(2**12, 2**20))",
    "audio.stft(many(2**28))",
    "audio.istft(many(2**12, 1025, 2**8, dtype='F'))",
    "audio.welch(many(2**22, 256))",
    "audio.stft(many(8), n_fft=2**26)",
    "audio.welch(many(256), nfft=2**30)",
    "audio.welch(many(2**44), average='median')",
    "audio.LogMel(pad_to=2**40).stream().finish()",
    "audio.denoise(many(2**29), 16000)",
    "spectral.Bracket((2**14, 2**14, 1), 'F')(*[many(2**14, 2**14, 1, dtype='F')] * 2)",
    "spectral.Bracket((2**24, 2**24, 1), 'F')",
    "moe.pack(many(2**15, 2**14))",
    "moe.matmul(many(2**15, 1), many(1, 2**14))",
    "learned.Model(512).compile().spectrum(many(2**19, 512))",
]
ASK_TOO_MUCH = """
import resource, numpy as np
from twiddle import audio, fft, learned, moe, spectral

def many(*shape, dtype="f"):
    return np.broadcast_to(np.ones((), dtype), shape)

{cap}
for call in {calls}:
    try:
        eval(call)
        print(call, "was not refused")
    except MemoryError as error:
        print(call, error)
"""


@pytest.mark.parametrize("kind", ["address space", "cgroup"])
def test_work_beyond_a_memory_cap_is_refused_with_its_size(kind, tmp_path):
    cap = ""
    if kind == "address space":
        cap = "resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))"
    else:
        for folder in (tmp_path / "fs/cgroup", tmp_path / "fs/cgroup/memory"):
            folder.mkdir(parents=True)
            (folder / "memory.max").write_text(f"{2**30}\n")
            (folder / "memory.swap.max").write_text("0\n")
    result = python(
        ASK_TOO_MUCH.format(cap=cap, calls=LARGE_CALLS),
        TWIDDLE_SYSFS=str(tmp_path),
        OPENBLAS_NUM_THREADS="1",
    )
    lines = result.stdout.splitlines()
    assert len(lines) == len(LARGE_CALLS), result.stderr
    assert [line for line in lines if "this process has room for" not in line] == []


def test_a_flow_beyond_a_memory_cap_is_refused_with_its_size():
    capped = ("sh", "-c", 'ulimit -v 1000000; exec "$0" "$@"', COMMAND)
    result = run(*capped, "simulate", "--model", "advection", "--size", "65536")
    assert_refused(result, 1, "this process has room for")


@pytest.mark.parametrize("name", WRITERS)
def test_a_full_disk_leaves_the_older_file_whole(name, tmp_path):
    (tmp_path / name).write_text("older")
    result = run(*ON_A_FULL_DISK, *WRITERS[name], tmp_path / name)
    assert result.returncode == 1
    assert "File too large" in result.stderr.splitlines()[-1]
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [(name, "older")]


def test_a_full_disk_leaves_the_older_checkpoint_whole(tmp_path):
    simulate, path = (COMMAND, "simulate", "--until"), tmp_path / "run.npy"
    run(*simulate, 0.1, "--model", "advection", "--checkpoint", path, check=True)
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    result = run(*ON_A_FULL_DISK, *simulate, 0.2, "--resume", path)
    assert "File too large" in result.stderr
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


def test_a_full_device_is_named():
    assert_refused(run(*WRITERS["features.npy"], "/dev/full"), 1, "No space left on device")


def test_a_model_that_does_not_fit_the_disk_raises(tmp_path):
    save = f"import twiddle; twiddle.learned.Model(512).save({str(tmp_path / 'model')!r})"
    result = run(*ON_A_FULL_DISK, sys.executable, "-c", save)
    assert "OSError" in result.stderr
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(("command", "name"), [("mel", "out.npy"), ("denoise", "out.wav")])
def test_ctrl_c_leaves_the_older_file_whole(command, name, tmp_path):
    (tmp_path / name).write_text("older")
    # A background job inherits an ignored SIGINT.
    arguments = ["env", "--default-signal=INT", COMMAND, command, "-", "-o", tmp_path / name]
    with subprocess.Popen(arguments, stdin=subprocess.PIPE, bufsize=0) as process:
        process.stdin.write(bytes(1 << 20))  # More than a pipe holds, so it has begun.
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == -signal.SIGINT
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [(name, "older")]


def long_calls(folder):
    noise = np.random.default_rng(0).uniform(-1, 1, 2**22).astype("f")
    soundfile.write(folder / "long.wav", noise, 8000)
    return {
        "load_audio": lambda: audio.load(folder / "long.wav", 191999),
        "distill": lambda: learned.distill([noise[:400000]], 4096),
        "fit": lambda: learned.fit(noise.reshape(2048, 2048)),
    }


@pytest.mark.parametrize("name", ["load_audio", "distill", "fit"])
def test_a_signal_is_handled_while_a_long_call_runs(name, tmp_path):
    """Python would otherwise run the handler only once, when the call had returned."""
    call, seen = long_calls(tmp_path)[name], []

    def handle(_number, frame):
        seen.append((frame, frame.f_lasti))
        if seen[-3:] == [seen[-1]] * 3:
            signal.setitimer(signal.ITIMER_REAL, 0)
            raise KeyboardInterrupt

    previous = signal.signal(signal.SIGALRM, handle)
    signal.setitimer(signal.ITIMER_REAL, 0.02, 0.02)
    try:
        with pytest.raises(KeyboardInterrupt):
            call()
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
