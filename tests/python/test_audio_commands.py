"""`twiddle mel` on every preset and form of file, `twiddle welch` and `twiddle denoise`."""

import io
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import scipy.signal
import soundfile
import soxr
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from audio_support import PRESETS, rms
from support import COMMAND, ROOT, assert_refused, exact_log_mel, run, uniform
from twiddle.audio import LogMel, denoise, load

SPEECH = ROOT / "examples/speech.flac"
pytestmark = [
    pytest.mark.usefixtures("in_an_empty_folder"),
    pytest.mark.filterwarnings("ignore:.*mel filter"),
]


def features_of(name, *options):
    result = run(COMMAND, "mel", name, "-o", "-", *options, text=False, check=True)
    return np.load(io.BytesIO(result.stdout))


@pytest.mark.parametrize("preset", PRESETS)
def test_a_long_recording_has_the_bits_of_one_call(preset):
    soundfile.write("long.wav", uniform(1_700_003, "f") * np.linspace(0, 1, 1_700_003), 22050)
    expected = LogMel(preset, gain=2)(load("long.wav", PRESETS[preset].sample_rate)[0])
    options = ["--preset", preset, "--gain", 2, "--png", "long.png"]
    assert_array_equal(features_of("long.wav", *options), expected)
    assert np.asarray(Image.open("long.png").convert("L"))[50:440, 90:1170].std() > 10


@pytest.mark.parametrize("channels", [1, 2])
@pytest.mark.parametrize(
    ("container", "subtype", "rate"),
    [
        ("WAV", "PCM_U8", 8000),
        ("WAV", "PCM_16", 11025),
        ("WAV", "PCM_24", 96000),
        ("WAV", "PCM_32", 44100),
        ("WAV", "FLOAT", 16000),
        ("WAVEX", "PCM_24", 48000),
        ("RF64", "PCM_16", 32000),
        ("FLAC", "PCM_24", 88200),
    ],
)
def test_every_form_gives_the_features_of_its_samples(speech, container, subtype, rate, channels):
    name, sound = "l'été à Orléans.snd", 0.9 * soxr.resample(speech, 16000, rate)
    soundfile.write(name, np.stack([sound] * channels, 1), rate, subtype, format=container)
    stored = soundfile.read(name, dtype="float32", always_2d=True)[0][:, 0]
    expected = exact_log_mel(soxr.resample(stored, rate, 16000) if rate != 16000 else stored)
    features = features_of(name)
    assert_allclose(features, expected, rtol=0, atol=1e-3)  # soxr's builds round differently.
    if subtype != "PCM_U8":  # Below 4 kHz, they are also those of the original.
        assert rms((features - exact_log_mel(0.9 * speech))[:55, :-1]) < 0.01


def write_tones(length=2_500_000):
    time = np.arange(length) / 8000
    x = 0.5 * np.sin(2 * np.pi * 440 * time) + 0.1 * np.sin(2 * np.pi * 3001 * time)
    soundfile.write("tones.wav", x + 0.1 * uniform(length, "d"), 8000)
    return soundfile.read("tones.wav")[0]


def test_welch_streams_to_scipys_result():
    frequencies, density = scipy.signal.welch(write_tones(), 8000, nperseg=1001)
    options = ["--nperseg", 1001, "--peaks", 2, "--json", "--png", "tones.png"]
    piped = Path("tones.wav").read_bytes()
    report = json.loads(run(COMMAND, "welch", "-", *options, input=piped, text=False).stdout)
    assert_allclose(report["frequencies"], frequencies, rtol=1e-14)
    assert_allclose(report["density"], density, rtol=1e-5)
    assert_allclose([peak["frequency"] for peak in report["peaks"]], [440, 3001], atol=0.8)

    pixels = np.asarray(Image.open("tones.png").convert("RGB")).astype(int)
    rows, columns = np.nonzero(pixels[..., 2] - pixels[..., 0] > 100)
    assert columns[rows.argmin()] == pytest.approx(80 + 1100 * 440 / 4000, abs=3)
    assert max(pixels[:, :70].min(), pixels[455:].min()) < 64, "an axis has no labels"


def test_welch_prints_a_table(device):
    exact = np.transpose(scipy.signal.welch(write_tones(9000), 8000, nperseg=1024))
    table = run(COMMAND, "welch", "tones.wav", "--device", device, check=True).stdout
    assert_allclose(np.loadtxt(io.StringIO(table), skiprows=1), exact, rtol=1e-4)
    strongest = run(COMMAND, "welch", "tones.wav", "--peaks", 1).stdout.splitlines()[1:]
    assert [float(line.split()[0]) for line in strongest] == pytest.approx([440], abs=3)


def test_welch_finds_mains_hum_by_default():
    soundfile.write("hum.wav", 0.5 * np.sin(2 * np.pi * 50 * np.arange(48000) / 48000), 48000)
    report = json.loads(run(COMMAND, "welch", "hum.wav", "--peaks", 1, "--json").stdout)
    assert report["peaks"][0]["frequency"] == pytest.approx(50, abs=0.2)


def test_welch_on_short_and_damaged_recordings():
    write_tones(100)
    result = run(COMMAND, "welch", "tones.wav", "--json", check=True)
    assert "only 100 samples" in result.stderr
    assert len(json.loads(result.stdout)["density"]) == 51
    write_tones(0)
    assert_refused(run(COMMAND, "welch", "tones.wav"), 1, "it has 0 samples")
    soundfile.write("nan.wav", np.where(np.arange(999) == 7, np.nan, 0), 8000, "FLOAT")
    result = run(COMMAND, "welch", "nan.wav", "--png", "nan.png")
    assert (result.returncode, Path("nan.png").exists()) == (1, False)
    assert "sample 7" in result.stderr


def test_denoise_writes_what_the_function_gives(speech):
    noisy = np.tile(speech, 3) + 0.05 * uniform(3 * len(speech), "f")
    soundfile.write("noisy.wav", noisy, 16000, "FLOAT")
    soundfile.write("noise.wav", 0.05 * uniform(48000, "f"), 48000)
    for _ in range(2):  # Its own earlier result may be replaced.
        run(COMMAND, "denoise", "noisy.wav", "-o", "clean.wav", check=True)
    assert_array_equal(load("clean.wav")[0], denoise(noisy, 16000))

    piped = run(
        COMMAND, "denoise", "-", "-o", "-", input=Path("noisy.wav").read_bytes(), text=False
    )
    assert piped.stdout == Path("clean.wav").read_bytes()

    run(COMMAND, "denoise", "noisy.wav", "--noise", "noise.wav", "-o", "clean.FLAC", check=True)
    clean, rate = soundfile.read("clean.FLAC")
    assert (rate, soundfile.info("clean.FLAC").format) == (16000, "FLAC")
    assert_allclose(clean, denoise(noisy, rate, load("noise.wav", rate)[0]), rtol=0, atol=2e-7)


def test_denoise_tells_what_flac_cannot_hold(speech):
    loud = 3 * speech / abs(speech).max()
    soundfile.write("loud.wav", loud, 16000, "FLOAT")
    assert "were clipped" in run(COMMAND, "denoise", "loud.wav", "-o", "a.flac", check=True).stderr
    loud[999] = np.nan
    soundfile.write("nan.wav", loud, 16000, "FLOAT")
    result = run(COMMAND, "denoise", "nan.wav", "-o", "b.flac")
    assert (result.returncode, Path("b.flac").exists()) == (1, False)
    assert "FLAC cannot hold a NaN" in result.stderr


def test_denoise_loses_nothing_when_it_fails():
    shutil.copy(SPEECH, "a.flac")
    soundfile.write("short.wav", np.zeros(99), 16000)
    Path("out.wav").write_text("older")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    for arguments, status, words in [
        (["a.flac"], 2, "--output is required"),
        (["a.flac", "-o", "./a.flac"], 2, "is an input"),
        (["a.flac", "--noise", "short.wav", "-o", "short.wav"], 2, "is an input"),
        (["a.flac", "-o", "b.mp3"], 2, "expected a .wav or .flac"),
        (["short.wav", "-o", "out.wav"], 1, "expected at least 512"),
        (["a.flac", "--noise", "short.wav", "-o", "out.wav"], 1, '"short.wav": the noise is too'),
    ]:
        assert_refused(run(COMMAND, "denoise", *arguments), status, words)
    with Path("a.flac").open() as recording:
        itself = run(COMMAND, "denoise", "-", "-o", "a.flac", stdin=recording)
    assert_refused(itself, 2, "is an input")
    full = run("prlimit", "--fsize=9999", COMMAND, "denoise", "a.flac", "-o", "out.wav")
    assert_refused(full, 1, "cannot write")
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
