import numpy as np
import pytest

import twiddle
from support import ROOT, SHARED_AUDIO


@pytest.fixture(params=["cpu"])
def device(request):
    return request.param


@pytest.fixture
def noise():
    return np.random.default_rng(0).uniform(-1, 1, 8000).astype(np.float32)


@pytest.fixture(scope="session")
def speech():
    return twiddle.audio.load(ROOT / "examples/speech.flac")[0]


@pytest.fixture
def shared_audio():
    if not SHARED_AUDIO.is_dir():
        pytest.skip("no recordings of real speech; set TWIDDLE_TEST_AUDIO")
    return SHARED_AUDIO
