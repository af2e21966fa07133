"""Reading audio files in the forms that people save them."""

import os
import struct
import threading

import numpy as np
import pytest
import soundfile
import soxr
from numpy.testing import assert_array_equal

import twiddle
from twiddle.audio import load

RATE = 16000


@pytest.fixture
def samples(speech):
    """Values that 16 bits hold exactly."""
    return speech[:40000]


def save(path, samples, rate=RATE, **options):
    soundfile.write(path, samples, rate, **options)
    return path


def wav_bytes(samples, *, size=None, before=b"", after=b""):
    data = (samples * 32768).astype("<i2").tobytes()
    body = b"WAVE" + struct.pack("<4sIHHIIHH", b"fmt ", 16, 1, 1, RATE, 2 * RATE, 2, 16) + before
    body += struct.pack("<4sI", b"data", len(data) if size is None else size) + data + after
    return struct.pack("<4sI", b"RIFF", len(body) if size is None else size) + body


def through_a_pipe(tmp_path, data):
    os.mkfifo(tmp_path / "pipe")
    threading.Thread(target=(tmp_path / "pipe").write_bytes, args=(data,), daemon=True).start()
    return tmp_path / "pipe"


LOSSLESS = [
    ("WAV", "PCM_16"),
    ("WAV", "PCM_24"),
    ("WAV", "PCM_32"),
    ("WAV", "FLOAT"),
    ("WAV", "DOUBLE"),
    ("WAVEX", "PCM_24"),
    ("RF64", "PCM_16"),
    ("W64", "PCM_16"),
    ("AIFF", "PCM_16"),
    ("FLAC", "PCM_24"),
]


@pytest.mark.parametrize("piped", [False, True])
@pytest.mark.parametrize(("container", "subtype"), LOSSLESS)
def test_every_lossless_form_gives_the_same_samples(tmp_path, samples, container, subtype, piped):
    path = save(tmp_path / "mon café.bin", samples, format=container, subtype=subtype)
    loaded, rate = load(through_a_pipe(tmp_path, path.read_bytes()) if piped else path)
    assert (loaded.dtype, rate) == (np.float32, RATE)
    assert_array_equal(loaded, samples)


@pytest.mark.parametrize(
    ("name", "subtype"),
    [
        ("a.ogg", "VORBIS"),
        ("a.ogg", "OPUS"),
        ("a.mp3", None),
        ("a.wav", "PCM_U8"),
        ("a.wav", "ULAW"),
    ],
)
def test_lossy_forms_are_close(tmp_path, samples, name, subtype):
    loaded, _ = load(save(tmp_path / name, samples, subtype=subtype))
    assert np.linalg.norm(loaded - samples) < 0.25 * np.linalg.norm(samples)


@pytest.mark.parametrize(
    "options",
    [
        {"size": 0xFFFFFFFF},
        {"size": 0x7FFFF000},
        {"size": 0},
        {"before": b"LIST\x0e\0\0\0INFOISFT\x02\0\0\0x\0"},
        {"after": b"LIST\x0e\0\0\0INFOISFT\x02\0\0\0x\0"},
    ],
    ids=["ffmpeg pipe", "sox pipe", "never closed", "list before", "list after"],
)
def test_odd_wav_headers(tmp_path, samples, options):
    assert_array_equal(load(through_a_pipe(tmp_path, wav_bytes(samples, **options)))[0], samples)


@pytest.mark.parametrize(
    "container", ["WAV", "WAVEX", "RF64", "W64", "AIFF", "AU", "FLAC", "OGG", "MP3"]
)
def test_a_file_cut_short_gives_what_it_has_and_a_warning(tmp_path, samples, container):
    path = save(tmp_path / "cut", samples, format=container)
    whole, _ = load(path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    with pytest.warns(twiddle.TwiddleWarning, match="cut short") as caught:
        loaded, _ = load(path)
    assert caught[0].filename == __file__
    assert len(whole) / 3 < len(loaded) < len(whole)
    assert_array_equal(loaded, whole[: len(loaded)])


@pytest.mark.parametrize("container", ["MP3", "OGG"])
def test_joined_files_are_read_to_the_end(tmp_path, samples, container):
    path = save(tmp_path / "joined", samples, format=container)
    one = path.read_bytes()
    path.write_bytes(3 * one)
    assert 3 * len(samples) <= len(load(path)[0]) < 3.3 * len(samples)
    path.write_bytes(one + save(tmp_path / "fast", samples, 48000, format=container).read_bytes())
    with pytest.warns(twiddle.TwiddleWarning, match="left out"):
        assert len(load(path)[0]) == len(samples)


def test_an_mp3_that_states_no_length_is_read_to_the_end(tmp_path, samples, noise):
    loud_then_quiet = np.concatenate([noise, samples, 0 * samples])
    path = save(tmp_path / "a.mp3", loud_then_quiet, bitrate_mode="VARIABLE", compression_level=0)
    data = path.read_bytes()
    path.write_bytes(data[data.index(data[:2], data.index(b"Xing") + 156) :])
    assert len(load(path)[0]) >= len(loud_then_quiet)


@pytest.mark.parametrize("name", ["a.flac", "a.mp3"])
def test_a_tag_at_the_end_is_no_damage(tmp_path, samples, name):
    path = save(tmp_path / name, samples)
    path.write_bytes(path.read_bytes() + b"TAG".ljust(128))
    assert len(load(path)[0]) == len(samples)


def test_channels_are_averaged(tmp_path, samples):
    for channels, expected in [
        ([samples, samples], samples),
        ([samples, -samples], 0 * samples),
        ([samples] * 6, samples),
    ]:
        assert_array_equal(load(save(tmp_path / "a.wav", np.stack(channels, 1)))[0], expected)


def test_float_samples_are_never_clipped(tmp_path, samples):
    path = save(tmp_path / "a.wav", 8 * samples, subtype="FLOAT")
    assert_array_equal(load(path)[0], 8 * samples)
    assert load(path, rate=8000)[0].max() > 2


@pytest.mark.parametrize("rate", [8000, 44100, 96000])
def test_resampling_matches_soxr(tmp_path, samples, rate):
    loaded, new_rate = load(save(tmp_path / "a.wav", np.tile(samples, 3), rate), rate=RATE)
    assert new_rate == RATE
    np.testing.assert_allclose(loaded, soxr.resample(np.tile(samples, 3), rate, RATE), atol=2e-6)


def test_resampling_does_not_alias(tmp_path):
    tone = np.sin(2 * np.pi * 10000 * np.arange(48000) / 48000)
    loaded, _ = load(save(tmp_path / "a.wav", tone, 48000, subtype="FLOAT"), rate=RATE)
    assert np.abs(loaded[1000:-1000]).max() < 1e-5


def test_a_file_with_no_samples_gives_an_empty_array(tmp_path):
    assert load(save(tmp_path / "a.wav", np.zeros(0)), rate=8000)[0].shape == (0,)


def test_bad_files_raise_what_python_would(tmp_path, samples):
    (tmp_path / "empty.wav").touch()
    (tmp_path / "text.wav").write_text("not audio\n" * 100)
    for name, error, words in [
        ("missing.wav", FileNotFoundError, "missing.wav"),
        (os.fsdecode(b"latin-\xe9.wav"), FileNotFoundError, "latin-"),
        (".", IsADirectoryError, "directory"),
        ("empty.wav", ValueError, "it is empty"),
        ("text.wav", ValueError, 'text.wav" as audio'),
    ]:
        with pytest.raises(error, match=words):
            load(tmp_path / name)
    with pytest.raises(ValueError, match="from 1 Hz to 16000 Hz"):
        load(save(tmp_path / "slow.wav", samples, 1), rate=RATE)
