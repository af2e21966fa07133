"""The benchmarks' reports. Nothing here judges a time."""

import json
import re
import sys

import pytest

from support import COMMAND, DEVICES, ROOT, run, slow
from twiddle.bench import case, command, mel, moe

BRIEF = ["mel", "--batch", "1", "--iters", "2", "--warmup", "0", "--seed", "5"]
REPORT_FIELDS = {"format_version", "machine", "versions", "iters", "warmup", "seed", "elapsed_ms"}
ROW_FIELDS = {"kernel", "direction", "n_fft", "batch", "shape", "dtype", "implementation"}
ROW_FIELDS |= {"device", "threads", "iters", "ms", "spread", "max_err", "note"}


@pytest.fixture(scope="module")
def native(tmp_path_factory):
    path = tmp_path_factory.mktemp("bench") / "native.json"
    table = run(COMMAND, "bench", *BRIEF, "--threads", "1,2", "--json", path, check=True).stdout
    assert "roofline" in table
    return path


def test_the_command_reports_each_thread_count(native):
    report = json.loads(native.read_text())
    assert report.keys() == REPORT_FIELDS | {"rows"}
    assert (report["format_version"], report["iters"], report["seed"]) == (1, 2, 5)
    assert [row["threads"] for row in report["rows"]] == [1, 2]
    for row in report["rows"]:
        assert row.keys() >= ROW_FIELDS
        assert (row["shape"], row["direction"]) == ([1, 480000], None)
        assert 0 < row["max_err"] <= 1e-4


def test_python_adds_the_peers_and_merges_the_native_rows(native, tmp_path):
    page = tmp_path / "bench.html"
    arguments = [*BRIEF, "--native", native, "--json", "-", "--html", page]
    report = json.loads(run(sys.executable, "-m", "twiddle.bench", *arguments, check=True).stdout)
    rows = {row["implementation"]: row for row in report["rows"]}
    assert rows.keys() >= {"twiddle (C++)", "twiddle", "torch", "librosa", "jax", "numpy"}
    assert all(row["max_err"] <= 1e-4 for row in rows.values())
    assert rows["torch"]["ratio"] == pytest.approx(rows["torch"]["ms"] / rows["twiddle"]["ms"])
    assert "librosa" in report["versions"]
    assert page.read_text().count("<polyline") == len(report["rows"])
    assert "http" not in page.read_text()


@pytest.mark.parametrize(
    "device", [x if x == "cpu" else pytest.param(x, marks=slow) for x in DEVICES]
)
def test_both_tools_run_the_ffts_on_each_device(device):
    arguments = [
        "fft",
        "--n-fft",
        "64,17",
        "--batch",
        "3",
        "--iters",
        "1",
        "--devices",
        device,
        "--json",
        "-",
    ]
    for program in [COMMAND, "bench"], [sys.executable, "-m", "twiddle.bench"]:
        rows = json.loads(run(*program, *arguments, check=True).stdout)["rows"]
        ours = [row for row in rows if row["implementation"].startswith("twiddle")]
        assert len({(row["n_fft"], row["direction"], row["dtype"]) for row in ours}) == 8
        assert all(0 < row["max_err"] <= 3e-7 for row in ours)
    assert any("cuFFT" in row["implementation"] for row in rows) == (device == "cuda")


@slow
@pytest.mark.parametrize("program", [[COMMAND, "bench"], [sys.executable, "-m", "twiddle.bench"]])
def test_both_tools_check_the_expert_kernels(program):
    arguments = ["moe", "matmul", "--batch", "2", "--iters", "1", "--warmup", "0", "--json", "-"]
    rows = json.loads(run(*program, *arguments, check=True).stdout)["rows"]
    ours = [row for row in rows if row["implementation"].startswith("twiddle")]
    assert {row["kernel"] for row in ours} == {"moe", "matmul"}
    assert {row["dtype"].split()[0] for row in ours} >= {"f32", "bf16", "q8_0", "q4_0"}
    assert all(
        0 < row["max_err"] <= (1e-2 if row["dtype"].startswith(("q", "iq", "mx")) else 2e-6)
        for row in ours
    )


def test_the_audio_kernels_are_checked_beside_their_peers(tmp_path):
    report = tmp_path / "report.json"
    arguments = ["audio", "--n-fft", "300", "--iters", "1", "--warmup", "0", "--json", str(report)]
    assert command.main(arguments) == 0
    rows = json.loads(report.read_text())["rows"]
    assert {(row["kernel"], row["implementation"]) for row in rows if row["ratio"]} >= {
        ("mel librosa", "librosa"),
        ("mel kaldi", "kaldi_native_fbank"),
        ("stft", "librosa"),
        ("welch", "scipy"),
    }
    assert all(0 < row["max_err"] <= 2e-6 for row in rows if row["implementation"] == "twiddle")


def test_the_losses_are_checked_beside_their_peers(tmp_path):
    report = tmp_path / "report.json"
    arguments = ["losses", "--batch", "1", "--iters", "1", "--warmup", "0", "--json", str(report)]
    assert command.main(arguments) == 0
    rows = json.loads(report.read_text())["rows"]
    assert {(row["kernel"], row["implementation"]) for row in rows if row["ratio"]} == {
        ("mel loss", "torch"),
        ("spectrogram loss", "torchaudio"),
    }


def test_the_expert_kernels_and_the_bracket_are_timed_on_a_gpu(gpu, monkeypatch, tmp_path):
    def shrunk(kernel, options):
        for row, most_error, sizes in case.registered(kernel, options):
            rows = sizes["rows"][:3]
            small = {"weights": [len(rows), 64, 40], "rows": rows}
            yield row | {"shape": [sum(rows), 64]}, most_error, sizes | small

    monkeypatch.setattr(moe, "registered", shrunk)
    report = tmp_path / "report.json"
    arguments = ["--n-fft", "12", "--batch", "2", "--iters", "1", "--devices", gpu]
    assert command.main(["moe", "matmul", "bracket", *arguments, "--json", str(report)]) == 0
    rows = json.loads(report.read_text())["rows"]
    rows += json.loads(
        run(COMMAND, "bench", "bracket", *arguments, "--json", "-", check=True).stdout
    )["rows"]
    ours = [row for row in rows if row["implementation"].startswith("twiddle")]
    assert len(ours) == 2 * 2 + 3 * 3
    assert all(0 < row["max_err"] <= (4e-3 if "bf16" in row["dtype"] else 2e-6) for row in ours)
    peers = {row["implementation"] for row in rows} & {
        "torch (grouped_mm)",
        "torch (cuBLAS)",
        "jax",
    }
    assert len(peers) == (3 if gpu == "cuda" else 0)


def test_gpu_figures_stand_beside_their_targets(tmp_path):
    def row(kernel, implementation, **fields):
        case = {"shape": [2, 96], "dtype": "bf16", "direction": None, "n_fft": 96, "batch": 8}
        who = {"kernel": kernel, "implementation": implementation, "device": "cuda:0"}
        return case | who | {"ms": None, "ratio": None} | fields

    def verdicts(rows, *options):
        (tmp_path / "report.json").write_text(json.dumps({"rows": rows}))
        result = run(
            sys.executable, ROOT / "scripts/gpu_targets.py", tmp_path / "report.json", *options
        )
        return result.returncode, re.findall(r"(\S+) x .* (\w+)", result.stdout)

    rows = [
        row("fft", "cupy (cuFFT)", ratio=1),
        row("mel", "torch", ratio=9),
        row("mel", "torch (tuned)", ratio=3),
        row("bracket", "jax", ratio=5),
        row("moe", "twiddle", ms=128 * 2048 * 768 * 2 / 1.5e9),
        row("moe", "torch (grouped_mm)", batch=512, ratio=1),
        row("layer", "transformers (grouped_mm)", batch=16384, ratio=1.4),
    ]
    expected = [
        ("1.00", "met"),
        ("3.00", "short"),
        ("5.00", "met"),
        ("0.50", "short"),
        ("1.00", "met"),
    ]
    assert verdicts(rows) == (0, [*expected, ("1.40", "short")])
    assert verdicts(rows[:-1]) == (1, [*expected, ("nan", "MISSING")])
    assert verdicts(rows[:-1], "--partial") == (0, expected)


def test_an_absent_peer_is_listed(monkeypatch, capsys):
    for peer in "torch", "librosa", "jax":
        monkeypatch.setitem(sys.modules, peer, None)
    assert command.main(BRIEF) == 0
    (line,) = (line for line in capsys.readouterr().out.splitlines() if "librosa" in line)
    assert line.endswith("absent")


def test_a_wrong_result_is_not_timed(monkeypatch, capsys, tmp_path):
    monkeypatch.setattr(mel._Problem, "ours", lambda self, _: lambda: self.clips[:, :3000])
    assert command.main([*BRIEF, "--json", str(tmp_path / "a.json")]) == 1
    assert "mel on cpu is wrong" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_a_newer_native_report_is_refused(tmp_path, capsys):
    (tmp_path / "new.json").write_text('{"format_version": 99}')
    assert command.main(["--native", str(tmp_path / "new.json")]) == 1
    assert "format_version 99" in capsys.readouterr().err


@pytest.mark.parametrize("program", [(COMMAND, "bench"), (sys.executable, "-m", "twiddle.bench")])
def test_both_tools_check_the_bracket(program):
    options = ("--n-fft", "1,15,16", "--batch", 3, "--iters", 1, "--warmup", 0, "--json", "-")
    result = run(*program, "bracket", *options)
    assert result.returncode == 0, result.stderr
    rows = json.loads(result.stdout)["rows"]
    assert {row["kernel"] for row in rows} == {"bracket", "bracket, dealias", "bracket, real"}
    assert {tuple(row["shape"]) for row in rows} == {(2, 2, 15, 15, 3), (2, 2, 16, 16, 3)}
    assert all(0 < row["max_err"] < 1e-6 and row["ms"] > 0 for row in rows)


def test_a_table_has_the_fastest_peer_of_each_case(tmp_path):
    def row(implementation, ms, ratio=None, threads=1):
        case = {"kernel": "mel", "direction": None, "n_fft": 400, "shape": [1, 8], "dtype": "f"}
        timing = {"device": "cpu", "threads": threads, "ms": ms, "ratio": ratio}
        return case | timing | {"implementation": implementation}

    rows = [row("twiddle", 2), row("twiddle", 1, threads=2), row("torch (tuned)", 6, 3)]
    rows += [row("torch", 1.5, 1.5, 2), row("jax", 9, 4.5), row("jax (calling twiddle)", 2, 1)]
    rows += [row("librosa", None), row("twiddle", 40), row("numpy", 20, 0.5)]
    (report := tmp_path / "bench.json").write_text(json.dumps({"rows": rows}))
    (page := tmp_path / "page.md").write_text("a\n<!-- table: Python mel -->\nold\n<!-- end -->\n")
    run(sys.executable, ROOT / "scripts/benchmark_tables.py", report, page, check=True)
    assert page.read_text().splitlines()[4:] == [
        "| mel, n = 400 | 1 × 8 | f | 2.00 | torch | 3.0× |",
        "| mel, n = 400 | 1 × 8 | f | 40.0 | NumPy | 0.50× |",
        "<!-- end -->",
    ]
