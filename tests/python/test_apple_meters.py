"""`Meter` and the command on a fake Mac. Its CPU channel stands still, and a process draws 5 W."""

import json
import sys

import pytest

from support import BUILD, COMMAND, IS_LINUX, python, run

pytestmark = pytest.mark.skipif(not IS_LINUX, reason="the fake reads Linux's processes")
SPIN = "import time\nwhile time.process_time() < 1: pass"


@pytest.fixture(autouse=True)
def mac(monkeypatch):
    monkeypatch.setenv("TWIDDLE_IOREPORT_LIBRARY", str(BUILD / "tests/fake_apple/libfake_apple.so"))


def test_info_lists_both_meters():
    meters = json.loads(run(COMMAND, "info", "--json").stdout)["meters"]
    assert [(x["device"], x["source"], x["scope"]) for x in meters] == [
        ("cpu", "rusage", "process"),
        ("webgpu:0", "ioreport", "gpu"),
    ]


def test_measure_counts_the_command_and_none_of_the_gpu():
    shell = "sh", "-c", '"$0" -c "$1"; exit 3', sys.executable, SPIN + "\ntime.sleep(1)"
    result = run(COMMAND, "measure", "--json", "--", *shell)
    report = json.loads(result.stdout)
    assert result.returncode == report["exit_status"] == 3
    assert (report["scope"], report["grade"]) == ("process+gpu", "counter")
    assert report["joules"] > 4.8
    assert report["readings"][1]["joules"] == 0


def test_work_on_a_gpu_that_the_driver_does_not_list_is_not_taken_for_zero():
    result = python(
        "import numpy as np, twiddle\n"
        "with twiddle.energy.Meter('webgpu') as meter:\n"
        "    twiddle.to_device(np.ones(1, 'f'), 'webgpu')\n"
        "print(meter.joules, meter.refusal)"
    )
    assert result.stdout == "None read_failed\n", result.stderr
