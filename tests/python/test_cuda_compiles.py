"""The CUDA kernels through the real NVRTC, which needs no GPU."""

import os
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import COMMAND, DOUBLE, USES_DOUBLE, python, run

REAL_NVRTC = {"TWIDDLE_NVRTC_LIBRARY": ""}
SMOOTH = [n for n in range(2, 4097) if pow(30030, 12, n) == 0]
# The powers of two, speech's lengths, and those that hold the most points in a thread.
SAMPLE = [16, 64, 200, 400, 512, 1000, 1024, 2048, 3125, 3993, 4095, 4096]
LENGTHS = SMOOTH if os.environ.get("TWIDDLE_TEST_ALL_LENGTHS") else SAMPLE


def local_memory(kernel, n_fft, architecture):
    """Bytes of stack, of spill stores and of spill loads."""
    arguments = "--kernel", kernel, "--n-fft", n_fft, "--sm", architecture
    report = run(
        COMMAND, "info", *arguments, env=REAL_NVRTC | {"CUDA_CACHE_DISABLE": "1"}, check=True
    ).stdout
    assert f"for 'sm_{architecture}'" in report
    return re.findall(r"(\d+) bytes (?:stack frame|spill stores|spill loads)", report)


@pytest.mark.parametrize("architecture", [80, 90])
@pytest.mark.parametrize("kernel", ["fft", "ifft", "rfft", "irfft", "mel", "whole-clip"])
def test_every_value_stays_in_registers(kernel, architecture):
    lengths = [400] if kernel == "whole-clip" else LENGTHS
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        found = pool.map(lambda n: local_memory(kernel, n, architecture), lengths)
        assert dict(zip(lengths, found, strict=True)) == {n: ["0", "0", "0"] for n in lengths}


def test_one_description_prints_in_both_languages():
    cuda, wgsl = (
        run(COMMAND, "info", "--kernel", "rfft", "--language", name).stdout
        for name in ("cuda", "wgsl")
    )
    assert "#include" not in cuda
    assert cuda.count("__syncthreads()") == wgsl.count("workgroupBarrier()") > 0
    assert cuda.count("fmaf(") == wgsl.count("fma(") > 100


@pytest.mark.skipif(not USES_DOUBLE, reason="only the double counts compilations")
def test_a_second_process_compiles_nothing(tmp_path):
    count = f"""
import ctypes, twiddle
twiddle.fft.Plan(8, "f4", device="cuda")
counters = ctypes.CDLL({str(DOUBLE)!r}).cuda_double_counters
counters.restype = ctypes.POINTER(ctypes.c_int64)
print(counters()[1])
"""
    counts = [int(python(count, TWIDDLE_CACHE_DIR=str(tmp_path)).stdout) for _ in range(2)]
    assert counts == [2, 0]
