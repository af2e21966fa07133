"""The CUDA kernels through the real NVRTC, which needs no GPU."""

import os
import re
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from support import COMMAND, FAKE_CUDA, IS_FULL, USES_FAKE_CUDA, python, run
from twiddle import _core

REAL_NVRTC = {"TWIDDLE_NVRTC_LIBRARY": ""}
SMOOTH = [n for n in range(2, 4097) if pow(30030, 12, n) == 0]
LONG = [n for n in range(4097, 16385) if pow(30030, 14, n) == 0]
# The powers of two, speech's lengths, and those that hold the most points in a thread.
SAMPLE = [16, 64, 200, 400, 512, 1000, 1024, 2048, 3125, 3993, 4095, 4096]
# With a large prime factor, in one group and in several; and smooth ones of two and three passes.
OTHERS = [17, 509, 2039, 10007, 30030, 2**22]
EVERY = bool(os.environ.get("TWIDDLE_TEST_ALL_LENGTHS"))
LENGTHS = SMOOTH if EVERY else SAMPLE
FEW = SMOOTH + OTHERS if EVERY else [96, 509, 4095]
SIDES = [n for n in SMOOTH + OTHERS if n <= 1024] if EVERY else [96, 273, 509, 845, 875]
JOBS = {
    "fft": LENGTHS + OTHERS + (LONG if EVERY else [4099, 8192, 14641, 16384]),
    "fft2": list(range(2, 129)) if EVERY else [64, 96, 127, 128, 150],
    "rfft": LENGTHS + OTHERS[:4],
    "irfft": LENGTHS + OTHERS[:4],
    "mel": LENGTHS,
    "learned": [2**bits for bits in range(3, 13)] if EVERY else [8, 512, 4096],
    **dict.fromkeys(
        ["stft", "istft", "welch", "welch --double"], SMOOTH if EVERY else [256, 509, 2048]
    ),
    "fft --double": [*FEW, 2039],
    **dict.fromkeys(["dct", "fft --strided", "irfft --double --strided"], FEW),
    **dict.fromkeys(["bracket --strided", "real-bracket --double"], SIDES),
    **{job: [1] for job in ("mel-presets", "gemm-f32", "gemm-f16", "gemm-bf16", "routing", "copy")},
    **dict.fromkeys(["term", "term --strided --double"], SIDES if EVERY else [96]),
    "convolve": [1],
    "denoise": [1],
    "gemm-quantized": [1],
}


def test_those_are_all_the_jobs_in_the_registry():
    registered = {job for jobs in _core.registry().values() for job in jobs}
    assert {job.split()[0] for job in JOBS} == registered - {"ifft"}  # It has the kernels of fft.


def local_memory(architecture, arguments):
    """Bytes of stack, of spill stores and of spill loads, over all of a job's kernels."""
    report = run(
        COMMAND, "info", *arguments.split(), "--sm", architecture, env=REAL_NVRTC, check=True
    ).stdout
    found = re.findall(r"(\d+) bytes (?:stack frame|spill stores|spill loads)", report)
    assert len(found) == 3 * report.count(f"for 'sm_{architecture}'") > 0
    return sum(map(int, found))


@pytest.mark.parametrize("architecture", [80, 90] if IS_FULL else [90])
@pytest.mark.parametrize("job", JOBS)
def test_every_value_stays_in_registers(job, architecture):
    cases = [
        f"--kernel {job} --n-fft {n}" for n in (JOBS[job] if IS_FULL or EVERY else JOBS[job][::-3])
    ]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        found = pool.map(partial(local_memory, architecture), cases)
        assert dict(zip(cases, found, strict=True)) == dict.fromkeys(cases, 0)


def test_the_16_bit_product_is_written_for_tensor_cores():
    source = run(COMMAND, "info", "--kernel", "gemm-bf16", check=True).stdout
    assert source.count("    grouped_gemm(") == source.count("m16n8k16.row.col.f32.bf16") == 16


def test_a_report_ends_with_the_occupancy():
    report = run(COMMAND, "info", "--kernel", "fft", "--n-fft", 16384, "--sm", 90, env=REAL_NVRTC)
    assert report.stdout.endswith("1 to a multiprocessor, for an occupancy of 25%\n")


def test_a_card_that_nvrtc_13_has_dropped_needs_nvrtc_12():
    result = run(COMMAND, "info", "--kernel", "copy", "--sm", 70, env=REAL_NVRTC)
    assert "for 'sm_70'" in result.stdout or "twiddle's [cuda12] extra" in result.stderr


def test_one_description_prints_in_both_languages():
    cuda, wgsl = (
        run(COMMAND, "info", "--kernel", "rfft", "--language", name).stdout
        for name in ("cuda", "wgsl")
    )
    assert "#include" not in cuda
    assert cuda.count("__syncthreads()") == wgsl.count("workgroupBarrier()") > 0
    assert cuda.count("fma(") == wgsl.count("fma(") > 100


@pytest.mark.skipif(not USES_FAKE_CUDA, reason="only the fake driver counts compilations")
def test_a_second_process_compiles_nothing(tmp_path):
    count = f"""
import ctypes, twiddle
twiddle.fft.Plan(8, "f4", device="cuda")
counters = ctypes.CDLL({str(FAKE_CUDA)!r}).fake_cuda_counters
counters.restype = ctypes.POINTER(ctypes.c_int64)
print(counters()[1])
"""
    counts = [int(python(count, TWIDDLE_CACHE_DIR=str(tmp_path)).stdout) for _ in range(2)]
    assert counts == [2, 0]
