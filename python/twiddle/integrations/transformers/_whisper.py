import functools
from typing import Any

import numpy as np
import transformers
from numpy.typing import NDArray

from twiddle._arguments import device_name
from twiddle.audio import LogMel

_kept_plan = functools.lru_cache(maxsize=8)(LogMel)


class WhisperFeatureExtractor(transformers.WhisperFeatureExtractor):  # type: ignore[misc]
    """The original's arguments, results and saved files, with the features from `LogMel`."""

    def _np_extract_fbank_features(self, waveform: Any, device: Any = "cpu") -> Any:
        extract = self._extract if self._has_true_bins() else super()._np_extract_fbank_features
        return extract(waveform, device)

    def _torch_extract_fbank_features(self, waveform: Any, device: Any = "cpu") -> Any:
        extract = self._extract if self._has_true_bins() else super()._torch_extract_fbank_features
        return extract(waveform, device)

    def _has_true_bins(self) -> bool:
        """The original's filters take the last bin to be at `sampling_rate // 2`."""
        return bool(self.n_fft % 2 == 0 and self.sampling_rate % 2 == 0)

    def _extract(self, waveform: Any, device: Any) -> NDArray[np.float32]:
        fields = {
            "sample_rate": self.sampling_rate,
            "n_fft": self.n_fft,
            "hop_length": self.hop_length,
            "n_mels": self.feature_size,
            "device": device_name(device or "cpu"),
        }
        waveform = np.asarray(waveform)
        if self.dither:  # The original's is new for each clip and each call.
            noise = np.random.default_rng().standard_normal(waveform.shape, np.float32)
            waveform = waveform + self.dither * noise
        features: NDArray[np.float32] = _kept_plan("whisper", **fields)(waveform)
        return features
