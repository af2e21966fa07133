"""Transcribes a clip with Whisper twice: from twiddle's features, and from the model's own.

Usage: python examples/transcribe.py [AUDIO]

Needs torch and transformers, and downloads openai/whisper-tiny (150 MB) from Hugging Face.
"""

import sys
from pathlib import Path

import torch
from transformers import WhisperForConditionalGeneration, WhisperProcessor

import twiddle

MODEL = "openai/whisper-tiny"


def main(path: Path) -> int:
    samples, rate = twiddle.audio.load(path, rate=16000)
    processor = WhisperProcessor.from_pretrained(MODEL)
    model = WhisperForConditionalGeneration.from_pretrained(MODEL)

    def transcribe(features: torch.Tensor) -> str:
        tokens = model.generate(features, language="en", task="transcribe")
        return str(processor.batch_decode(tokens, skip_special_tokens=True)[0]).strip()

    mel = twiddle.audio.LogMel("whisper", n_mels=model.config.num_mel_bins, pad_to=480000)
    ours = transcribe(mel(torch.from_numpy(samples)[None]))
    theirs = transcribe(processor(samples, sampling_rate=rate, return_tensors="pt").input_features)
    print(f"twiddle:      {ours}")
    print(f"transformers: {theirs}")
    return 0 if ours == theirs else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).with_name("speech.flac")))
